"""Calls on named receivers."""

from typing import Unpack

from postdate.client.calling import Call, Caller, Plan
from postdate.client.encoding import encode, path
from postdate.client.options import EndpointOptions
from postdate.client.running import Pages, listing, operation
from postdate.model.wire.views import EndpointPage, EndpointView

_ONE = "/v1/endpoints/{name}"


class EndpointCalls(Caller):
    @operation
    def put_endpoint(self, name: str, url: str, **options: Unpack[EndpointOptions]) -> Plan[EndpointView]:
        """Create an endpoint, or replace all its settings. It keeps its state and its secret."""
        return self._call(EndpointView, Call("PUT", path(_ONE, name=name), encode({"url": url, **options})))

    @operation
    def get_endpoint(self, name: str) -> Plan[EndpointView]:
        """Read an endpoint. Its credentials are masked."""
        return self._call(EndpointView, Call("GET", path(_ONE, name=name)))

    @listing
    def list_endpoints(self, *, page_size: int | None = None) -> Pages[EndpointView]:
        """Every endpoint, by name."""
        return Pages(EndpointPage, "/v1/endpoints", page_size)

    @operation
    def delete_endpoint(self, name: str) -> Plan[None]:
        """Delete an endpoint. Its pending deliveries go dead as they fall due."""
        return self._delete(path(_ONE, name=name))

    @operation
    def pause_endpoint(self, name: str) -> Plan[EndpointView]:
        """Hold an endpoint's deliveries as they fall due."""
        return self._call(EndpointView, Call("POST", path(f"{_ONE}/pause", name=name)))

    @operation
    def resume_endpoint(self, name: str, *, retry_now: bool = False) -> Plan[EndpointView]:
        """Release an endpoint's deliveries. `retry_now` also brings forward those waiting to retry."""
        body = encode({"retry_now": retry_now})
        return self._call(EndpointView, Call("POST", path(f"{_ONE}/resume", name=name), body))
