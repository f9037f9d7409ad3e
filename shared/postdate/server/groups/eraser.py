"""Erasing a delivery together with what was made from it: callbacks, debounce records, pointers and a stored body."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from postdate.contract.limits import BULK_PAGE_ROWS
from postdate.server.aws.clock import Clock
from postdate.server.aws.telemetry import Telemetry, audit_delivery
from postdate.server.aws.workers import Workers
from postdate.server.bodies.store import BodyStore
from postdate.server.deliveries import callbacks, changes
from postdate.server.deliveries.inserter import BURST_PREFIX, BurstStore, is_latest_of
from postdate.server.deliveries.pointers import groups_of_original
from postdate.server.deliveries.record import Delivery
from postdate.server.deliveries.store import DeliveryStore
from postdate.server.deliveries.writer import DeliveryWriter
from postdate.server.names import Qualified, tenant_of
from postdate.server.record import service
from postdate.server.store.groups import Group, groups_of
from postdate.server.store.indexes import IndexEntry
from postdate.server.store.items import Item, key_of
from postdate.server.store.pointers import PointerStore
from postdate.server.store.records import UnreadableItem
from postdate.server.store.table import Table, VersionConflict


@service
class Eraser:
    deliveries: DeliveryStore
    bursts: BurstStore
    pointers: PointerStore
    bodies: BodyStore
    writer: DeliveryWriter
    table: Table
    telemetry: Telemetry
    workers: Workers
    clock: Clock

    def erase(self, delivery_id: Qualified, is_selected: Callable[[Delivery], bool], by: str) -> Delivery | None:
        """Gives the delivery if this call erased it. One that has passed its TTL is deleted, and is not given."""
        for _ in self.table.tries():
            delivery, has_expired = self.deliveries.get_even_if_expired(delivery_id)
            if delivery is None or delivery.is_wholly_erased or not is_selected(delivery):
                break
            # Before the write, because a repeat of this call would find it erased and log nothing.
            audit_delivery(self.telemetry, "erase", delivery.id, by)
            # These go first. Once the delivery has lost its tags, a repeat of this call could not find them.
            for callback_id in callbacks.callback_ids(delivery):
                self.erase(callback_id, lambda _: True, by)
            self._remove_burst_of(delivery)
            with suppress(VersionConflict):
                if not has_expired:
                    erased = self.writer.save(delivery, changes.erase(delivery, self.clock.now(), by))
                    self.bodies.delete_strays(delivery.message)
                    return erased
                with self.bodies.releasing(delivery.message, None):
                    self.table.commit(
                        self.deliveries.versioned_delete(delivery), *self.writer.pointers.deletions(delivery)
                    )
                break
        return None

    def remove_stray_pointers(self, entries: Sequence[IndexEntry]) -> None:
        def remove(entry: IndexEntry) -> None:
            def is_in_use() -> bool | None:
                delivery, has_expired = self.deliveries.get_even_if_expired(entry.name)
                if delivery and self.writer.pointers.is_pointer_of(entry, delivery):
                    return True
                return None if delivery is None or has_expired else False

            self.pointers.remove_if_unused(entry, is_in_use)

        self.workers.map(remove, entries)

    def erase_derived(self, group: Group, after: str | None, created_until: int, by: str) -> str | None:
        """Erases a page of the callbacks and debounce records that have outlived the group's deliveries."""
        partition = group.derived_partition
        entries, cursor = self.pointers.page([partition], after, BULK_PAGE_ROWS, created_until=created_until)

        def erase_one(entry: IndexEntry) -> None:
            if entry.name.startswith(BURST_PREFIX):
                self.pointers.remove_if_unused(
                    entry, lambda: self._keeps_burst(entry.name.removeprefix(BURST_PREFIX), group)
                )
            else:
                self.erase(entry.name, lambda callback: group in groups_of_original(callback), by)
                # A callback and its pointers are written together, so no create can be running.
                self.pointers.remove_if_unused(entry, lambda: False)

        self.workers.map(erase_one, entries)
        return cursor

    def erase_derived_by_scan(self, group: Group, after: str | None, created_until: int, by: str) -> str | None:
        """The same, for items that the migration has not given their pointers yet."""
        items, cursor = self.table.scan(after, BULK_PAGE_ROWS)

        def erase_one(item: Item) -> None:
            with suppress(UnreadableItem):  # What a later release wrote has its pointers, and is found through them.
                if key_of(item).kind == "burst":
                    self._keeps_burst(key_of(item).name, group)
                callback = self.deliveries.decode(item) if key_of(item).kind == "delivery" else None
                if callback and group in groups_of_original(callback) and callback.created_at <= created_until:
                    self.erase(callback.id, lambda _: True, by)

        self.workers.map(erase_one, items)
        return cursor

    def _keeps_burst(self, key: str, group: Group) -> bool:
        """Deletes a debounce record whose delivery is gone, erased or replaced. Says whether the group uses it."""
        burst = self.bursts.get(key)
        if burst is None or tenant_of(burst.delivery_id) != tenant_of(group.name):  # A scan meets every tenant's.
            return False
        latest = self.deliveries.get_serializable(burst.delivery_id)
        if latest and is_latest_of(burst, latest) and not latest.erased:
            return group in groups_of(latest.tenant, latest.message.tags, latest.message.endpoint)
        try:
            self.table.commit(self.bursts.versioned_delete(burst))
        except VersionConflict:
            return True  # A new delivery has taken the key just now.
        return False

    def _remove_burst_of(self, delivery: Delivery) -> None:
        burst = self.bursts.get(delivery.burst_key) if delivery.burst_key else None
        if burst and (burst.delivery_id, burst.created_at) == (delivery.id, delivery.created_at):
            with suppress(VersionConflict):  # A new delivery has taken the key just now.
                self.table.commit(*self.bursts.deletions(burst, delivery))
