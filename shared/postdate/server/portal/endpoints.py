"""Adding, changing and deleting a customer's endpoints."""

from collections.abc import Collection

from postdate.contract.errors import Invalid, NotFound, quoted
from postdate.contract.masking import has_user
from postdate.contract.requests.endpoints import PutEndpoint
from postdate.contract.requests.fields import read
from postdate.contract.requests.patches import Document, merged
from postdate.contract.requests.portal import CreatePortalEndpoint
from postdate.contract.urls import same_origin
from postdate.server.credentials.portal_links import PortalLink
from postdate.server.credentials.tenants import Tenants
from postdate.server.endpoints.record import Endpoint
from postdate.server.endpoints.requests import endpoint_settings
from postdate.server.endpoints.store import EndpointStore
from postdate.server.limits.endpoint_manager import EndpointManager
from postdate.server.names import Qualified, TenantId
from postdate.server.record import service


class PortalEndpointStore(EndpointStore):
    """The portal's services are given this one. So each read, and each write that follows it, finds no other kind."""

    def get(self, name: Qualified) -> Endpoint | None:
        endpoint = super().get(name)
        return endpoint if endpoint and endpoint.settings.portal else None

    def find(self, name: Qualified) -> Endpoint:
        if endpoint := self.get(name):
            return endpoint
        raise NotFound("There is no such endpoint; it may have been deleted.")


@service
class PortalEndpoints:
    store: PortalEndpointStore
    manager: EndpointManager
    tenants: Tenants

    def all(self, tenant: TenantId) -> list[Endpoint]:
        """Oldest first."""
        names = self.tenants.read(tenant).portal_endpoints
        found = {endpoint.name: endpoint for endpoint in self.store.get_many(names) if endpoint.settings.portal}
        return [found[name] for name in names if name in found]

    def create(self, name: Qualified, given: CreatePortalEndpoint, link: PortalLink) -> Endpoint:
        fields = {**dict(given), "topics": _chosen_topics(given, link), "portal": True}
        settings = endpoint_settings(read(PutEndpoint, fields), self.manager.secrets.encrypter(name))
        return self.manager.put(name, settings, None, link.caller)

    def patch(self, name: Qualified, patch: Document, link: PortalLink) -> Endpoint:
        def within_limits(endpoint: Endpoint) -> Document:
            settings = endpoint.settings
            kept = {"url": settings.url, "headers": settings.headers if "headers" in patch else {}}
            given = read(CreatePortalEndpoint, merged(kept, patch))
            sets_authorization = has_user(given.url) or "authorization" in map(str.lower, given.headers)
            if settings.auth and (sets_authorization or not same_origin(settings.url, given.url)):
                detail = "cannot change in this way, since a sign-in was set up for it; add a new endpoint instead"
                raise Invalid(detail, field="url" if "url" in patch else "headers")
            return {**patch, "topics": _chosen_topics(given, link, settings.topics)} if "topics" in patch else patch

        return self.manager.patch(name, within_limits, link.caller)


def _chosen_topics(given: CreatePortalEndpoint, link: PortalLink, current: Collection[str] = ()) -> list[str]:
    """An endpoint may keep one that it was given by the application, or through another link."""
    if given.topics is None:
        return list(link.topics)
    for topic in given.topics:
        if topic not in link.topics and topic not in current:
            raise Invalid(f"{quoted(topic)} is not one of the events on offer; choose from those", field="topics")
    return given.topics
