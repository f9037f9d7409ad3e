"""How a run goes from batch to batch."""

import re
from dataclasses import replace

from postdate.contract import jsontext
from postdate.contract.enums import RunStatus
from postdate.contract.limits import MAX_CURSOR_BYTES
from postdate.contract.times import format_time
from postdate.server.deliveries import changes
from postdate.server.deliveries.message import Message
from postdate.server.deliveries.record import Batch, Delivery, Progress, new_delivery
from postdate.server.names import bare, qualify
from postdate.server.schedules.record import MAX_BATCHES, RUN_CHECK_MS, Run, Schedule, ScheduleTransaction


def start(schedule: Schedule, run: Run, open_batch: Delivery | None, now: int, new_id: str) -> ScheduleTransaction:
    """Starts a run. One that failed earlier goes on from its cursor."""
    schedule = replace(
        without(schedule, run.id),
        running=(*schedule.running, run.id),
        last_dequeued=run.id if run.id == schedule.next_to_start else schedule.last_dequeued,
        check_at=min(schedule.check_at if schedule.running else now + RUN_CHECK_MS, now + schedule.stale_after_ms),
    )
    run = replace(run, status="running", started_at=run.started_at or now, progress_at=now)
    if open_batch and (open_batch.is_pending or open_batch.state == "delivered"):
        return ScheduleTransaction(schedule, (run,))  # Someone has replayed it already.
    batch = _batch(schedule, run, now, new_id)
    if open_batch and not open_batch.erased:
        # Keep the id and the bytes, because the receiver may have done the work. Use the schedule's current settings.
        message = replace(batch.message.with_body_of(open_batch.message), body_kind=open_batch.message.body_kind)
        replayed = changes.replay(open_batch, now, ignore_expiry=True)
        batch = replace(replayed, message=message, due_at=now, next_at=now, expires_at=batch.expires_at)
    return ScheduleTransaction(schedule, (replace(run, delivery_id=batch.id, batch_is_open=True),), batch)


def reopen(run: Run) -> Run:
    return replace(
        run,
        status="waiting",
        reason=None,
        http_status=None,
        finished_at=None,
        history=run.history_with_ending(),
        batches_before_retry=run.batches,
        retries=run.retries + 1,
    )


def request(schedule: Schedule, run: Run) -> ScheduleTransaction:
    return ScheduleTransaction(replace(schedule, requested=(*schedule.requested, run.id)), (run,))


def count_batch(schedule: Schedule, run: Run, batch: Delivery | None, now: int, new_id: str) -> ScheduleTransaction:
    """Goes on from a batch that has finished."""
    if batch is None or batch.state != "delivered":
        reason = (batch.reason or batch.state) if batch else "batch_record_gone"
        run = replace(run, http_status=batch.attempts[-1].status if batch and batch.attempts else None)
        return replace(end(schedule, run, "failed", reason, now), counted=batch)
    progress, sent_cursor = _progress(batch) or Progress(), run.cursor
    count, remaining = _whole_number(progress.count), _whole_number(progress.remaining)
    is_garbled = (progress.count and count is None) or (progress.remaining and remaining is None)
    run = replace(
        run,
        batches=run.batches + 1,
        count=run.count + (count or 0),
        remaining=run.remaining if remaining is None else remaining,
        note="A Postdate-Count or Postdate-Remaining header was not a whole number." if is_garbled else run.note,
        batch_is_open=False,
        progress_at=now,
        stale=False,
    )
    if progress.cursor or sent_cursor:
        schedule = replace(schedule, uses_cursors=True)
    answer_was_lost = _answer_was_lost(batch)
    if answer_was_lost:
        run = replace(run, note="A batch was confirmed, but its answer was lost, with any cursor and count in it.")
    if answer_was_lost and schedule.uses_cursors:
        transaction = end(schedule, run, "failed", "answer_lost", now)  # There may be more to do.
    elif progress.cursor is None:
        transaction = end(schedule, run, "succeeded", None, now)
    elif progress.cursor == sent_cursor:
        transaction = end(schedule, run, "failed", "cursor_did_not_advance", now)
    elif not re.fullmatch(rf"[\x20-\x7e]{{1,{MAX_CURSOR_BYTES}}}", progress.cursor):
        transaction = end(schedule, run, "failed", "bad_cursor", now)
    elif run.batches - run.batches_before_retry >= MAX_BATCHES:
        transaction = end(schedule, replace(run, cursor=progress.cursor), "failed", "too_many_batches", now)
    else:
        run = replace(run, cursor=progress.cursor, batch_is_open=True)
        following = _batch(schedule, run, now, new_id)
        transaction = ScheduleTransaction(schedule, (replace(run, delivery_id=following.id),), following)
    return replace(transaction, counted=batch, batch_count=count or 0)


def end(schedule: Schedule, run: Run, status: RunStatus, reason: str | None, now: int) -> ScheduleTransaction:
    grew = run.remaining is not None and schedule.remaining is not None and run.remaining > schedule.remaining
    remaining = schedule.remaining if run.remaining is None else run.remaining
    run = replace(run, status=status, reason=reason, finished_at=now, stale=False)
    pushes_back = not run.is_regular or is_only_late(schedule, run, now)
    rest = without(schedule, run.id)
    rest = replace(rest, remaining=remaining, standby=None, is_pushed_back=pushes_back and bool(rest.waiting))
    return ScheduleTransaction(rest, (run,), backlog_grew=grew)


def is_only_late(schedule: Schedule, run: Run, now: int) -> bool:
    """Whether a regular run was pushed back, and has taken less time than it had until the window after its own."""
    time_allowed = (schedule.timing.window_after(run.window) or run.window) - run.window
    return schedule.is_pushed_back and now - (run.started_at or now) < time_allowed


def is_last(batch: Delivery) -> bool:
    """Whether counting this batch ends its run."""
    return batch.state == "delivered" and not (_progress(batch) or Progress()).cursor


def check_progress(schedule: Schedule, running: list[tuple[Run, Delivery]], now: int) -> ScheduleTransaction:
    """Marks the runs that are stale, and sets the time of the next check."""
    check_at, changed = now + RUN_CHECK_MS, []
    for run, batch in running:
        progress_at = run.progress_at or now
        if batch.state == "awaiting_receipt":  # A heartbeat is progress.
            progress_at = max(progress_at, batch.next_at - (batch.message.receipt_timeout_ms or 0))
        if batch.deferred_to:  # It could not start before its send hours did.
            first = next((one for one in batch.attempts if one.number > batch.retries.attempts_before_replay), None)
            progress_at = max(progress_at, first.started_at if first else batch.deferred_to)
        stale_at = progress_at + schedule.stale_after_ms
        if stale_at > now:
            check_at = min(check_at, stale_at)
        if stale_at <= now or run.stale:
            changed.append(replace(run, stale=stale_at <= now))
    return ScheduleTransaction(replace(schedule, check_at=check_at), tuple(changed))


def without(schedule: Schedule, *run_ids: str) -> Schedule:
    def others(ids: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(other for other in ids if other not in run_ids)

    return replace(
        schedule,
        running=others(schedule.running),
        waiting=others(schedule.waiting),
        requested=others(schedule.requested),
        standby=None if schedule.standby in run_ids else schedule.standby,
    )


def largest_message(schedule: Schedule) -> Message:
    """The most that one of its batches can send: a long run id, and a cursor whose every character is escaped."""
    batch = Batch(schedule=schedule.name, run="r" * 128, window=schedule.created_at, cursor='"' * MAX_CURSOR_BYTES)
    return _message_for(batch, schedule.message)


def _batch(schedule: Schedule, run: Run, now: int, new_id: str) -> Delivery:
    batch = Batch(schedule=schedule.name, run=run.id, window=run.window, cursor=run.cursor)
    delivery_id = qualify(schedule.tenant, new_id)
    return replace(new_delivery(delivery_id, _message_for(batch, schedule.message), due_at=now, now=now), batch=batch)


def _message_for(batch: Batch, message: Message) -> Message:
    if message.body_kind not in (None, "payload"):
        return message
    about = {
        "schedule": bare(batch.schedule),
        "run": batch.run,
        "window": format_time(batch.window),
        "cursor": batch.cursor,
    }
    envelope = jsontext.dumps(about)
    if message.stored_body:
        return replace(message, stored_body=replace(message.stored_body, envelope=envelope.decode()))
    body = jsontext.with_member(envelope, "payload", message.body or b"null")
    return replace(message, body=body, body_kind="payload")


def _progress(delivery: Delivery) -> Progress | None:
    return delivery.batch.progress if delivery.batch else None


def _answer_was_lost(batch: Delivery) -> bool:
    """The batch was confirmed by a receipt or a check, and the headers with its cursor and count never came."""
    return _progress(batch) is None or (_progress(batch) == Progress() and batch.attempts[-1].check is not None)


def _whole_number(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch(r"[0-9]{1,15}", text) else None
