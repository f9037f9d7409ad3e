"""Calls on the stack itself: its health, keys and signing secrets, and local mode's clock and queue."""

from datetime import datetime
from typing import Unpack

from postdate.client.arguments import encode, path, require_values
from postdate.client.errors import InvalidArgument
from postdate.client.operations import Pages, listing, operation
from postdate.client.options import NO_ENDPOINT, Duration, KeyOptions, SecretOwner, Time, Zone
from postdate.client.requests import ApiRequest, Caller
from postdate.contract.enums import Scope
from postdate.contract.views.base import View
from postdate.contract.views.credentials import KeyPage, KeyView, SecretView
from postdate.contract.views.status import HealthView, StatusView


class _ClockView(View):
    now: datetime


class _QueueView(View):
    count: int


class StackCalls(Caller):
    @operation
    async def health(self) -> HealthView:
        """Whether the API answers, and its version."""
        return await self._call(HealthView, ApiRequest("GET", "/health"))

    @operation
    async def status(self) -> StatusView:
        """Overdue age, dead letters and the latest sweeps."""
        return await self._call(StatusView, ApiRequest("GET", "/v1/status"))

    @operation
    async def create_key(self, scope: Scope, **options: Unpack[KeyOptions]) -> KeyView:
        """Make an API key, for `tenant` or else the client's. This is the only time that its `key` is returned.

        With `role_arn` it has no `key`: that IAM role calls with `Client(aws=True)`.
        """
        if options.get("tenant", "") is None:  # Left out, it would make a key for the whole stack.
            raise InvalidArgument("tenant: is None; give a tenant's name or a prefix, or leave the argument out")
        body, fix = encode({"scope": scope, **options}), "list the keys, and revoke one that nobody holds"
        return await self._call(KeyView, ApiRequest("POST", "/v1/keys", body, advice_if_unknown=fix))

    @listing
    def list_keys(self, *, page_size: int | None = None) -> Pages[KeyView]:
        """The API keys within reach, or those of the client's tenant. The root key is not among them."""
        return Pages(KeyPage, "/v1/keys", page_size)

    @operation
    async def revoke_key(self, id: str) -> None:
        """Revoke an API key. It stops working within 30 seconds."""
        return await self._delete(path("/v1/keys/{id}", id=id))

    @operation
    async def signing_secret(self, endpoint: SecretOwner = NO_ENDPOINT) -> str:
        """An endpoint's signing secret. With no endpoint, the tenant's, which signs all its other requests."""
        return (await self._call(SecretView, ApiRequest("GET", _secret_path(endpoint)))).secret

    @operation
    async def rotate_signing_secret(
        self, endpoint: SecretOwner = NO_ENDPOINT, *, overlap: Duration | None = None
    ) -> str:
        """Make a new signing secret, and return it. The old one also signs for `overlap`, by default 24 hours.

        With no endpoint this takes about 10 seconds on AWS.
        """
        route, body = f"{_secret_path(endpoint)}/rotate", encode({"overlap": overlap})
        request = ApiRequest(
            "POST", route, body, advice_if_unknown="read the secret to see whether it has changed", has_timeout=False
        )
        return (await self._call(SecretView, request)).secret

    @operation
    async def import_signing_secret(self, endpoint: str, secret: str, *, overlap: Duration | None = None) -> str:
        """Sign an endpoint's requests with another sender's secret. The old one also signs for `overlap`."""
        body = encode({"secret": secret, "overlap": overlap})
        return (await self._call(SecretView, ApiRequest("PUT", _secret_path(endpoint), body))).secret

    @operation
    async def clock(self) -> datetime:
        """Local mode only: what its clock says."""
        return (await self._call(_ClockView, ApiRequest("GET", "/_dev/clock"))).now

    @operation
    async def advance_clock(
        self, by: Duration | None = None, *, to: Time | None = None, timezone: Zone | None = None, outage: bool = False
    ) -> datetime:
        """Local mode only: push its clock forward, running all that falls due on the way unless it is an `outage`."""
        body = encode({"advance": by, "to": to, "timezone": timezone, "outage": outage})
        request = ApiRequest("POST", "/_dev/clock", body, advice_if_unknown="read the clock", has_timeout=False)
        return (await self._call(_ClockView, request)).now

    @operation
    async def drop_timers(self) -> int:
        """Local mode only: drop every queued timer. Returns how many."""
        return await self._inject_queue_fault("drop")

    @operation
    async def duplicate_timers(self) -> int:
        """Local mode only: duplicate every queued timer. Returns how many."""
        return await self._inject_queue_fault("duplicate")

    async def _inject_queue_fault(self, action: str) -> int:
        return (await self._call(_QueueView, ApiRequest("POST", "/_dev/queue", encode({"action": action})))).count


def _secret_path(endpoint: SecretOwner) -> str:
    if endpoint is NO_ENDPOINT:
        return "/v1/signing-secret"
    require_values({"endpoint": endpoint})
    return path("/v1/endpoints/{endpoint}/secret", endpoint=endpoint)
