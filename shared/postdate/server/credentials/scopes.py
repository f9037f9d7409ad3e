"""What an API key may do, and in which tenants."""

from dataclasses import dataclass

from postdate.contract.enums import Scope
from postdate.contract.errors import Forbidden
from postdate.contract.tenants import DEFAULT_TENANT
from postdate.server.names import TenantId, tenant_name

_RANK: dict[Scope, int] = {"read": 0, "write": 1, "admin": 2}


@dataclass(frozen=True, kw_only=True)
class Reach:
    """One tenant, those whose names have a prefix or, with neither, the whole stack. Only that includes `default`."""

    tenant: TenantId | None = None
    prefix: str | None = None

    @property
    def text(self) -> str | None:
        """As the API shows it."""
        if self.tenant:
            return tenant_name(self.tenant)
        return f"{self.prefix}*" if self.prefix else None

    @property
    def is_whole_stack(self) -> bool:
        return self.text is None

    def has_name(self, name: str) -> bool:
        """Whether or not there is such a tenant."""
        if self.prefix:
            return name.startswith(self.prefix) and name != DEFAULT_TENANT
        return self.text in (None, name)

    def includes(self, other: "Reach") -> bool:
        if self.prefix:
            return (other.text or "").startswith(self.prefix)
        return self.is_whole_stack or self == other


WHOLE_STACK = Reach()


@dataclass(frozen=True, kw_only=True)
class Caller:
    scope: Scope
    key_id: str
    name: str
    """The key's name or, if it has none, its id. A delivery's history records it."""
    reach: Reach = WHOLE_STACK
    expires_at: int | None = None

    def require_scope(self, needed: Scope) -> None:
        if not covers(self.scope, needed):
            raise Forbidden(f"This needs a key with the scope `{needed}`, and yours has `{self.scope}`.")

    def require_tenant(self, name: str) -> None:
        if not self.reach.has_name(name):
            raise Forbidden(f"Your key is for the tenant `{self.reach.text}`, and does not reach `{name}`.")

    def require_whole_stack(self, what: str) -> None:
        if not self.reach.is_whole_stack:
            raise Forbidden(f"{what} needs a key with no `tenant`, and yours is for `{self.reach.text}`.")


def covers(held: Scope, needed: Scope) -> bool:
    return _RANK[held] >= _RANK[needed]
