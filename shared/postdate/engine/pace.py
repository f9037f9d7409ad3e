"""An endpoint's pacer: releases its held deliveries, oldest first, as its limits allow."""

from dataclasses import replace

from postdate.adapters.table.access import Outdated
from postdate.app import App
from postdate.engine.steps.gating import change_gate
from postdate.engine.steps.saving import save
from postdate.model import lifecycle
from postdate.model.endpoint import EndpointSettings
from postdate.model.gate import Gate, room, room_at
from postdate.model.limits import INDEX_LAG_MS, PACER_PAGE_ROWS, PACER_PROMISE_MS
from postdate.model.timer import Timer

_SPARE_ROWS = 10  # The index may still list rows that were released a moment ago.


def pace(app: App, timer: Timer) -> None:
    with app.workers.in_turn(f"pacer {timer.id}"):
        _take_turn(app, timer)


def _take_turn(app: App, timer: Timer) -> None:
    name = timer.id
    gate = app.gates.get(name)
    if gate.pacer_at != timer.due:
        return
    endpoint, now = app.endpoints.get(name), app.clock.now()
    if endpoint and endpoint.state != "disabled" and endpoint.is_closed(now):
        until = None if endpoint.state == "paused" else endpoint.backing_off_until
        change_gate(app, name, lambda gate: _next_turn(gate, timer, until, has_backlog=until is not None))
        return

    # Deliveries to an endpoint that is gone or disabled are released to die.
    limits = endpoint.settings if endpoint and endpoint.state == "active" and endpoint.settings.is_limited else None
    free = min(room(gate, limits, now), PACER_PAGE_ROWS) if limits else PACER_PAGE_ROWS
    listed = app.indexes.held_by(name, free + _SPARE_ROWS)
    outbox: list[Timer] = []
    try:
        released, untouched = _release(app, listed, free, outbox)
        has_more = untouched > 0 or len(listed) == free + _SPARE_ROWS

        def plan_next(gate: Gate) -> Gate:
            now = app.clock.now()
            if limits and released:
                gate = replace(gate, promised=gate.promised_at(now) + released, promised_until=now + PACER_PROMISE_MS)
            if has_more and (released or not free or untouched):
                return _next_turn(gate, timer, _room_at(gate, limits, now), has_backlog=True)
            # It stops only after looking twice, so that a row which the index did not show yet is not left behind.
            looks_again = gate.has_backlog or bool(listed)
            return _next_turn(gate, timer, now + INDEX_LAG_MS if looks_again else None, has_backlog=has_more)

        change_gate(app, name, plan_next)
    finally:
        app.timers.arm(outbox)  # Last, so that they find their room promised.


def _room_at(gate: Gate, limits: EndpointSettings | None, now: int) -> int:
    return room_at(gate, limits, now) if limits else now


def _next_turn(gate: Gate, timer: Timer, at: int | None, *, has_backlog: bool) -> Gate:
    if gate.pacer_at != timer.due:
        return gate  # Another pacer has taken over.
    return replace(gate, has_backlog=has_backlog, pacer_at=None if at is None else max(at, timer.due + 1))


def _release(app: App, listed: list[str], free: int, outbox: list[Timer]) -> tuple[int, int]:
    """How many this pacer released, and how many of those listed it did not reach."""

    def release(delivery_id: str) -> bool:
        row = app.deliveries.get(delivery_id)
        if row is None or row.state != "held":
            return False
        try:
            return save(app, row, lifecycle.release(row, app.clock.now()), outbox=outbox).state == "scheduled"
        except Outdated:
            return False  # If a twin of this timer released it, the twin also keeps its room.

    released = 0
    while listed and released < free:
        turn, listed = listed[: free - released], listed[free - released :]
        released += sum(app.workers.each(release, turn))
    return released, len(listed)
