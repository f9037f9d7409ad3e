"""The limit on a topic's subscribers, in which wildcards count."""

from collections.abc import Collection, Iterator

from postdate.contract.errors import Invalid
from postdate.contract.limits import MAX_TOPIC_SUBSCRIBERS
from postdate.contract.topics import patterns_covering
from postdate.server.service import service
from postdate.server.topics.subscription_store import SubscriberCountStore
from postdate.server.topics.subscriptions import Subscriptions


@service
class SubscriberLimit:
    counts: SubscriberCountStore
    subscriptions: Subscriptions

    def check(self, name: str, added: set[str], removed: set[str], *, unstored: Collection[str] = ()) -> None:
        """Raises Invalid if an added pattern takes a topic over the limit.

        A change stores its added and removed subscriptions, and so has them counted, before it calls this. Then of two
        requests for a topic's last place, at least one sees the other. A dry run names the `unstored` ones instead.
        """
        for topic in self._topics_counted_over_the_limit(added, removed, unstored) if added else ():
            self._require_room(topic, name)

    def _require_room(self, topic: str, name: str) -> None:
        """The counts can be too high: they include marked subscriptions, of which one endpoint may have several."""
        for _ in self.counts.table.tries():
            covering = sorted(patterns_covering(topic))
            counted = [found for pattern in covering for found in self.subscriptions.store.all(pattern)]
            if len({name, *(found.endpoint for found in counted)}) <= MAX_TOPIC_SUBSCRIBERS:
                return
            if not self.subscriptions.settle_abandoned(counted):
                fix = "remove one, or split the topic"
                detail = f"would give {topic} more than {MAX_TOPIC_SUBSCRIBERS:,} subscribers; {fix}"
                raise Invalid(detail, field="topics", code="too_many_subscribers")

    def _topics_counted_over_the_limit(
        self, added: set[str], removed: set[str], unstored: Collection[str]
    ) -> Iterator[str]:
        counts = self.counts.of({wider for pattern in added for wider in patterns_covering(pattern)})
        for wildcard in sorted(pattern for pattern in added if pattern.endswith("*")):
            counts |= self.counts.starting_with(wildcard.removesuffix("*"))
        counts |= {pattern: counts.get(pattern, 0) + 1 for pattern in unstored}
        for topic in sorted(counts):
            covering = patterns_covering(topic)
            subscribers = sum(counts.get(pattern, 0) for pattern in covering) - len(covering & removed)
            if subscribers > MAX_TOPIC_SUBSCRIBERS and covering & added:
                yield topic
