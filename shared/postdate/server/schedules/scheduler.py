"""Moving a schedule on when its timer arrives. A timer comes for each window, and for each attempt that ends."""

from contextlib import suppress

from postdate.server.aws.clock import Clock
from postdate.server.aws.randomness import RandomSource
from postdate.server.deliveries.store import DeliveryStore
from postdate.server.names import Qualified
from postdate.server.record import service
from postdate.server.schedules import runs, windows
from postdate.server.schedules.planner import Planner
from postdate.server.schedules.record import MAX_WAITING_RUNS, Schedule, ScheduleTransaction
from postdate.server.schedules.store import RunStore, ScheduleStore
from postdate.server.schedules.writer import ScheduleWriter, Unfinished
from postdate.server.store.jobs import Job
from postdate.server.store.timers import Timer


@service
class Scheduler:
    schedules: ScheduleStore
    run_store: RunStore
    deliveries: DeliveryStore
    writer: ScheduleWriter
    planner: Planner
    clock: Clock
    random: RandomSource

    def on_timer(self, timer: Timer) -> None:
        self._tick(timer.id, delivered_run=None)

    def continue_run(self, job: Job) -> None:
        self._tick(job.name, delivered_run=job.subject[1])

    def _tick(self, name: Qualified, delivered_run: str | None) -> None:
        def plan(schedule: Schedule) -> ScheduleTransaction | None:
            reopened = self._reopen(schedule, delivered_run) if delivered_run else None
            return reopened or self.planner.next_transaction(schedule)

        with suppress(Unfinished):
            self.writer.commit_all(self.schedules.get(name), plan, until=self._leaves_nothing_to_do)

    def _leaves_nothing_to_do(self, transaction: ScheduleTransaction) -> bool:
        """Saves reading back a batch that was made just now. A new timer comes when that batch ends."""
        schedule, now = transaction.schedule, self.clock.now()
        tick_at = schedule.next_tick_at(now)
        started_the_only_batch = transaction.batch is not None and len(schedule.running) == 1
        return started_the_only_batch and tick_at is not None and tick_at > now

    def _reopen(self, schedule: Schedule, run_id: str) -> ScheduleTransaction | None:
        """A run that failed because its batch died goes on once someone has replayed that batch with success."""
        if schedule.state == "deleted" or run_id in schedule.running:
            return None
        run = self.run_store.get(schedule.name, run_id)
        if not (run and run.status == "failed" and run.batch_is_open and run.reason != "schedule_deleted"):
            return None
        batch = self.deliveries.get_serializable(run.delivery_id) if run.delivery_id else None
        if batch is None or batch.state != "delivered":
            return None
        if runs.is_last(batch):
            return runs.count_batch(schedule, runs.reopen(run), batch, self.clock.now(), self.random.new_id())
        if schedule.takes_requests:
            return runs.request(schedule, runs.reopen(run))
        if len(schedule.waiting) < MAX_WAITING_RUNS:  # A bulk replay can reopen more runs than `requested` holds.
            return windows.queue(schedule, [runs.reopen(run)])
        return None
