"""A callback is a delivery that reports how another delivery ended."""

from dataclasses import replace

from postdate.contract import jsontext
from postdate.contract.names import derived_id
from postdate.server.deliveries.message import Message
from postdate.server.deliveries.record import Delivery, Original, new_delivery
from postdate.server.deliveries.views import delivery_view
from postdate.server.names import Qualified, bare, qualify


def is_owed(delivery: Delivery) -> bool:
    return delivery.message.callback_url is not None and delivery.state in delivery.message.callback_on


def callback_ids(delivery: Delivery) -> list[Qualified]:
    return [_callback_id(delivery, number) for number in range(1, delivery.callbacks + 1)]


def callback_for(delivery: Delivery, now: int) -> Delivery:
    """`delivery.callbacks` has to include this callback already."""

    kind = jsontext.dumps({"type": f"delivery.{delivery.state}"})
    body = jsontext.with_member(kind, "data", delivery_view(delivery, "write", None).as_json())
    message = Message(url=delivery.message.callback_url, body=body, body_kind="payload")
    callback = new_delivery(_callback_id(delivery, delivery.callbacks), message, due_at=now, now=now)
    return replace(callback, original=Original(tags=delivery.message.tags, endpoint=delivery.message.endpoint))


def _callback_id(delivery: Delivery, number: int) -> Qualified:
    return qualify(delivery.tenant, derived_id("callback", bare(delivery.id), delivery.created_at, number))
