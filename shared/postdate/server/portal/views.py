"""Links, endpoints and deliveries as the portal shows them. Each field is named here, so no other can slip in."""

from typing import Any

from postdate.contract.masking import mask_headers, mask_url
from postdate.contract.times import to_datetime
from postdate.contract.views.base import optional_datetime
from postdate.contract.views.portal import (
    PortalAttemptView,
    PortalDeliverySummary,
    PortalDeliveryView,
    PortalEndpointView,
    PortalFailureView,
    PortalHealthView,
    PortalView,
)
from postdate.server.credentials.portal_links import PortalLink
from postdate.server.deliveries import lifecycle
from postdate.server.deliveries.record import Attempt, Delivery
from postdate.server.endpoints.health import Health, disables_after
from postdate.server.endpoints.record import Endpoint
from postdate.server.limits.overview import Overview
from postdate.server.names import bare, public_id
from postdate.server.portal.rules import TEST_PREFIX, can_resend

# The errors that are about the customer's own server. Any other is in the operator's terms.
_CUSTOMERS_ERRORS = ("could not connect: ", "no answer: ", "the host ", "the URL ", "the receiver reported ")


def portal_view(link: PortalLink, now: int) -> PortalView:
    return PortalView(
        title=link.title,
        topics=link.topics,
        return_url=link.return_url,
        read_only=link.read_only,
        expires_at=to_datetime(link.expires_at),
        now=to_datetime(now),
    )


def portal_endpoint_view(overview: Overview, link: PortalLink, now: int) -> PortalEndpointView:
    endpoint, settings = overview.endpoint, overview.endpoint.settings
    return PortalEndpointView(
        name=bare(endpoint.name),
        url=mask_url(settings.url, shows_path=not link.read_only),
        description=settings.description,
        headers=mask_headers(settings.headers),
        topics=list(settings.topics),
        state=endpoint.state,
        disabled_reason=endpoint.disabled_reason,
        health=_health_view(endpoint, overview.health),
        held=overview.held,
        backing_off_until=to_datetime(endpoint.backing_off_until) if endpoint.backing_off_until > now else None,
        created_at=to_datetime(endpoint.created_at),
    )


def delivery_summary(delivery: Delivery, now: int) -> PortalDeliverySummary:
    return PortalDeliverySummary(**_summary_fields(delivery, now))


def portal_delivery_view(delivery: Delivery, now: int) -> PortalDeliveryView:
    return PortalDeliveryView(**_summary_fields(delivery, now), attempts=list(map(_attempt_view, delivery.attempts)))


def _summary_fields(delivery: Delivery, now: int) -> dict[str, Any]:
    return {
        "id": bare(delivery.id),
        "webhook_id": public_id(delivery.id),
        "endpoint": bare(delivery.message.endpoint),
        "topic": delivery.copy_of.topic if delivery.copy_of else None,
        "is_test": bare(delivery.id).startswith(TEST_PREFIX),
        "state": delivery.state,
        "reason": delivery.reason,
        "due_at": to_datetime(delivery.due_at),
        "next_attempt_at": to_datetime(delivery.next_at) if delivery.state == "scheduled" else None,
        "finished_at": optional_datetime(delivery.finished_at),
        "attempt_count": delivery.attempt_count,
        "last_status": delivery.attempts[-1].status if delivery.attempts else None,
        "can_resend": can_resend(delivery, now),
    }


def _attempt_view(attempt: Attempt) -> PortalAttemptView:
    return PortalAttemptView(
        number=attempt.number,
        started_at=to_datetime(attempt.started_at),
        duration_ms=attempt.duration_ms,
        outcome=attempt.outcome,
        status=attempt.status,
        error=_plain_error(attempt.error),
        response=None if attempt.had_path else attempt.response,  # That was before it became a portal endpoint.
    )


def _health_view(endpoint: Endpoint, health: Health) -> PortalHealthView:
    last = health.last_failure
    return PortalHealthView(
        status=health.status,
        failing_since=optional_datetime(health.failing_since),
        disables_after=optional_datetime(disables_after(endpoint, health)),
        last_success_at=optional_datetime(health.last_success_at),
        last_failure=PortalFailureView(at=to_datetime(last.at), status=last.status, error=_plain_error(last.error))
        if last
        else None,
    )


def _plain_error(error: str | None) -> str | None:
    if error is None or error.startswith(_CUSTOMERS_ERRORS):
        return error
    if error == lifecycle.NO_RECEIPT:
        return "your server did not report in time that it had finished"
    return "the request could not be completed"
