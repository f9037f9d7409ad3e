"""How the stack is doing."""

from dataclasses import dataclass

from postdate.contract.limits import MAX_DEAD_LETTERS_COUNTED
from postdate.server.aws.clock import Clock
from postdate.server.aws.workers import Workers
from postdate.server.endpoints.store import EndpointStore
from postdate.server.limits.backlog import BacklogReader
from postdate.server.limits.limiter_store import LimiterStore
from postdate.server.maintenance.sweeps import Sweep, SweepStore
from postdate.server.names import TenantId
from postdate.server.record import service
from postdate.server.store.indexes import IndexEntry, Indexes
from postdate.server.store.jobs import Jobs
from postdate.server.store.migrations import Migration, Migrations
from postdate.server.store.records import UnreadableItem
from postdate.server.timeouts import GRACE_MS

_SWEEPS_SHOWN = 10
_HELD_PER_SHARD = 5
_MOST_CHECKED = 100  # Of backlogs, and of jobs. The sweep, which the alarm goes by, checks them all.


@dataclass(frozen=True, kw_only=True)
class Status:
    oldest_overdue_ms: int
    oldest_held_ms: int
    sweeps: list[Sweep]
    migration: Migration | None


@service
class StatusReader:
    sweeps: SweepStore
    migrations: Migrations
    jobs: Jobs
    endpoints: EndpointStore
    limiters: LimiterStore
    backlogs: BacklogReader
    indexes: Indexes
    workers: Workers
    clock: Clock

    def read(self) -> Status:
        now, indexes = self.clock.now(), self.indexes
        held, _ = indexes.page(indexes.lanes("held"), _HELD_PER_SHARD, until=now)
        sweeps = self.sweeps.latest(_SWEEPS_SHOWN)
        return Status(
            oldest_overdue_ms=now - self._overdue_since(held, next(iter(sweeps), None), now),
            oldest_held_ms=now - (indexes.oldest_held_at(held, now) or now),
            sweeps=sweeps,
            migration=self._unfinished_or_last_migration(),
        )

    def count_dead_letters(self, tenant: TenantId | None) -> int:
        dead, _ = self.indexes.page(self.indexes.dead_letters(tenant), MAX_DEAD_LETTERS_COUNTED)
        return min(len(dead), MAX_DEAD_LETTERS_COUNTED)

    def _unfinished_or_last_migration(self) -> Migration | None:
        first = self.migrations.current(2)
        return self.migrations.current(3) if first and first.finished_at else first

    def _overdue_since(self, held: list[IndexEntry], last: Sweep | None, now: int) -> int:
        entries, _ = self.indexes.page(self.indexes.lanes_with_schedules("armed", "parked"), 1, until=now)
        times = [now, *(entry.time for entry in entries)]
        if last and not last.oldest_overdue_ms and now < last.started_at + GRACE_MS:
            return min(times)  # That sweep has only just checked the jobs and the backlogs.
        try:
            return min(times + self._jobs_and_backlogs_overdue_since(held, now))
        except UnreadableItem:
            return min(*times, last.started_at - last.oldest_overdue_ms if last and last.oldest_overdue_ms else now)

    def _jobs_and_backlogs_overdue_since(self, held: list[IndexEntry], now: int) -> list[int]:
        jobs, _ = self.jobs.page(None, _MOST_CHECKED)
        listed, _ = self.indexes.endpoints_with_backlog(None, _MOST_CHECKED)
        # An endpoint is not listed once all that it holds has a reservation.
        names = sorted({*listed, *(entry.hint.endpoint for entry in held if entry.hint.endpoint)})
        endpoints = {endpoint.name: endpoint for endpoint in self.endpoints.get_many(names)}
        late = self.workers.map(
            lambda name: self.backlogs.late_since(self.limiters.get(name), endpoints.get(name)), names
        )
        return [*(job.due_at for job in jobs if job.due_at + GRACE_MS <= now), *filter(None, late)]
