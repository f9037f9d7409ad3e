"""A schedule's timer has come, or one of its batches has ended."""

from contextlib import suppress

from postdate.app import App
from postdate.engine.steps.advancing import next_move
from postdate.engine.steps.steering import Unfinished, steer
from postdate.model import runs
from postdate.model.schedule import Move, Schedule


def tick(app: App, name: str, delivered_run: str | None) -> None:
    def plan(schedule: Schedule) -> Move | None:
        nonlocal delivered_run
        run_id, delivered_run = delivered_run, None
        return (_take_up(app, schedule, run_id) if run_id else None) or next_move(app, schedule)

    with suppress(Unfinished):
        steer(app, app.schedules.get(name), plan)


def _take_up(app: App, schedule: Schedule, run_id: str) -> Move | None:
    """A run that failed on a dead batch goes on when someone replays that batch and it is delivered."""
    if schedule.state == "deleted" or run_id in schedule.running:
        return None
    run = app.runs.get(schedule.name, run_id)
    if run and run.status == "failed" and run.batch_is_open and run.reason != "schedule_deleted":
        batch = app.deliveries.get(run.delivery_id or "")
        if batch and batch.state == "delivered":
            return runs.request(schedule, runs.reopen(run))
    return None
