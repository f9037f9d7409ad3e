"""Cancelling one delivery."""

from postdate.app import App
from postdate.engine.steps.saving import change, find
from postdate.engine.steps.storing import store
from postdate.model import changes
from postdate.model.delivery import Delivery


def cancel(app: App, delivery_id: str, *, block: bool) -> Delivery:
    row = store(app, changes.blocked(delivery_id, app.clock.now()), None, []).row if block else find(app, delivery_id)
    return change(app, row, lambda row: changes.cancel(row, app.clock.now()))
