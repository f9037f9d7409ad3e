"""Requests about tenants."""

from pydantic import Field

from postdate.contract.requests.fields import Input


class PutTenant(Input):
    private_networks: bool | None = Field(
        default=None,
        description="Whether the stack's AllowedNetworks applies to it. Leaving it out keeps it, and it starts false.",
    )
