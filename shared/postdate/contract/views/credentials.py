"""Answers about API keys and signing secrets."""

from pydantic import Field

from postdate.contract.enums import Scope
from postdate.contract.views.base import Instant, Page, View


class SecretView(View):
    secret: str = Field(repr=False)


class KeyView(View):
    id: str
    name: str | None
    scope: Scope
    tenant: str | None = Field(description="One tenant, or a prefix and then `*`. Null for the whole stack.")
    role_arn: str | None = Field(description="The IAM role that calls with it, in place of a secret.")
    created_at: Instant
    expires_at: Instant | None
    last_used_at: Instant | None = Field(description="The start of the hour in which it was last used.")
    key: str | None = Field(default=None, repr=False, description="Shown once, when it is made.")


class KeyPage(Page):
    items: list[KeyView]
