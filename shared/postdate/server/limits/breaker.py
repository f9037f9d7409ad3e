"""What an attempt says about its endpoint's health, and closing its breaker on request."""

from postdate.server.aws.clock import Clock
from postdate.server.deliveries.record import Attempt, Delivery
from postdate.server.endpoints.health import FailureKind, Health, HealthStore, LastFailure
from postdate.server.endpoints.record import Endpoint
from postdate.server.limits.health_changes import HealthChanges
from postdate.server.record import service


def failure_kind(attempt: Attempt, delivery: Delivery) -> FailureKind | None:
    """None if the attempt says nothing against the endpoint."""
    status = attempt.status or 0
    if attempt.outcome == "accepted":
        return None
    if attempt.check in ("received", "unanswered") and status:
        return "refusal" if delivery.for_portal else None  # A check is about one delivery, whose job may be running.
    is_wrong_url = delivery.message.path is None and (300 <= status < 400 or status in (404, 405))
    return "endpoint" if is_wrong_url or status in (401, 403) or attempt.outcome != "permanent" else "refusal"


@service
class Breaker:
    healths: HealthStore
    changes: HealthChanges
    clock: Clock

    def note_attempt(self, sent_to: Endpoint, delivery: Delivery, attempt: Attempt) -> Health:
        """Even a success reads the health again, to end any row of failures that began while it was in flight."""
        now = self.clock.now()
        failure = LastFailure(at=now, delivery_id=delivery.id, status=attempt.status, error=attempt.error)

        def with_attempt(stored: Health) -> Health:
            if attempt.outcome == "accepted":
                return stored.of(sent_to).after_success(now)
            kind = failure_kind(attempt, delivery)
            return stored.of(sent_to).after_failure(failure, kind, is_portal=sent_to.settings.portal)

        return self.changes.change_health(sent_to, with_attempt, raises_event=not delivery.is_own_event).of(sent_to)

    def close(self, endpoint: Endpoint, *, stays_failing: bool) -> None:
        close = Health.closed if stays_failing else Health.cleared
        if not self.healths.get(endpoint.name).is_clear:
            self.changes.change_health(endpoint, lambda health: close(health.of(endpoint)))
