"""Arming one shard's parked rows as they enter the horizon."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from postdate.adapters.table.access import Outdated
from postdate.adapters.table.entries import Entry
from postdate.adapters.table.indexes import Stretch
from postdate.app import App
from postdate.model.limits import ARMING_LEASE_MS, ARMING_PAGE_ROWS
from postdate.model.timer import Timer


@dataclass(frozen=True)
class Armed:
    count: int = 0
    continues: bool = False
    oldest: int | None = None


def arm_shard(app: App, shard: int, baton: str | None = None, after: str | None = None) -> Armed:
    """Arms one page, and hands the rest on through the queue. A continuation brings the baton that it was handed."""
    now = app.clock.now()
    stretch, until = Stretch("lanes", f"parked#{shard}"), now + app.settings.horizon_ms
    entries, cursor = app.indexes.page([stretch], ARMING_PAGE_ROWS, after=after, until=until)
    oldest = entries[0].time if entries else None
    if cursor or baton:
        baton = _take_baton(app, shard, baton, now + ARMING_LEASE_MS if cursor else 0)
        if baton is None:
            return Armed(continues=True, oldest=oldest)
    count = send_then_mark(app, entries, app.indexes.mark_armed)
    if cursor:
        app.timers.arm([Timer("arm", str(shard), app.clock.now(), cursor=f"{baton} {cursor}")])
    return Armed(count, continues=bool(cursor), oldest=oldest)


def _take_baton(app: App, shard: int, baton: str | None, until: int) -> str | None:
    """None if another chain has the shard. A repeated timer finds that its baton has been passed on."""
    arming = app.armings.get(shard)
    if (arming.stamp != baton) if baton else (arming.until > app.clock.now()):
        return None
    try:
        return app.armings.save(replace(arming, until=until)).stamp
    except Outdated:
        return None


def send_then_mark(app: App, entries: list[Entry], mark: Callable[[Entry, int], None]) -> int:
    """In that order: a row that was marked and has no timer would wait out its grace, and be late."""
    failed = app.timers.arm(entry.timer() for entry in entries)
    sent = [entry for entry in entries if entry.timer() not in failed]
    app.workers.each(lambda entry: mark(entry, app.clock.now()), sent)
    return len(sent)
