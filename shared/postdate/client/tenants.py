"""Calls on tenants. They are about the tenant that they name, whichever one the client is for."""

from postdate.client.arguments import encode, path
from postdate.client.operations import Pages, listing, operation
from postdate.client.requests import TENANTS_PATH, ApiRequest, Caller
from postdate.contract.views.tenants import TenantPage, TenantView

_ITEM_PATH = TENANTS_PATH + "/{name}"


class TenantCalls(Caller):
    @operation
    async def put_tenant(self, name: str, *, private_networks: bool | None = None) -> TenantView:
        """Create a tenant, or change it. `private_networks` is kept if it is left out, and is false for a new one."""
        body = encode({"private_networks": private_networks})
        return await self._call(TenantView, ApiRequest("PUT", path(_ITEM_PATH, name=name), body))

    @operation
    async def get_tenant(self, name: str) -> TenantView:
        """Read a tenant."""
        return await self._call(TenantView, ApiRequest("GET", path(_ITEM_PATH, name=name)))

    @listing
    def list_tenants(self, *, page_size: int | None = None) -> Pages[TenantView]:
        """Every tenant within the key's reach."""
        return Pages(TenantPage, TENANTS_PATH, page_size)

    @operation
    async def delete_tenant(self, name: str) -> TenantView:
        """Stop a tenant's keys and sending, and start removing its data. It is `deleting` until that is done."""
        return await self._call(TenantView, ApiRequest("DELETE", path(_ITEM_PATH, name=name)))
