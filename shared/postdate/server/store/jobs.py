"""Work that is too long for one invocation. A job does one bounded step for each timer."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from postdate.contract.names import digest
from postdate.server.names import NO_NAME, Qualified, qualify, tenant_of
from postdate.server.record import Record
from postdate.server.store import keys
from postdate.server.store.keys import Key
from postdate.server.store.records import Staged, Store
from postdate.server.store.table import Table, VersionConflict
from postdate.server.store.timer_queue import Timers
from postdate.server.store.timers import JobTimer, NewJobTimer, Timer

JobKind = Literal[
    "arm",
    "migrate",
    "retry_now",
    "retry_early",
    "continue_run",
    "fan_out",
    "check_bodies",
    "add_counts",
    "delete_tenant",
    "own_events",
    "recover",
]


@dataclass(frozen=True, kw_only=True)
class Job(Record):
    """It is stored until its last step, so the sweep can replace a lost timer."""

    kind: JobKind
    subject: tuple[str, ...]
    """What it is about, such as an endpoint's name. A new job replaces one of the same kind and subject."""
    asked_at: int
    due_at: int
    """When its next step is due."""
    cursor: str | None = None
    """Where its next step goes on from."""
    is_parked: bool = False
    """It is due too far ahead for a timer, so it was stored without one. The sweep starts it."""

    @property
    def name(self) -> Qualified:
        """The first of its subject. A job belongs to this name's tenant, and so the stack's own jobs to `default`."""
        return Qualified(self.subject[0]) if self.subject else NO_NAME

    @property
    def id(self) -> Qualified:
        return qualify(tenant_of(self.name), digest(self.kind, *self.subject))

    def timer(self) -> Timer:
        return JobTimer(self.id, self.due_at, version=self.version)


JobStep = Callable[[Job], str | None]
"""Does one bounded step, which is safe to repeat. Gives the cursor for the next step, or None after the last."""


class Jobs(Store[Job]):
    record_type = Job
    format_version = 2

    def __init__(self, table: Table, timers: Timers) -> None:
        super().__init__(table)
        self._timers = timers

    def key(self, record: Job) -> Key:
        return keys.job(record.id)

    def page(self, after: str | None, limit: int) -> tuple[list[Job], str | None]:
        return self._page(keys.JOBS, after, limit)

    def is_stored(self, job: Job) -> bool:
        """Whether one of the same kind and subject has steps left."""
        return self._get(self.key(job)) is not None

    def stage(self, record: Job) -> Staged[Job]:
        staged = super().stage(record)
        write = replace(staged.write, expected_version=record.version or None)  # A new job replaces an older one.
        return Staged(write, staged.record, staged.record.timer())

    def new(self, kind: JobKind, *subject: str) -> Job:
        """Due at once, and not stored yet."""
        now = self.table.clock.now()
        return Job(kind=kind, subject=subject, asked_at=now, due_at=now)

    def start(self, kind: JobKind, *subject: str) -> None:
        self._timers.arm([self.save(self.new(kind, *subject)).timer()])

    def start_here(self, job: Job, step: JobStep) -> None:
        """Stores a new job, and does its first step at once."""
        self._run(self.save(job), step)

    def on_timer(self, timer: JobTimer | NewJobTimer, step: JobStep) -> None:
        if isinstance(timer, NewJobTimer):
            job = Job(kind=timer.job, subject=timer.subject, asked_at=timer.due, due_at=timer.due, cursor=timer.cursor)
            self.start_here(job, step)
        elif (stored := self._get(keys.job(timer.id))) and stored.version == timer.version:
            self._run(stored, step)

    def _run(self, job: Job, step: JobStep) -> None:
        cursor = step(job)
        # Only the worker that stores the step sends the next timer, so a job never forks into two chains.
        with suppress(VersionConflict):
            if cursor is None:
                self.table.commit(self.versioned_delete(job))
            else:
                stored = self.save(replace(job, cursor=cursor, due_at=self.table.clock.now(), is_parked=False))
                self._timers.arm([stored.timer()])
