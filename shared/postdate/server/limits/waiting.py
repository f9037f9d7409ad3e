"""Why something waits: decided and put into words here, and only shown by the command line and the console.

A new reason to hold a delivery needs its words in contract/enums.py, a rule in `hold_reason`, and a row in `HOLDS`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from postdate.contract.enums import BlockReason, EndpointCondition, HoldReason, Reason, WaitingFor, WindowFate
from postdate.contract.limits import DAY_MS
from postdate.contract.views.base import optional_datetime
from postdate.contract.views.deliveries import ExplanationView, ObstacleView
from postdate.server.deliveries.destinations import bind, settings_with
from postdate.server.deliveries.record import Delivery, Retries
from postdate.server.deliveries.views import Wait
from postdate.server.endpoints.health import Health, breaker_is_open
from postdate.server.endpoints.record import Endpoint
from postdate.server.names import Qualified, bare

MAX_BREAKER_HOLD_MS = 3 * DAY_MS
_RECENT_FAILURE_MS = DAY_MS


def hold_reason(delivery: Delivery | None, endpoint: Endpoint, health: Health, now: int) -> HoldReason | None:
    """None if only the endpoint's limits can keep it waiting. Without a delivery, it is about a new one."""
    if endpoint.holds_deliveries(now):
        return "paused" if endpoint.state == "paused" else "backoff"
    is_let_go = delivery is not None and now >= first_held(delivery, health) + MAX_BREAKER_HOLD_MS
    return "failing" if breaker_is_open(endpoint, health) and not is_let_go else None


def first_held(delivery: Delivery, health: Health) -> int:
    """When the open breaker first held this due delivery, which may have been waiting for a limit until then."""
    return delivery.retries.breaker_held_at or max(health.opened_at or 0, delivery.next_at)


@dataclass(frozen=True, kw_only=True)
class Hold:
    """All that is said of one reason to hold a delivery."""

    condition: EndpointCondition
    block_reason: BlockReason
    title: str
    of_delivery: str
    detail: str | None = None
    of_schedule: str
    obstacle: str
    until: Callable[[Endpoint, int], int | None] = lambda _endpoint, _now: None
    """When it ends by itself, given the time now. None if that is not known."""


HOLDS: dict[HoldReason, Hold] = {
    "paused": Hold(
        condition="paused",
        block_reason="endpoint_paused",
        title="Its endpoint is paused",
        of_delivery="Waits for its endpoint to be resumed.",
        of_schedule="No batch is sent until the endpoint is resumed.",
        obstacle="Its endpoint is paused, so it is held until that is resumed.",
    ),
    "backoff": Hold(
        condition="backing_off",
        block_reason="endpoint_backing_off",
        title="Its endpoint is backing off",
        of_delivery="Waits as the receiver asked.",
        of_schedule="The receiver asked for a break.",
        obstacle="Its endpoint is backing off, so it is held until that ends.",
        until=lambda endpoint, _now: endpoint.backing_off_until,
    ),
    "failing": Hold(
        condition="failing",
        block_reason="endpoint_failing",
        title="Its endpoint is failing",
        of_delivery="Waits for its endpoint to recover.",
        detail="It is let go once a request succeeds, or after three days, and may go sooner as a probe.",
        of_schedule="Runs go on once the receiver accepts a request again.",
        obstacle="Its endpoint's breaker is open, so it is held until a request succeeds or it goes as a probe.",
    ),
}

# A title and a sentence for each of the other things that a delivery waits for.
_WAITS: dict[WaitingFor, tuple[str, str]] = {
    "due_time": ("Not due yet", "Waits for its due time."),
    "retry": ("Waiting to retry", "Waits for its next retry."),
    "receipt": ("Accepted, but not yet done", "Waits for the receiver's receipt."),
    "send_hours": ("Deferred by its send hours", "Waits for its time within its send hours."),
    "limit": ("In its endpoint's backlog", "Waits its turn within the limits."),
}
_REFUSALS: dict[Reason, str] = {
    "endpoint_deleted": "Its endpoint was deleted",
    "endpoint_disabled": "Its endpoint is disabled",
    "path_not_allowed": "Its endpoint no longer allows paths",
}
_BLOCKS: dict[BlockReason, tuple[str, str]] = {
    "endpoint_deleted": (
        _REFUSALS["endpoint_deleted"],
        "Every run fails. Create the endpoint again, or change the destination.",
    ),
    "endpoint_disabled": (_REFUSALS["endpoint_disabled"], "Every run fails until the endpoint is resumed."),
    "run_retrying": (
        "A run is retrying",
        "Fix the receiver, or cancel the batch to end the run. A window that it holds up may give it an extra attempt.",
    ),
    "run_stale": ("A run is stale", "It has stopped making progress. Cancel its batch to end the run."),
    **{hold.block_reason: (hold.title, hold.of_schedule) for hold in HOLDS.values()},
}
_LATER_WINDOWS: dict[WindowFate, str] = {
    "run": "Meanwhile, later windows still run.",
    "wait": "Meanwhile, later windows wait for this run.",
    "skip": "Meanwhile, later windows are skipped until this run ends.",
}


@dataclass(frozen=True)
class Standing:
    """The endpoint that has a delivery's endpoint name now, and how it is doing."""

    endpoint: Endpoint
    health: Health


def wait_of(delivery: Delivery, standing: Standing | None, now: int) -> Wait | None:
    """For a delivery that is behind no other. `standing` is looked at only if it is held."""
    match delivery.state:
        case "scheduled" if delivery.waits_for_send_hours and delivery.is_expired(delivery.next_at):
            return Wait(
                "send_hours", _explanation(_WAITS["send_hours"][0], "Expires before they open, and is not sent.")
            )
        case "scheduled" if delivery.waits_for_send_hours and now < delivery.next_at:
            return _wait("send_hours")
        case "scheduled" if delivery.attempts_used:
            return _wait("retry")
        case "scheduled" if delivery.is_due(now):
            return Wait("due_time", _explanation("Due", "Waits for a worker to take it."))
        case "scheduled":
            return _wait("due_time")
        case "awaiting_receipt":
            return _wait("receipt")
        case "held":
            return _wait_in_backlog(delivery, standing, now)
    return None


def wait_in_order(front: Qualified | None, before: Qualified | None) -> Wait:
    explanation = _explanation(
        "Behind another with its order key",
        f"Waits for {bare(before) or 'the one before it'}.",
        "It can go once all that are ahead of it are delivered, dead or cancelled.",
    )
    return Wait("order", explanation, blocked_by=bare(before), queue_front=bare(front))


def obstacle_of(delivery: Delivery, standing: Standing | None, now: int, *, has_backlog: bool) -> ObstacleView | None:
    """What would keep it from being sent if it fell due now."""
    if refusal := settings_with(delivery, standing.endpoint if standing else None).refusal:
        return _obstacle(f"{_REFUSALS[refusal]}, so it goes dead unsent when its turn comes.")
    if delivery.waits_for_order:
        return _obstacle("It keeps its place under its order key, and waits for those ahead of it.")
    if (hours := delivery.message.send_hours) and not hours.are_open(now):
        return _obstacle("It is outside its send hours, so it waits until they open.", hours.stretch_from(now).opens_at)
    if standing and (reason := hold_reason(replace(delivery, next_at=now), standing.endpoint, standing.health, now)):
        return _obstacle(HOLDS[reason].obstacle, HOLDS[reason].until(standing.endpoint, now))
    return _obstacle("Its endpoint has a backlog, so it waits its turn within the limits.") if has_backlog else None


def as_replayed(delivery: Delivery, standing: Standing | None) -> Delivery:
    """As far as its obstacle goes: a replay starts afresh, with the endpoint that has the name now."""
    return bind(replace(delivery, retries=Retries()), standing.endpoint if standing else None)


def condition_of(endpoint: Endpoint, health: Health, now: int) -> EndpointCondition:
    if endpoint.state != "active":
        return endpoint.state
    if health.failing_since:
        return "failing"
    if reason := hold_reason(None, endpoint, health, now):
        return HOLDS[reason].condition
    # It takes several failures to be `failing`, and an endpoint with little traffic should not look well until then.
    failure = health.current_failure
    return "last_attempt_failed" if failure and now < failure.at + _RECENT_FAILURE_MS else "active"


def block_explanation(reason: BlockReason, later_windows: WindowFate | None) -> ExplanationView:
    return _explanation(*_BLOCKS[reason], _LATER_WINDOWS[later_windows] if later_windows else None)


def _wait_in_backlog(delivery: Delivery, standing: Standing | None, now: int) -> Wait:
    reason = hold_reason(delivery, standing.endpoint, standing.health, now) if standing else None
    refusal = settings_with(delivery, standing.endpoint if standing else None).refusal
    if refusal in ("endpoint_deleted", "endpoint_disabled"):
        return Wait(reason or "limit", _explanation(_REFUSALS[refusal], "Goes dead unsent when its turn comes."))
    if reason is None:
        return _wait("limit")
    hold = HOLDS[reason]
    return Wait(reason, _explanation(hold.title, hold.of_delivery, hold.detail))


def _wait(reason: WaitingFor) -> Wait:
    return Wait(reason, _explanation(*_WAITS[reason]))


def _explanation(title: str, text: str, detail: str | None = None) -> ExplanationView:
    return ExplanationView(title=title, text=text, detail=detail)


def _obstacle(text: str, until: int | None = None) -> ObstacleView:
    return ObstacleView(text=text, until=optional_datetime(until))
