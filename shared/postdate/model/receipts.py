"""What a receiver's receipt does to a delivery."""

from dataclasses import replace

from postdate.model import ledger, lifecycle
from postdate.model.delivery import Delivery, Receipt
from postdate.model.errors import Conflict
from postdate.model.lifecycle import Moment
from postdate.model.limits import MAX_RECEIPT_WAIT_MS


def apply_receipt(row: Delivery, number: int, receipt: Receipt, at: Moment) -> Delivery:
    """`number` is the attempt that carried the receipt URL."""
    if any(entry.number == number and entry.receipt == receipt.status for entry in row.attempts):
        return row
    # A cancel in flight still lets that attempt succeed.
    if row.state == "cancelled" or (row.cancel_requested and receipt.status != "done"):
        raise Conflict(f"Delivery {row.id} was cancelled; stop working on it.", code="cancelled")
    if number != row.attempt_count or number <= row.attempts_before_replay:
        raise _superseded(row)
    if row.state == "delivered":
        return row
    if row.state == "sending":
        return _before_the_answer(row, receipt)
    if receipt.status == "done":
        return lifecycle.conclude(row, receipt, at)
    if receipt.status == "failed":
        return lifecycle.conclude(row, receipt, at) if row.is_pending else row
    return _heartbeat(row, at.now)


def _before_the_answer(row: Delivery, receipt: Receipt) -> Delivery:
    """Kept for the worker, which applies it when it records the attempt."""
    earlier = row.early_receipt
    if earlier and (earlier == receipt or earlier.status == "done" or receipt.status == "working"):
        return row
    return replace(row, early_receipt=receipt)


def _heartbeat(row: Delivery, now: int) -> Delivery:
    attempt = row.attempts[-1]
    is_over = attempt.receipt or attempt.outcome == "transient" or now >= attempt.started_at + MAX_RECEIPT_WAIT_MS
    if is_over or not row.is_pending:
        raise _superseded(row)
    if row.state != "awaiting_receipt":
        # Taken for silent, but alive, and the retry has not started: let it work on.
        row = replace(ledger.record(row, replace(attempt, outcome="accepted", error=None)), needs_check=False)
    return lifecycle.await_receipt(row, now)


def _superseded(row: Delivery) -> Conflict:
    return Conflict(f"Delivery {row.id} no longer waits for this attempt; stop working on it.", code="superseded")
