"""Getting an endpoint's OAuth token. Token servers bill each one, and some revoke the last when they issue the next.

So workers share one through the table. Each also keeps a copy, which serves while the table does not answer.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from threading import Lock

from postdate.contract.errors import Unavailable
from postdate.contract.limits import MINUTE_MS, SECOND_MS
from postdate.server.aws.clients import one_try
from postdate.server.aws.clock import Clock
from postdate.server.aws.deadline import reserving
from postdate.server.aws.secrets import Secrets
from postdate.server.aws.workers import Workers
from postdate.server.credentials.encryption import CannotDecrypt, decrypt, encrypt
from postdate.server.endpoints.record import Endpoint, OAuth2
from postdate.server.names import Qualified
from postdate.server.sending.transports.exchange import Transport
from postdate.server.sending.transports.oauth_grant import Client, NoToken, request_token
from postdate.server.sending.transports.oauth_store import SharedToken, SharedTokenStore, Token, owner_of_token
from postdate.server.timeouts import RECORDING_MS

MAX_ENDPOINTS = 1000
FETCH_LEASE_MS = 5 * SECOND_MS  # The longest that a worker which dies while it fetches can hold up the others.
COPY_FRESH_MS = SECOND_MS  # A batch shares one read, and no worker goes on for long with a token that was replaced.
_POLL_SECONDS = 0.1
_EXPIRY_MARGIN_MS = MINUTE_MS  # Longer than any attempt, so a token does not lapse on its way.


class TokenSource:
    """One worker's access to the token of one endpoint, under one version of its settings."""

    def __init__(
        self, owner: Qualified, master: bytes, store: SharedTokenStore, workers: Workers, clock: Clock
    ) -> None:
        self._owner, self._master = owner, master
        self._store, self._workers, self._clock = store, workers, clock
        self._copy = Token()
        self._read_at = 0
        self._failure: NoToken | None = None

    def get(self, client: Client, http: Transport, deadline: float, *, refused_at: int) -> Token | NoToken:
        """Threads that need a token at the same time share one request for it, and share its failure.

        `refused_at` is when the receiver last refused this delivery's token, or 0.
        """
        earlier_failure = self._failure
        with self._workers.lock(f"oauth {self._owner}"):
            if self._trusts_copy(refused_at) and self._clock.now() < self._read_at + COPY_FRESH_MS:
                return self._copy
            if self._failure and self._failure is not earlier_failure:
                return self._failure
            token = self._wait_or_fetch(client, http, deadline, refused_at)
            self._read_at = self._clock.now()
            # After the deadline a failure is not shared, because an attempt with more time left may yet succeed.
            if isinstance(token, NoToken) and self._clock.monotonic() < deadline:
                self._failure = token
            return token

    def text_of(self, token: Token) -> str:
        assert token.text is not None
        return decrypt(self._master, token.text)

    def discard(self, token: Token) -> bool:
        """Stops every worker from using a token that was refused. False if another had already taken its place."""
        self._copy = self._copy.or_later(replace(token, text=None))
        is_being_replaced = False
        with suppress(Unavailable):  # This worker's next read of the table tells the others.
            _, shared = self._sync()
            is_being_replaced = self._clock.now() < shared.fetching_until
        return self._copy.fetched_at == token.fetched_at and not is_being_replaced

    def _trusts_copy(self, refused_at: int) -> bool:
        """A copy from before a refusal may be the very token that was refused, to another worker."""
        return self._copy.is_usable(self._clock.now()) and self._copy.fetched_at >= refused_at

    def _wait_or_fetch(self, client: Client, http: Transport, deadline: float, refused_at: int) -> Token | NoToken:
        clock = self._clock
        # Without the table, an attempt keeps half of its time to fetch a token itself and to send its request.
        needs_table_by = clock.monotonic() + min(FETCH_LEASE_MS / 1000, (deadline - clock.monotonic()) / 2)
        # A lease is also timed from when it was first seen, in case its holder's clock is ahead.
        awaited_lease, waits_until = 0, math.inf

        def leased_if_needed(shared: SharedToken) -> SharedToken:
            now = clock.now()
            has_waited_enough = shared.fetching_until == awaited_lease and clock.monotonic() >= waits_until
            if shared.token.is_usable(now) or (now < shared.fetching_until and not has_waited_enough):
                return shared
            # It has to differ from the lease that it takes over, whose holder may yet release that one.
            return replace(shared, fetching_until=max(now + FETCH_LEASE_MS, shared.fetching_until + 1))

        while clock.monotonic() < deadline:
            try:
                before, shared = self._sync(leased_if_needed)
            except Unavailable:
                if self._trusts_copy(refused_at):
                    return self._copy
                if clock.monotonic() >= needs_table_by:
                    return self._fetch(client, http, deadline, lease=None)  # One token too many beats a failed attempt.
            else:
                took_the_lease = shared.fetching_until > before.fetching_until
                if took_the_lease:
                    return self._fetch(client, http, deadline, lease=shared.fetching_until)
                if shared.token.is_usable(clock.now()):
                    return shared.token
                if shared.fetching_until != awaited_lease:
                    awaited_lease, waits_until = shared.fetching_until, clock.monotonic() + FETCH_LEASE_MS / 1000
            clock.pause(_POLL_SECONDS)
        return NoToken("timed out waiting for one")

    def _fetch(self, client: Client, http: Transport, deadline: float, lease: int | None) -> Token | NoToken:
        def released(shared: SharedToken) -> SharedToken:
            return replace(shared, fetching_until=0) if shared.fetching_until == lease else shared

        now = self._clock.now()
        granted = request_token(client, http, deadline, first_method=self._copy.method)
        result: Token | NoToken
        if isinstance(granted, NoToken):
            result = granted
        else:
            self._copy = result = Token(
                text=encrypt(self._master, self._owner, granted.text),
                fetched_at=max(now, self._copy.fetched_at + 1),
                renew_at=now + granted.lifetime_ms - min(_EXPIRY_MARGIN_MS, granted.lifetime_ms // 2),
                method=granted.method,
            )
        with suppress(Unavailable):  # The lease lapses, and this worker's next read of the table shares the token.
            self._sync(released)
        # A worker that took over the lease may have stored a later token, which can have revoked this one.
        is_copy_current = self._copy.is_usable(self._clock.now()) and self._copy.fetched_at >= now
        return self._copy if is_copy_current else result

    def _sync(
        self, rule: Callable[[SharedToken], SharedToken] = lambda shared: shared
    ) -> tuple[SharedToken, SharedToken]:
        """Brings the table and the copy up to date with each other, and applies the rule in the same write."""
        with reserving(RECORDING_MS / 1000), one_try():
            before, after = self._store.change(self._stored, lambda shared: rule(shared.merged_with(self._copy)))
        self._copy = after.token.or_later(self._copy)
        return before, after

    def _stored(self) -> SharedToken:
        shared = self._store.get(self._owner)
        try:
            if shared.token.text:
                self.text_of(shared.token)
        except CannotDecrypt:
            return SharedToken(owner=self._owner, version=shared.version)
        return shared


class TokenSources:
    def __init__(self, store: SharedTokenStore, secrets: Secrets, workers: Workers, clock: Clock) -> None:
        def source(owner: Qualified) -> TokenSource:
            return TokenSource(owner, secrets.master(), store, workers, clock)

        self._secrets = secrets
        self._source = lru_cache(MAX_ENDPOINTS)(source)
        self._making = Lock()

    def for_endpoint(self, endpoint: Endpoint, auth: OAuth2) -> tuple[TokenSource, Client]:
        """Raises CannotDecrypt."""
        master = self._secrets.master()
        params = {name: decrypt(master, value) for name, value in auth.params.items()}
        client = Client(auth, decrypt(master, auth.client_secret), params)
        with self._making:
            return self._source(owner_of_token(master, endpoint, auth)), client
