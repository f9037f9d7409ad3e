"""Running past windows that did not run."""

from collections.abc import Iterable
from functools import partial
from itertools import islice, takewhile
from typing import TypeVar

from postdate.contract.errors import Conflict, Invalid
from postdate.server.aws.clock import Clock
from postdate.server.names import Qualified
from postdate.server.record import service
from postdate.server.schedules import windows
from postdate.server.schedules.calendar import Timing
from postdate.server.schedules.planner import Planner
from postdate.server.schedules.record import (
    MAX_WAITING_RUNS,
    WINDOWS_PER_WRITE,
    Run,
    Schedule,
    ScheduleTransaction,
    run_id,
)
from postdate.server.schedules.store import RunStore, existing
from postdate.server.schedules.writer import ScheduleWriter

_ItemT = TypeVar("_ItemT")


@service
class Backfiller:
    run_store: RunStore
    writer: ScheduleWriter
    planner: Planner
    clock: Clock

    def preview(self, schedule: Schedule, since: int, until: int) -> list[int]:
        """The windows that `backfill` would queue now. Writes nothing."""
        name, end = schedule.name, min(until, self.clock.now() - schedule.offset)
        in_range = _windows_between(schedule.timing, since, end)
        before_creation = [window for window in in_range if window <= schedule.created_at]
        recorded = self._windows_to_run(name, since, end, before_creation)
        not_yet_recorded = [window for window in in_range if schedule.next_window and window >= schedule.next_window]
        candidates = sorted({*recorded, *not_yet_recorded})
        records = self.run_store.get_many(name, [run_id(name, window) for window in candidates])
        taken = {run.window for run in records if run.status in ("waiting", "running", "succeeded")}
        wanted = [window for window in candidates if window not in taken]
        _require_room(len(schedule.waiting) + len(wanted))
        return wanted

    def backfill(self, found: Schedule, since: int, until: int) -> list[int]:
        """Gives the windows that it queued. The range includes both of its ends, and stops at the present."""
        name, timing, end = found.name, found.timing, min(until, self.clock.now() - found.offset)
        in_range = _windows_between(timing, since, end)

        def record_passed_windows(schedule: Schedule) -> ScheduleTransaction | None:
            # Windows that passed in a pause have no records yet. They get them first, so that none ends up with two.
            return self.planner.record_windows(existing(schedule, name), in_range[-1]) if in_range else None

        schedule = existing(self.writer.commit_all(found, record_passed_windows), name)
        caught_up = {*schedule.waiting} - {*found.waiting}
        queued = [window for window in in_range if run_id(name, window) in caught_up] if caught_up else []
        before_creation = [window for window in in_range if window <= schedule.created_at]
        wanted = self._windows_to_run(name, since, end, before_creation)
        with self.writer.last_timer_only() as outbox:
            for start in range(0, len(wanted), WINDOWS_PER_WRITE):
                plan = partial(self._plan, timing, wanted[start : start + WINDOWS_PER_WRITE])
                latest, transaction = self.writer.commit_one(schedule, plan, outbox)
                schedule = existing(latest, name)
                queued += [run.window for run in transaction.runs if run.status == "waiting"] if transaction else []
        return sorted(queued)

    def _plan(self, timing: Timing, wanted: list[int], schedule: Schedule) -> ScheduleTransaction | None:
        if not existing(schedule, schedule.name).timing.same_windows_as(timing):
            raise Conflict("The schedule's timing changed meanwhile; send the backfill again.", code="schedule_changed")
        transaction = windows.backfill(schedule, wanted, self._records_covering(schedule.name, wanted))
        _require_room(len(transaction.schedule.waiting))
        return transaction if transaction.runs else None

    def _windows_to_run(self, name: Qualified, since: int, until: int, before_creation: list[int]) -> list[int]:
        """After a schedule's creation its run records say what its windows were, since its timing may have changed."""
        earlier = self.run_store.before(name, since)
        records = [*([earlier] if earlier else []), *_bounded(self.run_store.between(name, since, until))]
        recorded = _bounded(window for record in records for window in windows.not_done(record, since, until))
        gaps = [record for record in records if record.gap]
        unrecorded = (w for w in before_creation if not any(gap.window <= w <= gap.last_window for gap in gaps))
        return sorted({*recorded, *unrecorded})

    def _records_covering(self, name: Qualified, wanted: list[int]) -> list[Run]:
        """The runs of these windows, and the gaps that may cover the windows that have no run of their own."""
        records = {run.id: run for run in self.run_store.get_many(name, [run_id(name, window) for window in wanted])}
        for window in reversed([window for window in wanted if run_id(name, window) not in records]):
            if not any(run.gap and run.window < window <= run.gap.until for run in records.values()):
                earlier = self.run_store.before(name, window)
                if earlier and earlier.gap:
                    records[earlier.id] = earlier
                if earlier is None or earlier.window < wanted[0]:
                    break
        return list(records.values())


def _windows_between(timing: Timing, since: int, until: int) -> list[int]:
    return _bounded(takewhile(lambda window: window <= until, timing.windows_after(since - 1)))


def _require_room(waiting: int) -> None:
    if waiting > MAX_WAITING_RUNS:
        fix = "let those that are waiting finish, or drop them"
        raise Conflict(f"At most {MAX_WAITING_RUNS} runs can wait; {fix}.", code="too_many_waiting")


def _bounded(items: Iterable[_ItemT]) -> list[_ItemT]:
    taken = list(islice(items, MAX_WAITING_RUNS + 1))
    if len(taken) > MAX_WAITING_RUNS:
        raise Invalid(
            f"the range holds more than {MAX_WAITING_RUNS} windows; check the dates, or backfill it in parts",
            field="until",
        )
    return taken
