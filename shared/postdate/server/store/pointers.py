"""Pointers: small items that list the members of a group, such as the deliveries under one tag.

Unlike an index, they can be read consistently, and they never move. That is what makes an action on a group exact. A
group's partitions are named by a keyed hash, so that a pointer does not give its tag away.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, ClassVar

from postdate.contract.limits import DAY_MS
from postdate.server.aws.secrets import Secrets
from postdate.server.names import Qualified, tenant_of
from postdate.server.record import Record
from postdate.server.store import keys
from postdate.server.store.groups import FOR_EVER, Group, Partition, used_names
from postdate.server.store.indexes import IndexEntry, Indexes, IndexRange
from postdate.server.store.items import Item, Write, deletion, key_of
from postdate.server.store.keys import Key, name_of, position
from postdate.server.store.records import Attributes, Store, expiry
from postdate.server.store.table import Table, VersionConflict
from postdate.server.timeouts import LONGEST_WRITE_MS

_SPARE_POINTERS = 10  # With these, each shard's share of a page usually fills it.


@dataclass(frozen=True, kw_only=True)
class Pointer(Record):
    partition: str
    position: str
    """For a delivery, its creation time and id. For anything else, 0 and its name."""
    written_at: int
    until: int


class PointerStore(Store[Pointer]):
    record_type = Pointer
    format_version = 2
    outside_document: ClassVar[dict[str, Any]] = {"partition": True, "position": True}

    def __init__(self, table: Table, indexes: Indexes, secrets: Secrets) -> None:
        super().__init__(table)
        self._indexes, self._secrets = indexes, secrets

    def key(self, record: Pointer) -> Key:
        return Key(record.partition, record.position)

    def key_at(self, partition: Partition, place: str) -> Key:
        return Key(keys.pointers(self._secrets.master(), *partition.group, partition.part), place)

    def page(
        self,
        partitions: Sequence[Partition],
        after: str | None,
        limit: int,
        *,
        created_until: int | None = None,
        newest_first: bool = False,
    ) -> tuple[list[IndexEntry], str | None]:
        """At most `limit` pointers in the order of creation, read consistently, and the position to go on after."""
        ranges = [IndexRange(None, self.key_at(partition, "").pk) for partition in partitions]
        is_even = partitions[0].group.kind != "tag"  # Shards are about equally full, and a tag's partitions are not.
        of_each = min(limit, limit // len(ranges) + _SPARE_POINTERS) if is_even else limit
        entries, cursor = self._indexes.page(ranges, of_each, after=after, until=created_until, descending=newest_first)
        if len(entries) <= limit:
            return entries, cursor
        return entries[:limit], entries[limit - 1].position

    def names(self, partition: Partition, page_size: int = 1000) -> Iterator[Qualified]:
        items = self.table.query_all(self.key_at(partition, "").pk, page_size=page_size)
        return (name_of(key_of(item).sk) for item in items)

    def all_if_few(self, group: Group, most: int) -> list[Qualified] | None:
        """The ids of the group's deliveries, or None if there are more than `most`."""
        every = chain.from_iterable(self.names(partition, most + 1) for partition in group.member_partitions())
        ids = list(islice(every, most + 1))
        return ids if len(ids) <= most else None

    def put(self, partition: Partition, place: str, until: int) -> Write:
        """For the transaction that saves what it points to."""
        key, now = self.key_at(partition, place), self.table.clock.now()
        return self.overwrite(Pointer(partition=key.pk, position=place, written_at=now, until=until))

    def deletion(self, partition: Partition, place: str) -> Write:
        return deletion(self.key_at(partition, place))

    def extend(self, put: Write) -> None:
        """Makes a `put` by itself. It never shortens a pointer that is there: its delivery may have died since."""
        self.table.put_unless_outlived(put.item)

    def note_name(self, name: Qualified) -> None:
        """Before an endpoint or a schedule is created, so that deleting its tenant finds whatever it leaves behind."""
        if tenant := tenant_of(name):
            self.extend(self.put(used_names(tenant), position(0, name), FOR_EVER))

    def remove_if_unused(self, entry: IndexEntry, is_in_use: Callable[[], bool | None]) -> None:
        """`is_in_use` reads what the pointer names. It gives None if that does not exist."""
        item = self.table.get(entry.key, includes_expired=True)
        if item is None:
            return
        pointer, in_use = self.decode(item), is_in_use()
        # A create writes its pointers first, so a new pointer to nothing may belong to one that is still running.
        may_be_created_yet = in_use is None and self.table.clock.now() < pointer.written_at + LONGEST_WRITE_MS
        if not (in_use or may_be_created_yet):
            with suppress(VersionConflict):  # It has been written again since we read it.
                self.table.commit(self.versioned_delete(pointer))

    def _attributes(self, record: Pointer) -> Attributes:
        return {} if record.until == FOR_EVER else expiry(record.until * DAY_MS)

    def _fields(self, item: Item, document: dict[str, Any]) -> dict[str, Any]:
        return {**document, "partition": key_of(item).pk, "position": key_of(item).sk}
