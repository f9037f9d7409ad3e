"""Starting a run by hand, retrying one that failed, and dropping those that wait."""

from dataclasses import replace

from postdate.contract.enums import RunOrigin
from postdate.contract.errors import Conflict, NotFound
from postdate.contract.names import digest
from postdate.server.aws.clock import Clock
from postdate.server.aws.randomness import RandomSource
from postdate.server.names import Qualified, bare
from postdate.server.record import service
from postdate.server.schedules import runs
from postdate.server.schedules.record import DROPS_PER_WRITE, Run, Schedule, ScheduleTransaction, run_id
from postdate.server.schedules.store import RunStore, ScheduleStore, existing
from postdate.server.schedules.writer import ScheduleWriter

_TRIGGERS_REMEMBERED = 20


@service
class ManualRuns:
    schedules: ScheduleStore
    run_store: RunStore
    writer: ScheduleWriter
    clock: Clock
    random: RandomSource

    def trigger(self, name: Qualified, idempotency_key: str | None) -> Run:
        """A triggered run is never skipped. Unless `overlap` allows both, it waits for the run that is going."""
        key = digest(idempotency_key) if idempotency_key else self.random.token()

        def plan(schedule: Schedule) -> ScheduleTransaction | None:
            if key in existing(schedule, name).triggers:
                return None
            _require_space(schedule)
            now = self.clock.now()
            run = Run(id=run_id(name, now, key), schedule=name, window=now, status="waiting", origin="trigger")
            triggers = [*schedule.triggers.items(), (key, run.id)]
            schedule = replace(schedule, triggers=dict(triggers[-_TRIGGERS_REMEMBERED:]))
            if schedule.may_overlap or not (schedule.running or schedule.requested):
                return runs.start(schedule, run, None, now, self.random.new_id())
            return runs.request(schedule, run)

        schedule = existing(self.writer.commit_all(self.schedules.find(name), plan), name)
        return self._find(name, schedule.triggers[key])

    def retry(self, name: Qualified, failed_id: str) -> Run:
        found = self.schedules.find(name)
        first = self._find(name, failed_id)

        def plan(schedule: Schedule) -> ScheduleTransaction | None:
            run = self._find(name, failed_id)
            if run.retries > first.retries:
                return None
            if run.status != "failed":
                never_ran = run.status in ("missed", "skipped") and run.origin != "trigger"
                fix = "backfill its window instead" if never_ran else "only a failed one can be"
                raise Conflict(f"Run {run.id} is {run.status}, so it cannot be retried; {fix}.", code="wrong_state")
            _require_space(existing(schedule, name))
            return runs.request(schedule, runs.reopen(run))

        existing(self.writer.commit_all(found, plan), name)
        return self._find(name, failed_id)

    def waiting(self, name: Qualified, origin: RunOrigin | None) -> tuple[list[Run], list[Run]]:
        """The waiting runs of this origin, and the others, each in the order in which they would start."""
        schedule = self.schedules.find(name)
        line = (*schedule.requested, *schedule.waiting)
        found = {run.id: run for run in self.run_store.get_many(name, line)}
        in_line = [found[queued] for queued in line if queued in found]
        chosen = {run.id for run in in_line if _is_from(origin, schedule, run)}
        return [run for run in in_line if run.id in chosen], [run for run in in_line if run.id not in chosen]

    def drop(self, name: Qualified, chosen: list[Run], origin: RunOrigin | None) -> int:
        """Gives the number that were still waiting, and so were dropped."""
        # The last in line go first, so that no run starts ahead of its turn while the others are being dropped.
        schedule, doomed = self.schedules.find(name), [run.id for run in reversed(chosen)]

        def plan(current: Schedule) -> ScheduleTransaction | None:
            still_waiting = {*existing(current, name).requested, *current.waiting}
            ids = [run for run in doomed if run in still_waiting][:DROPS_PER_WRITE]
            waiting = self.run_store.get_many(name, ids)
            return _drop(current, waiting, origin, self.clock.now()) if waiting else None

        count = 0
        with self.writer.last_timer_only() as outbox:
            while True:
                latest, transaction = self.writer.commit_one(schedule, plan, outbox)
                if transaction is None:
                    return count
                dropped = {run.id for run in (*transaction.runs, *transaction.deleted_runs)}
                schedule, count = existing(latest, name), count + len(dropped)
                doomed = [run for run in doomed if run not in dropped]

    def _find(self, name: Qualified, wanted_id: str) -> Run:
        run = self.run_store.get(name, wanted_id)
        if run is None:
            raise NotFound(f"Schedule {bare(name)} has no run {wanted_id}; list its runs to find the id.")
        return run


def _require_space(schedule: Schedule) -> None:
    if not schedule.takes_requests:
        waiting = f"{len(schedule.requested)} triggered or retried runs are waiting already"
        raise Conflict(f"{waiting}; let them finish.", code="too_many_waiting")


def _is_from(origin: RunOrigin | None, schedule: Schedule, run: Run) -> bool:
    """A backfill also queues failed runs, which keep the origin that they had. A retry puts its run in `requested`."""
    is_backfilled = run.retries > 0 and run.id in schedule.waiting
    return origin in (None, "backfill" if is_backfilled else run.origin)


def _drop(schedule: Schedule, waiting: list[Run], origin: RunOrigin | None, now: int) -> ScheduleTransaction:
    """Each ends in a state that a backfill takes up again. Undoing a backfill deletes the records that it added."""
    deleted = tuple(run for run in waiting if origin == "backfill" and not run.history)
    kept = tuple(_dropped(schedule, run, now) for run in waiting if run not in deleted)
    remaining = runs.without(schedule, *(run.id for run in waiting))
    return ScheduleTransaction(remaining, kept, dropped=True, deleted_runs=deleted)


def _dropped(schedule: Schedule, run: Run, now: int) -> Run:
    if not run.history:
        return replace(run, status="failed" if run.started_at else "skipped", reason="dropped", finished_at=now)
    # A retry or a backfill had taken it up again, so it goes back to how it had ended.
    ending = run.history[-1]
    run = replace(
        run,
        status=ending.status,
        reason=ending.reason,
        http_status=ending.http_status,
        finished_at=ending.at,
        history=run.history[:-1],
    )
    if ending.status == "failed":
        return replace(run, retries=run.retries - 1)
    if run.window <= schedule.created_at and ending.reason == "dropped":
        return run  # An earlier backfill made its record.
    return replace(run, origin="catch_up" if run.late_reason else "schedule")
