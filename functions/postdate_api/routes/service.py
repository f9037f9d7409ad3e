"""The stack's own health."""

from postdate.contract.views.status import HealthView, StatusView
from postdate.server.maintenance.views import status_view
from postdate.version import __version__
from postdate_api.routing import Call, Reply, Routes, reply

routes = Routes()


@routes.add("GET", "/health", "public", {200: HealthView}, tenancy="none")
def get_health(call: Call) -> Reply:
    """Whether the API function runs. It touches nothing else."""
    return reply(HealthView(status="ok", version=__version__))


@routes.add("GET", "/v1/status", "read", {200: StatusView}, tenancy="filter")
def get_status(call: Call) -> Reply:
    """Overdue age, dead letters and the latest sweeps. A key with a `tenant` learns nothing about the others."""
    app, sees_all = call.app, call.caller.reach.is_whole_stack
    dead_letters = app.status.count_dead_letters(call.selected) if sees_all or call.selected else None
    status = app.status.read() if sees_all else None
    return reply(status_view(status, dead_letters, call.caller, app.settings, app.clock.now()))
