"""Storing a new delivery under its id. With a debounce key, it replaces the one that is waiting under that key."""

from dataclasses import dataclass, replace

from postdate.contract.limits import DAY_MS
from postdate.server.aws.clock import Clock
from postdate.server.aws.workers import Workers
from postdate.server.deliveries import history, lifecycle
from postdate.server.deliveries.create_request import Debounce
from postdate.server.deliveries.record import Delivery
from postdate.server.deliveries.store import DeliveryStore
from postdate.server.deliveries.writer import DeliveryWriter
from postdate.server.names import Qualified, qualify
from postdate.server.record import Record, service
from postdate.server.store import keys
from postdate.server.store.groups import Partition, day_of, groups_of
from postdate.server.store.items import Write
from postdate.server.store.keys import Key, position
from postdate.server.store.pointers import PointerStore
from postdate.server.store.records import Attributes, Store, expiry
from postdate.server.store.table import Table, VersionConflict
from postdate.server.store.timers import Timer

BURST_PREFIX = "burst."  # Of a pointer's name. It cannot be mistaken for a delivery's id, because those have no dot.

_KEPT_MS = 400 * DAY_MS  # The delivery may be held, or moved, long past its due time.


@dataclass(frozen=True, kw_only=True)
class Burst(Record):
    """A series of deliveries under one debounce key, each of which replaced the one before. Points to the latest."""

    key: str
    delivery_id: Qualified
    created_at: int
    """Of that delivery. It tells it from a later delivery that has taken the same id."""
    began_at: int
    due_at: int

    @property
    def kept_until(self) -> int:
        return self.due_at + _KEPT_MS


class BurstStore(Store[Burst]):
    """A burst has a pointer in each group of its delivery, so that an erase finds it after the delivery is gone."""

    record_type = Burst
    format_version = 1

    def __init__(self, table: Table, pointers: PointerStore) -> None:
        super().__init__(table)
        self._pointers = pointers

    def key(self, record: Burst) -> Key:
        return keys.burst(record.key)

    def get(self, key: str) -> Burst | None:
        return self._get(keys.burst(key))

    def pointer_puts(self, burst: Burst, delivery: Delivery) -> list[Write]:
        return [self._pointers.put(*at, day_of(burst.kept_until)) for at in _pointers_of(burst, delivery)]

    def deletions(self, burst: Burst, delivery: Delivery) -> list[Write]:
        return [self.versioned_delete(burst), *(self._pointers.deletion(*at) for at in _pointers_of(burst, delivery))]

    def _attributes(self, record: Burst) -> Attributes:
        return expiry(record.kept_until)


def _pointers_of(burst: Burst, delivery: Delivery) -> list[tuple[Partition, str]]:
    groups = groups_of(delivery.tenant, delivery.message.tags, delivery.message.endpoint)
    return [(group.derived_partition, position(0, BURST_PREFIX + burst.key)) for group in groups]


@dataclass(frozen=True)
class Stored:
    delivery: Delivery
    is_new: bool


@service
class Inserter:
    bursts: BurstStore
    deliveries: DeliveryStore
    writer: DeliveryWriter
    workers: Workers
    clock: Clock

    def insert(self, delivery: Delivery, debounce: Debounce | None, outbox: list[Timer]) -> Stored:
        """Stores the delivery unless its id is taken. Gives whichever delivery then has the id."""
        table = self.deliveries.table
        tries = table.tries()
        while True:
            next(tries)
            try:
                return Stored(self.save(delivery, delivery, debounce, outbox), is_new=True)
            except VersionConflict as conflict:
                if item := table.unexpired(conflict.current):
                    existing = self.deliveries.decode(item)
                    self.workers.map(table.commit, self.writer.pointers.deletions(delivery, besides=existing))
                    return Stored(existing, is_new=False)

    def save(self, before: Delivery, after: Delivery, debounce: Debounce | None, outbox: list[Timer]) -> Delivery:
        if debounce is None:
            return self.writer.save(before, after, outbox=outbox)
        return self._supersede(before, after, debounce, outbox)

    def _supersede(self, before: Delivery, delivery: Delivery, debounce: Debounce, outbox: list[Timer]) -> Delivery:
        """One transaction creates the delivery, cancels the one before it if that is untried, and records the burst.

        `before` is the delivery that a PUT replaces, or else the new delivery itself.
        """
        key = keys.burst_hash(qualify(delivery.tenant, debounce.key), debounce.scope)
        burst, now = self.bursts.get(key), self.clock.now()
        if debounce.is_late and burst and burst.created_at > delivery.created_at:
            return self.writer.save(before, lifecycle.end(delivery, "cancelled", now, "superseded"), outbox=outbox)
        previous = (
            self.deliveries.get_serializable(burst.delivery_id) if burst and burst.delivery_id != delivery.id else None
        )
        began_at, writes = delivery.created_at, []
        if burst and previous and previous.is_untried and is_latest_of(burst, previous):
            began_at = burst.began_at
            superseded, its_pointers = self.writer.stage(
                previous, lifecycle.end(previous, "cancelled", now, "superseded")
            )
            writes += [superseded.write, *its_pointers]
        delivery = replace(delivery, burst_key=key)
        if debounce.max_wait_ms is not None:
            delivery = _due_by(delivery, began_at + debounce.max_wait_ms)
        latest = Burst(
            version=burst.version if burst else "",
            key=key,
            delivery_id=delivery.id,
            created_at=delivery.created_at,
            began_at=began_at,
            due_at=delivery.due_at,
        )
        writes += self.bursts.pointer_puts(latest, delivery)
        return self.writer.save(before, delivery, self.bursts.stage(latest).write, *writes, outbox=outbox)


def is_latest_of(burst: Burst, delivery: Delivery) -> bool:
    """Only a PUT takes a delivery out of its burst."""
    has_left = delivery.burst_key != burst.key and history.latest(delivery, "replaced") is not None
    return delivery.created_at == burst.created_at and not has_left


def _due_by(delivery: Delivery, latest: int) -> Delivery:
    """Caps the due time, even at a time that has passed.

    Held deliveries are released in the order of their due times. If each new delivery of a burst were due now, the
    burst would keep moving to the end of the backlog, and never be sent.
    """
    if delivery.due_at <= latest:
        return delivery
    next_at = max(latest, delivery.created_at)
    expires_at = delivery.message.expiry_from(next_at) or delivery.expires_at
    return replace(delivery, due_at=latest, next_at=next_at, expires_at=expires_at)
