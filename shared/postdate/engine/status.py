"""How the stack is doing."""

from postdate.app import App
from postdate.model.keys import Scope
from postdate.model.limits import MAX_DEAD_LETTERS_COUNTED
from postdate.model.times import to_datetime
from postdate.model.wire import present
from postdate.model.wire.views import StatusView

_SWEEPS_SHOWN = 10


def status(app: App, scope: Scope) -> StatusView:
    now, indexes = app.clock.now(), app.indexes
    overdue, _ = indexes.page(indexes.lanes("armed", "parked"), 1, until=now)
    dead, _ = indexes.page(indexes.lanes("dead"), MAX_DEAD_LETTERS_COUNTED)
    return StatusView(
        now=to_datetime(now),
        scope=scope,
        oldest_overdue_seconds=present.seconds(now - overdue[0].time if overdue else 0),
        dead_letters=min(len(dead), MAX_DEAD_LETTERS_COUNTED),
        sweeps=[present.sweep(sweep) for sweep in app.sweeps.latest(_SWEEPS_SHOWN)],
    )
