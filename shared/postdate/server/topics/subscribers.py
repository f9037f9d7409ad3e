"""Finding the endpoints that subscribe to a topic."""

from collections.abc import Callable

from postdate.contract.topics import patterns_covering, subscribes_to
from postdate.server.aws.workers import Workers
from postdate.server.endpoints.store import EndpointStore
from postdate.server.service import service
from postdate.server.topics.subscriptions import Subscriptions

Recipients = dict[str, int]
"""Endpoints by name, each with the time of its creation, which tells it from a later one of the same name."""


@service
class SubscriberFinder:
    subscriptions: Subscriptions
    endpoints: EndpointStore
    is_migrated: Callable[[], bool]
    workers: Workers

    def find(self, topic: str) -> Recipients:
        """In the order of their names."""
        if self.is_migrated():
            recipients, unchecked = self._by_subscription(topic)
            candidates = iter(self.endpoints.get_many(sorted(unchecked)))
        else:
            recipients, candidates = {}, self.endpoints.all()
        for endpoint in candidates:
            if subscribes_to(topic, endpoint.settings.topics):
                recipients[endpoint.name] = endpoint.created_at
        return dict(sorted(recipients.items()))

    def _by_subscription(self, topic: str) -> tuple[Recipients, set[str]]:
        """The endpoints that certainly subscribe, and the names of those that may."""
        store = self.subscriptions.store
        by_pattern = self.workers.map(lambda pattern: list(store.all(pattern)), sorted(patterns_covering(topic)))
        found = [subscription for subscriptions in by_pattern for subscription in subscriptions]
        self.subscriptions.settle_abandoned(found)
        confirmed = {one.endpoint: one.endpoint_created_at for one in found if one.marked_at is None}
        return confirmed, {one.endpoint for one in found} - confirmed.keys()
