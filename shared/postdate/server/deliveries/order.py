"""How a delivery joins and leaves its order queue, of which only the first may be sent.

Joining, leaving and releasing the next delivery all happen in the transaction that saves the delivery. So no crash can
leave a queue stuck, and no timer is needed to move it on.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from postdate.server.aws.clock import Clock
from postdate.server.aws.secrets import Secrets
from postdate.server.deliveries import history
from postdate.server.deliveries.record import Delivery
from postdate.server.deliveries.store import DeliveryStore
from postdate.server.names import Qualified, qualify
from postdate.server.ordering.place import OrderPlace
from postdate.server.ordering.queues import QueueEnd, QueueEndStore, QueueEntry, QueueEntryStore
from postdate.server.record import service
from postdate.server.store import keys
from postdate.server.store.items import Write, deletion
from postdate.server.store.records import UnreadableItem

OtherChange = tuple[Delivery, Delivery]
"""Another delivery of the queue, before and after."""


class OrderChanges(NamedTuple):
    delivery: Delivery
    """With its place in its queue, and held if it is not the first."""
    writes: Sequence[Write] = ()
    other: OtherChange | None = None
    """The delivery that it releases by leaving, or the first of the queue that it comes back to."""


@service
class Ordering:
    ends: QueueEndStore
    entries: QueueEntryStore
    deliveries: DeliveryStore
    secrets: Secrets
    clock: Clock
    retention_ms: int

    def changes(self, before: Delivery | None, after: Delivery) -> OrderChanges:
        """What has to be stored in the same transaction as this change. `before` is None for a new delivery."""
        place = before.order if before else None
        if place is None and after.message.order_key is None:
            return OrderChanges(after)
        was_queued = before is not None and before.is_pending and place is not None
        # An erase takes the order key from a delivery that is being sent. It still holds up the next until it ends.
        stays = was_queued and after.is_pending and (after.erased or _same_queue(before, after))
        writes: list[Write] = []
        other = end = None
        if place and was_queued and not stays and not place.is_behind:
            other, writes = self._leave_the_front(after.id, place)
        if after.is_pending and not stays:
            if place and history.last_action(after) == "restored":
                place, other, end = self._take_place_back(place)
            else:
                place, end = self._join(after) if after.message.order_key else (None, None)
        if end and end.is_upgraded and other is None and (first := next(self.pending(end.queue), None)):
            other = first, first  # Saved in today's format, or an older consumer would send it and fail to record that.
        writes += [self.ends.stage(end).write] if end else []
        after = _placed(after, place)
        writes += self._entry_changes(before, after) + (self._entry_changes(*other) if other else [])
        return OrderChanges(after, writes, other)

    def repair(self, place: OrderPlace) -> OrderChanges | None:
        """Releases the first of a queue in which every delivery waits for another. None if the queue is moving."""
        end, members = self._read(place.queue)
        first, last_position = None, end.last_position
        for member in members:
            if not (member.order and member.order.is_behind):
                return None
            first, last_position = first or member, max(last_position, member.order.position)
        if first is None:
            return None
        end_write = self.ends.stage(replace(end, last_position=last_position, emptied_at=None)).write
        return OrderChanges(first, [end_write], (first, _released(first, self.clock.now())))

    def pending(self, queue: str, after: OrderPlace | None = None) -> Iterator[Delivery]:
        """In order. It may miss one that is joining just now."""
        return self._members(self.entries.after(queue, "pending", after.rank if after else -1))

    def delete_queue_of(self, delivery: Delivery) -> None:
        """Its entry and the queue's end, for when the whole queue is being removed."""
        if entry := self._entry_of(delivery):
            for key in (self.entries.key(entry), keys.queue_end(entry.queue)):
                self.entries.table.commit(deletion(key))

    def _join(self, delivery: Delivery) -> tuple[OrderPlace, QueueEnd]:
        queue = keys.queue_hash(self.secrets.master(), *_queue_of(delivery))
        end = self.ends.get(queue)
        self.entries.newest(end)  # So that only the newest can be missing from a query.
        # Counting from the time keeps positions rising, even after an empty queue's item has been deleted.
        position = max(end.last_position + 1, self.clock.now())
        place = OrderPlace(queue=queue, position=position, is_behind=end.emptied_at is None)
        return place, replace(end, last_position=position, emptied_at=None, restored_position=None)

    def _take_place_back(self, place: OrderPlace) -> tuple[OrderPlace, OtherChange | None, QueueEnd]:
        """It always writes the first of the queue, which could otherwise leave meanwhile and release a later one."""
        end, members = self._read(place.queue)
        last_position = max(end.last_position, place.position)
        end = replace(end, last_position=last_position, emptied_at=None, restored_position=place.position)
        front = next(members, None)
        if front is None or front.order is None:
            return place, None, end
        if front.order.rank < place.position:
            return replace(place, is_behind=True), (front, front), end  # The first is written unchanged.
        if front.is_waiting and not front.attempts_used:
            return place, (front, _placed(front, replace(front.order, is_behind=True))), end
        return replace(place, is_behind=True), (front, _placed(front, replace(front.order, goes_first=True))), end

    def _leave_the_front(self, delivery_id: Qualified, place: OrderPlace) -> tuple[OtherChange | None, list[Write]]:
        """Releases the next delivery or, if there is none, marks the queue as empty."""
        try:
            end, members = self._read(place.queue, besides=delivery_id)
            follower = next(members, None)
        except UnreadableItem:
            return None, []  # This one's outcome still has to be stored. `repair` moves the queue on once it can.
        # If one has joined since the end was read, we may have missed an earlier one. Our write of the end then fails.
        if follower is None or (follower.order and follower.order.position > end.last_position):
            return None, [self.ends.stage(replace(end, emptied_at=self.clock.now())).write]
        return (follower, _released(follower, self.clock.now())), []

    def _read(self, queue: str, besides: str | None = None) -> tuple[QueueEnd, Iterator[Delivery]]:
        """The queue's end, and its pending deliveries in order. They include all that joined up to that end."""
        end = self.ends.get_serializable(queue)
        return end, self._members(entry for entry in self.entries.up_to(end) if entry.delivery_id != besides)

    def _members(self, entries: Iterable[QueueEntry]) -> Iterator[Delivery]:
        """Leaves out those that have left the queue since their entry was read."""
        for entry in entries:
            # A plain read can be older than the entry, so only a serializable one shows that a delivery has left.
            for read in (self.deliveries.get, self.deliveries.get_serializable):
                delivery = read(entry.delivery_id)
                if delivery and self._entry_of(delivery) == replace(entry, version=""):
                    yield delivery
                    break

    def _entry_changes(self, before: Delivery | None, after: Delivery) -> list[Write]:
        return self.entries.changes(self._entry_of(before) if before else None, self._entry_of(after))

    def _entry_of(self, delivery: Delivery) -> QueueEntry | None:
        if (place := delivery.order) is None:
            return None
        return QueueEntry(
            queue=place.queue,
            kind="pending" if delivery.is_pending else "ended",
            position=place.rank,
            delivery_id=delivery.id,
            kept_until=(delivery.finished_at or 0) + self.retention_ms if delivery.ages_out else None,
        )


def _queue_of(delivery: Delivery) -> tuple[Qualified, str | None, str | None, int | None]:
    message = delivery.message
    return (
        qualify(delivery.tenant, message.order_key or ""),
        message.url,
        message.endpoint,
        delivery.endpoint_created_at,
    )


def _same_queue(before: Delivery | None, after: Delivery) -> bool:
    return before is not None and _queue_of(before) == _queue_of(after)


def _placed(delivery: Delivery, place: OrderPlace | None) -> Delivery:
    if place and delivery.is_pending:
        if place.is_behind:
            return replace(delivery, order=place, state="held")
        return replace(delivery, order=place)
    can_be_replayed_in_bulk = delivery.state != "delivered" and not delivery.erased
    return replace(
        delivery,
        order=OrderPlace(queue=place.queue, position=place.position) if place and can_be_replayed_in_bulk else None,
    )


def _released(delivery: Delivery, now: int) -> Delivery:
    place = delivery.order and replace(delivery.order, is_behind=False)
    return replace(delivery, state="scheduled", next_at=max(now, delivery.next_at), order=place)
