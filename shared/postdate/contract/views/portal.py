"""Answers about portal links, and the portal's own. They extend no other view, so a field added there stays hidden."""

from typing import Any

from pydantic import Field

from postdate.contract.enums import DisabledReason, EndpointState, HealthStatus, Outcome, Reason, State
from postdate.contract.views.base import Instant, Page, View


class PortalLinkView(View):
    id: str
    url: str = Field(repr=False, description="Send the customer there. Its fragment holds the token.")
    token: str = Field(repr=False, description="A bearer key for the routes under `/v1/portal`. Shown this once.")
    expires_at: Instant


class RevokedLinkView(View):
    id: str
    tenant: str


class PortalView(View):
    title: str | None
    topics: dict[str, str] = Field(description="Those that can be chosen, each with a sentence about it.")
    return_url: str | None
    read_only: bool
    expires_at: Instant
    now: Instant = Field(description="By the server's clock.")


class PortalFailureView(View):
    at: Instant
    status: int | None
    error: str | None = Field(description="In plain words, if there is no status.")


class PortalHealthView(View):
    status: HealthStatus
    failing_since: Instant | None
    disables_after: Instant | None = Field(description="While it is failing: a failure after this time disables it.")
    last_success_at: Instant | None
    last_failure: PortalFailureView | None


class PortalEndpointView(View):
    name: str
    url: str = Field(description="A user and the query's values are masked, and for a read-only link the path.")
    description: str | None
    headers: dict[str, str] = Field(description="The values are masked.")
    topics: list[str]
    state: EndpointState
    disabled_reason: DisabledReason | None
    health: PortalHealthView
    held: int = Field(description="How many deliveries have fallen due and are held back, counted up to 10,000.")
    backing_off_until: Instant | None = Field(description="Set while its server has asked for a break.")
    created_at: Instant


class PortalEndpointPage(Page):
    items: list[PortalEndpointView]


class PortalAttemptView(View):
    number: int
    started_at: Instant
    duration_ms: int | None
    outcome: Outcome
    status: int | None
    error: str | None = Field(description="In plain words, if the status does not say what went wrong.")
    response: str | None = Field(description="Its first 512 bytes.")


class PortalDeliverySummary(View):
    id: str
    webhook_id: str = Field(description="As the receiver got it, in the header `webhook-id`.")
    endpoint: str
    topic: str | None
    is_test: bool
    state: State
    reason: Reason | None
    due_at: Instant
    next_attempt_at: Instant | None = Field(description="Set while it is `scheduled`.")
    finished_at: Instant | None
    attempt_count: int
    last_status: int | None
    can_resend: bool = Field(description="It has finished or waits to retry, and has not expired.")


class PortalDeliveryView(PortalDeliverySummary):
    attempts: list[PortalAttemptView]
    payload: Any = None
    body: str | None = None
    body_base64: str | None = None


class PortalDeliveryPage(Page):
    items: list[PortalDeliverySummary]
