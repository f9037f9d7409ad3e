"""Order keys: deliveries with the same key and destination form a queue, and only its first one may be sent.

Joining a queue, leaving it and releasing the next delivery all happen in the transaction that saves the delivery. So
no crash can leave a queue blocked, and no timer is needed to move it on.
"""

import json
from collections.abc import Callable, Iterable, Iterator

from postdate.server.aws.clock import Clock
from postdate.server.aws.secrets import Secrets
from postdate.server.aws.table import Write
from postdate.server.backlog.order_store import QueueEndStore, QueueEntry, QueueEntryStore
from postdate.server.credentials import signing
from postdate.server.deliveries.order_protocols import OrderChanges
from postdate.server.deliveries.record import Delivery, OrderPlace
from postdate.server.deliveries.store import DeliveryStore
from postdate.server.record import replace
from postdate.server.service import service


@service
class Ordering:
    ends: QueueEndStore
    entries: QueueEntryStore
    deliveries: DeliveryStore
    make_earlier_copies: Callable[[Delivery], None]
    """Stores the copies of topic events that were accepted before this delivery, and belong in its queue."""
    secrets: Secrets
    clock: Clock
    retention_ms: int

    def changes(self, before: Delivery | None, after: Delivery) -> OrderChanges:
        place = before.order if before else None
        if place is None and after.message.order_key is None:
            return OrderChanges(after)
        was_queued = before is not None and before.is_pending and place is not None
        # An erase takes the order key from a delivery that is being sent. It still holds up the next until it ends.
        stays = was_queued and after.is_pending and (after.erased or _same_queue(before, after))
        writes: list[Write] = []
        released = None
        if place and was_queued and not stays and not place.is_blocked:
            released, writes = self._leave_the_front(place)
        if after.is_pending and not stays:
            place, end_write = self._join(after) if after.message.order_key else (None, None)
            writes += [end_write] if end_write else []
        after = _placed(after, place)
        writes += self.entries.changes(self._entry_of(before) if before else None, self._entry_of(after))
        return OrderChanges(after, writes, released)

    def followers(self, place: OrderPlace) -> Iterator[Delivery]:
        """The pending deliveries behind this place, in order."""
        return self._members(self.entries.after(place.queue, "pending", place.position))

    def blocked_by(self, delivery: Delivery) -> str | None:
        place = delivery.order
        ahead = self.entries.pending_before(place.queue, place.position) if place and place.is_blocked else None
        return ahead.delivery_id if ahead else None

    def _join(self, delivery: Delivery) -> tuple[OrderPlace, Write]:
        self.make_earlier_copies(delivery)
        queue = signing.fingerprint(self.secrets.master(), json.dumps(["order", *_queue_of(delivery)]).encode())
        end = self.ends.get(queue)
        # Counting from the time keeps positions rising, even after an empty queue's item has been deleted.
        position = max(end.last_position + 1, self.clock.now())
        place = OrderPlace(queue=queue, position=position, is_blocked=end.emptied_at is None)
        return place, self.ends.stage(replace(end, last_position=position, emptied_at=None)).write

    def _leave_the_front(self, place: OrderPlace) -> tuple[tuple[Delivery, Delivery] | None, list[Write]]:
        """Releases the next delivery or, if there is none, marks the queue as empty."""
        end = self.ends.get(place.queue)  # Read first, so that a delivery which joins from here on conflicts with us.
        follower = next(self.followers(place), None)
        if follower is None and end.last_position != place.position:
            # A query can miss an item of a transaction that has only just committed. Getting it by its key cannot.
            last = self.entries.get(place.queue, end.last_position)
            follower = next(self._members([last] if last else []), None)
        if follower is None:
            return None, [self.ends.stage(replace(end, emptied_at=self.clock.now())).write]
        return (follower, _released(follower, self.clock.now())), []

    def _members(self, entries: Iterable[QueueEntry]) -> Iterator[Delivery]:
        """Leaves out those that have left the queue since their entry was read."""
        for entry in entries:
            delivery = self.deliveries.get(entry.delivery_id)
            if delivery and self._entry_of(delivery) == replace(entry, version=""):
                yield delivery

    def _entry_of(self, delivery: Delivery) -> QueueEntry | None:
        if (place := delivery.order) is None:
            return None
        return QueueEntry(
            queue=place.queue,
            kind="pending" if delivery.is_pending else "ended",
            position=place.position,
            delivery_id=delivery.id,
            kept_until=(delivery.finished_at or 0) + self.retention_ms if delivery.state == "cancelled" else None,
        )


def _queue_of(delivery: Delivery) -> tuple[object, ...]:
    message = delivery.message
    return message.order_key, message.url, message.endpoint, delivery.endpoint_created_at


def _same_queue(before: Delivery | None, after: Delivery) -> bool:
    return before is not None and _queue_of(before) == _queue_of(after)


def _placed(delivery: Delivery, place: OrderPlace | None) -> Delivery:
    if place and delivery.is_pending:
        if place.is_blocked:  # It stays out of its endpoint's backlog, or the dispatcher would send it.
            return replace(delivery, order=place, state="held", in_backlog=False)
        return replace(delivery, order=place)
    can_be_replayed_in_bulk = delivery.state != "delivered" and not delivery.erased
    return replace(delivery, order=replace(place, is_blocked=False) if place and can_be_replayed_in_bulk else None)


def _released(delivery: Delivery, now: int) -> Delivery:
    place = delivery.order and replace(delivery.order, is_blocked=False)
    return replace(delivery, state="scheduled", next_at=max(now, delivery.next_at), order=place)
