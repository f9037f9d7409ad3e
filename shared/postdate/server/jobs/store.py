"""Unfinished jobs in the table: one partition, which the sweep reads."""

from postdate.server.aws.store import Attributes, Staged, Store
from postdate.server.aws.timer import Timer
from postdate.server.jobs.record import Job
from postdate.server.record import replace

JOBS_PARTITION = "jobs"


def job_timer(job: Job) -> Timer:
    """It carries the job's version, so a timer for a step that is already done finds nothing to do."""
    return Timer("job", job.id, job.due_at, cursor=job.version)


class JobStore(Store[Job]):
    record_type = Job

    def get(self, job_id: str) -> Job | None:
        return self._get({"pk": JOBS_PARTITION, "sk": job_id})

    def page(self, after: str | None, limit: int) -> tuple[list[Job], str | None]:
        return self._page(JOBS_PARTITION, after, limit)

    def stage(self, record: Job) -> Staged[Job]:
        staged = super().stage(record)
        write = replace(staged.write, expected_version=record.version or None)  # A new job replaces an older one.
        return Staged(write, staged.record, job_timer(staged.record))

    def finish(self, job: Job) -> None:
        """Raises VersionConflict if the job has been replaced, or another worker has finished it."""
        self.table.commit(self.versioned_delete(job))

    def _attributes(self, record: Job) -> Attributes:
        return {"pk": JOBS_PARTITION, "sk": record.id}
