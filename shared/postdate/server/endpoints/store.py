"""Endpoints in the table: one partition for each tenant, in the order of their names."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from postdate.contract.errors import NotFound
from postdate.contract.limits import DAY_MS
from postdate.contract.names import digest
from postdate.server.endpoints.record import Endpoint
from postdate.server.names import DEFAULT, Qualified, TenantId, bare, tenant_of
from postdate.server.record import Record
from postdate.server.store import keys
from postdate.server.store.indexes import WAITING_ATTRIBUTES
from postdate.server.store.keys import Key
from postdate.server.store.named import NamedStore
from postdate.server.store.records import Attributes, Store, expiry

_PORTAL_KEPT_MS = 400 * DAY_MS

SaveEndpoint = Callable[[Endpoint, Endpoint], Endpoint]
"""Stores a change, given the endpoint before and after."""


class EndpointStore(NamedStore[Endpoint]):
    record_type = Endpoint
    format_version = 3
    kind = keys.ENDPOINTS
    attribute_names = frozenset(WAITING_ATTRIBUTES)

    def name_of(self, record: Endpoint) -> Qualified:
        return record.name

    def get(self, name: Qualified) -> Endpoint | None:
        return self._get(keys.endpoint(name))

    def find(self, name: Qualified) -> Endpoint:
        endpoint = self.get(name)
        if endpoint is None:
            raise NotFound(f"There is no endpoint {bare(name)}; check the name, or PUT it first.")
        return endpoint

    def get_serializable(self, name: Qualified) -> Endpoint | None:
        return self._get_serializable(keys.endpoint(name))

    def update(
        self, name: Qualified, rule: Callable[[Endpoint], Endpoint], save: SaveEndpoint | None = None
    ) -> tuple[Endpoint, Endpoint]:
        """Gives the endpoint before and after. Raises NotFound. A change of its state needs `HealthChanges` to save."""
        return self.change(lambda: self.find(name), rule, save=save)

    def all(self, tenant: TenantId) -> Iterator[Endpoint]:
        return self._all(keys.partition_of(tenant, self.kind), 1000)

    def get_many(self, names: Sequence[Qualified]) -> list[Endpoint]:
        """Those that exist, in the order of their names."""
        return self._get_many(map(keys.endpoint, names))


@dataclass(frozen=True, kw_only=True)
class DeletedEndpoint(Record):
    """Kept for a day, so that the next endpoint of its name gets a later `created_at`, whatever the clocks say.

    Deliveries, subscriptions, limiters and health all tell endpoints of one name apart by that.
    """

    name_hash: str
    created_at: int = 0
    portal_created_at: int = 0
    """Of the last that was a portal endpoint. That is kept for as long as a copy of an event may be made for it."""


class DeletedEndpointStore(Store[DeletedEndpoint]):
    record_type = DeletedEndpoint
    format_version = 2

    def key(self, record: DeletedEndpoint) -> Key:
        return keys.deleted_endpoint(record.name_hash)

    def remember(self, endpoint: Endpoint) -> None:
        """Call it before the delete, so that any create which finds the name free also finds this."""

        def remembered(last: DeletedEndpoint) -> DeletedEndpoint:
            portal_created_at = endpoint.created_at if endpoint.settings.portal else last.portal_created_at
            return replace(
                last, created_at=max(last.created_at, endpoint.created_at), portal_created_at=portal_created_at
            )

        if endpoint.settings.portal or self.table.clock.now() < endpoint.created_at + DAY_MS:
            self.change(lambda: self._last(endpoint.name), remembered)

    def was_portal(self, name: Qualified, created_at: int) -> bool:
        return tenant_of(name) != DEFAULT and created_at <= self._last(name).portal_created_at

    def creation_time(self, name: Qualified) -> int:
        """For a new endpoint: now, or just after the creation of the last one of this name."""
        return max(self.table.clock.now(), self._last(name).created_at + 1)

    def _last(self, name: Qualified) -> DeletedEndpoint:
        return self._get(keys.deleted_endpoint(digest(name))) or DeletedEndpoint(name_hash=digest(name))

    def _attributes(self, record: DeletedEndpoint) -> Attributes:
        if record.portal_created_at:
            return expiry(self.table.clock.now() + _PORTAL_KEPT_MS)
        return expiry(record.created_at + DAY_MS)
