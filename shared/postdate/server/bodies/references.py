"""Finding out, by consistent reads, whether anything still refers to an object in the bucket."""

from collections.abc import Sequence
from dataclasses import dataclass

from postdate.server.bodies.record import owner_of
from postdate.server.names import Qualified
from postdate.server.record import service
from postdate.server.store import keys
from postdate.server.store.groups import Group, Partition
from postdate.server.store.items import key_of, value_of
from postdate.server.store.keys import Key
from postdate.server.store.pointers import PointerStore
from postdate.server.store.records import DOCUMENT_ATTRIBUTES, document_text
from postdate.server.store.table import Table
from postdate.server.timeouts import LONGEST_WRITE_MS

SHARING_POINTER = "sharing."
"""Stands among a shared object's pointers while the request that stored it may still add references to it."""


def body_partition(object_key: str) -> Partition:
    """For the deliveries that share one object in the bucket. Its key holds its owner's, and so the tenant."""
    return Partition(Group("body", Qualified(object_key)), "shared")


@dataclass(frozen=True)
class Sharers:
    """What one page of a shared object's pointers showed."""

    needed_until: int | None
    """None if no delivery on this page refers to the object."""
    has_more: bool
    unused_through: str | None
    """The position of the last pointer before the first one that is of use."""
    is_being_shared: bool


@service
class BodyReferences:
    """A result of `needed_until` is a time before which the record cannot age out, whatever happens to it."""

    table: Table
    pointers: PointerStore
    retention_ms: int

    def by_owners(self, objects: Sequence[str]) -> list[int | None]:
        return self._needed_until([(key, owner_of(key)) for key in objects])

    def by_sharers(self, key: str, after: str | None, limit: int) -> Sharers:
        """Read this after the owner. Once the owner has let go of the object, it gives it to no new delivery."""
        entries, cursor = self.pointers.page([body_partition(key)], after, limit)
        pairs = [(key, keys.delivery(entry.name)) for entry in entries]
        times = self._needed_until(pairs)
        has_new_pointer = any(entry.time > self.table.clock.now() - LONGEST_WRITE_MS for entry in entries)
        if has_new_pointer and not any(times):  # The transaction that stores its delivery may have only just committed.
            times = self._needed_until(pairs, is_serializable=True)
        for entry, needed_until in zip(entries, times, strict=True):
            if needed_until is not None:
                break
            after = entry.position
        return Sharers(
            needed_until=max(filter(None, times), default=None),
            has_more=cursor is not None,
            unused_through=after,
            is_being_shared=any(entry.name == SHARING_POINTER for entry in entries),
        )

    def _needed_until(self, pairs: Sequence[tuple[str, Key]], *, is_serializable: bool = False) -> list[int | None]:
        """Each pair is an object, and a record that may refer to it."""
        wanted = list(dict.fromkeys(record for _, record in pairs))
        if is_serializable:
            found = self.table.get_serializable(wanted, includes_expired=True)
        else:
            found = self.table.get_many(wanted, (*DOCUMENT_ATTRIBUTES, "expiry"), includes_expired=True)
        items = {key_of(item): item for item in found}
        now = self.table.clock.now()

        def needed_until(key: str, record: Key) -> int | None:
            item = items.get(record)
            # The document is searched and not decoded, so that a record of a later release keeps its body too.
            if item is None or key not in document_text(item):
                return None
            if "expiry" not in item:
                return now + self.retention_ms
            # A replay that read the record just before it expired may still be about to save it.
            ends_at: int = value_of(item, "expiry") * 1000 + LONGEST_WRITE_MS
            return ends_at if ends_at > now else None

        return [needed_until(key, record) for key, record in pairs]
