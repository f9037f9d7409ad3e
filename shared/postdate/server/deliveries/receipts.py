"""What a receiver's receipt does to a delivery."""

from dataclasses import replace

from postdate.contract.errors import Conflict
from postdate.contract.limits import MAX_RECEIPT_WAIT_MS
from postdate.server.deliveries import ledger, lifecycle
from postdate.server.deliveries.lifecycle import RetryContext
from postdate.server.deliveries.record import Claim, Delivery, ReceiptReport
from postdate.server.names import bare


def apply_receipt(delivery: Delivery, number: int, receipt: ReceiptReport, context: RetryContext) -> Delivery:
    """`number` is the attempt that carried the receipt URL."""
    if any(entry.number == number and entry.receipt == receipt.status for entry in delivery.attempts):
        return delivery
    # A cancel that came during the attempt still lets that attempt succeed.
    if delivery.state == "cancelled" or (delivery.cancel_requested and receipt.status != "done"):
        raise Conflict(f"Delivery {bare(delivery.id)} was cancelled; stop working on it.", code="cancelled")
    if number != delivery.attempt_count or number <= delivery.retries.attempts_before_replay:
        raise _superseded(delivery)
    if delivery.state == "delivered":
        return delivery
    if delivery.claim:
        return _before_the_answer(delivery, delivery.claim, receipt)
    if receipt.status == "done":
        return lifecycle.conclude(delivery, receipt, context)
    if receipt.status == "failed":
        return lifecycle.conclude(delivery, receipt, context) if delivery.is_pending else delivery
    return _heartbeat(delivery, context.now)


def _before_the_answer(delivery: Delivery, claim: Claim, receipt: ReceiptReport) -> Delivery:
    """Stores the receipt for the worker, which applies it when it records the attempt."""
    earlier = claim.early_receipt
    if earlier and (earlier == receipt or earlier.status == "done" or receipt.status == "working"):
        return delivery
    return replace(delivery, claim=replace(claim, early_receipt=receipt))


def _heartbeat(delivery: Delivery, now: int) -> Delivery:
    attempt = delivery.attempts[-1]
    is_over = attempt.receipt or attempt.outcome == "transient" or now >= attempt.started_at + MAX_RECEIPT_WAIT_MS
    if is_over or not delivery.is_pending:
        raise _superseded(delivery)
    if delivery.state != "awaiting_receipt":
        # We took the receiver for dead, but it is working and the retry has not started. So call the retry off.
        delivery = lifecycle.without_doubt(ledger.record(delivery, replace(attempt, outcome="accepted", error=None)))
    return lifecycle.await_receipt(delivery, now)


def _superseded(delivery: Delivery) -> Conflict:
    return Conflict(
        f"Delivery {bare(delivery.id)} no longer waits for this attempt; stop working on it.", code="superseded"
    )
