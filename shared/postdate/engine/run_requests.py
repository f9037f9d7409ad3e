"""Starting a run by hand, and retrying one that failed."""

from dataclasses import replace

from postdate.app import App
from postdate.engine.steps.steering import existing, find_schedule, steer
from postdate.model import runs
from postdate.model.errors import Conflict, NotFound
from postdate.model.names import digest
from postdate.model.schedule import Move, Run, Schedule, run_id

_TRIGGERS_REMEMBERED = 20


def trigger(app: App, name: str, idempotency_key: str | None) -> Run:
    """It waits for a run that is going, unless `overlap` allows both: someone asked for it, so it is not skipped."""
    key = digest(idempotency_key) if idempotency_key else app.chance.token()

    def plan(schedule: Schedule) -> Move | None:
        if key in existing(schedule, name).triggers:
            return None
        _check_room(schedule)
        now = app.clock.now()
        run = Run(id=run_id(name, now, key), schedule=name, window=now, status="waiting", origin="trigger")
        schedule = replace(schedule, triggers=dict([*schedule.triggers.items(), (key, run.id)][-_TRIGGERS_REMEMBERED:]))
        if schedule.may_overlap or not (schedule.running or schedule.requested):
            return runs.start(schedule, run, None, now, app.chance.new_id())
        return runs.request(schedule, run)

    schedule = existing(steer(app, find_schedule(app, name), plan), name)
    return _find_run(app, name, schedule.triggers[key])


def retry(app: App, name: str, failed_id: str) -> Run:
    schedule = find_schedule(app, name)
    first = _find_run(app, name, failed_id)

    def plan(schedule: Schedule) -> Move | None:
        run = _find_run(app, name, failed_id)
        if run.retries > first.retries:
            return None
        if run.status != "failed":
            fix = "backfill its window instead" if run.status in ("missed", "skipped") else "only a failed one can be"
            raise Conflict(f"Run {run.id} is {run.status}, so it cannot be retried; {fix}.", code="wrong_state")
        _check_room(existing(schedule, name))
        return runs.request(schedule, runs.reopen(run))

    existing(steer(app, schedule, plan), name)
    return _find_run(app, name, failed_id)


def _find_run(app: App, name: str, wanted: str) -> Run:
    run = app.runs.get(name, wanted)
    if run is None:
        raise NotFound(f"Schedule {name} has no run {wanted}; list its runs to find the id.")
    return run


def _check_room(schedule: Schedule) -> None:
    if not schedule.takes_requests:
        waiting = f"{len(schedule.requested)} triggered or retried runs are waiting already"
        raise Conflict(f"{waiting}; let them finish.", code="too_many_waiting")
