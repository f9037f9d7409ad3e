"""Sweeps and the stack's status as the API shows them."""

from postdate.contract.enums import MigrationState
from postdate.contract.times import to_datetime
from postdate.contract.views.base import as_seconds, optional_datetime
from postdate.contract.views.status import MigrationView, StatusView, SweepView
from postdate.server.aws.settings import Settings
from postdate.server.credentials.scopes import Caller
from postdate.server.maintenance.status import Status
from postdate.server.maintenance.sweeps import Sweep
from postdate.server.store.migrations import Migration
from postdate.server.store.upgrades import FORMAT_VERSION


def sweep_view(sweep: Sweep) -> SweepView:
    return SweepView(
        window=to_datetime(sweep.window),
        started_at=to_datetime(sweep.started_at),
        duration_ms=sweep.duration_ms,
        status=sweep.status,
        armed=sweep.armed,
        repaired=sweep.repaired,
        pacers_started=sweep.dispatchers_started,
        continued=sweep.continued,
        oldest_overdue_seconds=as_seconds(sweep.oldest_overdue_ms),
        cursor=sweep.cursors.repair,
    )


def status_view(
    status: Status | None, dead_letters: int | None, caller: Caller, settings: Settings, now: int
) -> StatusView:
    """`status` is None for a caller that may not know of other tenants."""
    return StatusView(
        now=to_datetime(now),
        scope=caller.scope,
        tenant=caller.reach.text,
        sending=settings.sending,
        oldest_overdue_seconds=as_seconds(status.oldest_overdue_ms) if status else None,
        oldest_held_seconds=as_seconds(status.oldest_held_ms) if status else None,
        held_alarm_seconds=as_seconds(settings.held_alarm_ms),
        dead_letters=dead_letters,
        sweeps=[sweep_view(sweep) for sweep in status.sweeps] if status else [],
        migration=_migration_view(status.migration, now) if status else None,
    )


def _migration_view(migration: Migration | None, now: int) -> MigrationView:
    state: MigrationState = "waiting"
    if migration and migration.starts_at <= now:
        state = "complete" if migration.finished_at else "running"
    return MigrationView(
        format_version=FORMAT_VERSION,
        state=state,
        starts_at=optional_datetime(migration.starts_at if migration else None),
        finished_at=optional_datetime(migration.finished_at if migration else None),
        items_read=migration.items_read if migration else 0,
    )
