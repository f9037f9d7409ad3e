"""Working out what a schedule does next by itself. It reads the runs and batches, and pure rules decide."""

from postdate.server.aws.clock import Clock
from postdate.server.aws.randomness import RandomSource
from postdate.server.deliveries import changes
from postdate.server.deliveries.store import DeliveryStore
from postdate.server.deliveries.writer import DeliveryWriter
from postdate.server.record import replace
from postdate.server.schedules import runs, windows
from postdate.server.schedules.limits import WINDOWS_PER_WRITE
from postdate.server.schedules.record import Run, Schedule, ScheduleTransaction
from postdate.server.schedules.run_store import RunStore
from postdate.server.service import service


@service
class Planner:
    run_store: RunStore
    deliveries: DeliveryStore
    delivery_writer: DeliveryWriter
    clock: Clock
    random: RandomSource

    def next_transaction(self, schedule: Schedule) -> ScheduleTransaction | None:
        now, new_id = self.clock.now(), self.random.new_id()
        if schedule.state == "deleted":
            return self._end_unfinished_runs(schedule, now)

        running = self.run_store.get_many(schedule.name, schedule.running)
        batches = self.deliveries.get_without_bodies([run.delivery_id for run in running if run.delivery_id])
        with_pending_batch = []
        for run in running:
            batch = batches.get(run.delivery_id or "")
            if batch is None or not batch.is_pending:
                return runs.count_batch(schedule, run, batch, now, new_id)
            with_pending_batch.append((run, batch))

        if schedule.state == "active" and (transaction := self.record_windows(schedule, now)):
            return transaction
        if schedule.next_to_start and (waiting := self.run_store.get(schedule.name, schedule.next_to_start)):
            open_batch_id = waiting.delivery_id if waiting.batch_is_open else None
            open_batch = self.deliveries.get(open_batch_id) if open_batch_id else None
            return runs.start(schedule, waiting, open_batch, now, new_id)
        if schedule.running and schedule.check_at <= now:
            return runs.check_progress(schedule, with_pending_batch, now)
        if schedule.remind_at and schedule.remind_at <= now:
            return ScheduleTransaction(replace(schedule, reminded_at=now), overdue_in_pause=schedule.next_window)
        return None

    def record_windows(self, schedule: Schedule, through: int) -> ScheduleTransaction | None:
        """Gives run records to the windows up to `through`, a time that has already come."""
        first = schedule.next_window
        if first is None or first > through:
            return None
        # A deleted schedule of the same name may have recorded this one's first window, if its clock was ahead.
        if schedule.last_window <= schedule.created_at:
            latest = self.run_store.before(schedule.name, None)
            if latest and latest.last_window >= first:
                following = schedule.timing.window_after(latest.last_window)
                return ScheduleTransaction(replace(schedule, next_window=following, last_window=latest.last_window))
        next_in_line = (*schedule.requested, *schedule.waiting)[:1]
        ahead = self.run_store.get_many(schedule.name, schedule.running or next_in_line)
        return windows.account(schedule, max(through, self.clock.now()), self.random.new_id(), through, ahead)

    def _end_unfinished_runs(self, deleted: Schedule, now: int) -> ScheduleTransaction:
        ids = (*deleted.running, *deleted.requested, *deleted.waiting)[:WINDOWS_PER_WRITE]
        ended = [self._end(deleted, run, now) for run in self.run_store.get_many(deleted.name, ids)]
        return ScheduleTransaction(runs.without(deleted, *ids), tuple(ended))

    def _end(self, deleted: Schedule, run: Run, now: int) -> Run:
        if run.status == "running" and run.delivery_id and (batch := self.deliveries.get(run.delivery_id)):
            batch = self.delivery_writer.change(
                batch, lambda delivery: changes.cancel(delivery, now) if delivery.is_pending else delivery
            )
            if runs.is_last(batch):
                return runs.count_batch(deleted, run, batch, now, self.random.new_id()).runs[0]
        return runs.end(deleted, run, "failed" if run.started_at else "skipped", "schedule_deleted", now).runs[0]
