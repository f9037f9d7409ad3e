"""Saving a change to a delivery, together with all that follows from it: callbacks, timers and telemetry."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from postdate.server.aws.clients import AwsError
from postdate.server.aws.clock import Clock
from postdate.server.aws.telemetry import Telemetry, audit_delivery
from postdate.server.bodies.store import BodyStore
from postdate.server.deliveries import callbacks, history
from postdate.server.deliveries.openings import within_send_hours
from postdate.server.deliveries.order import Ordering
from postdate.server.deliveries.pointers import DeliveryPointers
from postdate.server.deliveries.record import Delivery
from postdate.server.deliveries.store import DeliveryStore
from postdate.server.ordering.place import OrderPlace
from postdate.server.record import service
from postdate.server.store.items import Write
from postdate.server.store.jobs import Job, Jobs
from postdate.server.store.records import Staged
from postdate.server.store.table import MAX_WRITE_TRIES, Contended, Table, VersionConflict
from postdate.server.store.timer_queue import Timers
from postdate.server.store.timers import ScheduleTimer, Timer
from postdate.server.store.traffic import traffic_for

DeliveryRule = Callable[[Delivery], Delivery]
"""Gives the changed delivery, or the very same object if there is nothing to change."""

_Result = TypeVar("_Result")
_FIRST_PAUSE_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 2


@service
class DeliveryWriter:
    """Each method sends its timers, unless it is given an `outbox`, from which the caller sends them in batches."""

    deliveries: DeliveryStore
    pointers: DeliveryPointers
    bodies: BodyStore
    ordering: Ordering
    jobs: Jobs
    table: Table
    timers: Timers
    telemetry: Telemetry
    clock: Clock

    def change(self, delivery: Delivery, rule: DeliveryRule, outbox: list[Timer] | None = None) -> Delivery:
        """Applies the rule and saves the result. If someone else wrote first, it applies the rule to their version."""
        # An outcome outlasts any number of other writers. The deadline bounds it.
        tries = self.table.tries(sys.maxsize if delivery.state == "sending" else MAX_WRITE_TRIES)
        while (changed := rule(delivery)) is not delivery:
            next(tries)
            try:
                return self.save(delivery, changed, outbox=outbox)
            except VersionConflict:
                delivery = self._insisting(delivery, changed, partial(self.deliveries.find, delivery.id))
        return delivery

    def repair_order(self, place: OrderPlace) -> None:
        if (repair := self.ordering.repair(place)) and repair.other:
            released = self._stage_follower(*repair.other)
            with suppress(VersionConflict):  # The queue is moving after all.
                self.table.commit(*(one.write for one in released), *repair.writes)
                self.telemetry.log("order_queue_repaired", id=repair.delivery.id)
                self.timers.arm(one.timer for one in released)

    def save(self, before: Delivery, after: Delivery, *others: Write, outbox: list[Timer] | None = None) -> Delivery:
        """One write, or one transaction if anything else has to be stored with it. Raises VersionConflict."""
        # Undoing the cancel of a dead letter makes it dead again. That is no new ending.
        was_dead = before.ending is not None and before.ending.death_before_cancel is not None
        has_ended = not after.is_pending and before.state != after.state and not was_dead
        if has_ended and callbacks.is_owed(after):
            after = replace(after, callbacks=after.callbacks + 1)
        followers = self._followers(before, after) if has_ended else []
        order = self._insisting(
            before, after, partial(self.ordering.changes, before if before.version else None, after)
        )
        after = order.delivery
        if order.other:
            followers += self._stage_follower(*order.other)
        if not before.version:
            before = after = self.pointers.write_ahead(after)
        staged, pointer_writes = self.stage(before, after)
        writes = (staged.write, *others, *pointer_writes, *order.writes, *(follower.write for follower in followers))
        with self.bodies.releasing(before.message, after.message), _auditing_cancels(self.telemetry, before, after):
            self._insisting(before, after, partial(self.table.commit, *writes))

        timers = [*(follower.timer for follower in followers), staged.timer]
        is_to_be_retried = after.state == "scheduled" and before.state in ("sending", "awaiting_receipt")
        if after.batch and (has_ended or is_to_be_retried):
            timers.append(
                ScheduleTimer(after.batch.schedule, self.clock.now(), traffic=traffic_for(after.message.priority))
            )
        if has_ended and after.state == "dead":
            self.telemetry.count("DeadLetters", not after.for_portal)
            self.telemetry.log("dead_letter", id=after.id, reason=after.reason, endpoint=after.message.endpoint)
        # Timers go after the write. The sweep replaces a lost timer, but a timer that came first would find nothing.
        if outbox is None:
            self.timers.arm(timers)
        else:
            outbox.extend(timer for timer in timers if timer)
        return staged.record

    def stage(self, before: Delivery | None, after: Delivery) -> tuple[Staged[Delivery], list[Write]]:
        """For a transaction of the caller's own: the delivery's write, and any writes that its pointers need."""
        after, pointer_writes = self.pointers.changes(before, within_send_hours(after, self.clock.now()))
        return self.deliveries.stage(after), pointer_writes

    def _followers(self, before: Delivery, ended: Delivery) -> list[Staged[Any]]:
        """The records that are stored in the same transaction as a delivery's ending."""
        now = self.clock.now()
        followers: list[Staged[Any]] = []
        if callbacks.is_owed(ended):
            callback, *pointers = self._stage_follower(None, callbacks.callback_for(ended, now))
            # It needs no condition of its own, because the ending's condition guards the whole transaction.
            followers += [replace(callback, write=replace(callback.write, expected_version=None)), *pointers]
        had_ended = ended.retries.replays or history.latest(ended, "restored") or before.state == "dead"
        if ended.batch and ended.state == "delivered" and had_ended:
            # Its run may have failed already, and a schedule watches only the runs that are going.
            run = (ended.batch.schedule, ended.batch.run)
            followers.append(self.jobs.stage(Job(kind="continue_run", subject=run, asked_at=now, due_at=now)))
        return followers

    def _stage_follower(self, before: Delivery | None, after: Delivery) -> list[Staged[Any]]:
        """Another delivery's write, and then those of its pointers."""
        staged, pointer_writes = self.stage(before, after)
        return [staged, *(Staged(write, staged.record) for write in pointer_writes)]

    def _insisting(self, before: Delivery, after: Delivery, call: Callable[[], _Result]) -> _Result:
        """A lost outcome causes a second request, so its calls are repeated until the lease or the deadline ends."""
        until = before.claim.lease_until if before.claim and not after.claim else 0
        pause_seconds = _FIRST_PAUSE_SECONDS
        while True:
            try:
                return call()
            except (AwsError, Contended):
                if self.clock.now() >= until:
                    raise
            self.clock.pause(pause_seconds * self.table.random.fraction())
            pause_seconds = min(2 * pause_seconds, _LONGEST_PAUSE_SECONDS)


@contextmanager
def _auditing_cancels(telemetry: Telemetry, before: Delivery, after: Delivery) -> Iterator[None]:
    """Goes around a write. If the worker dies in it, the log errs on the side of the delivery being cancelled."""
    if after.blocked and not before.blocked:
        audit_delivery(telemetry, "block", after.id, _changed_by(after))
    elif _is_cancelled(after) and not _is_cancelled(before):
        audit_delivery(telemetry, "cancel", after.id, _changed_by(after))
    yield
    if after.blocked and not before.version:  # A placeholder, whose write fails whenever the id is taken.
        audit_delivery(telemetry, "block", after.id, _changed_by(after))
    # A PUT over a cancelled delivery is not one of these: the form that was cancelled must stay cancelled.
    was_cancelled, is_cancelled = (one.state == "cancelled" or one.cancel_requested for one in (before, after))
    if was_cancelled and not is_cancelled and history.last_action(after) in (*history.REVIVALS, "dead"):
        audit_delivery(telemetry, "undo_cancel", after.id, _changed_by(after))


def _is_cancelled(delivery: Delivery) -> bool:
    """A superseded one does not count, because a restore also loses the delivery that replaced it."""
    return delivery.cancel_requested or (delivery.state == "cancelled" and delivery.reason != "superseded")


def _changed_by(delivery: Delivery) -> str | None:
    event = history.latest(delivery, "cancelled", *history.REVIVALS)
    return event.by if event else None
