"""Calls on single deliveries."""

from typing import Unpack

from postdate.client.calling import Call, Caller, Plan, key_for
from postdate.client.encoding import encode, path
from postdate.client.options import NO_PAYLOAD, EventOptions, Filters, SendOptions, When
from postdate.client.running import Pages, listing, operation
from postdate.model.wire import views
from postdate.model.wire.views import DeliveryView

_ONE = "/v1/deliveries/{id}"


class DeliveryCalls(Caller):
    @operation
    def send(
        self,
        url: str | None = None,
        payload: object = NO_PAYLOAD,
        *,
        idempotency_key: str | None = None,
        **options: Unpack[SendOptions],
    ) -> Plan[DeliveryView]:
        """Schedule a delivery to `url` or to `endpoint`: `at` a time, after a `delay`, or now."""
        body = encode({"url": url, "payload": payload, **options})
        return self._call(DeliveryView, Call("POST", "/v1/deliveries", body, idempotency_key=key_for(idempotency_key)))

    @operation
    def publish(
        self,
        topic: str,
        payload: object = NO_PAYLOAD,
        *,
        idempotency_key: str | None = None,
        **options: Unpack[EventOptions],
    ) -> Plan[list[DeliveryView]]:
        """Schedule one delivery for each endpoint that subscribes to the topic."""
        place, body = path("/v1/topics/{topic}", topic=topic), encode({"payload": payload, **options})
        call = Call("POST", place, body, idempotency_key=key_for(idempotency_key))
        return (yield from self._call(views.DeliveriesView, call)).items

    @operation
    def get(self, id: str) -> Plan[DeliveryView]:
        """Read a delivery, with its attempts and its body."""
        return self._call(DeliveryView, Call("GET", path(_ONE, id=id)))

    @operation
    def reschedule(self, id: str, **when: Unpack[When]) -> Plan[DeliveryView]:
        """Move a scheduled or held delivery."""
        return self._call(DeliveryView, Call("PATCH", path(_ONE, id=id), encode(when)))

    @operation
    def cancel(self, id: str, *, block: bool = False) -> Plan[DeliveryView]:
        """Cancel a delivery. With `block`, also one whose create has not arrived yet.

        If an attempt is in flight, the answer has `cancel_requested`, and that attempt may still succeed.
        """
        return self._call(DeliveryView, Call("DELETE", path(_ONE, id=id), query={"block": "true" if block else None}))

    @operation
    def replay(self, id: str, *, ignore_expiry: bool = False, idempotency_key: str | None = None) -> Plan[DeliveryView]:
        """Send a finished delivery again now, under the same id."""
        place, body = path(f"{_ONE}/replay", id=id), encode({"ignore_expiry": ignore_expiry})
        return self._call(DeliveryView, Call("POST", place, body, idempotency_key=key_for(idempotency_key)))

    @listing
    def list(self, *, page_size: int | None = None, **filters: Unpack[Filters]) -> Pages[DeliveryView]:
        """Every delivery that matches, without bodies: pending ones soonest first, finished ones newest first."""
        return Pages(views.DeliveryPage, "/v1/deliveries", page_size, filters)
