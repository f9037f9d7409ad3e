"""Answers about endpoints."""

from typing import Literal

from pydantic import Field

from postdate.contract.enums import DisabledReason, EndpointCondition, EndpointState, HealthStatus, Priority
from postdate.contract.views.base import Instant, Page, Seconds, View
from postdate.contract.views.deliveries import RetryView


class RateLimitView(View):
    count: int
    per: Seconds


class OAuth2View(View):
    type: Literal["oauth2"]
    token_url: str
    client_id: str
    client_secret: str = Field(description="Always masked.")
    scope: str | None
    audience: str | None
    params: dict[str, str] = Field(description="The values are always masked.")


class AwsAuthView(View):
    type: Literal["aws"]
    service: str
    region: str


AuthView = OAuth2View | AwsAuthView


class LastFailureView(View):
    at: Instant
    status: int | None
    error: str | None
    delivery_id: str


class EndpointHealthView(View):
    status: HealthStatus
    failing_since: Instant | None
    breaker_open: bool = Field(description="Whether the breaker holds its deliveries.")
    last_success_at: Instant | None
    last_failure: LastFailureView | None


class StopView(View):
    at: Instant | None = Field(description="Null if it stopped under a release that did not record this.")
    by: str | None = Field(description="The name or id of the key that paused it.")
    note: str | None = Field(description="What that key said about the pause.")
    reason: DisabledReason | None = Field(description="Why it was disabled.")
    status: int | None = Field(description="With `gone`, the answer that disabled it.")
    delivery_id: str | None = Field(description="The delivery that got that answer.")


class HourView(View):
    hour: Instant = Field(description="Its start.")
    accepted: int
    failed: int
    mean_duration_ms: int


class StatsView(View):
    items: list[HourView] = Field(description="The hours of the last 7 days that had attempts, oldest first.")


class EndpointView(View):
    name: str
    tenant: str
    state: EndpointState
    condition: EndpointCondition = Field(description="Its state and health in one word.")
    current_failure: LastFailureView | None = Field(
        description="The answer that disabled it. Or else its last failure, unless it has recovered since."
    )
    stopped: StopView | None = Field(description="When and why it was paused or disabled.")
    managed_by: str | None = Field(description="The `name` of the configuration file that manages it.")
    url: str | None = Field(description="Null if it has an `arn`.")
    arn: str | None
    description: str | None
    headers: dict[str, str]
    auth: AuthView | None
    timeout: Seconds
    retry: RetryView
    topics: list[str]
    rate_limit: RateLimitView | None
    max_concurrency: int | None
    priority: Priority
    breaker: bool
    health: EndpointHealthView
    held: int = Field(description="How many of its deliveries wait, counted up to 10,000.")
    allow_paths: bool
    ca_pem: str | None
    public_only: bool
    portal: bool = Field(description="Whether the portal shows it. Its failures then raise no alarm.")
    backing_off_until: Instant | None = Field(
        description="Set while a 429, or a 403 or 503 with Retry-After, holds its deliveries back."
    )
    created_at: Instant
    updated_at: Instant
    updated_by: str | None = Field(description="The name or id of the key that last changed it, if a key did.")


class EndpointPage(Page):
    items: list[EndpointView]
