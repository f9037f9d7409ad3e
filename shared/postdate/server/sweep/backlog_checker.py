"""Held deliveries have no timers. This finds those that have expired, and those whose dispatcher has stopped."""

from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from typing import TYPE_CHECKING

from postdate.server.aws import deadline
from postdate.server.aws.clock import Clock
from postdate.server.aws.indexes import Indexes
from postdate.server.aws.workers import Workers
from postdate.server.record import replace
from postdate.server.service import service
from postdate.server.sweep import rescuer
from postdate.server.sweep.entry_timers import EntryTimers
from postdate.server.sweep.record import Sweep

if TYPE_CHECKING:
    from postdate.server.backlog.limiter_store import LimiterStore
    from postdate.server.endpoints.store import EndpointStore

_MAX_ENDPOINTS_PER_SWEEP = 1000


@service
class BacklogChecker:
    limiters: Callable[[], "LimiterStore"]
    endpoints: Callable[[], "EndpointStore"]
    """These two are loaded only once something is held."""
    entry_timers: EntryTimers
    indexes: Indexes
    workers: Workers
    clock: Clock

    def check_backlogs(self, sweep: Sweep) -> Sweep:
        now = self.clock.now()
        entries, cursor = self.indexes.page(
            self.indexes.lanes("held"), rescuer.SWEEP_PAGE_ROWS, after=sweep.held_cursor, until=now
        )
        expired = [entry for entry in entries if (entry.hint.expires_at or now) < now and entry.repair_after <= now]
        if len(expired) > rescuer.MAX_REPAIRS_PER_SWEEP:
            expired = expired[: rescuer.MAX_REPAIRS_PER_SWEEP]
            cursor = expired[-1].position
        self.entry_timers.repair(expired)
        oldest = (
            entries if sweep.held_cursor is None else self.indexes.page(self.indexes.lanes("held"), 1, until=now)[0]
        )
        sweep = replace(sweep, oldest_held_ms=now - oldest[0].time if oldest else 0)

        seen = {entry.hint.endpoint for entry in entries if entry.hint.endpoint and not entry.hint.waits_for_order}
        is_whole_lane = cursor is None and sweep.held_cursor is None
        sweep = self._restart_dispatchers(sweep, seen, is_whole_lane)
        # This page of held deliveries is read again until all of its endpoints have been checked.
        return sweep if sweep.backlog_cursor else replace(sweep, held_cursor=cursor)

    def _restart_dispatchers(self, sweep: Sweep, seen: set[str], is_whole_lane: bool) -> Sweep:
        after = sweep.backlog_cursor
        listed: list[str] = []
        has_more = False
        if not is_whole_lane:  # One endpoint's long backlog can fill the page, and must not hide the others.
            listed, has_more = self.limiters().endpoints_with_backlog(after, _MAX_ENDPOINTS_PER_SWEEP)
        names = sorted(name for name in {*seen, *listed} if name > (after or ""))
        if has_more:
            names = [name for name in names if name <= listed[-1]]

        restarted: dict[str, bool] = {}

        def check(name: str) -> None:
            restarted[name] = self._restart_if_stopped(name)

        with suppress(deadline.OutOfTime):
            self.workers.map(check, names[:_MAX_ENDPOINTS_PER_SWEEP])
        checked = list(takewhile(lambda name: name in restarted, names))
        if names and not checked:
            raise deadline.OutOfTime
        is_finished = checked == names and not has_more
        cursor = None if is_finished else checked[-1]
        return replace(sweep, dispatchers_started=sum(restarted.values()), backlog_cursor=cursor)

    def _restart_if_stopped(self, name: str) -> bool:
        endpoint = self.endpoints().get(name)
        if not self.limiters().get(name).needs_restart(endpoint, self.clock.now()):
            return False
        self.limiters().restart_dispatcher(name)
        return True
