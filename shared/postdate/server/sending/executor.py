"""The path of one delivery when its timer arrives: claim, send, decide, record."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from postdate.contract.enums import Outcome
from postdate.contract.errors import Unavailable
from postdate.contract.limits import MAX_TIMEOUT_MS
from postdate.contract.masking import host_of
from postdate.server.aws import deadline
from postdate.server.aws.clock import Clock
from postdate.server.aws.randomness import RandomSource
from postdate.server.aws.telemetry import CountMetric, Telemetry
from postdate.server.aws.timer import Timer
from postdate.server.deliveries import lifecycle
from postdate.server.deliveries.body_store import BodyStore
from postdate.server.deliveries.lifecycle import AttemptResult, RetryContext
from postdate.server.deliveries.record import Attempt, Delivery
from postdate.server.deliveries.writer import DeliveryWriter
from postdate.server.record import replace
from postdate.server.sending.claims import Claim, Claimer
from postdate.server.sending.sender import SendContext, Sender
from postdate.server.service import service
from postdate.server.timeouts import RECORDING_MS

if TYPE_CHECKING:
    from postdate.server.backlog.feedback import Feedback

_METRICS: dict[Outcome, CountMetric] = {
    "accepted": "AttemptsAccepted",
    "transient": "AttemptsTransient",
    "unknown": "AttemptsUnknown",
    "permanent": "AttemptsPermanent",
}


@service
class Executor:
    claimer: Claimer
    sender: Sender
    bodies: BodyStore
    writer: DeliveryWriter
    feedback: Callable[[], "Feedback"]
    """Loaded for the first delivery to an endpoint."""
    telemetry: Telemetry
    clock: Clock
    random: RandomSource

    def on_timer(self, timer: Timer) -> None:
        context = self.sender.prepare()  # Before the claim, so that a failure here spends no attempt.
        deadline.require_seconds((MAX_TIMEOUT_MS + RECORDING_MS) / 1000)

        claim = self.claimer.claim(timer)
        if claim is None:
            return
        result = self._attempt(claim, context)
        if result is None:
            self.claimer.give_back(claim)
        else:
            if claim.permit:
                result = self.feedback().as_recorded(result, claim.permit, claim.delivery)
            self._record(claim, result)
        if claim.permit:
            self.feedback().after_attempt(claim.permit, claim.delivery, result)

    def _attempt(self, claim: Claim, context: SendContext) -> AttemptResult | None:
        delivery = claim.delivery
        try:
            message = claim.fetched or self.bodies.load(delivery.message)
        except Unavailable:
            # It gets no new timer, which would come at once. The queue hands this one out again after a while.
            self.claimer.give_back(claim, outbox=[])
            raise
        if message is None:
            error = "not sent: its body is missing from the bucket"
            missing = Attempt(
                number=delivery.attempt_count, started_at=self.clock.now(), outcome="permanent", error=error
            )
            return AttemptResult(attempt=missing)
        if message is not delivery.message:
            claim = replace(claim, delivery=replace(delivery, message=message))
        return self.sender.send(claim, context)

    def _record(self, claim: Claim, result: AttemptResult) -> None:
        """`lifecycle.finish` decides what the outcome leads to: an ending, a retry, or a wait for a receipt."""
        context = RetryContext(now=self.clock.now(), retry=claim.settings.retry, jitter=self.random.fraction())
        recorded = None
        try:
            recorded = self.writer.change(
                claim.delivery, lambda delivery: lifecycle.finish(delivery, claim.token, result, context)
            )
        finally:
            self._report(claim, result.attempt, recorded)

    def _report(self, claim: Claim, attempt: Attempt, recorded: Delivery | None) -> None:
        delivery = claim.delivery
        # Time spent waiting for an endpoint is not lateness.
        reservation = claim.permit.reservation if claim.permit else None
        could_go_at = max(delivery.next_at, reservation.not_before if reservation else 0)
        late_ms = max(0, (delivery.claimed_at or 0) - could_go_at)
        self.telemetry.count(_METRICS[attempt.outcome])
        self.telemetry.measure("DueToClaimSeconds", late_ms / 1000)
        self.telemetry.measure("FailedPercent", 0 if attempt.outcome == "accepted" else 100)
        self.telemetry.log(
            "attempt",
            id=delivery.id,
            attempt=attempt.number,
            host=host_of(claim.settings.url),
            endpoint=delivery.message.endpoint,
            outcome=attempt.outcome,
            status=attempt.status,
            error=attempt.error,
            duration_ms=attempt.duration_ms,
            late_ms=late_ms,
            state=recorded.state if recorded else "unrecorded",
            reason=recorded.reason if recorded else None,
        )
