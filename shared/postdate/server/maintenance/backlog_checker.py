"""Held deliveries have no timers. This finds those that have expired, and those that nothing is going to release."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from postdate.server.aws import deadline
from postdate.server.aws.clock import Clock
from postdate.server.aws.workers import Workers
from postdate.server.endpoints.store import EndpointStore
from postdate.server.limits.backlog import BacklogReader
from postdate.server.limits.limiter_store import LimiterStore
from postdate.server.maintenance.repairs import MAX_REPAIRS_PER_SWEEP, SWEEP_PAGE_ROWS, Repairer
from postdate.server.maintenance.sweeps import Sweep
from postdate.server.names import Qualified
from postdate.server.record import service
from postdate.server.store.indexes import IndexEntry, Indexes
from postdate.server.store.records import UnreadableItem
from postdate.server.timeouts import GRACE_MS

_MAX_ENDPOINTS_PER_SWEEP = 1000


@service
class BacklogChecker:
    limiters: LimiterStore
    endpoints: EndpointStore
    backlogs: BacklogReader
    repairer: Repairer
    indexes: Indexes
    workers: Workers
    clock: Clock

    def check_backlogs(self, sweep: Sweep) -> Sweep:
        now = self.clock.now()
        entries, cursor = self.indexes.page(
            self.indexes.lanes("held"), SWEEP_PAGE_ROWS, after=sweep.cursors.held, until=now
        )
        to_review = [entry for entry in _needing_review(entries, now) if entry.repair_after <= now]
        if len(to_review) > MAX_REPAIRS_PER_SWEEP:
            to_review = to_review[:MAX_REPAIRS_PER_SWEEP]
            cursor = to_review[-1].position
        self.repairer.send_new_timers(to_review)
        oldest = (
            entries if sweep.cursors.held is None else self.indexes.page(self.indexes.lanes("held"), 1, until=now)[0]
        )
        sweep = replace(sweep, oldest_held_ms=now - (self.indexes.oldest_held_at(oldest, now) or now))

        in_backlogs = (entry for entry in reversed(entries) if not entry.hint.queue)
        sweep = self._repair_dispatchers(
            sweep, {one.hint.endpoint: one.time for one in in_backlogs if one.hint.endpoint}
        )
        # This page of held deliveries is read again until all of its endpoints have been checked.
        return sweep if sweep.cursors.backlogs else replace(sweep, cursors=replace(sweep.cursors, held=cursor))

    def _repair_dispatchers(self, sweep: Sweep, held_since: Mapping[Qualified, int]) -> Sweep:
        after = sweep.cursors.backlogs
        # One endpoint's long backlog can fill the page of held deliveries, and must not hide the others.
        listed, has_more = self.indexes.endpoints_with_backlog(after, _MAX_ENDPOINTS_PER_SWEEP)
        names = sorted(name for name in {*held_since, *listed} if name > (after or ""))
        if has_more:
            names = [name for name in names if name <= listed[-1]]

        restarted: dict[str, bool] = {}
        late_since: list[int | None] = []

        def check(name: Qualified) -> None:
            restarted[name], since = self._check(name, held_since.get(name))
            late_since.append(since)

        with suppress(deadline.OutOfTime):
            self.workers.map(check, names[:_MAX_ENDPOINTS_PER_SWEEP])
        checked = list(takewhile(lambda name: name in restarted, names))
        if names and not checked:
            raise deadline.OutOfTime
        is_finished = checked == names and not has_more
        cursor = None if is_finished else checked[-1]
        sweep = sweep.noting_overdue(min(filter(None, late_since), default=None))
        return replace(
            sweep, dispatchers_started=sum(restarted.values()), cursors=replace(sweep.cursors, backlogs=cursor)
        )

    def _check(self, name: Qualified, held_since: int | None) -> tuple[bool, int | None]:
        """Repairs the endpoint's dispatcher if need be. Says whether it did, and since when the backlog is overdue."""
        try:
            endpoint, limiter = self.endpoints.get(name), self.limiters.get(name)
        except UnreadableItem:
            return False, held_since
        late_since = self.backlogs.late_since(limiter, endpoint)
        if not limiter.needs_restart(endpoint, self.clock.now()):
            return False, late_since
        self.limiters.repair_dispatcher(limiter)
        # Without a time, the dispatcher never started, or could not read what is held.
        return True, late_since if limiter.dispatch_at else held_since


def _needing_review(entries: list[IndexEntry], now: int) -> Iterator[IndexEntry]:
    """Those that have expired, and one from each waiting order queue, whose worker checks that the queue moves."""
    queues = set()
    for entry in entries:
        queue = entry.hint.queue
        stands_for_queue = queue is not None and entry.time + GRACE_MS <= now and queue not in queues
        if stands_for_queue:
            queues.add(queue)
        if stands_for_queue or (entry.hint.expires_at or now) < now:
            yield entry
