"""Names that carry their tenant. A request's names are qualified where it is read, and only these reach the table.

`default` adds nothing, so its names are stored as callers give them. Any other tenant's `order-7` is stored as
`acme!k3v9x2ma!order-7`. No caller's name has a "!" in it.
"""

from typing import NewType, overload

from postdate.contract.names import NAME_PATTERN
from postdate.contract.tenants import DEFAULT_TENANT

TenantId = NewType("TenantId", str)
"""A tenant's name, and a token that tells it from every earlier or later tenant of that name."""

Qualified = NewType("Qualified", str)
"""An id, a name, a tag or a key, after its tenant's id."""

DEFAULT = TenantId("")
NO_NAME = Qualified("")
SEPARATOR = "!"
QUALIFIED_PATTERN = rf"(?:{NAME_PATTERN}{SEPARATOR}[a-z2-7]+{SEPARATOR})?{NAME_PATTERN}"


def tenant_id(name: str, token: str) -> TenantId:
    return TenantId(f"{name}{SEPARATOR}{token}")


def tenant_name(tenant: TenantId) -> str:
    return tenant.partition(SEPARATOR)[0] or DEFAULT_TENANT


def qualify(tenant: TenantId, name: str) -> Qualified:
    return Qualified(f"{tenant}{SEPARATOR}{name}" if tenant else name)


def tenant_of(name: Qualified) -> TenantId:
    return TenantId(name.rpartition(SEPARATOR)[0])


@overload
def bare(name: Qualified) -> str: ...
@overload
def bare(name: None) -> None: ...
def bare(name: Qualified | None) -> str | None:
    """As its tenant knows it."""
    return name and name.rpartition(SEPARATOR)[2]


def public_id(delivery_id: Qualified) -> str:
    """As a receiver knows it. One that serves two tenants must not take the same id in each for a repeat."""
    tenant = tenant_of(delivery_id)
    return f"{tenant_name(tenant)}/{bare(delivery_id)}" if tenant else delivery_id
