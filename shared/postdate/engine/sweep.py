"""The minute tick. It arms, repairs and restarts pacers, and never sends a webhook itself."""

from dataclasses import replace

from postdate.adapters.table.entries import Entry
from postdate.app import App
from postdate.engine.steps.arming import arm_shard, send_then_mark
from postdate.engine.steps.gating import wake_pacer
from postdate.model.gate import oversleeps
from postdate.model.limits import GRACE_MS, MAX_REPAIRS_PER_SWEEP, MAX_SWEEP_PAGES, MINUTE_MS, SWEEP_PAGE_ROWS
from postdate.model.sweep import Sweep
from postdate.model.wire import present

_SPARE_SECONDS = 25  # For the step under way, and for the record.


def sweep(app: App, deadline: float) -> Sweep:
    """`deadline` is when the invocation will be stopped. A step that fails does not keep the others from running."""
    now = app.clock.now()
    record = Sweep(id=app.chance.token(5), window=now - now % MINUTE_MS, started_at=now)
    for last in app.sweeps.latest(1):
        record = replace(record, cursor=last.cursor, held_cursor=last.held_cursor)
    failure = None
    for step in (_arm, _repair, _look_after_held):
        try:
            record = step(app, record, deadline - _SPARE_SECONDS)
        except Exception as error:
            app.telemetry.log_error("sweep_step_failed", error, step=step.__name__.strip("_"))
            failure = error
    is_partial = record.cursor or record.held_cursor or record.continued
    record = replace(
        record,
        status="failed" if failure else "partial" if is_partial else "complete",
        duration_ms=max(0, app.clock.now() - now),
    )
    app.telemetry.log("sweep", **present.sweep(record).model_dump(mode="json", exclude={"started_at"}))
    if record.oldest_overdue_ms:  # A metric is billed for each hour in which it is written, even as zero.
        app.telemetry.measure("OldestOverdueSeconds", record.oldest_overdue_ms / 1000)
    app.telemetry.count("Sweeps", failure is None)
    return app.sweeps.save(record)


def _arm(app: App, record: Sweep, stop_at: float) -> Sweep:
    shards = app.workers.each(lambda shard: arm_shard(app, shard), range(len(app.indexes.lanes("parked"))))
    record = replace(record, armed=sum(s.count for s in shards), continued=sum(s.continues for s in shards))
    return _note_oldest(record, min((s.oldest for s in shards if s.oldest is not None), default=None))


def _repair(app: App, record: Sweep, stop_at: float) -> Sweep:
    """Re-arms what is overdue past its grace, which covers lost timers and dead workers alike."""
    now, lanes, cursor = app.clock.now(), app.indexes.lanes("armed"), record.cursor
    oldest, _ = app.indexes.page(lanes, 1, until=now)
    record = _note_oldest(record, oldest[0].time if oldest else None)
    if not oldest or oldest[0].time > now - GRACE_MS:
        return replace(record, cursor=None)
    stale: list[Entry] = []
    for _ in range(MAX_SWEEP_PAGES):
        entries, cursor = app.indexes.page(lanes, SWEEP_PAGE_ROWS, after=cursor, until=now - GRACE_MS)
        stale += [entry for entry in entries if entry.repair_after <= now]
        if len(stale) > MAX_REPAIRS_PER_SWEEP:
            stale = stale[:MAX_REPAIRS_PER_SWEEP]
            cursor = stale[-1].position
        if cursor is None or len(stale) == MAX_REPAIRS_PER_SWEEP or app.clock.monotonic() > stop_at:
            break
    return replace(record, repaired=send_then_mark(app, stale, app.indexes.mark_repaired), cursor=cursor)


def _look_after_held(app: App, record: Sweep, stop_at: float) -> Sweep:
    """Held rows have no timers. This finds those that have expired, and those whose pacer is not coming."""
    now = app.clock.now()
    entries, cursor = app.indexes.page(app.indexes.lanes("held"), SWEEP_PAGE_ROWS, after=record.held_cursor)
    expired = [entry for entry in entries if (entry.hint.expires_at or now) < now and entry.repair_after <= now]
    if len(expired) > MAX_REPAIRS_PER_SWEEP:
        expired = expired[:MAX_REPAIRS_PER_SWEEP]
        cursor = expired[-1].position
    send_then_mark(app, expired, app.indexes.mark_repaired)

    seen = {entry.hint.endpoint for entry in entries if entry.hint.endpoint}
    # A backlog longer than the page must not hide another endpoint's rows.
    is_whole = cursor is None and record.held_cursor is None
    names = seen if is_whole else seen | {endpoint.name for endpoint in app.endpoints.all()}

    def restart_pacer(name: str) -> bool:
        if app.clock.monotonic() > stop_at or not (name in seen or app.indexes.held_by(name, 1)):
            return False
        endpoint = app.endpoints.get(name)
        if endpoint and endpoint.state == "paused":
            return False
        gate = app.gates.get(name)
        if not (gate.is_stalled(now) or oversleeps(gate, endpoint, now)):
            return False
        wake_pacer(app, name)
        return True

    return replace(record, pacers_started=sum(app.workers.each(restart_pacer, sorted(names))), held_cursor=cursor)


def _note_oldest(record: Sweep, time: int | None) -> Sweep:
    overdue_ms = 0 if time is None else record.started_at - time
    return replace(record, oldest_overdue_ms=max(record.oldest_overdue_ms, overdue_ms))
