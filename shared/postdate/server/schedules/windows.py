"""Giving each window of a schedule exactly one record."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice, takewhile

from postdate.contract.enums import WindowFate
from postdate.server.schedules import runs
from postdate.server.schedules.calendar import Timing
from postdate.server.schedules.record import (
    MAX_GAP_WINDOWS,
    MAX_WAITING_RUNS,
    ON_TIME_MS,
    WINDOWS_PER_WRITE,
    Gap,
    Run,
    Schedule,
    ScheduleTransaction,
    new_run,
    run_id,
)


def account(
    schedule: Schedule, now: int, new_id: str, through: int, ahead: list[Run], *, retry_is_due: bool
) -> ScheduleTransaction | None:
    """Records the windows up to `through`, which have come. Call it again until it gives None.

    `ahead` are the runs that are going or, if none is, the run that starts next. `retry_is_due` says that one of them
    is about to be tried again.
    """
    first, offset = schedule.next_window, schedule.offset
    if first is None or first > through:
        return None
    come = takewhile(lambda window: window <= through, _from(schedule.timing, first))
    room = MAX_WAITING_RUNS - len(schedule.waiting)
    takes_all = schedule.catch_up == "all" and room > 0
    windows = list(islice(come, min(room, WINDOWS_PER_WRITE) if takes_all else MAX_GAP_WINDOWS))
    following = schedule.timing.window_after(windows[-1])
    schedule = replace(schedule, next_window=following, last_window=windows[-1])
    is_up_to_date = following is None or following + schedule.offset > now

    was_active = schedule.state == "active" and first + offset > schedule.resumed_at
    if not is_up_to_date:  # The remaining windows belong to the same outage, even those that are recent.
        schedule = replace(schedule, resumed_at=now)
    elif len(windows) == 1 and was_active and now - first - offset <= ON_TIME_MS:
        return _on_time(schedule, first, now, new_id, fate(schedule, ahead, now), retry_is_due)
    takes_latest = schedule.catch_up == "latest" and is_up_to_date and room > 0
    to_run = windows if takes_all else windows[-1:] if takes_latest else []
    missed = windows[: len(windows) - len(to_run)]
    why_late = partial(_why_late, schedule)
    late = [
        replace(new_run(schedule, window, "waiting", "catch_up"), late_reason=why_late(window)) for window in to_run
    ]
    records = [run for reason, group in groupby(missed, why_late) for run in _missed(schedule, [*group], reason, now)]
    transaction = queue(schedule, late)
    return replace(transaction, runs=(*records, *transaction.runs), missed=len(missed))


def fate(schedule: Schedule, ahead: list[Run], now: int) -> WindowFate:
    """What happens to a window that comes now. A run that someone asked for never costs one, even indirectly."""
    if schedule.may_overlap or not (schedule.running or schedule.waiting or schedule.requested):
        return "run"
    has_overrun = any(run.is_regular and not runs.is_only_late(schedule, run, now) for run in ahead)
    return "skip" if schedule.overlap == "skip" and has_overrun else "wait"


def skip(schedule: Schedule, run: Run, now: int) -> ScheduleTransaction:
    skipped = replace(run, status="skipped", reason="overlap", finished_at=now)
    return ScheduleTransaction(runs.without(schedule, run.id), (skipped,))


def queue(schedule: Schedule, waiting: list[Run]) -> ScheduleTransaction:
    ids = sorted({*schedule.waiting, *(run.id for run in waiting)})
    return ScheduleTransaction(replace(schedule, waiting=tuple(ids)), tuple(waiting))


def backfill(schedule: Schedule, windows: list[int], recorded: list[Run]) -> ScheduleTransaction:
    """Queues the windows that are missed, skipped, failed or have no run. `recorded` covers them all."""
    records = {run.id: run for run in recorded}
    pieces = [piece for run in recorded if run.gap for piece in _without(run, run.gap, set(windows))]
    waiting = []
    for window in windows:
        fresh = new_run(schedule, window, "waiting", "backfill")
        match records.get(fresh.id):
            case None:
                gap = next((run for run in recorded if run.window < window <= run.last_window), None)
                waiting.append(replace(fresh, history=gap.history_with_ending()) if gap else fresh)
            case Run(status="missed" | "skipped") as not_run:
                history = not_run.history_with_ending()
                waiting.append(
                    replace(fresh, version=not_run.version, history=history, late_reason=not_run.late_reason)
                )
            case Run(status="failed") as failed:
                waiting.append(runs.reopen(failed))
    transaction = queue(replace(schedule, last_window=max(schedule.last_window, windows[-1])), waiting)
    return replace(transaction, runs=(*pieces, *transaction.runs))


def not_done(record: Run, since: int, until: int) -> Iterator[int]:
    """The windows of a record that a backfill of this range would run."""
    if record.origin == "trigger" or record.status not in ("missed", "skipped", "failed"):
        return iter(())
    start, last = max(since, record.window), min(until, record.last_window)
    if record.gap:
        return takewhile(lambda window: window <= last, record.gap.timing.windows_after(start - 1))
    return iter([start] if start == last else [])


def _from(timing: Timing, first: int) -> Iterator[int]:
    return chain([first], timing.windows_after(first))


def _on_time(
    schedule: Schedule, window: int, now: int, new_id: str, its_fate: WindowFate, retry_is_due: bool
) -> ScheduleTransaction:
    run = new_run(schedule, window, "waiting", "schedule")
    if its_fate == "run":
        return runs.start(replace(schedule, is_pushed_back=False), run, None, now, new_id)
    if its_fate == "skip" and not retry_is_due:
        return skip(schedule, run, now)
    if len(schedule.waiting) >= MAX_WAITING_RUNS:
        return ScheduleTransaction(schedule, _missed(schedule, [window], "too_many_waiting", now), missed=1)
    return queue(replace(schedule, standby=run.id if its_fate == "skip" else None), [run])


def _why_late(schedule: Schedule, window: int) -> str:
    # A window that came just before the pause would still have been on time without it.
    came_at = window + schedule.offset
    pause_had_begun = came_at >= schedule.paused_at - ON_TIME_MS
    pause_had_ended = schedule.state != "paused" and came_at > schedule.pause_ended_at
    return "paused" if pause_had_begun and not pause_had_ended else "outage"


def _missed(schedule: Schedule, windows: list[int], reason: str, now: int) -> tuple[Run, ...]:
    def record(window: int) -> Run:
        return replace(new_run(schedule, window, "missed", "schedule"), reason=reason, finished_at=now)

    if len(windows) > WINDOWS_PER_WRITE:
        gap = Gap(until=windows[-1], windows=len(windows), timing=schedule.timing)
        return (replace(record(windows[0]), gap=gap),)
    return tuple(map(record, windows))


def _piece_of(record: Run, first: int, gap: Gap) -> Run:
    """A record for some of a gap's windows. The piece that starts where the gap did is written over it."""
    piece_id = run_id(record.schedule, first)
    version = record.version if piece_id == record.id else ""
    return replace(record, id=piece_id, version=version, window=first, gap=gap if gap.windows > 1 else None)


def _without(record: Run, gap: Gap, taken: set[int]) -> list[Run]:
    """What is left of a gap once some of its windows have records of their own."""
    last = min(max(taken), gap.until)
    seen = list(takewhile(lambda window: window <= last, _from(gap.timing, record.window)))
    if taken.isdisjoint(seen):
        return []
    stretches_left = [list(group) for is_taken, group in groupby(seen, taken.__contains__) if not is_taken]
    spans = [(stretch[0], replace(gap, until=stretch[-1], windows=len(stretch))) for stretch in stretches_left]
    if len(seen) < gap.windows and (tail := gap.timing.window_after(seen[-1])):
        spans.append((tail, replace(gap, windows=gap.windows - len(seen))))
    return [_piece_of(record, first, span) for first, span in spans]
