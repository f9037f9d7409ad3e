"""Which deliveries a customer may see, and send again."""

from postdate.server.deliveries.destinations import belongs_to
from postdate.server.deliveries.record import Delivery
from postdate.server.endpoints.record import Endpoint

TEST_PREFIX = "pd_test_"
"""Of the id of a test that was sent from the portal."""


def is_visible(delivery: Delivery, endpoint: Endpoint, now: int) -> bool:
    """What is still to come, or was called off, is the application's own business."""
    is_withdrawn = delivery.erased or delivery.state == "cancelled" or delivery.cancel_requested
    is_its_own = delivery.message.endpoint == endpoint.name and belongs_to(delivery, endpoint)
    return is_its_own and delivery.due_at <= now and not (is_withdrawn or delivery.is_own_event)


def waits_to_retry(delivery: Delivery) -> bool:
    """To a customer, one that failed and is now held is waiting to be retried too."""
    return delivery.is_waiting and delivery.attempts_used > 0


def can_resend(delivery: Delivery, now: int) -> bool:
    return (waits_to_retry(delivery) or not delivery.is_pending) and not delivery.is_expired(now)
