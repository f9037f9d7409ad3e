"""Managing schedules."""

from dataclasses import replace

from postdate.app import App
from postdate.engine.steps.advancing import next_move, record_windows
from postdate.engine.steps.steering import existing, find_schedule, steer
from postdate.engine.steps.terms import check_destination
from postdate.model.errors import Invalid, Unavailable, quoted
from postdate.model.schedule import Move, Schedule


def put(app: App, wanted: Schedule) -> Schedule:
    """`wanted` is the schedule as it would be if it were new."""
    message = wanted.message
    fresh = replace(wanted, next_window=wanted.timing.window_after(wanted.created_at))
    if fresh.next_window is None:
        skipped = f"names only times that clocks skip in {wanted.timing.timezone}"
        raise Invalid(f"{quoted(wanted.timing.cron)} {skipped}; pick another hour", field="cron")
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
            if owed := record_windows(app, schedule, now):
                return owed
            first = wanted.timing.window_after(max(now, schedule.last_window))
            changed = replace(changed, timing=wanted.timing, next_window=first)
        return None if changed == schedule else Move(replace(changed, updated_at=now))

    for _ in range(3):  # It is gone after the first round if it was being deleted.
        if schedule := steer(app, app.schedules.get(wanted.name) or fresh, plan):
            return schedule
    raise Unavailable("The schedule is being deleted; send the same request again shortly.")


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
        return record_windows(app, schedule, now) if schedule.state == "active" else None

    return existing(steer(app, find_schedule(app, name), plan), name)


def delete(app: App, name: str) -> Schedule:
    schedule = find_schedule(app, name)
    marked = steer(app, schedule, lambda s: None if s.state == "deleted" else Move(replace(s, state="deleted")))
    # A step of its own, which leaves alone a new schedule that has taken the name meanwhile.
    steer(app, marked, lambda s: next_move(app, s) if s.state == "deleted" else None)
    return schedule
