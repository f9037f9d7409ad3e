"""Changing an endpoint's counters, and keeping its one pacer going."""

from collections.abc import Callable
from dataclasses import replace

from postdate.app import App
from postdate.model.gate import Gate
from postdate.model.limits import INDEX_LAG_MS
from postdate.model.timer import Timer


def change_gate(app: App, name: str, rule: Callable[[Gate], Gate]) -> Gate:
    before, after = app.gates.change_together(name, rule)
    if after.pacer_at is not None and after.pacer_at != before.pacer_at:
        app.timers.arm([Timer("pace", name, after.pacer_at, precise=True)])
    return after


def wake_pacer(app: App, name: str) -> None:
    """Starts a new pacer now. The old one's timer no longer matches, and is dropped."""

    def restart(gate: Gate) -> Gate:
        now = app.clock.now()
        return replace(gate, has_backlog=True, pacer_at=now + (gate.pacer_at == now))

    change_gate(app, name, restart)


def tell_pacer(app: App, name: str) -> None:
    """After a hold: makes sure that a pacer looks once the index can show it."""

    def note_backlog(gate: Gate) -> Gate:
        now = app.clock.now()
        if gate.pacer_at is None or gate.is_stalled(now):
            return replace(gate, has_backlog=True, pacer_at=now + INDEX_LAG_MS)
        return replace(gate, has_backlog=True)

    change_gate(app, name, note_backlog)
