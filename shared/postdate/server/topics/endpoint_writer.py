"""Writing an endpoint together with its subscriptions. subscriptions.py explains the steps."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from postdate.contract.errors import Invalid
from postdate.contract.topics import widest
from postdate.server.aws.table import VersionConflict
from postdate.server.aws.workers import Workers
from postdate.server.endpoints.record import Endpoint
from postdate.server.endpoints.store import EndpointStore
from postdate.server.service import service
from postdate.server.topics.subscriber_limit import SubscriberLimit
from postdate.server.topics.subscriptions import Mark, Subscriptions, patterns_of


@service
class SubscribingEndpointWriter:
    endpoints: EndpointStore
    subscriptions: Subscriptions
    limit: SubscriberLimit
    workers: Workers

    def change(self, read: Callable[[], Endpoint], rule: Callable[[Endpoint], Endpoint]) -> tuple[Endpoint, Endpoint]:
        """As `Store.change`. Raises Invalid, and changes nothing, if a topic would get too many subscribers."""
        marks: list[Mark] = []

        def apply_and_mark(before: Endpoint) -> Endpoint:
            after = rule(before)
            old, new = patterns_of(before if before.version else None), patterns_of(after)
            marks[:] = self._mark(after.name, old ^ new)
            try:
                self.limit.check(after.name, added=new - old, removed=old - new)
            except Invalid:
                # One that was there already may be what another request for this endpoint relies on.
                unwanted = [mark for mark in marks if mark.is_new and mark.subscription.pattern not in old]
                self._settle(unwanted, None)
                raise
            return after

        before, after = self.endpoints.change(read, apply_and_mark)
        # A publish reads its patterns one by one, so it could read a new pattern too early and the old one too late.
        # The old one therefore stays marked, and a later publish deletes it.
        self._settle([mark for mark in marks if not _was_replaced(mark.subscription.pattern, after)], after)
        # A create cannot see that others created and deleted this name meanwhile, and took its subscriptions along.
        self.subscriptions.restore(after)
        return before, after

    def check(self, name: str, current: Endpoint | None, topics: Iterable[str]) -> None:
        """For a dry run. Raises Invalid if a change to these topics would be refused."""
        old, new = patterns_of(current), widest(set(topics))
        unstored = [pattern for pattern in new - old if self.subscriptions.store.get(pattern, name) is None]
        self.limit.check(name, added=new - old, removed=old - new, unstored=unstored)

    def delete(self, name: str) -> None:
        marks: list[Mark] = []
        tries = self.endpoints.table.tries()
        while endpoint := self.endpoints.get(name):
            next(tries)
            marks = self._mark(name, patterns_of(endpoint))
            with suppress(VersionConflict):
                self.endpoints.delete(endpoint)
                break
        self._settle(marks, None)

    def _mark(self, name: str, patterns: set[str]) -> list[Mark]:
        return self.workers.map(lambda pattern: self.subscriptions.mark(pattern, name), sorted(patterns))

    def _settle(self, marks: list[Mark], endpoint: Endpoint | None) -> None:
        self.workers.map(lambda mark: self.subscriptions.settle(mark.subscription, endpoint), marks)


def _was_replaced(pattern: str, endpoint: Endpoint) -> bool:
    """Whether the endpoint has dropped this pattern, but has a wider or narrower one that shares topics with it."""
    kept = patterns_of(endpoint)
    return pattern not in kept and any(len(widest({pattern, other})) == 1 for other in kept)
