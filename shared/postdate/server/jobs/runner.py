"""Running a job, one step for each timer."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from postdate.server.aws.clock import Clock
from postdate.server.aws.queue import Timers
from postdate.server.aws.table import VersionConflict
from postdate.server.aws.timer import Timer
from postdate.server.jobs.record import Job, JobKind
from postdate.server.jobs.store import JobStore, job_timer
from postdate.server.record import replace
from postdate.server.service import service

JobStep = Callable[[Job], str | None]
"""Does one bounded step, which is safe to repeat. Gives the cursor for the next step, or None after the last."""


@service
class JobRunner:
    jobs: JobStore
    timers: Timers
    clock: Clock

    def start(self, job: Job, step: JobStep) -> None:
        """Stores a new job, and does its first step at once."""
        self._run(self.jobs.save(job), step)

    def on_timer(self, timer: Timer, steps: Mapping[JobKind, JobStep]) -> None:
        job = self.jobs.get(timer.id)
        if job and job.version == timer.cursor:
            self._run(job, steps[job.kind])

    def _run(self, job: Job, step: JobStep) -> None:
        cursor = step(job)
        # Only the worker that stores the step sends the next timer, so a job never forks into two chains.
        with suppress(VersionConflict):
            if cursor is None:
                self.jobs.finish(job)
                return
            stored = self.jobs.save(replace(job, cursor=cursor, due_at=self.clock.now(), is_parked=False))
            self.timers.arm([job_timer(stored)])
