"""The path of one delivery when its timer arrives: claim, send, decide, record."""

from dataclasses import replace

from postdate.contract.enums import Outcome
from postdate.contract.errors import Unavailable
from postdate.contract.masking import host_of
from postdate.server.aws import deadline
from postdate.server.aws.clock import Clock
from postdate.server.aws.randomness import RandomSource
from postdate.server.aws.telemetry import CountMetric, Telemetry
from postdate.server.bodies.store import BodyStore
from postdate.server.deliveries import lifecycle
from postdate.server.deliveries.lifecycle import AttemptResult, RetryContext
from postdate.server.deliveries.record import Attempt, Delivery
from postdate.server.deliveries.writer import DeliveryWriter
from postdate.server.limits.feedback import Feedback
from postdate.server.names import tenant_of
from postdate.server.record import service
from postdate.server.sending.claims import Claimed, Claimer
from postdate.server.sending.sender import SendContext, Sender
from postdate.server.store.timers import DeliveryTimer
from postdate.server.timeouts import ATTEMPT_SECONDS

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
    feedback: Feedback
    telemetry: Telemetry
    clock: Clock
    random: RandomSource

    def on_timer(self, timer: DeliveryTimer) -> None:
        # Before the claim, so that a failure here spends no attempt.
        context = self.sender.prepare(tenant_of(timer.id))
        deadline.require_seconds(ATTEMPT_SECONDS)

        claimed = self.claimer.claim(timer)
        if claimed is None:
            return
        result = self._attempt(claimed, context)
        if result is None:
            self.claimer.give_back(claimed)
        else:
            if claimed.permit:
                result = self.feedback.as_recorded(result, claimed.permit, claimed.delivery)
            self._record(claimed, result)
            self.writer.timers.slow_receivers.note_attempt(timer, result.attempt.duration_ms or 0)
        if claimed.permit:
            self.feedback.after_attempt(claimed.permit, claimed.delivery, result)

    def _attempt(self, claimed: Claimed, context: SendContext) -> AttemptResult | None:
        delivery = claimed.delivery
        try:
            message = claimed.fetched or self.bodies.load(delivery.message)
        except Unavailable:
            # It gets no new timer, which would come at once. The queue hands this one out again after a while.
            self.claimer.give_back(claimed, outbox=[])
            raise
        if message is None:
            error = "not sent: its body is missing from the bucket"
            missing = Attempt(
                number=delivery.attempt_count, started_at=self.clock.now(), outcome="permanent", error=error
            )
            return AttemptResult(attempt=missing)
        if message is not delivery.message:
            claimed = replace(claimed, delivery=replace(delivery, message=message))
        return self.sender.send(claimed, context)

    def _record(self, claimed: Claimed, result: AttemptResult) -> None:
        """`lifecycle.finish` decides what the outcome leads to: an ending, a retry, or a wait for a receipt."""
        context = RetryContext(now=self.clock.now(), retry=claimed.settings.retry, jitter=self.random.fraction())
        recorded = None
        try:
            recorded = self.writer.change(
                claimed.delivery, lambda delivery: lifecycle.finish(delivery, claimed.claim.token, result, context)
            )
        finally:
            self._report(claimed, result.attempt, recorded)

    def _report(self, claimed: Claimed, attempt: Attempt, recorded: Delivery | None) -> None:
        delivery = claimed.delivery
        # Time spent waiting for an endpoint is not lateness.
        reservation = claimed.permit.reservation if claimed.permit else None
        could_go_at = max(delivery.next_at, reservation.not_before if reservation else 0)
        late_ms = max(0, claimed.claim.at - could_go_at)
        self.telemetry.count(_METRICS[attempt.outcome])
        self.telemetry.measure("DueToClaimSeconds", late_ms / 1000)
        if not delivery.for_portal:
            self.telemetry.measure("FailedPercent", 0 if attempt.outcome == "accepted" else 100)
        self.telemetry.log(
            "attempt",
            id=delivery.id,
            attempt=attempt.number,
            host=host_of(claimed.settings.url),
            endpoint=delivery.message.endpoint,
            outcome=attempt.outcome,
            status=attempt.status,
            error=attempt.error,
            duration_ms=attempt.duration_ms,
            late_ms=late_ms,
            state=recorded.state if recorded else "unrecorded",
            reason=recorded.reason if recorded else None,
        )
