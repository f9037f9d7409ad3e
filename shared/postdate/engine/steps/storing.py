"""Storing a new delivery, at most once for its id."""

from dataclasses import dataclass, replace

from postdate.adapters.table.access import Outdated
from postdate.app import App
from postdate.engine.steps.saving import save
from postdate.model import lifecycle
from postdate.model.delivery import Delivery
from postdate.model.intake import Burst, Debounce
from postdate.model.names import digest
from postdate.model.timer import Timer


@dataclass(frozen=True)
class Stored:
    row: Delivery
    is_new: bool


def store(app: App, row: Delivery, debounce: Debounce | None, outbox: list[Timer]) -> Stored:
    """Gives the row that holds the id, whether or not it is this one."""
    tries = app.table.tries()
    while True:
        next(tries)
        try:
            if debounce is None:
                return Stored(save(app, row, row, outbox=outbox), is_new=True)
            return Stored(_supersede(app, row, debounce, outbox), is_new=True)
        except Outdated as lost:
            if item := app.table.unexpired(lost.current):
                return Stored(app.deliveries.decode(item), is_new=False)


def _supersede(app: App, row: Delivery, debounce: Debounce, outbox: list[Timer]) -> Delivery:
    """One transaction swaps the key's pointer, cancels the untried predecessor and creates the row."""
    key, max_wait_ms = digest(debounce.scope, debounce.key), debounce.max_wait_ms
    burst, now = app.bursts.get(key), app.clock.now()
    if debounce.is_late and burst and burst.created_at > row.created_at:
        return save(app, row, lifecycle.end(row, "cancelled", now, "superseded"), outbox=outbox)
    previous = app.deliveries.get(burst.delivery_id) if burst and burst.delivery_id != row.id else None
    began_at, writes = row.created_at, []
    # The creation time tells the predecessor from a later delivery that took its id.
    if burst and previous and previous.created_at == burst.created_at and previous.is_untried:
        began_at = burst.began_at
        writes.append(app.deliveries.stage(lifecycle.end(previous, "cancelled", now, "superseded")).write)
    if max_wait_ms is not None and (latest := began_at + max_wait_ms) < row.due_at:
        # Even if that is past: a backlog is in order of due time, and a burst that kept joining its end would starve.
        soonest = max(latest, row.created_at)
        expires_at = row.message.expiry_from(soonest) or row.expires_at
        row = replace(row, due_at=latest, next_at=soonest, expires_at=expires_at)
    pointer = Burst(
        stamp=burst.stamp if burst else "",
        key=key,
        delivery_id=row.id,
        created_at=row.created_at,
        began_at=began_at,
        due_at=row.due_at,
    )
    return save(app, row, row, app.bursts.stage(pointer).write, *writes, outbox=outbox)
