"""Making a portal link, and the portal's own requests. A customer reads these messages, so they use plain words."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from postdate.contract import limits
from postdate.contract.errors import quoted
from postdate.contract.headers import check_headers
from postdate.contract.masking import has_user
from postdate.contract.requests.credentials import Rotate
from postdate.contract.requests.fields import (
    LOWER,
    Description,
    Duration,
    ExactInput,
    Input,
    Text,
    Time,
    Topic,
    Url,
    Zone,
    at_most_characters,
    duration_between,
)
from postdate.contract.requests.paging import Paging
from postdate.contract.requests.patches import MergePatch
from postdate.contract.topics import check_callers_topic
from postdate.contract.urls import check_url

_MAX_TITLE_CHARACTERS = 100

PortalStateFilter = Literal["any", "pending", "retrying", "delivered", "dead"]


def _named_topics(given: object) -> object:
    if not isinstance(given, dict):
        raise ValueError('must be an object of topics and their descriptions, such as {"invoice.paid": "It was paid."}')
    if len(given) > limits.MAX_ENDPOINT_TOPICS:
        raise ValueError(f"has {len(given):,} topics, and may have {limits.MAX_ENDPOINT_TOPICS}")
    topics: dict[str, Any] = {}
    for typed, description in given.items():
        if (topic := check_callers_topic(typed.strip())) in topics:
            raise ValueError(f"{quoted(topic)} is given twice; keep one")
        topics[topic] = "" if description is None else description
    return topics


def _without_user(url: str) -> str:
    if has_user(url):
        raise ValueError("has a user and password, which the customer would see; leave them out")
    return url


def _few_headers(headers: dict[str, str]) -> dict[str, str]:
    if len(headers) > limits.MAX_PORTAL_HEADERS:
        raise ValueError(f"are {len(headers):,}, and may be {limits.MAX_PORTAL_HEADERS}; remove some")
    if (size := sum(len(name) + len(value) for name, value in headers.items())) > limits.MAX_PORTAL_HEADERS_CHARACTERS:
        raise ValueError(f"have {size:,} characters together; shorten them to {limits.MAX_PORTAL_HEADERS_CHARACTERS:,}")
    return check_headers(headers)


def _few_topics(topics: list[str]) -> list[str]:
    if len(topics) > limits.MAX_ENDPOINT_TOPICS:
        raise ValueError(f"are {len(topics):,}, and may be {limits.MAX_ENDPOINT_TOPICS}; choose fewer")
    return [topic.strip() for topic in topics]


class CreatePortalLink(ExactInput):
    nullable = ("title", "return_url", "expires_after")

    topics: Annotated[dict[str, Description], BeforeValidator(_named_topics)] = Field(
        default_factory=dict, description="Those that the customer may choose from, each with a sentence about it."
    )
    title: Annotated[Text, at_most_characters(_MAX_TITLE_CHARACTERS)] | None = None
    return_url: Annotated[Url, AfterValidator(_without_user)] | None = Field(
        default=None, description="Where the portal links back to."
    )
    read_only: bool = False
    expires_after: (
        Annotated[Duration, duration_between(limits.SECOND_MS, limits.MAX_LINK_MS, "from 1 s to 1 day")] | None
    ) = Field(default=None, description="By default an hour.")


class CreatePortalEndpoint(Input):
    url: Annotated[Text, at_most_characters(limits.MAX_PORTAL_URL_CHARACTERS), AfterValidator(check_url)]
    description: Description | None = None
    headers: Annotated[dict[str, Text], AfterValidator(_few_headers)] = Field(default_factory=dict)
    topics: Annotated[list[Text], AfterValidator(_few_topics)] | None = Field(
        default=None, description="From the link's list. By default, all of them."
    )


class PatchPortalEndpoint(MergePatch):
    """A JSON merge patch of an endpoint. `null` removes a field or a header."""

    target = CreatePortalEndpoint


class RotatePortalSecret(Rotate):
    overlap: Annotated[Duration, duration_between(0, limits.MAX_PORTAL_OVERLAP_MS, "at most 7 days")] | None = Field(
        default=None, description="How long both signatures are sent. Default 24 h."
    )


class ListPortalDeliveries(Paging):
    state: Annotated[PortalStateFilter, LOWER] = "any"
    topic: Topic | None = None


class Recover(ExactInput):
    nullable = ("timezone",)

    since: Time | None = Field(default=None, description="Only those that failed from this time on are sent again.")
    timezone: Zone | None = None
