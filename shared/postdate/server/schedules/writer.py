"""Committing transactions on a schedule, each over the version of the schedule that it was planned from."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from postdate.contract.errors import Unavailable
from postdate.contract.times import format_time
from postdate.server.aws import deadline
from postdate.server.aws.telemetry import Telemetry
from postdate.server.bodies.store import BodyStore
from postdate.server.deliveries.destinations import Destinations, bind, with_priority_of
from postdate.server.deliveries.own_events import OwnEvents
from postdate.server.deliveries.record import Delivery
from postdate.server.deliveries.writer import DeliveryWriter
from postdate.server.record import service
from postdate.server.schedules.record import Schedule, ScheduleTransaction
from postdate.server.schedules.store import RunStore, ScheduleStore
from postdate.server.schedules.views import run_event
from postdate.server.store.table import Table, VersionConflict
from postdate.server.store.timer_queue import Timers
from postdate.server.store.timers import Timer

Plan = Callable[[Schedule], ScheduleTransaction | None]
"""Gives the next transaction on a schedule, or None once there is nothing left to do."""

MAX_TRANSACTIONS_AT_ONCE = 150  # After that many, the schedule's timer carries on.
_SPARE_SECONDS = 12  # For one slow transaction, and then for sending the timer.


class Unfinished(Unavailable):
    """The transactions so far are committed, and the schedule has a timer that will do the rest."""


@service
class ScheduleWriter:
    schedules: ScheduleStore
    runs: RunStore
    delivery_writer: DeliveryWriter
    bodies: BodyStore
    destinations: Destinations
    own_events: OwnEvents
    table: Table
    timers: Timers
    telemetry: Telemetry

    def commit_all(
        self, schedule: Schedule | None, plan: Plan, until: Callable[[ScheduleTransaction], bool] | None = None
    ) -> Schedule | None:
        """Commits transactions until the plan has no more. Gives the schedule as it then is, or None if it is gone."""
        with self.last_timer_only() as outbox:
            for _ in range(MAX_TRANSACTIONS_AT_ONCE):
                schedule, transaction = self.commit_one(schedule, plan, outbox)
                if transaction is None or (until and until(transaction)):
                    return schedule
                if deadline.seconds_left() < _SPARE_SECONDS:
                    break
        raise Unfinished("The schedule has more to catch up on; send the same request again shortly.")

    @contextmanager
    def last_timer_only(self) -> Iterator[list[Timer]]:
        """Collects a schedule's timers, and sends the last. An earlier one would start a competing worker."""
        outbox: list[Timer] = []
        try:
            yield outbox
        finally:
            self.timers.arm(outbox[-1:])

    def commit_one(
        self, schedule: Schedule | None, plan: Plan, outbox: list[Timer]
    ) -> tuple[Schedule | None, ScheduleTransaction | None]:
        """If someone else changed the schedule first, it is read and planned again."""
        tries = self.table.tries()
        while schedule and not schedule.is_gone:
            next(tries)
            if (transaction := plan(schedule)) is None:
                return schedule, None
            after = transaction.schedule
            try:
                with self.bodies.releasing(schedule.message, None if after.is_gone else after.message):
                    return self._commit(schedule, transaction, outbox), transaction
            except VersionConflict:
                schedule = self.schedules.get(schedule.name)
        return None, None

    def _commit(self, before: Schedule, transaction: ScheduleTransaction, outbox: list[Timer]) -> Schedule:
        schedule = self.schedules.stage(transaction.schedule)
        writes = [self.runs.stage(run).write for run in transaction.runs]
        writes += map(self.runs.versioned_delete, transaction.deleted_runs)
        writes += self.schedules.pointer_changes(before if before.version else None, transaction.schedule)
        batch_timer = None
        if batch := transaction.retried or self._with_pointers(transaction.batch):
            staged, pointer_writes = self.delivery_writer.stage(batch, batch)
            writes += [staged.write, *pointer_writes]
            batch_timer = staged.timer
        now = self.table.clock.now()
        events = self.own_events.stage(before.name, [run_event(run, now) for run in transaction.unsuccessful_runs])
        raises_alarms = not (transaction.blames_receiver and self._goes_to_portal(before))
        self.table.commit(schedule.write, *writes, *(staged.write for staged in events))
        if schedule.timer:
            outbox.append(schedule.timer)
        self.timers.arm([batch_timer, *(staged.timer for staged in events)])
        _report(self.telemetry, transaction, raises_alarms)
        return schedule.record

    def _goes_to_portal(self, schedule: Schedule) -> bool:
        endpoint = self.destinations.named_by(schedule.message)
        return endpoint is not None and endpoint.settings.portal

    def _with_pointers(self, batch: Delivery | None) -> Delivery | None:
        """They are written first, so that whoever then replaces the schedule's body finds the batch that needs it."""
        if batch is None:
            return None
        endpoint = self.destinations.named_by(batch.message)
        return self.delivery_writer.pointers.write_ahead(with_priority_of(bind(batch, endpoint), endpoint))


def _report(telemetry: Telemetry, transaction: ScheduleTransaction, raises_alarms: bool) -> None:
    """The log lines and metrics of a committed transaction. What a customer's receiver causes raises no alarm."""
    name = transaction.schedule.name
    telemetry.count("MissedWindows", transaction.missed if raises_alarms else 0)
    telemetry.count("BacklogGrowth", transaction.backlog_grew and raises_alarms)
    if transaction.missed:
        first_window = format_time(transaction.runs[0].window)
        telemetry.log("windows_missed", schedule=name, count=transaction.missed, window=first_window)
    if transaction.overdue_in_pause:
        telemetry.count("MissedWindows")
        telemetry.log("still_paused", schedule=name, window=format_time(transaction.overdue_in_pause))
    if transaction.dropped:
        telemetry.log("runs_dropped", schedule=name, count=len(transaction.runs) + len(transaction.deleted_runs))
        return
    for run in transaction.runs:
        about = {"schedule": name, "run": run.id, "window": format_time(run.window), "status": run.status}
        if run.stale:
            telemetry.count("StaleRuns", raises_alarms)
            telemetry.log("run_stale", **about, delivery=run.delivery_id)
        if run.has_failed:
            telemetry.count("FailedRuns", raises_alarms)
            telemetry.log("run_failed", **about, delivery=run.delivery_id, reason=run.reason)
        if batch := transaction.counted:
            telemetry.log(
                "batch",
                **about,
                delivery=batch.id,
                cursor=batch.batch.cursor if batch.batch else None,
                count=transaction.batch_count,
                total=run.count,
                remaining=run.remaining,
                reason=run.reason,
            )
