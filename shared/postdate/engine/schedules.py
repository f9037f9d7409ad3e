"""Managing schedules."""

from dataclasses import replace

from postdate.app import App
from postdate.engine.steps.advancing import next_move
from postdate.engine.steps.steering import existing, find_schedule, steer
from postdate.engine.steps.terms import check_destination
from postdate.model import windows
from postdate.model.errors import Unavailable
from postdate.model.schedule import Move, Schedule


def put(app: App, wanted: Schedule) -> Schedule:
    """`wanted` is the schedule as it would be if it were new."""
    message = wanted.message
    check_destination(app, message, app.endpoints.get(message.endpoint) if message.endpoint else None)

    def plan(schedule: Schedule) -> Move | None:
        if not schedule.stamp:
            return Move(schedule)
        if schedule.state == "deleted":
            return next_move(app, schedule)
        now = app.clock.now()
        changed = replace(
            schedule,
            message=message,
            catch_up=wanted.catch_up,
            overlap=wanted.overlap,
            stale_after_ms=wanted.stale_after_ms,
            timing=replace(wanted.timing, anchor=schedule.timing.anchor),
        )
        if not schedule.timing.same_windows_as(wanted.timing):
            # Windows that have come under the old timing get their records first.
            if owed := windows.account(schedule, now, app.chance.new_id()):
                return owed
            first = wanted.timing.window_after(max(now, schedule.last_window))
            changed = replace(changed, timing=wanted.timing, next_window=first)
        return None if changed == schedule else Move(replace(changed, updated_at=now))

    for _ in range(3):  # It is gone after the first round if it was being deleted.
        if schedule := steer(app, app.schedules.get(wanted.name) or _fresh(app, wanted), plan):
            return schedule
    raise Unavailable("The schedule is being deleted; send the same request again shortly.")


def _fresh(app: App, wanted: Schedule) -> Schedule:
    """A deleted schedule of the same name may have recorded a window that this clock has not reached."""
    latest, _ = app.runs.page(wanted.name, None, 1)
    last_window = max((run.gap.until if run.gap else run.window for run in latest), default=0)
    first = wanted.timing.window_after(max(wanted.created_at, last_window))
    return replace(wanted, next_window=first, last_window=last_window)


def pause(app: App, name: str) -> Schedule:
    def plan(schedule: Schedule) -> Move | None:
        is_active = schedule.state == "active"
        return Move(replace(schedule, state="paused", updated_at=app.clock.now())) if is_active else None

    return existing(steer(app, find_schedule(app, name), plan), name)


def resume(app: App, name: str) -> Schedule:
    def plan(schedule: Schedule) -> Move | None:
        now = app.clock.now()
        if schedule.state == "paused":
            return Move(replace(schedule, state="active", resumed_at=now, updated_at=now))
        # Done here so that the answer comes with the pause already on record.
        return windows.account(schedule, now, app.chance.new_id()) if schedule.state == "active" else None

    return existing(steer(app, find_schedule(app, name), plan), name)


def delete(app: App, name: str) -> Schedule:
    schedule = find_schedule(app, name)
    steer(app, schedule, lambda s: next_move(app, s) if s.state == "deleted" else Move(replace(s, state="deleted")))
    return schedule
