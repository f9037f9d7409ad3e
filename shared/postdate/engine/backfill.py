"""Running past windows that did not run."""

from functools import partial
from itertools import islice, takewhile

from postdate.app import App
from postdate.engine.steps.steering import Helm, existing, steer
from postdate.model import windows
from postdate.model.errors import Conflict, Invalid
from postdate.model.limits import MAX_WAITING_RUNS, WINDOWS_PER_WRITE
from postdate.model.schedule import Move, Run, Schedule, run_id


def backfill(app: App, first_read: Schedule, since: int, until: int) -> int:
    """Gives the number of windows queued. Both ends of the range count, and the future does not."""
    name, timing, end = first_read.name, first_read.timing, min(until, app.clock.now())
    in_range = takewhile(lambda window: window <= end, timing.windows_after(since - 1))
    wanted = list(islice(in_range, MAX_WAITING_RUNS + 1))
    if len(wanted) > MAX_WAITING_RUNS:
        raise Invalid(f"the range holds more than {MAX_WAITING_RUNS} windows; backfill it in parts", field="until")
    queued = 0

    def plan(schedule: Schedule, part: list[int]) -> Move | None:
        if not existing(schedule, name).timing.same_windows_as(timing):
            raise Conflict("The schedule's timing changed meanwhile; send the backfill again.", code="schedule_changed")
        move = windows.backfill(schedule, part, _records(app, name, part))
        if len(move.schedule.waiting) > MAX_WAITING_RUNS:
            raise Conflict(f"{MAX_WAITING_RUNS} runs are waiting; let them finish.", code="too_many_waiting")
        return move if move.runs else None

    def record_what_has_come(schedule: Schedule) -> Move | None:
        """Windows passed in a pause have no records yet, and must not get two."""
        return windows.account(existing(schedule, name), max(end, app.clock.now()), app.chance.new_id())

    schedule = existing(steer(app, first_read, record_what_has_come), name)
    with Helm(app) as helm:
        for start in range(0, len(wanted), WINDOWS_PER_WRITE):
            part = wanted[start : start + WINDOWS_PER_WRITE]
            latest, move = helm.move(schedule, partial(plan, part=part))
            schedule = existing(latest, name)
            queued += sum(run.status == "waiting" for run in move.runs) if move else 0
    return queued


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
