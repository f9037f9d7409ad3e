"""Links to the portal, where a tenant's customer looks after their own endpoints."""

import re
from typing import Unpack

from postdate.client.arguments import encode, path, require_values
from postdate.client.operations import operation
from postdate.client.options import PortalLinkOptions
from postdate.client.requests import ApiRequest, Caller
from postdate.contract.views.portal import PortalLinkView


class PortalLinkCalls(Caller):
    @operation
    async def create_portal_link(
        self, *, read_only: bool = False, **options: Unpack[PortalLinkOptions]
    ) -> PortalLinkView:
        """Make a link to the portal of the client's tenant. Its `url` is a credential, and is returned this once."""
        require_values({"read_only": read_only})
        # Unlike a key, a link whose answer was lost is left to expire, so the request is safe to repeat.
        body = encode({"read_only": read_only, **options})
        return await self._call(PortalLinkView, ApiRequest("POST", "/v1/portal-links", body))

    @operation
    async def revoke_portal_link(self, id: str) -> None:
        """Revoke a link by its id, or by its URL or token. It stops working at once."""
        return await self._delete(path("/v1/portal-links/{id}", id=link_id(id)))


def link_id(given: str) -> str:
    """A token starts with its link's id. The rest is a secret, and must stay out of paths and messages."""
    found = re.search(r"pd_link_[a-z0-9]+", str(given))
    return found[0] if found else given
