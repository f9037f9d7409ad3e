"""Publishing an event: one delivery for each endpoint that subscribes to its topic."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace

from postdate.contract.errors import Invalid
from postdate.contract.limits import MAX_COPIES_IN_AN_ANSWER
from postdate.contract.names import digest
from postdate.server.aws.clock import Clock
from postdate.server.aws.randomness import RandomSource
from postdate.server.aws.secrets import Secrets
from postdate.server.bodies.store import BodyStore
from postdate.server.deliveries.create_request import CreateRequest, id_conflict
from postdate.server.deliveries.destinations import Destinations, check_headers_are_free
from postdate.server.deliveries.events import Event, copy_id
from postdate.server.deliveries.fan_outs import FanOuts
from postdate.server.deliveries.inserter import Stored
from postdate.server.deliveries.store import DeliveryStore
from postdate.server.endpoints.subscribers import Recipients, SubscriberFinder
from postdate.server.names import Qualified, bare, qualify
from postdate.server.record import Record, service
from postdate.server.store import keys
from postdate.server.store.keys import Key
from postdate.server.store.records import Attributes, Store, expiry
from postdate.server.store.table import Table, VersionConflict
from postdate.server.store.timer_queue import Timers
from postdate.server.store.timers import Timer


@dataclass(frozen=True, kw_only=True)
class Publication(Record):
    id: Qualified
    endpoints: tuple[Qualified, ...]
    """The topic's subscribers when the event was first published: the first 100, if there were more."""
    endpoints_created_at: Recipients = field(default_factory=dict)
    """Tells each endpoint from a later one of the same name."""
    fingerprint: str
    created_at: int
    due_at: int
    more_endpoints: int = 0
    """How many subscribers there were besides those. A fan-out makes their copies."""

    @property
    def count(self) -> int:
        return len(self.endpoints) + self.more_endpoints


class PublicationStore(Store[Publication]):
    record_type = Publication
    format_version = 2

    def __init__(self, table: Table, retention_ms: int) -> None:
        super().__init__(table)
        self._retention_ms = retention_ms

    def key(self, record: Publication) -> Key:
        return keys.publication(record.id)

    def get(self, publication_id: Qualified) -> Publication | None:
        return self._get(keys.publication(publication_id))

    def _attributes(self, record: Publication) -> Attributes:
        return expiry(max(record.due_at, record.created_at) + self._retention_ms)


@dataclass(frozen=True)
class Published:
    event_id: str
    count: int
    copies: list[Stored]
    """The first of them. A fan-out makes the rest."""
    is_new: bool
    """False for a repeat that had nothing left to store."""


@service
class Publisher:
    publications: PublicationStore
    subscribers: SubscriberFinder
    deliveries: DeliveryStore
    bodies: BodyStore
    destinations: Destinations
    fan_outs: FanOuts
    secrets: Secrets
    timers: Timers
    clock: Clock
    random: RandomSource

    def publish(self, topic: str, request: CreateRequest, *, allow_empty: bool = False) -> Published:
        """The set of subscribers is stored before any copy is made, so that a repeat finishes the same set."""
        publication_id = digest(topic, bare(request.id)) if request.id else self.random.token(15)
        event = Event(
            publication_id=qualify(request.tenant, publication_id),
            topic=topic,
            request=request,
            fingerprint=request.fingerprint(self.secrets.master()),
            created_at=self.clock.now(),
        )
        tries = self.publications.table.tries()
        while True:
            next(tries)
            if request.id and (publication := self.publications.get(event.publication_id)):
                return self._repeat(event, publication)
            with suppress(VersionConflict):
                return self._publish_new(event, allow_empty)

    def _publish_new(self, event: Event, allow_empty: bool) -> Published:
        """Raises VersionConflict if another publish of the same event stores its set first."""
        tenant = event.request.tenant
        due_at = event.request.delivery(qualify(tenant, event.id), event.fingerprint, event.created_at).due_at
        self.destinations.check(tenant, event.request.message, None)
        recipients = self.subscribers.find(tenant, event.topic)
        if not recipients and not allow_empty:
            fix = 'add it to the `topics` of one, or set "allow_empty": true'
            raise Invalid(f"no endpoint subscribes to {event.topic}; {fix}", field="topic", code="no_subscribers")
        first = dict(list(recipients.items())[:MAX_COPIES_IN_AN_ANSWER])
        publication = Publication(
            id=event.publication_id,
            endpoints=tuple(first),
            endpoints_created_at=first,
            more_endpoints=len(recipients) - len(first),
            fingerprint=event.fingerprint,
            created_at=event.created_at,
            due_at=due_at,
        )
        endpoints = self.destinations.endpoints.get_many(publication.endpoints)
        # Only an event whose subscribers have all been read is refused for one of them. Otherwise that copy dies alone.
        if not publication.more_endpoints:
            for endpoint in endpoints:
                check_headers_are_free(event.request.message, endpoint)
        self._check_id_is_free(event, publication)
        with self._sharing_body(event) if recipients else nullcontext(event) as shared:
            timer = self._store(shared, publication, recipients)
            try:
                copies = self.fan_outs.make_copies(shared, first, endpoints, is_late=False)
            finally:
                self.timers.arm([timer])
        return Published(event.id, publication.count, copies, is_new=not copies or any(c.is_new for c in copies))

    @contextmanager
    def _sharing_body(self, event: Event) -> Iterator[Event]:
        """A large body becomes one object, however many copies are made."""
        with self.bodies.sharing(event.request.message, keys.event(event.publication_id)) as message:
            yield replace(event, request=replace(event.request, message=message))

    def _store(self, event: Event, publication: Publication, recipients: Recipients) -> Timer | None:
        # The fan-out covers the first recipients too, so the event reaches all of them even if this request fails.
        writes, timer = self.fan_outs.prepare(event, recipients) if publication.more_endpoints else ([], None)
        if event.request.id:
            writes.insert(0, self.publications.stage(publication).write)
        if writes:
            self.publications.table.commit(*writes)
        return timer

    def _check_id_is_free(self, event: Event, publication: Publication) -> None:
        """A copy can outlive the record of its publication, and then it still shows that the id was used."""
        if event.request.id:
            ids = [copy_id(publication.id, name) for name in publication.endpoints]
            for copy in self.deliveries.get_without_bodies(ids).values():
                if copy.fingerprint and not event.request.repeats(copy.fingerprint, self.secrets.master()):
                    raise id_conflict(event.id)

    def _repeat(self, event: Event, publication: Publication) -> Published:
        if not event.request.repeats(publication.fingerprint, self.secrets.master()):
            raise id_conflict(event.id)
        ids = [copy_id(publication.id, name) for name in publication.endpoints]
        if len(made := self.deliveries.get_without_bodies(ids)) == len(ids):
            return Published(
                event.id, publication.count, [Stored(made[id_], is_new=False) for id_ in ids], is_new=False
            )
        first = {name: publication.endpoints_created_at[name] for name in publication.endpoints}
        endpoints = self.destinations.endpoints.get_many(publication.endpoints)
        with self._sharing_body(replace(event, created_at=publication.created_at)) as shared:
            copies = self.fan_outs.make_copies(shared, first, endpoints, is_late=True)
        return Published(event.id, publication.count, copies, is_new=any(copy.is_new for copy in copies))
