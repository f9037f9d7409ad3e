"""Entry point for the timer queues. A receiver's failure is an outcome, so only Postdate's own go back to SQS."""

from contextlib import nullcontext
from typing import Any

from postdate.contract.limits import SECOND_MS
from postdate.server.app import App, current_app, initialize
from postdate.server.aws import deadline
from postdate.server.aws.deadline import Invocation, begin_invocation
from postdate.server.aws.workers import THREADS
from postdate.server.credentials.tenants import TenantIsGone
from postdate.server.names import tenant_of
from postdate.server.store.jobs import JobKind, JobStep
from postdate.server.store.timers import (
    ArmTimer,
    DeliveryTimer,
    DispatchTimer,
    JobTimer,
    NewJobTimer,
    ScheduleTimer,
    Timer,
    decode_timers,
)
from postdate.server.timeouts import ATTEMPT_SECONDS

_BEHIND_MS = 2 * SECOND_MS  # A timer that is this late has waited for a consumer, so all of its queue's are busy.


def handler(event: dict[str, Any], context: Invocation) -> dict[str, Any]:
    begin_invocation(context)
    app = current_app()
    # While sending is off, so are the queues' triggers. The sweep replaces the few timers that still get here.
    try:
        failed = _handle_messages(app, event["Records"]) if app.settings.sending else set()
    finally:
        app.telemetry.flush()
    in_order = (record["messageId"] for record in event["Records"])
    return {"batchItemFailures": [{"itemIdentifier": message_id} for message_id in in_order if message_id in failed]}


def _handle_messages(app: App, records: list[dict[str, Any]]) -> set[str]:
    """Gives the ids of those in which any timer failed. SQS hands out the whole message again, which does no harm."""
    failed: set[str] = set()
    carried: list[tuple[str, Timer]] = []
    for record in records:
        try:
            carried += [(record["messageId"], timer) for timer in decode_timers(record["body"])]
        except (ValueError, RecursionError) as error:
            app.telemetry.log_error("corrupt_timer", error, message_id=record["messageId"])
            failed.add(record["messageId"])
    failed_timers = _handle_timers(app, [timer for _, timer in carried])
    return failed | {message_id for message_id, timer in carried if timer in failed_timers}


def _handle_timers(app: App, timers: list[Timer]) -> set[Timer]:
    """Gives those that failed."""
    now, due, put_back = app.clock.now(), list[Timer](), list[Timer]()
    for timer in timers:
        # Only bulk timers wait here for a thread. Others are quicker with another consumer.
        has_to_wait = len(due) >= THREADS and timer.traffic != "bulk"
        is_in_the_way = timer.traffic == "ordinary" and app.timers.slow_receivers.include(timer)
        (put_back if timer.needs_another_hop(now) or has_to_wait or is_in_the_way else due).append(timer)
    failed, out_of_time = app.timers.arm(put_back), list[Timer]()

    def handle_when_due(place: int) -> None:
        timer = due[place]
        if place >= THREADS and deadline.seconds_left() < ATTEMPT_SECONDS + 1:
            out_of_time.append(timer)
            return
        try:
            app.clock.wait_until(timer.due)
            _handle(app, timer)
        except TenantIsGone:
            failed.add(timer)  # It was deleted just now. When the timer comes again, it removes its record.
        except Exception as error:
            app.telemetry.log_error("timer_failed", error, kind=timer.kind, id=timer.id)
            failed.add(timer)

    is_behind = any(timer.traffic == "bulk" and timer.due + _BEHIND_MS < now for timer in due)
    with app.write_share.pacing() if is_behind else nullcontext():
        app.workers.map(handle_when_due, range(len(due)))
        failed |= app.timers.arm(out_of_time)
        app.stats.flush()
    return failed


def _handle(app: App, timer: Timer) -> None:
    is_active = app.tenants.is_active(tenant_of(timer.id))
    match timer:
        case DeliveryTimer() | ScheduleTimer() if not is_active:
            app.tenant_remover.on_timer(timer)
        case DeliveryTimer():
            app.executor.on_timer(timer)
        case ScheduleTimer():
            app.scheduler.on_timer(timer)
        case DispatchTimer():
            app.dispatcher.on_timer(timer)
        case ArmTimer():
            app.armer.on_backup_timer(timer)
        case JobTimer() | NewJobTimer():
            app.jobs.on_timer(timer, lambda job: _step_of(app, job.kind)(job) if is_active else None)


def _step_of(app: App, kind: JobKind) -> JobStep:
    match kind:
        case "arm":
            return app.armer.step
        case "fan_out":
            return app.fan_outs.step
        case "retry_now":
            return app.waiting_retries.bring_page_forward
        case "retry_early":
            return app.waiting_retries.retry_page_early
        case "continue_run":
            return app.scheduler.continue_run
        case "check_bodies":
            return app.body_cleaner.step
        case "migrate":
            return app.migrator.step
        case "add_counts":
            return app.stats.add_queued_counts
        case "delete_tenant":
            return app.tenant_remover.step
        case "own_events":
            return app.own_event_publisher.step
        case "recover":
            return app.resender.replay_page


initialize("dynamodb", "secretsmanager", load=lambda app: app.executor)
