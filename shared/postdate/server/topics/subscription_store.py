"""Subscriptions in the table: a partition for each pattern, and a count of each partition's items."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from postdate.server.aws.store import HIGHEST, Attributes, Store
from postdate.server.aws.table import Table, Write, to_item
from postdate.server.record import Record, replace

SUBSCRIBERS_PREFIX = "subscribers#"
_COUNTS_PARTITION = "topics"
_PAGE_ITEMS = 5000


@dataclass(frozen=True, kw_only=True)
class Subscription(Record):
    """Lets a publish find an endpoint by one of its `topics`. The endpoint's own item is the truth."""

    pattern: str
    endpoint: str
    marked_at: int | None = None
    """Set while it may not agree with the endpoint. A publish then checks it against the endpoint."""
    endpoint_created_at: int = 0

    @property
    def format_version(self) -> int:
        return 2


@dataclass(frozen=True, kw_only=True)
class SubscriberCount(Record):
    pattern: str
    count: int = 0

    @property
    def format_version(self) -> int:
        return 2


class SubscriberCountStore(Store[SubscriberCount]):
    record_type = SubscriberCount

    def get(self, pattern: str) -> SubscriberCount:
        return self._get({"pk": _COUNTS_PARTITION, "sk": pattern}) or SubscriberCount(pattern=pattern)

    def of(self, patterns: Iterable[str]) -> dict[str, int]:
        keys = [to_item({"pk": _COUNTS_PARTITION, "sk": pattern}) for pattern in sorted(patterns)]
        counts = map(self.decode, self.table.get_many(keys, ("v", "doc")))
        return {count.pattern: count.count for count in counts}

    def starting_with(self, prefix: str) -> dict[str, int]:
        counts: dict[str, int] = {}
        start, has_more = prefix or "*", True
        while has_more:
            span = (start, prefix + HIGHEST)
            items, has_more = self.table.query(None, ("pk", "sk"), _COUNTS_PARTITION, span, limit=_PAGE_ITEMS)
            for count in map(self.decode, items):
                counts[count.pattern], start = count.count, count.pattern
        return counts

    def changed_by(self, pattern: str, difference: int) -> Write:
        before = self.get(pattern)
        after = replace(before, count=before.count + difference)
        return replace(self.stage(after).write, is_delete=after.count <= 0)

    def _attributes(self, record: SubscriberCount) -> Attributes:
        return {"pk": _COUNTS_PARTITION, "sk": record.pattern}


class SubscriptionStore(Store[Subscription]):
    record_type = Subscription

    def __init__(self, table: Table, counts: SubscriberCountStore) -> None:
        super().__init__(table)
        self._counts = counts

    def get(self, pattern: str, endpoint: str) -> Subscription | None:
        return self._get({"pk": SUBSCRIBERS_PREFIX + pattern, "sk": endpoint})

    def all(self, pattern: str) -> Iterator[Subscription]:
        return self._all(SUBSCRIBERS_PREFIX + pattern, _PAGE_ITEMS)

    def save(self, record: Subscription) -> Subscription:
        """A new one is counted in the same transaction. Raises VersionConflict."""
        staged = self.stage(record)
        counting = [] if record.version else [self._counts.changed_by(record.pattern, 1)]
        self.table.commit(staged.write, *counting)
        return staged.record

    def delete(self, record: Subscription) -> None:
        """Raises VersionConflict if it, or its pattern's count, has changed."""
        deletion = Write(to_item(self._attributes(record)), expected_version=record.version, is_delete=True)
        self.table.commit(deletion, self._counts.changed_by(record.pattern, -1))

    def _attributes(self, record: Subscription) -> Attributes:
        return {"pk": SUBSCRIBERS_PREFIX + record.pattern, "sk": record.endpoint}
