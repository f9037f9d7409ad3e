"""Finding the endpoints that subscribe to a topic."""

from postdate.contract.topics import is_own_topic, patterns_covering, subscribes_to
from postdate.server.aws.workers import Workers
from postdate.server.endpoints.store import EndpointStore
from postdate.server.endpoints.subscriptions import Subscriptions
from postdate.server.names import Qualified, TenantId
from postdate.server.record import service
from postdate.server.store.migrations import Migrations

Recipients = dict[Qualified, int]
"""Endpoints by name, each with the time of its creation, which tells it from a later one of the same name."""


@service
class SubscriberFinder:
    subscriptions: Subscriptions
    endpoints: EndpointStore
    migrations: Migrations
    workers: Workers

    def find(self, tenant: TenantId, topic: str) -> Recipients:
        """In the order of their names."""
        if self.migrations.has_pointers(tenant, 2) and (
            not is_own_topic(topic) or self.migrations.has_pointers(tenant, 3)
        ):
            recipients, unchecked = self._by_subscription(tenant, topic)
            candidates = iter(self.endpoints.get_many(sorted(unchecked)))
        else:
            recipients, candidates = {}, self.endpoints.all(tenant)
        for endpoint in candidates:
            if subscribes_to(topic, endpoint.settings.patterns):
                recipients[endpoint.name] = endpoint.created_at
        return dict(sorted(recipients.items()))

    def _by_subscription(self, tenant: TenantId, topic: str) -> tuple[Recipients, set[Qualified]]:
        """The endpoints that certainly subscribe, and the names of those that may."""
        store = self.subscriptions.store
        by_pattern = self.workers.map(
            lambda pattern: list(store.all(tenant, pattern)), sorted(patterns_covering(topic))
        )
        found = [subscription for subscriptions in by_pattern for subscription in subscriptions]
        self.subscriptions.settle_abandoned(found)
        confirmed = {one.endpoint: one.endpoint_created_at for one in found if one.in_doubt_since is None}
        return confirmed, {one.endpoint for one in found} - confirmed.keys()
