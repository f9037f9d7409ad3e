"""Cancelling, moving and replaying one delivery."""

from postdate.contract.names import digest
from postdate.server.aws.clock import Clock
from postdate.server.deliveries import changes
from postdate.server.deliveries.changes import NewTimes
from postdate.server.deliveries.creator import Creator
from postdate.server.deliveries.destinations import Destinations
from postdate.server.deliveries.record import Delivery
from postdate.server.deliveries.store import DeliveryStore
from postdate.server.deliveries.writer import DeliveryWriter
from postdate.server.record import replace
from postdate.server.service import service


@service
class Editor:
    deliveries: DeliveryStore
    writer: DeliveryWriter
    creator: Creator
    destinations: Destinations
    clock: Clock

    def cancel(self, delivery_id: str, by: str, *, block: bool) -> Delivery:
        if block:
            first = self.creator.store(changes.placeholder(delivery_id, self.clock.now(), by), None, []).delivery
        else:
            first = self.deliveries.find(delivery_id)
        cancel = changes.block if block else changes.cancel
        return self.writer.change(first, lambda delivery: cancel(delivery, self.clock.now(), by))

    def reschedule(self, delivery_id: str, times: NewTimes, by: str) -> Delivery:
        first = self.deliveries.find(delivery_id)

        def move(delivery: Delivery) -> Delivery:
            # Our own write may have landed without an answer, and the delivery may have been sent since.
            was_moved_by_us = delivery.due_at == times.due_at and first.due_at != times.due_at
            return delivery if was_moved_by_us else changes.reschedule(delivery, times, self.clock.now(), by)

        return self.writer.change(first, move)

    def replay(self, delivery_id: str, by: str, *, ignore_expiry: bool, idempotency_key: str | None) -> Delivery:
        first = self.deliveries.find(delivery_id)
        key = digest(idempotency_key) if idempotency_key else None

        def replay_once(delivery: Delivery) -> Delivery:
            if delivery.replays > first.replays or (key and delivery.replay_key == key):
                return delivery
            replayed = changes.replay(delivery, self.clock.now(), by, ignore_expiry=ignore_expiry)
            return replace(self.destinations.bind(replayed), replay_key=key)

        return self.writer.change(first, replay_once)
