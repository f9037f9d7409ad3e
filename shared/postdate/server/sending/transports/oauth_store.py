"""The OAuth token that all workers share for an endpoint, and the lease that lets one of them fetch the next."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from postdate.contract.limits import DAY_MS
from postdate.server.credentials.encryption import Encrypted
from postdate.server.endpoints.record import Endpoint, OAuth2
from postdate.server.hashes import derive
from postdate.server.names import Qualified, qualify, tenant_of
from postdate.server.record import Record
from postdate.server.store import keys
from postdate.server.store.items import value_of
from postdate.server.store.keys import Key
from postdate.server.store.records import Attributes, Store, UnreadableItem, expiry

AuthMethod = Literal["basic", "body", "unencoded_basic"]
"""How the client's id and secret go to the token URL."""
MAX_LIFETIME_MS = DAY_MS


@dataclass(frozen=True, kw_only=True)
class Token:
    """The default stands for no token at all."""

    text: Encrypted | None = None
    """Removed once a receiver has refused it. The rest stays, so that no worker brings its own copy back."""
    fetched_at: int = 0
    """Later than that of the token before it, whatever the workers' clocks say."""
    renew_at: int = 0
    method: AuthMethod = "basic"

    def is_usable(self, now: int) -> bool:
        return self.text is not None and now < self.renew_at

    def or_later(self, other: Self) -> Self:
        """The one that was fetched last. Of two copies of one token, it is the copy that was refused."""
        return max(self, other, key=lambda token: (token.fetched_at, token.text is None))


@dataclass(frozen=True, kw_only=True)
class SharedToken(Record):
    owner: Qualified
    """A keyed hash of the endpoint, and of every setting that the token depends on."""
    token: Token = Token()
    fetching_until: int = 0
    """Until then, the other workers wait for the one that is fetching a token."""

    def merged_with(self, token: Token) -> Self:
        """A new token ends the wait for one."""
        latest = self.token.or_later(token)
        is_new = latest != self.token and latest.text is not None
        return replace(self, token=latest, fetching_until=0 if is_new else self.fetching_until)


def owner_of_token(master: bytes, endpoint: Endpoint, auth: OAuth2) -> Qualified:
    settings = endpoint.settings
    depends_on = (
        endpoint.name,
        endpoint.created_at,
        auth,
        auth.params,
        settings.url,
        settings.ca_pem,
        settings.public_only,
    )
    return qualify(tenant_of(endpoint.name), derive(master, "oauth token", repr(depends_on).encode())[:16].hex())


class SharedTokenStore(Store[SharedToken]):
    """One whose endpoint has changed or gone is never read again, and ages out."""

    record_type = SharedToken
    format_version = 3

    def key(self, record: SharedToken) -> Key:
        return keys.oauth_token(record.owner)

    def get(self, owner: Qualified) -> SharedToken:
        """One that cannot be read counts as empty, and is written over: a new token replaces it."""
        item = self.table.get(keys.oauth_token(owner))
        try:
            return self.decode(item) if item else SharedToken(owner=owner)
        except UnreadableItem:
            return SharedToken(owner=owner, version=value_of(item or {}, "stamp", ""))

    def _attributes(self, record: SharedToken) -> Attributes:
        return expiry(self.table.clock.now() + MAX_LIFETIME_MS)
