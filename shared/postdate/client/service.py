"""Calls on the stack itself: its health, keys and signing secrets, and local mode's clock and queue."""

from datetime import datetime

from postdate.client.calling import Call, Caller, Plan
from postdate.client.encoding import encode, path
from postdate.client.options import Duration, Time, Zone
from postdate.client.running import Pages, listing, operation
from postdate.model.keys import Scope
from postdate.model.wire.views import HealthView, KeyPage, KeyView, SecretView, StatusView, View


class _ClockView(View):
    now: datetime


class _QueueView(View):
    count: int


class ServiceCalls(Caller):
    @operation
    def health(self) -> Plan[HealthView]:
        """Whether the API answers, and its version."""
        return self._call(HealthView, Call("GET", "/health"))

    @operation
    def status(self) -> Plan[StatusView]:
        """Overdue age, dead letters and the latest sweeps."""
        return self._call(StatusView, Call("GET", "/v1/status"))

    @operation
    def create_key(self, scope: Scope, *, name: str | None = None) -> Plan[KeyView]:
        """Make an API key. Its `key` is shown this once."""
        body, fix = encode({"scope": scope, "name": name}), "list the keys, and revoke one that nobody holds"
        return self._call(KeyView, Call("POST", "/v1/keys", body, if_unsure=fix))

    @listing
    def list_keys(self, *, page_size: int | None = None) -> Pages[KeyView]:
        """Every API key but the root key."""
        return Pages(KeyPage, "/v1/keys", page_size)

    @operation
    def revoke_key(self, id: str) -> Plan[None]:
        """Revoke an API key. It stops working within 30 seconds."""
        return self._delete(path("/v1/keys/{id}", id=id))

    @operation
    def signing_secret(self, endpoint: str | None = None) -> Plan[str]:
        """The secret that signs an endpoint's deliveries; with no endpoint, those to a bare URL, and callbacks."""
        return (yield from self._call(SecretView, Call("GET", _secret_path(endpoint)))).secret

    @operation
    def rotate_signing_secret(self, endpoint: str | None = None, *, overlap: Duration | None = None) -> Plan[str]:
        """Make a new signing secret, and give it. The old one also signs for `overlap`, by default 24 hours.

        With no endpoint this takes about 10 seconds on AWS.
        """
        place, body = f"{_secret_path(endpoint)}/rotate", encode({"overlap": overlap})
        call = Call("POST", place, body, if_unsure="read the secret to see whether it has changed", is_unhurried=True)
        return (yield from self._call(SecretView, call)).secret

    @operation
    def clock(self) -> Plan[datetime]:
        """Local mode only: what its clock says."""
        return (yield from self._call(_ClockView, Call("GET", "/_dev/clock"))).now

    @operation
    def advance_clock(
        self, by: Duration | None = None, *, to: Time | None = None, timezone: Zone | None = None, outage: bool = False
    ) -> Plan[datetime]:
        """Local mode only: push its clock forward, running all that falls due on the way unless it is an `outage`."""
        body = encode({"advance": by, "to": to, "timezone": timezone, "outage": outage})
        call = Call("POST", "/_dev/clock", body, if_unsure="read the clock", is_unhurried=True)
        return (yield from self._call(_ClockView, call)).now

    @operation
    def drop_timers(self) -> Plan[int]:
        """Local mode only: lose every queued timer. Gives their number."""
        return self._disturb_queue("drop")

    @operation
    def duplicate_timers(self) -> Plan[int]:
        """Local mode only: double every queued timer. Gives their number."""
        return self._disturb_queue("duplicate")

    def _disturb_queue(self, action: str) -> Plan[int]:
        return (yield from self._call(_QueueView, Call("POST", "/_dev/queue", encode({"action": action})))).count


def _secret_path(endpoint: str | None) -> str:
    return "/v1/signing-secret" if endpoint is None else path("/v1/endpoints/{endpoint}/secret", endpoint=endpoint)
