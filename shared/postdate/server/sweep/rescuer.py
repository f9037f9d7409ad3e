"""Sending a new timer for whatever is overdue. That covers lost timers and dead workers alike."""

from postdate.server.aws import deadline
from postdate.server.aws.clock import Clock
from postdate.server.aws.index_entries import IndexEntry
from postdate.server.aws.indexes import Indexes
from postdate.server.aws.queue import Timers
from postdate.server.jobs.store import JobStore, job_timer
from postdate.server.record import replace
from postdate.server.service import service
from postdate.server.sweep.entry_timers import EntryTimers
from postdate.server.sweep.record import Sweep
from postdate.server.timeouts import GRACE_MS

SWEEP_PAGE_ROWS = 500  # For each shard.
MAX_SWEEP_PAGES = 10
MAX_REPAIRS_PER_SWEEP = 1000  # More would only add to a queue that is behind.
_SLOW_PAGE_SECONDS = 6


@service
class Rescuer:
    entry_timers: EntryTimers
    jobs: JobStore
    indexes: Indexes
    timers: Timers
    clock: Clock

    def repair(self, sweep: Sweep) -> Sweep:
        """For deliveries and schedules."""
        now, cursor = self.clock.now(), sweep.cursor
        rearms = sweep.rearm_until is not None
        reads_parked = sweep.repairs_parked or rearms
        lanes = self.indexes.lanes("armed", "parked") if reads_parked else self.indexes.lanes("armed")
        oldest, _ = self.indexes.page(lanes, 1, until=now)
        sweep = sweep.noting_overdue(oldest[0].time if oldest else None)
        # Where timers are likely to be gone, waiting out the grace would make items late, and could let them expire.
        until = sweep.rearm_until or now - GRACE_MS
        if not rearms and (not oldest or oldest[0].time > until):
            return replace(sweep, cursor=None)
        overdue: list[IndexEntry] = []
        for _ in range(MAX_SWEEP_PAGES):
            entries, cursor = self.indexes.page(lanes, SWEEP_PAGE_ROWS, after=cursor, until=until)
            overdue += [entry for entry in entries if rearms or entry.repair_after <= now]
            if len(overdue) > MAX_REPAIRS_PER_SWEEP:
                overdue = overdue[:MAX_REPAIRS_PER_SWEEP]
                cursor = overdue[-1].position
            is_short_of_time = deadline.seconds_left() < _SLOW_PAGE_SECONDS
            if cursor is None or len(overdue) == MAX_REPAIRS_PER_SWEEP or is_short_of_time:
                break
        repaired = self.entry_timers.repair(overdue)
        return replace(sweep, repaired=repaired, cursor=cursor, rearm_until=sweep.rearm_until if cursor else None)

    def restart_jobs(self, sweep: Sweep) -> Sweep:
        """It also starts parked jobs that have fallen due."""
        jobs, cursor = self.jobs.page(sweep.job_cursor, SWEEP_PAGE_ROWS)
        now = self.clock.now()
        overdue = [job for job in jobs if job.due_at + GRACE_MS <= now]
        self.timers.arm(job_timer(job) for job in jobs if job.is_parked and job.due_at <= now < job.due_at + GRACE_MS)
        unsent = self.timers.arm(map(job_timer, overdue))
        sweep = replace(sweep, repaired=sweep.repaired + len(overdue) - len(unsent), job_cursor=cursor)
        return sweep.noting_overdue(min((job.due_at for job in overdue), default=None))
