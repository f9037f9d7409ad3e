"""Answers about deliveries."""

from typing import Any

from pydantic import ConfigDict, Field

from postdate.contract.enums import (
    CallbackEvent,
    CheckResult,
    HistoryAction,
    ListOrder,
    Method,
    Outcome,
    Priority,
    Reason,
    ReceiptStatus,
    State,
    WaitingFor,
    Weekday,
)
from postdate.contract.views.base import Instant, Page, ProblemView, Seconds, View


class AttemptView(View):
    number: int
    started_at: Instant
    duration_ms: int | None
    outcome: Outcome
    url: str | None = Field(description="On a delivery to an endpoint: the URL used, masked.")
    status: int | None
    error: str | None
    request_id: str | None
    response: str | None = Field(description="Its first 512 bytes. It needs `write` or, with a `path`, `admin`.")
    location: str | None = Field(description="The response's Location header, masked like any URL.")
    check: CheckResult | None = Field(description="What `check_url` said first, if it was asked.")
    receipt: ReceiptStatus | None


class HistoryView(View):
    model_config = ConfigDict(serialize_by_alias=True)

    at: Instant
    action: HistoryAction
    by: str | None = Field(description="The key's name or id. Null for what Postdate did itself.")
    reason: Reason | None = None
    from_: Instant | None = Field(default=None, alias="from")
    to: Instant | None = None


class RetryView(View):
    """On a delivery to an endpoint, null means that the endpoint decides."""

    delays: list[Seconds] | None
    max_attempts: int | None
    on_status: list[int] | None
    on_unknown: bool | None


class SendHoursView(View):
    model_config = ConfigDict(serialize_by_alias=True)

    from_: str = Field(alias="from")
    to: str
    timezone: str
    days: list[Weekday] | None = Field(description="Null for every day.")


class MessageView(View):
    url: str | None
    endpoint: str | None
    path: str | None
    tag: str | None = Field(description="The first of `tags`.")
    tags: list[str]
    method: Method
    headers: dict[str, str]
    timeout: Seconds | None
    retry: RetryView
    expires_after: Seconds | None
    precise: bool
    priority: Priority | None = Field(description="Null on a schedule that leaves it to its endpoint.")
    spread: Seconds | None
    send_hours: SendHoursView | None
    receipt_timeout: Seconds | None
    check_url: str | None
    callback_url: str | None
    callback_on: list[CallbackEvent]
    payload: Any = None
    body: str | None = None
    body_base64: str | None = None


class ExplanationView(View):
    """Why something waits, for people to read. The wording may change."""

    title: str
    text: str
    detail: str | None = Field(description="More, for where there is room.")


class ObstacleView(View):
    text: str = Field(description="For people to read. The wording may change.")
    until: Instant | None = Field(description="When it ends, if that is known.")


class _DeliveryHead(View):
    """A class of its own, so that these fields come first in the JSON."""

    id: str
    tenant: str
    state: State
    reason: Reason | None
    waiting_for: WaitingFor | None = Field(description="Null during an attempt, and once it has finished.")
    explanation: ExplanationView | None = Field(default=None, description="`waiting_for` in words.")
    blocked_by: str | None = Field(description="With `order`: the id of the delivery before it.")
    queue_front: str | None = Field(description="With `order`: the id of the first in its queue.")
    due_at: Instant
    next_attempt_at: Instant | None
    created_at: Instant
    created_by: str | None = Field(description="The key's name or id. Null for a callback or a schedule's batch.")
    finished_at: Instant | None
    expires_at: Instant | None
    receipt_due_at: Instant | None
    cancel_requested: bool
    erased: bool
    order_key: str | None
    topic: str | None
    event_id: str | None
    schedule: str | None
    run: str | None
    attempts: list[AttemptView]
    history: list[HistoryView] = Field(description="The latest 20 events, oldest first.")


class DeliveryView(MessageView, _DeliveryHead):
    obstacle: ObstacleView | None = Field(
        default=None,
        description="In a GET of one delivery, if anything would stop it were it due now, or its cancel undone.",
    )
    replay_obstacle: ObstacleView | None = Field(
        default=None, description="In a GET of one delivery, if anything would stop a replay that fell due now."
    )


class DeliveryPage(Page):
    items: list[DeliveryView]
    order: ListOrder = Field(
        description="`due` is pending ones soonest first, then finished ones newest first. A tag with over 1,000"
        " deliveries is in the order `created`: newest first, whatever their state."
    )


class BulkItemView(View):
    status: int
    delivery: DeliveryView | None = None
    error: ProblemView | None = None


class BulkCreatedView(View):
    items: list[BulkItemView]


class CauseCountView(View):
    count: int
    selector: dict[str, Any] = Field(description="Selects exactly these, as a bulk action's body or a list's query.")
    sample_id: str
    portal: bool = Field(description="Whether they are a customer's, to a portal endpoint.")


class CountsView(View):
    total: int
    capped: bool = Field(description="Whether counting stopped early, so that there are more than `total`.")
    items: list[CauseCountView] = Field(description="With `by=cause`, the largest first. Otherwise empty.")
    as_of: Instant


class BulkCountView(View):
    count: int
    in_flight: int = Field(description="Cancels that wait on an attempt, which may still succeed.")
    as_of: Instant | None = Field(description="When the action began. Pass a dry run's to act on what it counted.")
    cursor: str | None = Field(description="Send the same request with this cursor until it is null.")


class BulkErasedView(BulkCountView):
    # It has a default because the client reads the answer to every bulk action in this shape.
    schedules: list[str] = Field(
        default_factory=list, description="In the first answer of an erase by `tag`: the schedules that carry it."
    )


class ReceiptView(View):
    id: str
    state: State
    receipt_due_at: Instant | None
