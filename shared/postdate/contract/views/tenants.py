"""Answers about tenants."""

from pydantic import Field

from postdate.contract.enums import TenantState
from postdate.contract.views.base import Instant, Page, View


class TenantView(View):
    name: str
    state: TenantState
    private_networks: bool = Field(description="Whether the stack's AllowedNetworks applies to it.")
    created_at: Instant | None = Field(description="Null for `default`.")
    updated_at: Instant | None
    updated_by: str | None = Field(description="The key's name or id.")


class TenantPage(Page):
    items: list[TenantView]
