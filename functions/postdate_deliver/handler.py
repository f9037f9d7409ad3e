"""Entry point for the timer queue. A receiver's failure is an outcome, so only Postdate's own go back to SQS."""

from typing import Any

from postdate.server.app import App, current_app, initialize
from postdate.server.aws.deadline import Invocation, begin_invocation
from postdate.server.aws.timer import Timer, decode_timer


def handler(event: dict[str, Any], context: Invocation) -> dict[str, Any]:
    begin_invocation(context)
    app = current_app()
    if not app.settings.sending:
        # The queue's trigger is off too, so few timers get here. The sweep replaces them once sending is on.
        return {"batchItemFailures": []}
    now = app.clock.now()
    failed: list[str] = []
    early: dict[str, Timer] = {}
    due: list[tuple[str, Timer]] = []
    for record in event["Records"]:
        try:
            timer = decode_timer(record["body"])
        except (ValueError, RecursionError) as error:
            app.telemetry.log_error("corrupt_timer", error, message_id=record["messageId"])
            failed.append(record["messageId"])
            continue
        if timer.needs_another_hop(now):
            early[record["messageId"]] = timer
        else:
            due.append((record["messageId"], timer))

    def handle_when_due(message: tuple[str, Timer]) -> None:
        message_id, timer = message
        try:
            app.clock.wait_until(timer.due)
            _handle(app, timer)
        except Exception as error:
            app.telemetry.log_error("timer_failed", error, kind=timer.kind, id=timer.id)
            failed.append(message_id)

    try:
        unsent = app.timers.arm(early.values())
        failed += [message_id for message_id, timer in early.items() if timer in unsent]
        app.workers.map(handle_when_due, due)
        app.flush_stats()
    finally:
        app.telemetry.flush()
    return {"batchItemFailures": [{"itemIdentifier": message_id} for message_id in failed]}


def _handle(app: App, timer: Timer) -> None:
    match timer.kind:
        case "delivery":
            app.executor.on_timer(timer)
        case "schedule":
            app.scheduler.on_timer(timer)
        case "dispatch":
            app.dispatcher.on_timer(timer)
        case "arm":
            app.armer.on_timer(timer)
        case "job":
            app.job_runner.on_timer(timer, app.job_steps)
        case "stats":
            app.stats.on_timer(timer)
        case "retry_now":
            app.waiting_retries.retry_now(timer.id, timer.due, timer.cursor)


initialize("dynamodb", "secretsmanager", load=lambda app: app.executor)
