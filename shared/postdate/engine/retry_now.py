"""Bringing forward an endpoint's deliveries that are waiting to retry."""

from postdate.adapters.table.entries import Entry
from postdate.app import App
from postdate.engine.steps.saving import change
from postdate.model import lifecycle
from postdate.model.limits import BULK_PAGE_ROWS
from postdate.model.timer import Timer


def retry_now(app: App, endpoint: str, asked_at: int, after: str | None = None) -> None:
    """Does one page, and hands the rest on through the queue."""
    entries, cursor = app.indexes.page(
        app.indexes.lanes("armed", "parked"), BULK_PAGE_ROWS, after=after, since=asked_at
    )
    retrying = [entry for entry in entries if entry.hint.endpoint == endpoint and entry.hint.due_at]
    if len(retrying) > BULK_PAGE_ROWS:
        retrying, cursor = retrying[:BULK_PAGE_ROWS], retrying[BULK_PAGE_ROWS - 1].position
    outbox = [Timer("retry_now", endpoint, asked_at, cursor=cursor)] if cursor else []

    def bring_forward(entry: Entry) -> None:
        # The new attempt starts after `asked_at` by any worker's clock, so a later page cannot bring it forward again.
        soonest = max(app.clock.now(), asked_at + 1)
        if row := app.deliveries.get(entry.name):
            change(app, row, lambda row: lifecycle.bring_forward(row, asked_at, soonest), outbox)

    try:
        app.workers.each(bring_forward, retrying)
    finally:
        app.timers.arm(outbox)
