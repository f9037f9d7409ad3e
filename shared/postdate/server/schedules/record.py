"""Schedules and their runs, as they are stored.

A schedule lists its unfinished runs. Every change to a run is a transaction that also writes the schedule, so the
schedule's version guards its runs, and the sweep has to watch only the schedule.
"""

from dataclasses import dataclass, field
from typing import Literal

from postdate.contract.enums import CatchUp, Overlap, RunOrigin, RunStatus
from postdate.contract.limits import DAY_MS, HOUR_MS, MINUTE_MS
from postdate.contract.names import OWN_PREFIX, digest
from postdate.contract.times import to_datetime
from postdate.server.deliveries.message import Message
from postdate.server.deliveries.record import Delivery
from postdate.server.names import Qualified, TenantId, tenant_of
from postdate.server.record import Record
from postdate.server.schedules.calendar import Timing

# Limits on a schedule and its runs.
DEFAULT_STALE_AFTER_MS = HOUR_MS
ON_TIME_MS = 5 * MINUTE_MS  # The sweep repairs a lost timer within this, so a window this late is no outage.
RUN_CHECK_MS = 5 * MINUTE_MS  # How soon a run notices that its batch has ended, if the timer that says so was lost.
MAX_BATCHES = 10_000
MAX_RUNNING_RUNS = 50
MAX_WAITING_RUNS = 2000  # Their ids are kept in the schedule's item.
WINDOWS_PER_WRITE = 20  # A transaction takes 100 items, and splitting a gap adds records of its own.
MAX_GAP_WINDOWS = 50_000  # Counting more would take over a second.
RUN_KEPT_MS = 400 * DAY_MS  # So that a yearly schedule still shows its last run.
DROPS_PER_WRITE = 90
ENDINGS_KEPT = 10  # In a run's history.


@dataclass(frozen=True, kw_only=True)
class Schedule(Record):
    name: Qualified
    message: Message
    timing: Timing
    catch_up: CatchUp
    overlap: Overlap
    stale_after_ms: int
    created_at: int
    updated_at: int
    next_window: int | None = None
    """The first window that has no record yet."""
    last_window: int = 0
    """The latest window that has a record. A new timing starts after it, even on a worker whose clock is behind."""
    state: Literal["active", "paused", "deleted"] = "active"
    resumed_at: int = 0
    """The end of a pause or of a long outage. Windows up to then are left to `catch_up`."""
    paused_at: int = 0
    pause_ended_at: int = 0
    """With `paused_at`, the latest pause. They tell a window that passed in it from one that passed in an outage."""
    reminded_at: int = 0
    """When it last reported that a pause is holding up a window."""
    running: tuple[str, ...] = ()
    waiting: tuple[str, ...] = ()
    """In the order of their windows."""
    requested: tuple[str, ...] = ()
    """Triggered or retried by hand. These go first, and also while paused."""
    last_dequeued: str | None = None
    """The run that last left `waiting` or `requested`. The next one waits for it, whatever `overlap` says."""
    check_at: int = 0
    """When its running runs are next looked at."""
    remaining: int | None = None
    """The backlog that the last run reported."""
    uses_cursors: bool = False
    """Its receiver has answered with a cursor before, so a batch whose answer is lost may have left work undone."""
    triggers: dict[str, str] = field(default_factory=dict)
    """The runs of the latest triggers, by idempotency key."""
    is_pushed_back: bool = False
    """Its regular runs start late, because they had to wait for one that someone asked for. They cost no window."""
    standby: str | None = None
    """A run that would have been skipped. It waits to see whether an extra attempt ends the run that is going."""
    spread_ended_at: int = 0
    """When a new timing or spread last ended the wait of a window whose time had passed."""
    managed_by: str | None = None
    updated_by: str | None = None
    armed_for: int | None = None
    """The time of the timer that it has, if it has one."""

    @property
    def tenant(self) -> TenantId:
        return tenant_of(self.name)

    @property
    def offset(self) -> int:
        """How long after its time its next window comes."""
        offset = self.message.offset(self.name)
        if self.next_window is None or self.next_window > self.spread_ended_at:
            return offset
        return min(offset, self.spread_ended_at - self.next_window)

    @property
    def next_window_comes_at(self) -> int | None:
        return self.next_window and self.next_window + self.offset

    @property
    def is_gone(self) -> bool:
        """Deleted, with no unfinished run left."""
        return self.state == "deleted" and not (self.running or self.waiting or self.requested)

    @property
    def may_overlap(self) -> bool:
        return self.overlap == "allow" and len(self.running) < MAX_RUNNING_RUNS

    @property
    def takes_requests(self) -> bool:
        """`requested` is kept short, so that the item still fits with a full `waiting` and the largest body."""
        return len(self.requested) < MAX_RUNNING_RUNS

    @property
    def next_to_start(self) -> str | None:
        if self.state == "deleted" or self.last_dequeued in self.running or (self.running and not self.may_overlap):
            return None
        return next(iter(self.requested or (self.waiting if self.state == "active" else ())), None)

    @property
    def remind_at(self) -> int | None:
        """When to report a pause. Its windows get no records until it ends, so a forgotten pause would be silent."""
        if self.state != "paused" or self.next_window is None:
            return None
        return max(self.next_window + self.offset + self.stale_after_ms, self.reminded_at + DAY_MS)

    def next_tick_at(self, now: int) -> int | None:
        """When the schedule next has something to do."""
        if self.state == "deleted" or self.next_to_start:
            return now
        for_windows = self.next_window_comes_at if self.state == "active" else self.remind_at
        times = (for_windows, self.check_at if self.running else None)
        return min((time for time in times if time is not None), default=None)


@dataclass(frozen=True, kw_only=True)
class Gap:
    """Missed windows that share one record, from the run's own window on."""

    until: int
    windows: int
    timing: Timing


@dataclass(frozen=True, kw_only=True)
class RunEnding:
    """How a run had ended, before a retry or a backfill took it up again."""

    at: int | None
    status: RunStatus
    reason: str | None = None
    http_status: int | None = None


@dataclass(frozen=True, kw_only=True)
class Run(Record):
    id: str
    schedule: Qualified
    window: int
    status: RunStatus
    origin: RunOrigin = "schedule"
    reason: str | None = None
    http_status: int | None = None
    """Of its failed batch's last attempt. No text is copied from a batch, because an erase would not reach the copy."""
    late_reason: str | None = None
    """Why a window that was caught up did not run on time."""
    history: tuple[RunEnding, ...] = ()
    note: str | None = None
    batches: int = 0
    count: int = 0
    cursor: str | None = None
    remaining: int | None = None
    delivery_id: Qualified | None = None
    batch_is_open: bool = False
    """The outcome of that delivery has not been counted yet."""
    batches_before_retry: int = 0
    retries: int = 0
    started_at: int | None = None
    progress_at: int | None = None
    finished_at: int | None = None
    stale: bool = False
    gap: Gap | None = None

    @property
    def is_regular(self) -> bool:
        """Whether the schedule made it by itself, rather than because someone triggered, retried or backfilled."""
        return self.origin in ("schedule", "catch_up") and self.retries == 0

    @property
    def has_failed(self) -> bool:
        """Other than because its schedule was deleted."""
        return self.status == "failed" and self.reason != "schedule_deleted"

    @property
    def last_window(self) -> int:
        return self.gap.until if self.gap else self.window

    def history_with_ending(self) -> tuple[RunEnding, ...]:
        """For a finished run that is being taken up again. The first ending is always kept: it says what went wrong."""
        ending = RunEnding(at=self.finished_at, status=self.status, reason=self.reason, http_status=self.http_status)
        first, *later = (*self.history, ending)
        return (first, *later[1 - ENDINGS_KEPT :])


@dataclass(frozen=True)
class ScheduleTransaction:
    """What one transaction writes, and what to report once it is committed."""

    schedule: Schedule
    runs: tuple[Run, ...] = ()
    batch: Delivery | None = None
    """A delivery to store with it."""
    retried: Delivery | None = None
    """A batch that a window has given an extra attempt."""
    counted: Delivery | None = None
    """The finished batch that led to it."""
    batch_count: int = 0
    """The Postdate-Count of that batch."""
    missed: int = 0
    """How many windows it records as missed."""
    backlog_grew: bool = False
    dropped: bool = False
    """Its runs were dropped on request, so none of them has failed just now."""
    deleted_runs: tuple[Run, ...] = ()
    overdue_in_pause: int | None = None
    """The first window that a pause is holding up, when it is time to report it."""

    @property
    def unsuccessful_runs(self) -> list[Run]:
        """Those that have failed or been missed just now. Each raises an event."""
        ended = () if self.dropped else self.runs
        return [run for run in ended if run.has_failed or (run.status == "missed" and self.missed)]

    @property
    def blames_receiver(self) -> bool:
        """Whether what it reports is a receiver's doing. Runs queue up to their limit behind one that is stuck."""
        return self.backlog_grew or any(
            run.stale or run.has_failed or run.reason == "too_many_waiting" for run in self.runs
        )


def run_id(schedule: Qualified, window: int, trigger: str = "") -> str:
    """Ids sort by window."""
    return f"{run_id_prefix(window)}_{digest(schedule, trigger)[:12]}"


def run_id_prefix(window: int) -> str:
    moment = to_datetime(window)
    return f"{OWN_PREFIX}{moment:%Y%m%dT%H%M%S}{moment.microsecond // 1000:03d}Z"


def new_run(schedule: Schedule, window: int, status: RunStatus, origin: RunOrigin) -> Run:
    return Run(id=run_id(schedule.name, window), schedule=schedule.name, window=window, status=status, origin=origin)
