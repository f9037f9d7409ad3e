"""Portal links. A link's token lets a customer look after their tenant's portal endpoints, for a day at most."""

import hmac
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from postdate.contract.enums import Scope
from postdate.contract.errors import Invalid, Unauthorized
from postdate.contract.limits import DEFAULT_LINK_MS, SECOND_MS
from postdate.contract.requests.portal import CreatePortalLink
from postdate.contract.tenants import DEFAULT_TENANT
from postdate.server.aws.clock import Clock
from postdate.server.aws.randomness import RandomSource
from postdate.server.credentials.api_keys import ApiKeys, bearer_token, hash_key
from postdate.server.credentials.scopes import Caller, Reach
from postdate.server.credentials.tenants import Tenants
from postdate.server.names import DEFAULT, TenantId
from postdate.server.record import Record, service
from postdate.server.store import keys
from postdate.server.store.groups import day_of, portal_links
from postdate.server.store.items import deletion
from postdate.server.store.keys import Key, position
from postdate.server.store.pointers import PointerStore
from postdate.server.store.records import Attributes, Store, expiry
from postdate.server.store.table import Table

LINK_PREFIX = "pd_link_"
_TOKEN = re.compile(rf"({LINK_PREFIX}[a-z2-7]{{24}})_[a-z2-7]{{48}}")


@dataclass(frozen=True, kw_only=True)
class PortalLink(Record):
    id: str
    tenant: TenantId
    hashed: str
    """Of its token."""
    made_by: str
    """The id of its key. Revoking that ends the link too."""
    expires_at: int
    topics: dict[str, str] = field(default_factory=dict)
    title: str | None = None
    return_url: str | None = None
    read_only: bool = False

    @property
    def caller(self) -> Caller:
        scope: Scope = "read" if self.read_only else "write"
        return Caller(scope=scope, key_id=self.id, name=self.id, reach=Reach(tenant=self.tenant))


class PortalLinkStore(Store[PortalLink]):
    """Each has a pointer in its tenant's group, so that deleting the tenant finds it."""

    record_type = PortalLink
    format_version = 3

    def __init__(self, table: Table, pointers: PointerStore) -> None:
        super().__init__(table)
        self._pointers = pointers

    def key(self, record: PortalLink) -> Key:
        return keys.portal_link(record.id)

    def get(self, link_id: str) -> PortalLink | None:
        return self._get(keys.portal_link(link_id))

    def ids_in(self, tenant: TenantId) -> Iterator[str]:
        return self._pointers.names(portal_links(tenant))

    def add(self, link: PortalLink) -> None:
        pointer = self._pointers.put(portal_links(link.tenant), position(0, link.id), day_of(link.expires_at))
        self.table.commit(self.overwrite(link), pointer)

    def delete(self, tenant: TenantId, link_id: str) -> None:
        self.table.commit(deletion(keys.portal_link(link_id)))
        self.table.commit(self._pointers.deletion(portal_links(tenant), position(0, link_id)))

    def _attributes(self, record: PortalLink) -> Attributes:
        return expiry(record.expires_at + SECOND_MS)  # A TTL is in whole seconds.


@service
class PortalLinks:
    store: PortalLinkStore
    tenants: Tenants
    api_keys: ApiKeys
    clock: Clock
    random: RandomSource

    def new_link(self, given: CreatePortalLink, tenant: TenantId, maker: Caller) -> tuple[PortalLink, str]:
        """Gives the record to store, and the token, which is stored only as a hash. It never outlasts its maker."""
        if tenant == DEFAULT:
            fix = "make a tenant for this customer, and name it with `?tenant=`"
            raise Invalid(f"cannot be `{DEFAULT_TENANT}` for a portal link; {fix}", field="tenant")
        link_id = LINK_PREFIX + self.random.token(15)
        token = f"{link_id}_{self.random.token(30)}"
        expires_at = self.clock.now() + (given.expires_after or DEFAULT_LINK_MS)
        link = PortalLink(
            id=link_id,
            tenant=tenant,
            hashed=hash_key(token),
            made_by=maker.key_id,
            expires_at=min(expires_at, maker.expires_at or expires_at),
            topics=given.topics,
            title=given.title or None,
            return_url=given.return_url,
            read_only=given.read_only,
        )
        return link, token

    def holder_of(self, header: str) -> PortalLink:
        """The link whose token is in an Authorization header. It is read each time, so a revoke holds at once."""
        token = bearer_token(header)
        link = self.store.get(parts[1]) if (parts := _TOKEN.fullmatch(token)) else None
        if (
            link
            and hmac.compare_digest(link.hashed, hash_key(token))
            and self.clock.now() < link.expires_at
            and self.tenants.is_active(link.tenant)
            and self.api_keys.exists(link.made_by)
        ):
            return link
        detail = "This link has expired or is not valid; go back to where you opened it, and open it again."
        raise Unauthorized(detail, code="link_expired")
