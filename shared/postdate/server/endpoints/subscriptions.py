"""An endpoint's subscriptions, by which a publish finds it, and how they are kept in step with it.

A change can touch 200 subscriptions, which is too many for one transaction. So it takes three steps:

1. Put in doubt each subscription that is to be added or removed, creating it if need be.
2. Write the endpoint, on condition of the version that was read before step 1.
3. Settle each of them, unless it has been put in doubt again: confirm it, or delete it.

Wherever that stops, no subscription is missing, and any that may be wrong is in doubt.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar

from postdate.contract.errors import Unavailable
from postdate.contract.limits import MINUTE_MS
from postdate.server.aws.clock import Clock
from postdate.server.aws.workers import Workers
from postdate.server.endpoints.record import Endpoint
from postdate.server.endpoints.store import EndpointStore
from postdate.server.names import Qualified, TenantId, bare, qualify, tenant_of
from postdate.server.record import Record, service
from postdate.server.store import keys
from postdate.server.store.items import Write
from postdate.server.store.keys import HIGHEST, LOWEST, Key
from postdate.server.store.records import Store
from postdate.server.store.table import Table, VersionConflict

_PAGE_ITEMS = 5000

ABANDONED_AFTER_MS = 5 * MINUTE_MS  # By then the request that put a subscription in doubt has certainly ended.
_MOST_SETTLED_AT_ONCE = 100


@dataclass(frozen=True, kw_only=True)
class Subscription(Record):
    """Lets a publish find an endpoint by one of its `topics`. The endpoint's own item is the truth."""

    pattern: str
    endpoint: Qualified
    in_doubt_since: int | None = None
    """Set while it may not agree with the endpoint. A publish then checks it against the endpoint."""
    endpoint_created_at: int = 0


@dataclass(frozen=True, kw_only=True)
class SubscriberCount(Record):
    pattern: Qualified
    count: int = 0


class SubscriberCountStore(Store[SubscriberCount]):
    record_type = SubscriberCount
    format_version = 2

    def key(self, record: SubscriberCount) -> Key:
        return keys.subscriber_count(record.pattern)

    def get(self, pattern: Qualified) -> SubscriberCount:
        return self._get(keys.subscriber_count(pattern)) or SubscriberCount(pattern=pattern)

    def of(self, tenant: TenantId, patterns: Iterable[str]) -> dict[str, int]:
        wanted = (keys.subscriber_count(qualify(tenant, pattern)) for pattern in sorted(patterns))
        return {bare(count.pattern): count.count for count in self._get_many(wanted)}

    def starting_with(self, tenant: TenantId, prefix: str) -> dict[str, int]:
        items = self.table.query_all(
            keys.partition_of(tenant, keys.SUBSCRIBER_COUNTS),
            (prefix or LOWEST, prefix + HIGHEST),
            page_size=_PAGE_ITEMS,
        )
        return {bare(count.pattern): count.count for count in map(self.decode, items)}

    def changed_by(self, subscription: Subscription, difference: int) -> Write:
        before = self.get(qualify(tenant_of(subscription.endpoint), subscription.pattern))
        after = replace(before, count=before.count + difference)
        return replace(self.stage(after).write, is_delete=after.count <= 0)


class SubscriptionStore(Store[Subscription]):
    record_type = Subscription
    format_version = 2
    stored_names: ClassVar[dict[str, str]] = {"in_doubt_since": "marked_at"}

    def __init__(self, table: Table, counts: SubscriberCountStore) -> None:
        super().__init__(table)
        self.counts = counts

    def key(self, record: Subscription) -> Key:
        return keys.subscription(record.pattern, record.endpoint)

    def get(self, pattern: str, endpoint: Qualified) -> Subscription | None:
        return self._get(keys.subscription(pattern, endpoint))

    def all(self, tenant: TenantId, pattern: str) -> Iterator[Subscription]:
        return self._all(keys.subscribers(qualify(tenant, pattern)), _PAGE_ITEMS)

    def save(self, record: Subscription) -> Subscription:
        """A new one is counted in the same transaction. Raises VersionConflict."""
        staged = self.stage(record)
        counting = [] if record.version else [self.counts.changed_by(record, 1)]
        self.table.commit(staged.write, *counting)
        return staged.record

    def delete(self, record: Subscription) -> None:
        """Raises VersionConflict if it, or its pattern's count, has changed."""
        self.table.commit(self.versioned_delete(record), self.counts.changed_by(record, -1))


def patterns_of(endpoint: Endpoint | None) -> set[str]:
    return endpoint.settings.patterns if endpoint else set()


@dataclass(frozen=True)
class Doubt:
    subscription: Subscription
    is_new: bool


@service
class Subscriptions:
    store: SubscriptionStore
    endpoints: EndpointStore
    workers: Workers
    clock: Clock

    def doubt(self, pattern: str, endpoint: Qualified) -> Doubt:
        """It always writes. The new version stops an earlier request from settling this subscription."""
        tries = self.store.table.tries()
        while True:
            next(tries)
            found = self.store.get(pattern, endpoint) or Subscription(pattern=pattern, endpoint=endpoint)
            with suppress(VersionConflict):
                return Doubt(self.store.save(replace(found, in_doubt_since=self.clock.now())), is_new=not found.version)

    def settle(self, doubtful: Subscription, endpoint: Endpoint | None) -> None:
        """It may fail, because a subscription that stays in doubt costs a publish only one more read."""
        with suppress(Unavailable):
            for _ in self.store.table.tries():
                try:
                    if endpoint and doubtful.pattern in patterns_of(endpoint):
                        self.store.save(replace(doubtful, in_doubt_since=None, endpoint_created_at=endpoint.created_at))
                    else:
                        self.store.delete(doubtful)
                    return
                except VersionConflict:
                    if self.store.get(doubtful.pattern, doubtful.endpoint) != doubtful:
                        return

    def settle_abandoned(self, subscriptions: Sequence[Subscription]) -> bool:
        """Finishes some of what failed requests left in doubt. Says whether there was any."""
        latest = self.clock.now() - ABANDONED_AFTER_MS
        abandoned = [
            found for found in subscriptions if found.in_doubt_since is not None and found.in_doubt_since <= latest
        ]
        self.workers.map(
            lambda doubtful: self.settle(doubtful, self.endpoints.get(doubtful.endpoint)),
            abandoned[:_MOST_SETTLED_AT_ONCE],
        )
        return bool(abandoned)

    def restore(self, endpoint: Endpoint) -> None:
        """Makes sure that the endpoint has all its subscriptions."""

        def restore_one(pattern: str) -> None:
            found = self.store.get(pattern, endpoint.name)
            if found is None or (found.in_doubt_since is None and found.endpoint_created_at != endpoint.created_at):
                self.doubt(pattern, endpoint.name)

        self.workers.map(restore_one, sorted(patterns_of(endpoint)))

    def doubt_if_unwanted(self, found: Subscription) -> None:
        if found.in_doubt_since is None and found.pattern not in patterns_of(self.endpoints.get(found.endpoint)):
            self.doubt(found.pattern, found.endpoint)
