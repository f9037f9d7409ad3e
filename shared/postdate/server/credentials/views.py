"""Tenants and keys as the API shows them."""

from postdate.contract.tenants import DEFAULT_TENANT
from postdate.contract.times import to_datetime
from postdate.contract.views.base import optional_datetime
from postdate.contract.views.credentials import KeyView
from postdate.contract.views.tenants import TenantView
from postdate.server.credentials.key_store import ApiKey
from postdate.server.credentials.tenants import Tenant


def tenant_view(tenant: Tenant) -> TenantView:
    return TenantView(
        name=tenant.name,
        state=tenant.state,
        private_networks=tenant.private_networks,
        created_at=to_datetime(tenant.created_at),
        updated_at=to_datetime(tenant.updated_at),
        updated_by=tenant.updated_by,
    )


def default_tenant_view() -> TenantView:
    return TenantView(
        name=DEFAULT_TENANT, state="active", private_networks=True, created_at=None, updated_at=None, updated_by=None
    )


def key_view(key: ApiKey, last_used_at: int | None) -> KeyView:
    return KeyView(
        id=key.id,
        name=key.name,
        scope=key.scope,
        tenant=key.reach.text,
        role_arn=key.role_arn,
        created_at=to_datetime(key.created_at),
        expires_at=optional_datetime(key.expires_at),
        last_used_at=optional_datetime(last_used_at),
    )
