"""Changing one delivery: a caller's cancel, move or replay, and a receiver's receipt."""

from postdate.contract.errors import Conflict
from postdate.contract.names import digest
from postdate.server.aws.clock import Clock
from postdate.server.aws.randomness import RandomSource
from postdate.server.aws.secrets import Secrets
from postdate.server.aws.telemetry import Telemetry
from postdate.server.credentials.signing import read_receipt_token
from postdate.server.deliveries import changes
from postdate.server.deliveries.changes import NewTimes
from postdate.server.deliveries.destinations import Destinations
from postdate.server.deliveries.fan_outs import FanOuts
from postdate.server.deliveries.inserter import Inserter
from postdate.server.deliveries.lifecycle import RetryContext
from postdate.server.deliveries.receipts import apply_receipt
from postdate.server.deliveries.record import Delivery, ReceiptReport
from postdate.server.deliveries.store import DeliveryStore
from postdate.server.deliveries.writer import DeliveryWriter
from postdate.server.names import Qualified, bare
from postdate.server.record import service


@service
class Editor:
    deliveries: DeliveryStore
    writer: DeliveryWriter
    inserter: Inserter
    fan_outs: FanOuts
    destinations: Destinations
    clock: Clock

    def cancel(self, delivery_id: Qualified, by: str, *, block: bool) -> Delivery:
        if block:
            first = self.inserter.insert(changes.placeholder(delivery_id, self.clock.now(), by), None, []).delivery
        else:
            first = self.deliveries.find(delivery_id)
        cancel = changes.block if block else changes.cancel
        return self.writer.change(first, lambda delivery: cancel(delivery, self.clock.now(), by))

    def reschedule(self, delivery_id: Qualified, times: NewTimes, by: str) -> Delivery:
        first = self.deliveries.find(delivery_id)

        def move(delivery: Delivery) -> Delivery:
            # Our own write may have landed without an answer, and the delivery may have been sent since.
            was_moved_by_us = delivery.due_at == times.due_at and first.due_at != times.due_at
            return delivery if was_moved_by_us else changes.reschedule(delivery, times, self.clock.now(), by)

        return self.writer.change(first, move)

    def replay(self, delivery_id: Qualified, by: str, *, ignore_expiry: bool, idempotency_key: str | None) -> Delivery:
        first = self.deliveries.find(delivery_id)
        key = digest(idempotency_key) if idempotency_key else None

        def replay_once(delivery: Delivery) -> Delivery:
            if delivery.retries.replays > first.retries.replays or (key and delivery.retries.replay_key == key):
                return delivery
            replayed = changes.replay(delivery, self.clock.now(), by, ignore_expiry=ignore_expiry, key=key)
            self.fan_outs.make_copies_ahead_of(replayed)
            return self.destinations.bind(replayed)

        return self.writer.change(first, replay_once)


@service
class ReceiptHandler:
    deliveries: DeliveryStore
    writer: DeliveryWriter
    destinations: Destinations
    secrets: Secrets
    telemetry: Telemetry
    clock: Clock
    random: RandomSource

    def check_token(self, delivery_id: Qualified, token: str) -> tuple[int, int]:
        """Gives the delivery's creation time and the attempt number that the token was made for. Raises Forbidden."""
        return read_receipt_token(self.secrets.master(), delivery_id, token)

    def take(self, delivery_id: Qualified, token: str, report: ReceiptReport) -> Delivery:
        created_at, number = self.check_token(delivery_id, token)
        first = self.deliveries.find(delivery_id)
        if first.created_at != created_at:
            raise Conflict(
                f"A later delivery has taken the id {bare(delivery_id)}; stop working on it.", code="superseded"
            )
        retry = self.destinations.settings_for(first).retry

        def with_receipt(delivery: Delivery) -> Delivery:
            context = RetryContext(now=self.clock.now(), retry=retry, jitter=self.random.fraction())
            return apply_receipt(delivery, number, report, context)

        after = self.writer.change(first, with_receipt)
        self.telemetry.log("receipt", id=after.id, attempt=number, status=report.status, state=after.state)
        return after
