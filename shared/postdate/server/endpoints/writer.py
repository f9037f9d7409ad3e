"""Writing an endpoint together with its subscriptions, within the limit on a topic's subscribers.

subscriptions.py explains the steps.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress

from postdate.contract.errors import Invalid
from postdate.contract.limits import MAX_TOPIC_SUBSCRIBERS
from postdate.contract.topics import patterns_covering, widest
from postdate.server.aws.workers import Workers
from postdate.server.credentials.tenants import Tenants
from postdate.server.endpoints.record import Endpoint, EndpointSettings
from postdate.server.endpoints.store import EndpointStore
from postdate.server.endpoints.subscriptions import Doubt, SubscriberCountStore, Subscriptions, patterns_of
from postdate.server.names import Qualified, TenantId, tenant_of
from postdate.server.record import service
from postdate.server.store.items import Write
from postdate.server.store.table import VersionConflict


@service
class SubscriberLimit:
    """Wildcards count towards it."""

    counts: SubscriberCountStore
    subscriptions: Subscriptions

    def check(self, name: Qualified, added: set[str], removed: set[str], *, unstored: Collection[str] = ()) -> None:
        """Raises Invalid if an added pattern takes a topic over the limit.

        A change stores its added and removed subscriptions, and so has them counted, before it calls this. Then of two
        requests for a topic's last place, at least one sees the other. A dry run names the `unstored` ones instead.
        """
        for topic in self._topics_counted_over_the_limit(tenant_of(name), added, removed, unstored) if added else ():
            self._require_room(topic, name)

    def _require_room(self, topic: str, name: Qualified) -> None:
        """The counts can be too high: they include subscriptions in doubt, of which one endpoint may have several."""
        for _ in self.counts.table.tries():
            covering = sorted(patterns_covering(topic))
            counted = [
                found for pattern in covering for found in self.subscriptions.store.all(tenant_of(name), pattern)
            ]
            if len({name, *(found.endpoint for found in counted)}) <= MAX_TOPIC_SUBSCRIBERS:
                return
            if not self.subscriptions.settle_abandoned(counted):
                fix = "remove one, or split the topic"
                detail = f"would give {topic} more than {MAX_TOPIC_SUBSCRIBERS:,} subscribers; {fix}"
                raise Invalid(detail, field="topics", code="too_many_subscribers")

    def _topics_counted_over_the_limit(
        self, tenant: TenantId, added: set[str], removed: set[str], unstored: Collection[str]
    ) -> Iterator[str]:
        counts = self.counts.of(tenant, {wider for pattern in added for wider in patterns_covering(pattern)})
        for wildcard in sorted(pattern for pattern in added if pattern.endswith("*")):
            counts |= self.counts.starting_with(tenant, wildcard.removesuffix("*"))
        counts |= {pattern: counts.get(pattern, 0) + 1 for pattern in unstored}
        for topic in sorted(counts):
            covering = patterns_covering(topic)
            subscribers = sum(counts.get(pattern, 0) for pattern in covering) - len(covering & removed)
            if subscribers > MAX_TOPIC_SUBSCRIBERS and covering & added:
                yield topic


@service
class EndpointWriter:
    endpoints: EndpointStore
    subscriptions: Subscriptions
    limit: SubscriberLimit
    tenants: Tenants
    workers: Workers

    def change(
        self,
        read: Callable[[], Endpoint],
        rule: Callable[[Endpoint], Endpoint],
        save: Callable[[Endpoint, Endpoint, Sequence[Write]], Endpoint],
    ) -> tuple[Endpoint, Endpoint]:
        """As `Store.change`. It raises, and changes nothing, if a topic or the portal would be over its limit."""
        doubts: list[Doubt] = []
        listing: list[Write] = []

        def apply_and_doubt(before: Endpoint) -> Endpoint:
            after = rule(before)
            stored = before if before.version else None
            listing[:] = self._portal_listing(after.name, stored, is_portal=after.settings.portal)
            old, new = patterns_of(stored), patterns_of(after)
            doubts[:] = self._doubt(after.name, old ^ new)
            try:
                self.limit.check(after.name, added=new - old, removed=old - new)
            except Invalid:
                # One that was there already may be what another request for this endpoint relies on.
                unwanted = [doubt for doubt in doubts if doubt.is_new and doubt.subscription.pattern not in old]
                self._settle(unwanted, None)
                raise
            return after

        before, after = self.endpoints.change(read, apply_and_doubt, save=lambda old, new: save(old, new, listing))
        # A publish reads its patterns one by one, so it could read a new pattern too early and the old one too late.
        # The old one therefore stays in doubt, and a later publish deletes it.
        self._settle([doubt for doubt in doubts if not _was_replaced(doubt.subscription.pattern, after)], after)
        # A create cannot see that others created and deleted this name meanwhile, and took its subscriptions along.
        self.subscriptions.restore(after)
        return before, after

    def check(self, name: Qualified, current: Endpoint | None, settings: EndpointSettings) -> None:
        """For a dry run. Raises if `change` would."""
        self._portal_listing(name, current, is_portal=settings.portal)
        old, new = patterns_of(current), settings.patterns
        unstored = [pattern for pattern in new - old if self.subscriptions.store.get(pattern, name) is None]
        self.limit.check(name, added=new - old, removed=old - new, unstored=unstored)

    def delete(self, name: Qualified) -> None:
        doubts: list[Doubt] = []
        tries = self.endpoints.table.tries()
        while endpoint := self.endpoints.get(name):
            next(tries)
            listing = self._portal_listing(name, endpoint, is_portal=False)
            doubts = self._doubt(name, patterns_of(endpoint))
            with suppress(VersionConflict):
                self.endpoints.table.commit(self.endpoints.versioned_delete(endpoint), *listing)
                break
        self._settle(doubts, None)

    def _portal_listing(self, name: Qualified, stored: Endpoint | None, *, is_portal: bool) -> list[Write]:
        was_portal = stored is not None and stored.settings.portal
        return [] if was_portal == is_portal else [self.tenants.portal_list_write(name, is_listed=is_portal)]

    def _doubt(self, name: Qualified, patterns: set[str]) -> list[Doubt]:
        return self.workers.map(lambda pattern: self.subscriptions.doubt(pattern, name), sorted(patterns))

    def _settle(self, doubts: list[Doubt], endpoint: Endpoint | None) -> None:
        self.workers.map(lambda doubt: self.subscriptions.settle(doubt.subscription, endpoint), doubts)


def _was_replaced(pattern: str, endpoint: Endpoint) -> bool:
    """Whether the endpoint has dropped this pattern, but has a wider or narrower one that shares topics with it."""
    kept = patterns_of(endpoint)
    return pattern not in kept and any(len(widest({pattern, other})) == 1 for other in kept)
