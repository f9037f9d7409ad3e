"""Sending one HTTP request to a receiver."""

import ssl
import weakref
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from functools import lru_cache
from threading import Lock

import httpcore
import httpx

from postdate.contract import urls
from postdate.contract.headers import basic_credentials, merged_headers
from postdate.server.addresses import AddressPolicy, Resolver
from postdate.server.aws.clock import Clock
from postdate.server.aws.tls import receiver_context, receiver_context_with
from postdate.server.endpoints.record import Endpoint
from postdate.server.sending.transports.exchange import MAX_RESPONSE_BYTES, Answer, Request, TooLateToStart
from postdate.server.sending.transports.network import (
    ForbiddenAddress,
    GuardedNetwork,
    RequestInFlight,
    current_request,
    system_resolver,
)

# Shorter than servers keep idle connections. If one closed just as we reused it, the outcome would be unknown.
_KEEP_ALIVE_SECONDS = 1.0
_EXCERPT_SECONDS = 1.0  # A 2xx has settled the outcome, so a body that trickles in is not worth a longer wait.
_NETWORK_ERRORS = (httpcore.TimeoutException, httpcore.NetworkError, httpcore.ProtocolError, OSError)

MAX_POOLS = 16  # Each may hold a copy of the public CAs, which takes about a megabyte.


class HttpTransport:
    """It sends through httpcore, the layer under httpx, which keeps no cookies and follows no redirects or proxies."""

    def __init__(
        self,
        policy: AddressPolicy,
        clock: Clock,
        resolve: Resolver | None = None,
        sockets: httpcore.NetworkBackend | None = None,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._policy, self._clock = policy, clock
        self._pool = httpcore.ConnectionPool(
            ssl_context=tls or receiver_context(),
            max_connections=None,
            max_keepalive_connections=20,
            keepalive_expiry=_KEEP_ALIVE_SECONDS,
            network_backend=GuardedNetwork(policy, resolve or system_resolver, sockets or httpcore.SyncBackend()),
        )
        # A transport that is dropped closes its connections, but not before the requests that use it have ended.
        weakref.finalize(self, self._pool.close)

    def send(self, request: Request, deadline: float) -> Answer:
        url = urls.parse(request.url)
        if refusal := self._policy.refusal(url.scheme, url.raw_host.decode()):
            return Answer(failure="forbidden", error=f"the URL {refusal}")
        if request.start_by is not None and self._clock.monotonic() > request.start_by:
            raise TooLateToStart
        in_flight = RequestInFlight(self._clock, deadline)
        current_request.set(in_flight)
        try:
            response = self._pool.handle_request(_outgoing(request, url))
        except ForbiddenAddress as error:
            return Answer(failure="forbidden", error=str(error))
        except _NETWORK_ERRORS as error:
            cause = _cause(error)
            if in_flight.may_have_left:
                return Answer(failure="unanswered", error=f"no answer: {cause}")
            return Answer(failure="unreached", error=f"could not connect: {cause}")
        with closing(response):
            if httpx.codes.is_success(response.status) and not request.needs_body:
                in_flight.deadline = min(deadline, self._clock.monotonic() + _EXCERPT_SECONDS)
            body = _first_bytes(response)
        headers = [pair for pair in response.headers if pair[0].lower() not in (b"location", b"set-cookie")]
        locations = [pair for pair in response.headers if pair[0].lower() == b"location"]
        return Answer(
            status=response.status,
            headers=dict(httpx.Headers(headers).items()),
            body=body,
            location=httpx.Headers(locations)["location"] if locations else None,
            written_at=in_flight.written_at,
        )

    def close(self) -> None:
        self._pool.close()


def _outgoing(request: Request, url: httpx.URL) -> httpcore.Request:
    headers = request.headers
    if url.username or url.password:
        headers = merged_headers(headers, {"Authorization": f"Basic {basic_credentials(url.username, url.password)}"})
    framed = httpx.Request(request.method, url, headers=headers, content=request.body)
    target = httpcore.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)
    return httpcore.Request(request.method, target, headers=framed.headers.raw, content=request.body)


def _cause(error: Exception) -> str:
    if isinstance(error, httpcore.TimeoutException):
        return "timed out"
    if isinstance(error, httpcore.ProtocolError):
        return str(error).partition(":")[0]  # The rest quotes what the receiver sent, and this is logged.
    return str(error) or type(error).__name__


def _first_bytes(response: httpcore.Response) -> bytes:
    body = b""
    with suppress(*_NETWORK_ERRORS):  # The status has settled the outcome already.
        for chunk in response.iter_stream():
            body += chunk
            if len(body) >= MAX_RESPONSE_BYTES:
                break
    return body[:MAX_RESPONSE_BYTES]


class HttpPools:
    """One transport, with its own pool of connections, for each set of rules that a connection is opened under.

    The address and the certificate are checked only when a connection is opened. So a request may reuse a connection
    only if it would have made the same checks.
    """

    def __init__(
        self,
        make: Callable[[AddressPolicy, ssl.SSLContext | None], HttpTransport],
        policy: AddressPolicy,
        tls: ssl.SSLContext | None,
    ) -> None:
        def with_rules(rules: AddressPolicy, ca_pem: str | None) -> HttpTransport:
            return make(rules, receiver_context_with(ca_pem) if ca_pem else tls)

        self._policy, self._default = policy, make(policy, tls)
        self._with_rules = lru_cache(MAX_POOLS)(with_rules)
        self._making = Lock()

    def for_endpoint(self, endpoint: Endpoint | None, policy: AddressPolicy) -> HttpTransport:
        """`policy` is that of the delivery's tenant."""
        if endpoint and endpoint.settings.public_only:
            policy = replace(policy, public_only=True)
        ca_pem = endpoint.settings.ca_pem if endpoint else None
        if policy == self._policy and not ca_pem:
            return self._default
        with self._making:
            return self._with_rules(policy, ca_pem)

    def close(self) -> None:
        self._default.close()
        self._with_rules.cache_clear()
