"""Calls on single deliveries."""

from typing import Literal, Unpack

from postdate.client.arguments import encode, path, selector_query
from postdate.client.operations import Pages, listing, operation
from postdate.client.options import NO_PAYLOAD, NewTimes, PutOptions, Selector, SendOptions
from postdate.client.requests import ApiRequest, Caller, idempotency_key_for
from postdate.contract.tenants import DEFAULT_TENANT, EVERY_TENANT
from postdate.contract.views.deliveries import CountsView, DeliveryPage, DeliveryView

_ITEM_PATH = "/v1/deliveries/{id}"


class DeliveryCalls(Caller):
    @operation
    async def send(
        self,
        url: str | None = None,
        payload: object = NO_PAYLOAD,
        *,
        idempotency_key: str | None = None,
        **options: Unpack[SendOptions],
    ) -> DeliveryView:
        """Schedule a delivery to `url` or to `endpoint`: `at` a time, after a `delay`, or now."""
        body = encode({"url": url, "payload": payload, **options})
        return await self._call(
            DeliveryView,
            ApiRequest("POST", "/v1/deliveries", body, idempotency_key=idempotency_key_for(idempotency_key)),
        )

    @operation
    async def put(
        self, id: str, url: str | None = None, payload: object = NO_PAYLOAD, **options: Unpack[PutOptions]
    ) -> DeliveryView:
        """Schedule a delivery under this id, or replace the one that has it, if that has had no attempt."""
        body = encode({"url": url, "payload": payload, **options})
        return await self._call(DeliveryView, ApiRequest("PUT", path(_ITEM_PATH, id=id), body))

    @operation
    async def get(self, id: str) -> DeliveryView:
        """Read a delivery, with its attempts and its body."""
        return await self._call(DeliveryView, ApiRequest("GET", path(_ITEM_PATH, id=id)))

    @operation
    async def reschedule(self, id: str, **times: Unpack[NewTimes]) -> DeliveryView:
        """Move a scheduled or held delivery, or change when it expires."""
        return await self._call(DeliveryView, ApiRequest("PATCH", path(_ITEM_PATH, id=id), encode(times)))

    @operation
    async def cancel(self, id: str, *, block: bool = False) -> DeliveryView:
        """Cancel a delivery. With `block`, also one whose create has not arrived yet.

        If an attempt is in flight, the answer has `cancel_requested`, and that attempt may still succeed.
        """
        return await self._call(
            DeliveryView, ApiRequest("DELETE", path(_ITEM_PATH, id=id), query={"block": "true" if block else None})
        )

    @operation
    async def replay(self, id: str, *, ignore_expiry: bool = False, idempotency_key: str | None = None) -> DeliveryView:
        """Send a finished delivery again, under the same id: now, or at its due time if that is still ahead."""
        route, body = path(f"{_ITEM_PATH}/replay", id=id), encode({"ignore_expiry": ignore_expiry})
        return await self._call(
            DeliveryView, ApiRequest("POST", route, body, idempotency_key=idempotency_key_for(idempotency_key))
        )

    @operation
    async def count(self, *, by: Literal["cause"] | None = None, **selector: Unpack[Selector]) -> CountsView:
        """Count what `list` would give. With by="cause", each item's `selector` selects exactly that cause."""
        query = {**selector_query(selector, self._tenant), "by": by}
        counts = await self._call(CountsView, ApiRequest("GET", "/v1/counts", query=query))
        if query["tenant"] == EVERY_TENANT:
            # The server leaves `default` unnamed. Passed back to this client, such a selector would mean every tenant.
            for cause in counts.items:
                cause.selector.setdefault("tenant", DEFAULT_TENANT)
        return counts

    @listing
    def list(self, *, page_size: int | None = None, **selector: Unpack[Selector]) -> Pages[DeliveryView]:
        """Every delivery that matches, without bodies: pending ones soonest first, finished ones newest first."""
        return Pages(DeliveryPage, "/v1/deliveries", page_size, selector_query(selector, self._tenant))
