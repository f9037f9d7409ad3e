"""Answers about schedules and their runs."""

from typing import Literal

from pydantic import Field

from postdate.contract.enums import BlockReason, CatchUp, Overlap, RunOrigin, RunStatus, WindowFate
from postdate.contract.views.base import Instant, Page, Seconds, View
from postdate.contract.views.deliveries import ExplanationView, MessageView


class LastErrorView(View):
    at: Instant
    status: int | None
    error: str | None
    delivery_id: str


class BlockedView(View):
    reason: BlockReason
    explanation: ExplanationView
    run: str | None = Field(description="The run that is held up, if one is going.")
    delivery_id: str | None = Field(description="That run's batch.")
    next_attempt_at: Instant | None = Field(description="When a retry is due, or a back-off ends.")
    last_error: LastErrorView | None
    later_windows: WindowFate = Field(description="What happens to a window that comes while that run goes on.")


class _ScheduleHead(View):
    name: str
    tenant: str
    state: Literal["active", "paused"]
    managed_by: str | None = Field(description="The `name` of the configuration file that manages it.")
    cron: str | None
    every: Seconds | None
    timezone: str
    catch_up: CatchUp
    overlap: Overlap
    stale_after: Seconds
    next_runs: list[Instant] = Field(description="Empty while paused.")
    unrecorded_since: Instant | None = Field(description="While paused, the first window that has passed.")
    running: int = Field(description="How many runs are going.")
    waiting: int = Field(description="How many runs wait to start.")
    blocked: BlockedView | None = Field(description="What keeps its runs from finishing, if anything does.")
    created_at: Instant
    updated_at: Instant
    updated_by: str | None = Field(description="The name or id of the key that last changed it, if a key did.")


class ScheduleView(MessageView, _ScheduleHead):
    pass


class SchedulePage(Page):
    items: list[ScheduleView]


class EarlierEndingView(View):
    at: Instant | None
    status: RunStatus
    reason: str | None
    http_status: int | None


class RunView(View):
    id: str
    tenant: str
    schedule: str
    window: Instant
    until: Instant | None = Field(description="The last window, when one record stands for a long gap.")
    status: RunStatus
    origin: RunOrigin
    reason: str | None
    http_status: int | None = Field(description="Of the last attempt, if the run failed because its batch did.")
    late_reason: str | None = Field(description="`paused` or `outage`, for a window that was caught up.")
    retries: int = Field(description="How often it was taken up again after it had failed.")
    history: list[EarlierEndingView] = Field(
        description="How it had ended before each retry or backfill, oldest first."
    )
    note: str | None
    stale: bool
    batches: int
    count: int = Field(description="The sum of Postdate-Count. For a gap, the number of windows.")
    remaining: int | None
    cursor: str | None
    delivery_id: str | None = Field(description="The latest batch.")
    started_at: Instant | None
    finished_at: Instant | None


class RunPage(Page):
    items: list[RunView]


class BackfillView(View):
    count: int = Field(description="How many windows were queued, or would be.")
    before_creation: int = Field(description="How many of them are from before the schedule was created.")
    first: Instant | None = Field(description="The earliest of them.")
    last: Instant | None = Field(description="The latest of them.")
    paused: bool = Field(description="The schedule is paused, so they wait until it is resumed.")


class DroppedView(View):
    count: int = Field(description="How many waiting runs were dropped, or would be.")
    others_count: int = Field(description="How many are left waiting.")
    others: list[RunView] = Field(description="The first 20 of those, next to start first.")
