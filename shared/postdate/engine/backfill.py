"""Running past windows that did not run."""

from collections.abc import Iterable
from functools import partial
from itertools import islice, takewhile
from typing import TypeVar

from postdate.app import App
from postdate.engine.steps.advancing import record_windows
from postdate.engine.steps.steering import Helm, existing, steer
from postdate.model import windows
from postdate.model.errors import Conflict, Invalid
from postdate.model.limits import MAX_WAITING_RUNS, WINDOWS_PER_WRITE
from postdate.model.schedule import Move, Run, Schedule, run_id

T = TypeVar("T")


def backfill(app: App, first_read: Schedule, since: int, until: int) -> int:
    """Gives the number of windows queued. Both ends of the range count, and the future does not."""
    name, timing, end = first_read.name, first_read.timing, min(until, app.clock.now())
    in_range = _bounded(takewhile(lambda window: window <= end, timing.windows_after(since - 1)))

    def plan(schedule: Schedule, part: list[int]) -> Move | None:
        if not existing(schedule, name).timing.same_windows_as(timing):
            raise Conflict("The schedule's timing changed meanwhile; send the backfill again.", code="schedule_changed")
        move = windows.backfill(schedule, part, _records(app, name, part))
        if len(move.schedule.waiting) > MAX_WAITING_RUNS:
            raise Conflict(f"{MAX_WAITING_RUNS} runs are waiting; let them finish.", code="too_many_waiting")
        return move if move.runs else None

    def record_what_has_come(schedule: Schedule) -> Move | None:
        """Windows passed in a pause have no records yet, and must not get two. Later ones are left to `catch_up`."""
        return record_windows(app, existing(schedule, name), in_range[-1]) if in_range else None

    schedule = existing(steer(app, first_read, record_what_has_come), name)
    caught_up = {*schedule.waiting} - {*first_read.waiting}
    queued = sum(run_id(name, window) in caught_up for window in in_range) if caught_up else 0
    wanted = _wanted(app, name, since, end, [window for window in in_range if window <= schedule.created_at])
    with Helm(app) as helm:
        for start in range(0, len(wanted), WINDOWS_PER_WRITE):
            part = wanted[start : start + WINDOWS_PER_WRITE]
            latest, move = helm.move(schedule, partial(plan, part=part))
            schedule = existing(latest, name)
            queued += sum(run.status == "waiting" for run in move.runs) if move else 0
    return queued


def _wanted(app: App, name: str, since: int, until: int, before_creation: list[int]) -> list[int]:
    """Since its creation the records say what a schedule's windows were: its timing may have been another."""
    earlier = app.runs.before(name, since)
    records = [*([earlier] if earlier else []), *_bounded(app.runs.between(name, since, until))]
    recorded = _bounded(window for record in records for window in windows.not_done(record, since, until))
    gaps = [record for record in records if record.gap]
    unrecorded = (w for w in before_creation if not any(gap.window <= w <= gap.last_window for gap in gaps))
    return sorted({*recorded, *unrecorded})


def _bounded(items: Iterable[T]) -> list[T]:
    taken = list(islice(items, MAX_WAITING_RUNS + 1))
    if len(taken) > MAX_WAITING_RUNS:
        raise Invalid(f"the range holds more than {MAX_WAITING_RUNS} windows; backfill it in parts", field="until")
    return taken


def _records(app: App, name: str, wanted: list[int]) -> list[Run]:
    """The runs of these windows, and the gaps that may cover those without one."""
    records = {run.id: run for run in app.runs.get_many(name, [run_id(name, window) for window in wanted])}
    for window in reversed([window for window in wanted if run_id(name, window) not in records]):
        if not any(run.gap and run.window < window <= run.gap.until for run in records.values()):
            earlier = app.runs.before(name, window)
            if earlier and earlier.gap:
                records[earlier.id] = earlier
            if earlier is None or earlier.window < wanted[0]:
                break
    return list(records.values())
