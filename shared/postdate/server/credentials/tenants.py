"""Tenants. Each has names, data and a signing secret of its own. `default` has no record, and is always there."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from postdate.contract.enums import TenantState
from postdate.contract.errors import Conflict, Invalid, NotFound
from postdate.contract.limits import DAY_MS, MAX_PORTAL_ENDPOINTS, MAX_PORTAL_ENDPOINTS_A_DAY, SECOND_MS
from postdate.contract.tenants import DEFAULT_TENANT
from postdate.server.addresses import AddressPolicy
from postdate.server.aws.cache import Cache
from postdate.server.aws.clock import Clock
from postdate.server.aws.randomness import RandomSource
from postdate.server.credentials.scopes import Caller, Reach
from postdate.server.credentials.signing import Salts
from postdate.server.names import DEFAULT, Qualified, TenantId, tenant_id, tenant_name, tenant_of
from postdate.server.record import Record, service
from postdate.server.store import keys
from postdate.server.store.items import Write
from postdate.server.store.jobs import Job, Jobs
from postdate.server.store.keys import Key
from postdate.server.store.records import Store
from postdate.server.store.shards import Shards
from postdate.server.store.table import VersionConflict
from postdate.server.store.timer_queue import Timers
from postdate.server.timeouts import GRACE_MS

TENANT_CACHE_MS = 5 * SECOND_MS
TENANT_FRESH_MS = 5 * SECOND_MS
"""An attempt starts within this time of asking the cache. So none starts 10 seconds after its tenant's delete."""


@dataclass(frozen=True, kw_only=True)
class Tenant(Record):
    name: str
    token: str
    salts: Salts
    """For deliveries to a bare URL."""
    state: TenantState = "active"
    private_networks: bool = False
    portal_endpoints: tuple[Qualified, ...] = ()
    """Oldest first. Each is added and removed in its endpoint's transaction, which keeps them within their limit."""
    portal_additions: tuple[int, int] = (0, 0)
    """The last day on which any was added, and how many were."""
    created_at: int
    updated_at: int
    updated_by: str

    @property
    def id(self) -> TenantId:
        return tenant_id(self.name, self.token)


class TenantIsGone(NotFound):
    code = "unknown_tenant"

    def __init__(self, name: str) -> None:
        super().__init__(f"There is no tenant {name}; check the name, or PUT it first.")


class TenantStore(Store[Tenant]):
    record_type = Tenant
    format_version = 3

    def key(self, record: Tenant) -> Key:
        return keys.tenant(record.name)

    def get(self, name: str) -> Tenant | None:
        return self._get(keys.tenant(name))

    def find(self, name: str) -> Tenant:
        if tenant := self.get(name):
            return tenant
        raise TenantIsGone(name)

    def page(self, reach: Reach, after: str | None, limit: int) -> tuple[list[Tenant], str | None]:
        if reach.tenant:
            return [self.find(tenant_name(reach.tenant))], None
        return self._page(keys.TENANTS, after, limit, prefix=reach.prefix or "")


@service
class Tenants:
    store: TenantStore
    jobs: Jobs
    shards: Shards
    timers: Timers
    policy: AddressPolicy
    """The stack's."""
    reach_loopback: bool
    cache: Cache
    clock: Clock
    random: RandomSource

    def id_of(self, name: str) -> TenantId:
        """Raises unless a tenant of this name is active."""
        return DEFAULT if name == DEFAULT_TENANT else (self._cached(name) or _active(self.store.find(name))).id

    def is_active(self, tenant: TenantId) -> bool:
        """True may be TENANT_CACHE_MS old. False comes from the table, and holds for good."""
        return tenant == DEFAULT or self._with_id(tenant) is not None

    def find(self, tenant: TenantId) -> Tenant:
        """From the cache. For any but `default`."""
        if found := self._with_id(tenant):
            return found
        raise TenantIsGone(tenant_name(tenant))

    def policy_for(self, tenant: TenantId) -> AddressPolicy:
        if tenant == DEFAULT or self.find(tenant).private_networks:
            return self.policy
        return self.policy.without_private_networks(keeps_loopback=self.reach_loopback)

    @property
    def portal_policy(self) -> AddressPolicy:
        """For a portal endpoint, whatever its tenant may reach."""
        return replace(self.policy.without_private_networks(keeps_loopback=self.reach_loopback), refusal_advice=None)

    def portal_list_write(self, endpoint: Qualified, *, is_listed: bool) -> Write:
        """For the endpoint's transaction. Raises if there is no room for it."""
        if tenant_of(endpoint) == DEFAULT:
            raise Invalid(f"needs a tenant other than `{DEFAULT_TENANT}`, as a portal link does", field="portal")
        tenant = self.read(tenant_of(endpoint))
        others = tuple(name for name in tenant.portal_endpoints if name != endpoint)
        names = (*others, endpoint) if is_listed else others
        if len(names) > MAX_PORTAL_ENDPOINTS:
            detail = f"The portal can have {MAX_PORTAL_ENDPOINTS} endpoints, and has that many; delete one first."
            raise Conflict(detail, code="too_many_endpoints")
        (day, count), today = tenant.portal_additions, self.clock.now() // DAY_MS
        count = (count if today <= day else 0) + int(is_listed)
        if count > MAX_PORTAL_ENDPOINTS_A_DAY:
            detail = f"{MAX_PORTAL_ENDPOINTS_A_DAY} endpoints have been added today; change one, or add it tomorrow."
            raise Conflict(detail, code="too_many_endpoints")
        additions = max(day, today), count
        return self.store.stage(replace(tenant, portal_endpoints=names, portal_additions=additions)).write

    def put(self, name: str, private_networks: bool | None, caller: Caller) -> Tenant:
        now, token, salts = self.clock.now(), self.random.token(5), Salts(current=self.random.token(15))
        new = Tenant(name=name, token=token, salts=salts, created_at=now, updated_at=now, updated_by=caller.name)

        def as_put(tenant: Tenant) -> Tenant:
            if _active(tenant).private_networks == private_networks or private_networks is None:
                return tenant
            caller.require_whole_stack("Changing `private_networks`")
            return replace(tenant, private_networks=private_networks, updated_at=now, updated_by=caller.name)

        _, tenant = self.store.change(lambda: self.store.get(name) or new, as_put)
        self.cache.forget(_cache_name(name))
        self.shards.note_new_tenant()
        return tenant

    def change_salts(self, tenant: TenantId, rule: Callable[[Salts], Salts]) -> None:
        """Returns once every worker signs with them."""
        self.store.change(lambda: self.read(tenant), lambda found: replace(found, salts=rule(found.salts)))
        self.cache.expire_everywhere(_cache_name(tenant_name(tenant)))

    def read(self, tenant: TenantId) -> Tenant:
        """From the table. For any but `default`."""
        found = _active(self.store.find(tenant_name(tenant)))
        if found.id != tenant:
            raise TenantIsGone(found.name)
        return found

    def delete(self, name: str, by: str) -> Tenant:
        """Its job waits until no request or attempt that began before now can still be writing."""
        if name == DEFAULT_TENANT:
            raise Conflict(f"The tenant {name} cannot be deleted.", code="default_tenant")
        tries = self.store.table.tries()
        while (tenant := self.store.find(name)).state == "active":
            next(tries)
            now = self.clock.now()
            deleting = self.store.stage(replace(tenant, state="deleting", updated_at=now, updated_by=by))
            job = self.jobs.stage(
                Job(kind="delete_tenant", subject=(name, tenant.token), asked_at=now, due_at=now + GRACE_MS)
            )
            with suppress(VersionConflict):
                self.store.table.commit(deleting.write, job.write)
                self.timers.arm([job.timer])
                tenant = deleting.record
                break
        self.cache.forget(_cache_name(name))
        return tenant

    def _with_id(self, tenant: TenantId) -> Tenant | None:
        name = tenant_name(tenant)
        if (found := self._cached(name)) and found.id != tenant:  # Either of the two may be the earlier one.
            self.cache.forget(_cache_name(name))
            found = self._cached(name)
        return found if found and found.id == tenant else None

    def _cached(self, name: str) -> Tenant | None:
        def if_active() -> Tenant | None:
            tenant = self.store.get(name)
            return tenant if tenant and tenant.state == "active" else None

        return self.cache.get(_cache_name(name), if_active, TENANT_CACHE_MS)


def _active(tenant: Tenant) -> Tenant:
    if tenant.state != "active":
        raise Conflict(
            f"The tenant {tenant.name} is being deleted; its name is free once that is done.", code="tenant_deleting"
        )
    return tenant


def _cache_name(name: str) -> str:
    return f"tenant:{name}"
