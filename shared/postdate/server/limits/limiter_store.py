"""Limiters in the table, each in a partition of its own, and the timers of their dispatchers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from postdate.contract.limits import DAY_MS
from postdate.server.aws.workers import Workers
from postdate.server.limits.dispatch_times import INDEX_LAG_MS
from postdate.server.limits.limiter import Limiter
from postdate.server.names import Qualified
from postdate.server.store import keys
from postdate.server.store.items import key_of
from postdate.server.store.keys import Key, position
from postdate.server.store.records import Attributes, Store, expiry
from postdate.server.store.table import Table
from postdate.server.store.timer_queue import Timers
from postdate.server.store.timers import DispatchTimer
from postdate.server.store.traffic import Traffic

_KEPT_MS = 3 * DAY_MS  # Without a backlog. It is longer than any rate period.
_BACKLOG_FRESH_MS = INDEX_LAG_MS // 2  # A dispatcher reads the backlog once more, INDEX_LAG_MS after it has ended.
_MAX_TRIES = 100  # Every consumer may compete for the item, and one that gives up waits 90 seconds for its timer.

_LimiterRule = Callable[[Limiter], Limiter]


@dataclass(eq=False)
class _PendingChange:
    rule: _LimiterRule
    result: tuple[Limiter, Limiter] | None = None
    """The limiter before and after this rule, once a write has included it."""


class LimiterStore(Store[Limiter]):
    record_type = Limiter
    format_version = 1
    attribute_names = frozenset(("lane", "lane_at"))
    stored_names: ClassVar[dict[str, str]] = {"dispatch_at": "pacer_at"}

    def __init__(self, table: Table, timers: Timers, workers: Workers) -> None:
        super().__init__(table)
        self._timers, self._workers = timers, workers
        self._pending: dict[str, list[_PendingChange]] = {}
        self._backlog_seen_at: dict[str, int] = {}

    def key(self, record: Limiter) -> Key:
        return keys.limiter(record.name)

    def get(self, endpoint: Qualified) -> Limiter:
        now = self.table.clock.now()
        limiter = self._get(keys.limiter(endpoint)) or Limiter(name=endpoint)
        self._backlog_seen_at[endpoint] = now if limiter.has_backlog and not limiter.is_stalled(now) else 0
        return limiter

    def had_backlog_just_now(self, endpoint: Qualified) -> bool:
        """From this process's last read. It saves a burst of deliveries from each reading the same large item."""
        return self.table.clock.now() < self._backlog_seen_at.get(endpoint, 0) + _BACKLOG_FRESH_MS

    def those_with_backlog(self, endpoints: Sequence[Qualified]) -> set[Qualified]:
        items = self.table.get_many(list(map(keys.limiter, endpoints)), ("lane",))
        return {key_of(item).name for item in items if "lane" in item}

    def restart_dispatcher(self, endpoint: Qualified) -> None:
        self.update(endpoint, lambda limiter: limiter.with_dispatch_now(self.table.clock.now()))

    def repair_dispatcher(self, limiter: Limiter) -> None:
        """A stalled one keeps its time, which says for how long its backlog has been late."""
        if limiter.has_backlog and limiter.dispatch_at and limiter.is_stalled(self.table.clock.now()):
            self._send_timer(limiter.name, limiter.dispatch_at)
        else:
            self.restart_dispatcher(limiter.name)

    def update(self, endpoint: Qualified, rule: _LimiterRule, *, is_urgent: bool = False) -> Limiter:
        """Applies the rule, and sends the dispatcher a timer if its time has changed, or a `high` one is waiting."""
        before, after = self.change_together(endpoint, rule)
        if after.dispatch_at is not None and (is_urgent or after.dispatch_at != before.dispatch_at):
            self._send_timer(endpoint, after.dispatch_at, "urgent" if is_urgent else "ordinary")
        return after

    def change_together(self, endpoint: Qualified, rule: _LimiterRule) -> tuple[Limiter, Limiter]:
        """Only one write to an item can win at a time, so one thread writes the changes of all that are waiting.

        Each thread gets the limiter before and after its own rule, as if they had written one by one.
        """
        mine, waiting = _PendingChange(rule), self._pending.setdefault(endpoint, [])
        batch: list[_PendingChange] = []
        results: dict[_PendingChange, tuple[Limiter, Limiter]] = {}

        def read() -> Limiter:
            # Choose the batch before reading. A rule that joined later would be given a limiter older than its call,
            # and if it changed nothing there would be no write to detect that.
            batch[:] = [change for change in waiting.copy() if not change.result]
            return self.get(endpoint)

        def apply_all(limiter: Limiter) -> Limiter:
            for change in batch:
                before, limiter = limiter, change.rule(limiter)
                results[change] = before, limiter
            return limiter

        waiting.append(mine)
        with self._workers.lock(f"limiter {endpoint}"):
            try:
                if mine.result:
                    return mine.result
                self.change(read, apply_all, _MAX_TRIES)
                for change, result in results.items():
                    change.result = result
                return results[mine]
            finally:
                waiting.remove(mine)

    def _send_timer(self, endpoint: Qualified, due: int, traffic: Traffic = "ordinary") -> None:
        self._timers.arm([DispatchTimer(endpoint, due, precise=True, traffic=traffic)])

    def _attributes(self, record: Limiter) -> Attributes:
        if record.has_backlog:
            return {"lane": keys.BACKLOGS_LANE, "lane_at": position(0, record.name)}
        return expiry(self.table.clock.now() + _KEPT_MS)
