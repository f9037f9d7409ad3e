"""What workers do to a delivery. Each rule gives the next row, or the same row when it does not apply.

A row is saved only over the version that it was worked out from, so every check here also holds in the write.
"""

from dataclasses import dataclass, replace

from postdate.model import ledger
from postdate.model.delivery import Attempt, Delivery, Progress, Reason, Receipt, State
from postdate.model.endpoint import Terms
from postdate.model.limits import LEASE_MS, MAX_RECEIPT_WAIT_MS
from postdate.model.retry import RetryPolicy


@dataclass(frozen=True, kw_only=True)
class Moment:
    """When a rule is applied, and what it needs in order to plan a retry."""

    now: int
    retry: RetryPolicy
    jitter: float


@dataclass(frozen=True, kw_only=True)
class Result:
    """How an attempt ended."""

    attempt: Attempt
    retry_after_ms: int | None = None
    forbidden: bool = False
    worker_died: bool = False
    progress: Progress | None = None


def end(row: Delivery, state: State, now: int, reason: Reason | None = None) -> Delivery:
    return replace(row, state=state, reason=reason, finished_at=now, cancel_requested=False, released=False)


def claim(row: Delivery, token: str, now: int) -> Delivery:
    if not row.is_due(now) or row.is_expired(now):
        return row
    return replace(
        row,
        state="sending",
        token=token,
        claimed_at=now,
        lease_until=now + LEASE_MS,
        attempt_count=row.attempt_count + 1,
        released=False,
    )


def unclaim(row: Delivery, token: str, now: int) -> Delivery:
    """Gives back a claim under which nothing was sent."""
    if not row.is_claimed_with(token):
        return row
    row = replace(row, state="scheduled", attempt_count=row.attempt_count - 1, claimed_at=None, lease_until=None)
    return end(row, "cancelled", now) if row.cancel_requested else row


def hold(row: Delivery, now: int) -> Delivery:
    return replace(row, state="held", released=False) if row.is_due(now) else row


def release(row: Delivery, now: int) -> Delivery:
    """For a held row."""
    if row.is_expired(now):
        return end(row, "dead", now, "expired")
    return replace(row, state="scheduled", next_at=max(now, row.next_at), released=True)


def bring_forward(row: Delivery, asked_at: int, now: int) -> Delivery:
    """One that has failed again since it was asked for keeps its new delay."""
    is_waiting_to_retry = row.state == "scheduled" and row.attempts_used > 0 and row.due_at <= now < row.next_at
    return replace(row, next_at=now) if is_waiting_to_retry and row.attempts[-1].started_at <= asked_at else row


def review(row: Delivery, terms: Terms, at: Moment) -> Delivery:
    """Everything that a timer can find, other than a delivery that is ready to be claimed."""
    if row.lease_lapsed(at.now):
        return _take_over(row, at)
    if row.state == "awaiting_receipt" and row.next_at <= at.now:
        silent = replace(row.attempts[-1], outcome="unknown", error="no receipt came in time")
        return _after_failure(ledger.record(row, silent), Result(attempt=silent), at)
    if row.is_waiting and row.is_expired(at.now):
        return end(row, "dead", at.now, "expired")
    if row.is_due(at.now) and terms.refusal:
        return end(row, "dead", at.now, terms.refusal)
    return row


def finish(row: Delivery, token: str, result: Result, at: Moment) -> Delivery:
    """Records an attempt, if its claim still stands."""
    if not row.is_claimed_with(token):
        return row
    return _settle(row, result, at)


def conclude(row: Delivery, receipt: Receipt, at: Moment, retry_after_ms: int | None = None) -> Delivery:
    """Applies a `done` or `failed` receipt to the latest attempt."""
    attempt = replace(row.attempts[-1], receipt=receipt.status)
    if receipt.status == "done":
        return end(ledger.record(row, replace(attempt, outcome="accepted", error=None)), "delivered", at.now)
    attempt = replace(
        attempt, outcome="transient" if receipt.retry else "permanent", error="the receiver reported failure"
    )
    row = ledger.record(row, attempt)
    if row.is_waiting and receipt.retry:
        return replace(row, needs_check=False)  # Its retry is planned already, by a Retry-After or a caller perhaps.
    return _after_failure(row, Result(attempt=attempt, retry_after_ms=retry_after_ms), at)


def await_receipt(row: Delivery, now: int) -> Delivery:
    latest = row.attempts[-1].started_at + MAX_RECEIPT_WAIT_MS
    return replace(row, state="awaiting_receipt", next_at=min(now + (row.message.receipt_timeout_ms or 0), latest))


def _take_over(row: Delivery, at: Moment) -> Delivery:
    lost = Attempt(
        number=row.attempt_count,
        started_at=row.claimed_at or at.now,
        outcome="unknown",
        error="the worker stopped before it recorded an outcome",
    )
    return _settle(row, Result(attempt=lost, worker_died=True), at)


def _settle(row: Delivery, result: Result, at: Moment) -> Delivery:
    attempt, early = result.attempt, row.early_receipt
    row = ledger.record(row, attempt)
    row = replace(row, claimed_at=None, lease_until=None, early_receipt=None, progress=result.progress)
    if early and early.status != "working":
        return conclude(row, early, at, result.retry_after_ms)
    if attempt.outcome == "accepted" and (row.message.receipt_timeout_ms is None or attempt.check == "received"):
        return end(row, "delivered", at.now)
    # A heartbeat shows that the request arrived, even if its answer did not.
    is_working = attempt.outcome == "accepted" or (early is not None and attempt.outcome == "unknown")
    if is_working and not row.cancel_requested:
        return await_receipt(row, at.now)
    return _after_failure(row, result, at)


def _after_failure(row: Delivery, result: Result, at: Moment) -> Delivery:
    outcome = result.attempt.outcome
    if row.cancel_requested:
        return end(row, "cancelled", at.now)
    if outcome == "permanent":
        return end(row, "dead", at.now, "forbidden_address" if result.forbidden else "rejected")
    needs_check = outcome == "unknown" and row.message.check_url is not None
    if outcome == "unknown" and not (at.retry.on_unknown or needs_check):
        return end(row, "dead", at.now, "unknown_outcome")
    if row.attempts_used >= at.retry.max_attempts:
        return end(row, "dead", at.now, "attempts_exhausted")
    # A worker's death is no reason to spare the receiver, and its lease has been waited out already.
    planned = 0 if result.worker_died else at.retry.delay_after(row.attempts_used, at.jitter)
    # The due time is ahead if a caller moved the retry, and a late heartbeat then took the attempt up again.
    next_at = max(at.now + max(planned, result.retry_after_ms or 0), row.due_at)
    if row.is_expired(next_at):
        return end(row, "dead", at.now, "expired")
    return replace(row, state="scheduled", next_at=next_at, needs_check=needs_check)
