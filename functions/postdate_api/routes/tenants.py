"""Tenants."""

from postdate.contract.errors import Invalid
from postdate.contract.requests.paging import Paging
from postdate.contract.requests.tenants import PutTenant
from postdate.contract.tenants import DEFAULT_TENANT
from postdate.contract.views.tenants import TenantPage, TenantView
from postdate.server.credentials.views import default_tenant_view, tenant_view
from postdate_api.routing import Call, Reply, Routes, reply

routes = Routes()


@routes.add("GET", "/v1/tenants", "admin", {200: TenantPage}, tenancy="none")
def list_tenants(call: Call, query: Paging) -> Reply:
    """List the tenants within your reach: `default`, and then the others by name."""
    reach = call.caller.reach
    after = call.after(("tenants", reach), query)
    items = [default_tenant_view()] if reach.is_whole_stack and after is None else []
    records, last = call.app.tenants.store.page(reach, after, query.limit)
    items += map(tenant_view, records)
    if len(items) > query.limit:  # `default` has taken one place. After "", the next page starts at the first record.
        items, last = items[:-1], records[-2].name if len(records) > 1 else ""
    return reply(TenantPage(items=items, cursor=call.cursor(("tenants", reach), last)))


@routes.add("PUT", "/v1/tenants/{name}", "admin", {200: TenantView}, tenancy="none")
def put_tenant(call: Call, name: str, body: PutTenant) -> Reply:
    """Create a tenant, or change its settings. Safe to repeat."""
    call.caller.require_tenant(name)
    if name == DEFAULT_TENANT:
        if body.private_networks is False:
            raise Invalid("is always true for `default`; change AllowedNetworks instead", field="private_networks")
        return reply(default_tenant_view())
    with call.audited_in("put_tenant", name, name):
        return reply(tenant_view(call.app.tenants.put(name, body.private_networks, call.caller)))


@routes.add("GET", "/v1/tenants/{name}", "admin", {200: TenantView}, tenancy="none")
def get_tenant(call: Call, name: str) -> Reply:
    """Read a tenant."""
    call.caller.require_tenant(name)
    return reply(default_tenant_view() if name == DEFAULT_TENANT else tenant_view(call.app.tenants.store.find(name)))


@routes.add("DELETE", "/v1/tenants/{name}", "admin", {202: TenantView}, tenancy="none")
def delete_tenant(call: Call, name: str) -> Reply:
    """Stop a tenant's keys and deliveries within 10 seconds, and then remove all that it stored."""
    call.caller.require_tenant(name)
    with call.audited_in("delete_tenant", name, name):
        return reply(tenant_view(call.app.tenants.delete(name, call.by)), 202)
