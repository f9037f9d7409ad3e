"""Working out what a schedule does next by itself. It reads the runs and batches, and pure rules decide."""

from dataclasses import replace

from postdate.server.aws.clock import Clock
from postdate.server.aws.randomness import RandomSource
from postdate.server.deliveries import changes, lifecycle
from postdate.server.deliveries.destinations import Destinations
from postdate.server.deliveries.record import Delivery
from postdate.server.deliveries.store import DeliveryStore
from postdate.server.deliveries.writer import DeliveryWriter
from postdate.server.record import service
from postdate.server.schedules import runs, windows
from postdate.server.schedules.record import WINDOWS_PER_WRITE, Run, Schedule, ScheduleTransaction
from postdate.server.schedules.store import RunStore

_Going = list[tuple[Run, Delivery | None]]
"""The runs that are going, each with its batch unless that has aged out."""


@service
class Planner:
    run_store: RunStore
    deliveries: DeliveryStore
    delivery_writer: DeliveryWriter
    destinations: Destinations
    clock: Clock
    random: RandomSource

    def next_transaction(self, schedule: Schedule) -> ScheduleTransaction | None:
        now, new_id = self.clock.now(), self.random.new_id()
        if schedule.state == "deleted":
            return self._end_unfinished_runs(schedule, now)

        going, with_pending_batch = self._going(schedule), []
        for run, batch in going:
            if batch is None or not batch.is_pending:
                return runs.count_batch(schedule, run, batch, now, new_id)
            with_pending_batch.append((run, batch))

        has_failed_again = any(_waits_for_its_plan(batch, now) for _, batch in with_pending_batch)
        if has_failed_again and (transaction := self._skip_standby(schedule, now)):
            return transaction
        if schedule.state == "active" and (transaction := self.record_windows(schedule, now - schedule.offset, going)):
            return transaction
        if schedule.next_to_start and (waiting := self.run_store.get(schedule.name, schedule.next_to_start)):
            return runs.start(schedule, waiting, self._batch_of(waiting), now, new_id)
        if schedule.running and schedule.check_at <= now:
            return runs.check_progress(schedule, with_pending_batch, now)
        if schedule.remind_at and schedule.remind_at <= now:
            return ScheduleTransaction(replace(schedule, reminded_at=now), overdue_in_pause=schedule.next_window)
        return None

    def record_windows(
        self, schedule: Schedule, through: int, going: _Going | None = None
    ) -> ScheduleTransaction | None:
        """Gives run records to the windows up to `through`, all of which have come."""
        first, now = schedule.next_window, max(through + schedule.offset, self.clock.now())
        if first is None or first > through:
            return None
        # A deleted schedule of the same name may have recorded this one's first window, if its clock was ahead.
        if schedule.last_window <= schedule.created_at:
            latest = self.run_store.before(schedule.name, None)
            if latest and latest.last_window >= first:
                following = schedule.timing.window_after(latest.last_window)
                return ScheduleTransaction(replace(schedule, next_window=following, last_window=latest.last_window))
        if transaction := self._skip_standby(schedule, now):  # The run that it waited for has outlasted it.
            return transaction
        going = self._going(schedule) if going is None else going
        next_in_line = (*schedule.requested, *schedule.waiting)[:1]
        ahead = [run for run, _ in going] or self.run_store.get_many_serializable(schedule.name, next_in_line)
        failed = [batch for _, batch in going if batch and batch.is_waiting and batch.attempts_used]
        is_held_up = schedule.state == "active" and not schedule.may_overlap
        retried = self._with_extra_attempt(failed, now) if is_held_up else None
        retry_is_due = retried is not None or any(batch.next_at <= now for batch in failed)
        transaction = windows.account(schedule, now, self.random.new_id(), through, ahead, retry_is_due=retry_is_due)
        return transaction and replace(transaction, retried=retried)

    def _going(self, schedule: Schedule) -> _Going:
        running = self.run_store.get_many_serializable(schedule.name, schedule.running)
        batches = self.deliveries.get_many_serializable([run.delivery_id for run in running if run.delivery_id])
        return [(run, batches.get(run.delivery_id) if run.delivery_id else None) for run in running]

    def _batch_of(self, run: Run) -> Delivery | None:
        """The one whose outcome the run has not counted yet."""
        return self.deliveries.get_serializable(run.delivery_id) if run.delivery_id and run.batch_is_open else None

    def _with_extra_attempt(self, failed: list[Delivery], now: int) -> Delivery | None:
        """The oldest batch that may be tried now. Its own retry may come hours after its receiver is back."""
        for batch in failed:
            settings = self.destinations.settings_for(batch)
            retried = lifecycle.retry_early(batch, settings.retry, now, now)
            if retried is not batch and retried.next_at <= now and not settings.refusal:  # A refusal would end it.
                return retried
        return None

    def _skip_standby(self, schedule: Schedule, now: int) -> ScheduleTransaction | None:
        standby = self.run_store.get(schedule.name, schedule.standby) if schedule.standby else None
        return windows.skip(schedule, standby, now) if standby else None

    def _end_unfinished_runs(self, deleted: Schedule, now: int) -> ScheduleTransaction:
        ids = (*deleted.running, *deleted.requested, *deleted.waiting)[:WINDOWS_PER_WRITE]
        ended = [self._end(deleted, run, now) for run in self.run_store.get_many_serializable(deleted.name, ids)]
        return ScheduleTransaction(runs.without(deleted, *ids), tuple(ended))

    def _end(self, deleted: Schedule, run: Run, now: int) -> Run:
        if run.status == "running" and (batch := self._batch_of(run)):
            batch = self.delivery_writer.change(
                batch, lambda delivery: changes.cancel(delivery, now) if delivery.is_pending else delivery
            )
            if runs.is_last(batch):
                return runs.count_batch(deleted, run, batch, now, self.random.new_id()).runs[0]
        return runs.end(deleted, run, "failed" if run.started_at else "skipped", "schedule_deleted", now).runs[0]


def _waits_for_its_plan(batch: Delivery, now: int) -> bool:
    return batch.is_retrying and batch.retries.planned_at is None and batch.next_at > now
