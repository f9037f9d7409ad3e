"""Keeping subscriptions in step with their endpoints.

A change can touch 200 subscriptions, which is too many for one transaction. So it takes three steps:

1. Mark each subscription that is to be added or removed, creating it if need be.
2. Write the endpoint, on condition of the version that was read before step 1.
3. Settle each of them, unless it has been marked again: confirm it, or delete it.

Wherever that stops, no subscription is missing, and any that may be wrong is marked.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from postdate.contract.errors import Unavailable
from postdate.contract.limits import MINUTE_MS
from postdate.contract.topics import widest
from postdate.server.aws.clock import Clock
from postdate.server.aws.table import Item, VersionConflict, value_of
from postdate.server.aws.workers import Workers
from postdate.server.endpoints.record import Endpoint
from postdate.server.endpoints.store import EndpointStore
from postdate.server.record import replace
from postdate.server.service import service
from postdate.server.topics.subscription_store import SUBSCRIBERS_PREFIX, Subscription, SubscriptionStore

ABANDONED_AFTER_MS = 5 * MINUTE_MS  # By then the request that marked a subscription has certainly ended.
_MOST_SETTLED_AT_ONCE = 100


def patterns_of(endpoint: Endpoint | None) -> set[str]:
    """Those that it needs a subscription for. An endpoint with `a.*` and `a.b` is one subscriber of `a.b`."""
    return widest(set(endpoint.settings.topics)) if endpoint else set()


@dataclass(frozen=True)
class Mark:
    subscription: Subscription
    is_new: bool


@service
class Subscriptions:
    store: SubscriptionStore
    endpoints: EndpointStore
    workers: Workers
    clock: Clock

    def mark(self, pattern: str, endpoint: str) -> Mark:
        """It always writes. The new version stops an earlier request from settling this subscription."""
        tries = self.store.table.tries()
        while True:
            next(tries)
            found = self.store.get(pattern, endpoint) or Subscription(pattern=pattern, endpoint=endpoint)
            with suppress(VersionConflict):
                return Mark(self.store.save(replace(found, marked_at=self.clock.now())), is_new=not found.version)

    def settle(self, marked: Subscription, endpoint: Endpoint | None) -> None:
        """It may fail, because a subscription that stays marked costs a publish only one more read."""
        with suppress(Unavailable):
            for _ in self.store.table.tries():
                try:
                    if endpoint and marked.pattern in patterns_of(endpoint):
                        self.store.save(replace(marked, marked_at=None, endpoint_created_at=endpoint.created_at))
                    else:
                        self.store.delete(marked)
                    return
                except VersionConflict:
                    if self.store.get(marked.pattern, marked.endpoint) != marked:
                        return

    def settle_abandoned(self, subscriptions: Sequence[Subscription]) -> bool:
        """Finishes some of what failed requests left marked. Says whether there was any."""
        latest = self.clock.now() - ABANDONED_AFTER_MS
        abandoned = [found for found in subscriptions if found.marked_at is not None and found.marked_at <= latest]
        self.workers.map(
            lambda marked: self.settle(marked, self.endpoints.get(marked.endpoint)), abandoned[:_MOST_SETTLED_AT_ONCE]
        )
        return bool(abandoned)

    def restore(self, endpoint: Endpoint) -> None:
        """Makes sure that the endpoint has all its subscriptions."""

        def restore_one(pattern: str) -> None:
            found = self.store.get(pattern, endpoint.name)
            if found is None or (found.marked_at is None and found.endpoint_created_at != endpoint.created_at):
                self.mark(pattern, endpoint.name)

        self.workers.map(restore_one, sorted(patterns_of(endpoint)))

    def migrate(self, item: Item) -> None:
        """For each item of the table. The first release changes endpoints without touching their subscriptions."""
        if self.endpoints.holds(item):
            self.restore(self.endpoints.decode(item))
        elif value_of(item, "pk").startswith(SUBSCRIBERS_PREFIX):
            found = self.store.decode(item)
            if found.marked_at is None and found.pattern not in patterns_of(self.endpoints.get(found.endpoint)):
                self.mark(found.pattern, found.endpoint)
