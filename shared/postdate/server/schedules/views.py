"""Schedules and runs as the API shows them."""

from itertools import islice

from postdate.contract.enums import Scope
from postdate.contract.times import to_datetime
from postdate.contract.views.base import as_seconds, optional_datetime, optional_seconds
from postdate.contract.views.events import RunEvent, RunEventData
from postdate.contract.views.schedules import (
    BackfillView,
    BlockedView,
    DroppedView,
    EarlierEndingView,
    RunView,
    ScheduleView,
)
from postdate.server.deliveries.views import message_fields
from postdate.server.names import bare, tenant_name, tenant_of
from postdate.server.schedules.record import Run, Schedule

_NEXT_RUNS_SHOWN = 5
_OTHER_RUNS_SHOWN = 20


def schedule_view(schedule: Schedule, blocked: BlockedView | None, scope: Scope, now: int) -> ScheduleView:
    is_active, timing = schedule.state == "active", schedule.timing
    offset, comes_at = schedule.offset, schedule.next_window_comes_at
    # A window whose time has passed is still to come while it waits out its offset, unless it has been recorded.
    shown_after = max(now - offset, (schedule.next_window or 0) - 1) if offset else now
    next_windows = islice(timing.windows_after(shown_after), _NEXT_RUNS_SHOWN if is_active else 0)
    has_passed_in_pause = not is_active and comes_at is not None and comes_at <= now
    return ScheduleView(
        name=bare(schedule.name),
        tenant=tenant_name(schedule.tenant),
        state="active" if is_active else "paused",
        managed_by=schedule.managed_by,
        cron=timing.cron,
        every=optional_seconds(timing.every_ms),
        timezone=timing.timezone,
        catch_up=schedule.catch_up,
        overlap=schedule.overlap,
        stale_after=as_seconds(schedule.stale_after_ms),
        next_runs=[to_datetime(window + offset) for window in next_windows],
        unrecorded_since=optional_datetime(schedule.next_window if has_passed_in_pause else None),
        running=len(schedule.running),
        waiting=len(schedule.waiting) + len(schedule.requested),
        blocked=blocked,
        created_at=to_datetime(schedule.created_at),
        updated_at=to_datetime(schedule.updated_at),
        updated_by=schedule.updated_by,
        **message_fields(schedule.message, scope),
    )


def run_view(run: Run) -> RunView:
    return RunView(
        id=run.id,
        tenant=tenant_name(tenant_of(run.schedule)),
        schedule=bare(run.schedule),
        window=to_datetime(run.window),
        until=to_datetime(run.gap.until) if run.gap else None,
        status=run.status,
        origin=run.origin,
        reason=run.reason,
        http_status=run.http_status,
        late_reason=run.late_reason,
        retries=run.retries,
        history=[EarlierEndingView(**{**vars(ending), "at": optional_datetime(ending.at)}) for ending in run.history],
        note=run.note,
        stale=run.stale,
        batches=run.batches,
        count=run.gap.windows if run.gap else run.count,
        remaining=run.remaining,
        cursor=run.cursor,
        delivery_id=bare(run.delivery_id),
        started_at=optional_datetime(run.started_at),
        finished_at=optional_datetime(run.finished_at),
    )


def run_event(run: Run, now: int) -> RunEvent:
    """For one that has failed or was missed."""
    data = RunEventData(
        name=bare(run.schedule),
        run=run.id,
        state=run.status,
        reason=run.reason,
        window=to_datetime(run.window),
        until=to_datetime(run.gap.until) if run.gap else None,
        started_at=optional_datetime(run.started_at),
        finished_at=optional_datetime(run.finished_at),
        last_status=run.http_status,
    )
    return RunEvent(
        type="postdate.run.failed" if run.status == "failed" else "postdate.run.missed",
        at=to_datetime(now),
        tenant=tenant_name(tenant_of(run.schedule)),
        data=data,
    )


def dropped_view(count: int, others: list[Run]) -> DroppedView:
    return DroppedView(count=count, others_count=len(others), others=list(map(run_view, others[:_OTHER_RUNS_SHOWN])))


def backfill_view(schedule: Schedule, windows: list[int]) -> BackfillView:
    return BackfillView(
        count=len(windows),
        before_creation=sum(window <= schedule.created_at for window in windows),
        first=optional_datetime(min(windows, default=None)),
        last=optional_datetime(max(windows, default=None)),
        paused=schedule.state == "paused",
    )
