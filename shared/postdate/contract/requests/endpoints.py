"""Requests about endpoints."""

from typing import Annotated

from pydantic import AfterValidator, Field

from postdate.contract import limits
from postdate.contract.aws_names import check_arn
from postdate.contract.certificates import check_ca_pem
from postdate.contract.enums import Priority
from postdate.contract.limits import DAY_MS, SECOND_MS
from postdate.contract.requests.auth import Auth
from postdate.contract.requests.fields import (
    LOWER,
    WHOLE,
    Description,
    Duration,
    Headers,
    Input,
    Owner,
    Text,
    TopicPattern,
    Url,
    duration_between,
)
from postdate.contract.requests.messages import RetryInput, Timeout
from postdate.contract.requests.paging import Paging
from postdate.contract.requests.patches import MergePatch


class RateLimitInput(Input):
    count: Annotated[int, Field(ge=1, le=1_000_000), WHOLE]
    per: Annotated[Duration, duration_between(SECOND_MS, DAY_MS, "from 1 s to 1 day")]


class PutEndpoint(Input):
    url: Url | None = None
    arn: Annotated[Text, AfterValidator(check_arn)] | None = Field(
        default=None, description="In place of `url`: an SQS queue, a Lambda function or an EventBridge bus."
    )
    description: Description | None = Field(default=None, description="Up to 200 characters that any key can read.")
    headers: Headers = Field(default_factory=dict)
    auth: Auth | None = None
    timeout: Timeout | None = None
    retry: RetryInput | None = None
    topics: Annotated[list[TopicPattern], Field(max_length=limits.MAX_ENDPOINT_TOPICS)] = Field(default_factory=list)
    rate_limit: RateLimitInput | None = None
    max_concurrency: Annotated[int, Field(ge=1, le=limits.MAX_CONCURRENCY), WHOLE] | None = None
    priority: Annotated[Priority, LOWER] = Field(default="normal", description="For deliveries that give none.")
    breaker: bool = Field(default=True, description="Hold its deliveries while it is failing.")
    allow_paths: bool = Field(default=False, description="Deliveries may add a `path` to the URL.")
    ca_pem: Annotated[Text, AfterValidator(check_ca_pem)] | None = Field(default=None, description="A CA to trust.")
    public_only: bool = Field(default=False, description="Public addresses only, whatever AllowedNetworks allows.")
    portal: bool = Field(default=False, description="It is a customer's, who looks after it in the portal.")
    managed_by: Owner | None = None


class PatchEndpoint(MergePatch):
    """A JSON merge patch of an endpoint's settings. `null` removes a field."""

    target = PutEndpoint


class ListEndpoints(Paging):
    search: Annotated[str, Field(max_length=128), LOWER] = Field(
        default="", description="Any part of the name, in any letter case."
    )


class Pause(Input):
    note: Description | None = Field(default=None, description="Why, in up to 200 characters that any key can read.")


class Resume(Input):
    retry_now: bool = False
