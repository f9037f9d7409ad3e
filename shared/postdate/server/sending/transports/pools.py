"""One HTTP transport, with its own pool of connections, for each set of rules that a connection is opened under.

The address and the certificate are checked only when a connection is opened. So a request may reuse a connection only
if it would have made the same checks.
"""

import ssl
from collections.abc import Callable
from functools import lru_cache
from threading import Lock

from postdate.server.addresses import AddressPolicy
from postdate.server.aws.tls import receiver_context_with
from postdate.server.endpoints.record import Endpoint
from postdate.server.record import replace
from postdate.server.sending.transports.http import HttpTransport

MAX_POOLS = 16  # Each may hold a copy of the public CAs, which takes about a megabyte.


class HttpPools:
    def __init__(
        self,
        make: Callable[[AddressPolicy, ssl.SSLContext | None], HttpTransport],
        policy: AddressPolicy,
        tls: ssl.SSLContext | None,
    ) -> None:
        def with_rules(public_only: bool, ca_pem: str | None) -> HttpTransport:
            return make(replace(policy, public_only=public_only), receiver_context_with(ca_pem) if ca_pem else tls)

        self._default = make(policy, tls)
        self._with_rules = lru_cache(MAX_POOLS)(with_rules)
        self._making = Lock()

    def for_endpoint(self, endpoint: Endpoint | None) -> HttpTransport:
        if endpoint is None or not (endpoint.settings.public_only or endpoint.settings.ca_pem):
            return self._default
        with self._making:
            return self._with_rules(endpoint.settings.public_only, endpoint.settings.ca_pem)

    def close(self) -> None:
        self._default.close()
        self._with_rules.cache_clear()
