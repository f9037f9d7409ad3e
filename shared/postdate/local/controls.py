"""The /_dev routes that advance the clock and inject faults into the queue."""

import json
from collections.abc import Callable
from typing import Annotated, Literal

from postdate.contract.errors import Invalid, NotFound, quoted
from postdate.contract.limits import MAX_AHEAD_MS, SECOND_MS
from postdate.contract.requests.fields import LOWER, Duration, Input, Time, Zone, read
from postdate.contract.requests.parsing import parse_request
from postdate.contract.times import format_time, parse_time
from postdate.local.stack import Stack


class MoveClock(Input):
    advance: Duration | None = None
    to: Time | None = None
    timezone: Zone | None = None
    outage: bool = False


class QueueFault(Input):
    action: Annotated[Literal["drop", "duplicate"], LOWER]


def control(
    stack: Stack, method: str, path: str, authorization: str, body: bytes, has_caller_left: Callable[[], bool]
) -> bytes:
    caller = stack.app.api_keys.holder_of(authorization)
    if method != "GET":
        caller.require_scope("admin")
        caller.require_whole_stack("Changing the clock or the queue, which all tenants share,")
    answer: dict[str, object]
    match method, path.rstrip("/"):
        case "GET", "/_dev/clock":
            answer = {"now": format_time(stack.clock.now())}
        case "POST", "/_dev/clock":
            _move_clock(stack, read(MoveClock, parse_request(body)), has_caller_left)
            answer = {"now": format_time(stack.clock.now())}
        case "POST", "/_dev/queue":
            queue = stack.host.queue
            action = read(QueueFault, parse_request(body)).action
            answer = {"count": queue.drop() if action == "drop" else queue.duplicate()}
        case _:
            raise NotFound(f"There is no {method} {quoted(path)}; try GET or POST /_dev/clock, or POST /_dev/queue.")
    return json.dumps(answer).encode()


def _move_clock(stack: Stack, move: MoveClock, has_caller_left: Callable[[], bool]) -> None:
    move.exactly_one("advance", "to")
    now = stack.clock.now()
    target = now + (move.advance or 0) if move.to is None else parse_time(move.to, move.timezone, field="to")
    # Allow a few seconds in the past: the clock keeps running, so a time just read from it has already passed.
    if not now - 5 * SECOND_MS <= target <= now + MAX_AHEAD_MS:
        raise Invalid(f"must be between now, {format_time(now)}, and 10 years on; the clock cannot go back", field="to")
    if move.outage:
        stack.outage_until(target)
    else:
        stack.advance_to(target, has_caller_left)
