"""Entry point for the timer queue. Only our own failures are reported back to SQS."""

from typing import Any

from postdate.app import App, Invocation, current_app
from postdate.engine.deliver import deliver
from postdate.engine.pace import pace
from postdate.engine.retry_now import retry_now
from postdate.engine.steps.arming import arm_shard
from postdate.engine.tick import tick
from postdate.model.timer import Timer, decode_timer


def handler(event: dict[str, Any], context: Invocation) -> dict[str, Any]:
    app = current_app()
    deadline, now = app.deadline_of(context), app.clock.now()
    failed: list[str] = []
    hopping: dict[str, Timer] = {}
    ripe: list[tuple[str, Timer]] = []
    for record in event["Records"]:
        try:
            timer = decode_timer(record["body"])
        except (ValueError, RecursionError) as error:
            app.telemetry.log_error("corrupt_timer", error, message_id=record["messageId"])
            failed.append(record["messageId"])
            continue
        if timer.needs_another_hop(now):
            hopping[record["messageId"]] = timer
        else:
            ripe.append((record["messageId"], timer))

    def handle(message: tuple[str, Timer]) -> None:
        message_id, timer = message
        try:
            app.clock.wait_until(timer.due)
            _dispatch(app, timer, deadline)
        except Exception as error:
            app.telemetry.log_error("timer_failed", error, kind=timer.kind, id=timer.id)
            failed.append(message_id)

    try:
        unsent = app.timers.arm(hopping.values())
        failed += [message_id for message_id, timer in hopping.items() if timer in unsent]
        app.workers.each(handle, ripe)
    finally:
        app.telemetry.flush()
    return {"batchItemFailures": [{"itemIdentifier": message_id} for message_id in failed]}


def _dispatch(app: App, timer: Timer, deadline: float) -> None:
    match timer.kind:
        case "delivery":
            deliver(app, timer, deadline)
        case "schedule":
            tick(app, timer.id, timer.cursor)
        case "pace":
            pace(app, timer)
        case "arm":
            baton, _, after = (timer.cursor or "").partition(" ")
            arm_shard(app, int(timer.id), baton, after)
        case "retry_now":
            retry_now(app, timer.id, timer.due, timer.cursor)
