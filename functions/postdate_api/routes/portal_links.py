"""Making and revoking the links that take a customer to the portal."""

from postdate.contract.errors import NotFound
from postdate.contract.requests.portal import CreatePortalLink
from postdate.contract.times import to_datetime
from postdate.contract.views.portal import PortalLinkView, RevokedLinkView
from postdate.server.names import tenant_name
from postdate_api.routing import Call, Reply, Routes, reply

routes = Routes()


@routes.add("POST", "/v1/portal-links", "admin", {201: PortalLinkView})
def create_portal_link(call: Call, body: CreatePortalLink) -> Reply:
    """Make a link with which a customer looks after their tenant's portal endpoints. It is shown this once."""
    link, token = call.app.portal_links.new_link(body, call.tenant, call.caller)
    with call.audited_in("create_portal_link", tenant_name(link.tenant), link.id):
        call.app.portal_links.store.add(link)
    url = f"{call.base_url}/portal#{token}"
    return reply(PortalLinkView(id=link.id, url=url, token=token, expires_at=to_datetime(link.expires_at)), 201)


@routes.add("DELETE", "/v1/portal-links/{id}", "admin", {200: RevokedLinkView}, tenancy="filter")
def revoke_portal_link(call: Call, id: str) -> Reply:
    """Revoke a portal link, at once."""
    link = call.app.portal_links.store.get(id)
    if link is None or call.selected not in (None, link.tenant) or not call.caller.reach.includes(link.caller.reach):
        raise NotFound(f"There is no portal link {id}; it may have expired.")
    with call.audited_in("revoke_portal_link", tenant_name(link.tenant), id):
        call.app.portal_links.store.delete(link.tenant, id)
    return reply(RevokedLinkView(id=id, tenant=tenant_name(link.tenant)))
