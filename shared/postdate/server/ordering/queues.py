"""Order queues in the table. Each has a partition: an entry for each delivery, and one item for its end.

An entry is written in the transaction that saves its delivery. A plain read can see one item of a transaction and not
yet another. So whoever joins first waits for the entry that joined before it, and whoever reads waits for the newest.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby
from typing import Any, ClassVar, Literal

from postdate.contract.limits import DAY_MS
from postdate.server.names import Qualified
from postdate.server.ordering.place import OrderPlace
from postdate.server.record import Record
from postdate.server.store import keys
from postdate.server.store.items import Write, deletion
from postdate.server.store.keys import Key
from postdate.server.store.records import Attributes, Store, expiry

EntryKind = Literal["pending", "ended"]
"""An `ended` entry keeps the order of dead and cancelled deliveries, for a bulk replay."""

_EMPTY_KEPT_MS = DAY_MS  # Longer than any difference between clocks, so a new queue's positions are higher.
_PAGE_ENTRIES = 10
_HIGHEST_RANK = 10**15 - 1


@dataclass(frozen=True, kw_only=True)
class QueueEnd(Record):
    """Each delivery that joins writes this, and so does the last one to leave. That decides which came first."""

    queue: str
    last_position: int = 0
    emptied_at: int | None = 0
    """None while the queue has a pending delivery."""
    restored_position: int | None = None
    """Set if the latest delivery to join took its old place back, and so is not at `last_position`."""
    is_upgraded: bool = field(default=False, compare=False)
    """It was read from an older format, in which the first of the queue may still be."""

    @property
    def newest_ranks(self) -> set[int]:
        """Of the entries that were written together with this."""
        if self.emptied_at is not None:
            return set()
        return {0, self.restored_position} if self.restored_position else {self.last_position}


@dataclass(frozen=True, kw_only=True)
class QueueEntry(Record):
    queue: str
    kind: EntryKind
    position: int
    """For a pending delivery, its rank."""
    delivery_id: Qualified
    kept_until: int | None = None


class QueueEndStore(Store[QueueEnd]):
    record_type = QueueEnd
    format_version = 3
    outside_document: ClassVar[dict[str, Any]] = {"is_upgraded": True}

    def key(self, record: QueueEnd) -> Key:
        return keys.queue_end(record.queue)

    def get(self, queue: str) -> QueueEnd:
        return self._get(keys.queue_end(queue)) or QueueEnd(queue=queue)

    def get_serializable(self, queue: str) -> QueueEnd:
        return self._get_serializable(keys.queue_end(queue)) or QueueEnd(queue=queue)

    def _attributes(self, record: QueueEnd) -> Attributes:
        return {} if record.emptied_at is None else expiry(record.emptied_at + _EMPTY_KEPT_MS)


class QueueEntryStore(Store[QueueEntry]):
    record_type = QueueEntry
    format_version = 2

    def key(self, record: QueueEntry) -> Key:
        return keys.queue_entry(record.queue, record.kind, record.position)

    def newest(self, end: QueueEnd) -> list[QueueEntry]:
        """Waits for the entries that were written together with the end."""
        return self._get_many_serializable(
            keys.queue_entry(end.queue, "pending", rank) for rank in sorted(end.newest_ranks)
        )

    def up_to(self, end: QueueEnd) -> Iterator[QueueEntry]:
        """The pending entries in order. They include all that had joined when this end was written."""
        queried = self.after(end.queue, "pending")
        if end.restored_position is None:
            # Only the last can be missing, so a caller that stops before it is spared the serializable read.
            for entry in queried:
                if entry.position >= end.last_position:
                    queried = chain([entry], queried)
                    break
                yield entry
        yield from (
            entry for entry, _ in groupby(heapq.merge(self.newest(end), queried, key=lambda entry: entry.position))
        )

    def after(self, queue: str, kind: EntryKind, position: int = -1) -> Iterator[QueueEntry]:
        """In order. It may miss one that is joining just now."""
        first, last = (keys.queue_entry(queue, kind, rank) for rank in (position + 1, _HIGHEST_RANK))
        return map(self.decode, self.table.query_all(first.pk, (first.sk, last.sk), page_size=_PAGE_ENTRIES))

    def ahead_of(self, place: OrderPlace) -> tuple[Qualified | None, Qualified | None]:
        """The ids of the first delivery of the queue, and of the one just before this place."""
        first, last = (keys.queue_entry(place.queue, "pending", rank) for rank in (0, max(0, place.rank - 1)))
        span = (first.sk, last.sk)
        nearest, has_more = self.table.query(first.pk, span, limit=_PAGE_ENTRIES, descending=True)
        front = self.table.query(first.pk, span, limit=1)[0] if has_more else nearest[-1:]
        return next((self.decode(item).delivery_id for item in front), None), next(
            (self.decode(item).delivery_id for item in nearest), None
        )

    def changes(self, old: QueueEntry | None, new: QueueEntry | None) -> list[Write]:
        """They need no conditions, because they go in the transaction that saves their delivery."""
        if old == new:
            return []
        writes = [self.overwrite(new)] if new else []
        if old and not (new and self.key(new) == self.key(old)):
            writes.append(deletion(self.key(old)))
        return writes

    def _attributes(self, record: QueueEntry) -> Attributes:
        return expiry(record.kept_until) if record.kept_until else {}
