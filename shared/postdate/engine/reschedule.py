"""Moving one delivery."""

from postdate.app import App
from postdate.engine.steps.saving import change, find
from postdate.model import changes
from postdate.model.delivery import Delivery
from postdate.model.errors import Invalid
from postdate.model.times import due_time


def reschedule(app: App, delivery_id: str, at: int | None, delay_ms: int | None) -> Delivery:
    due_at = due_time(at, delay_ms, app.clock.now())
    first = find(app, delivery_id)

    def move(row: Delivery) -> Delivery:
        # The write may have landed unanswered, and the delivery gone out since.
        has_moved = row.due_at == due_at != first.due_at
        return row if has_moved else changes.reschedule(row, due_at)

    try:
        return change(app, first, move)
    except Invalid as too_late:
        raise Invalid(too_late.detail.removeprefix("at: "), field="delay" if at is None else "at") from None
