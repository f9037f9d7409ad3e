"""A topic's event, and the making of its copies: one delivery for each endpoint that subscribes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from postdate.contract.errors import Invalid
from postdate.contract.names import OWN_PREFIX, derived_id
from postdate.server.aws.clock import Clock
from postdate.server.aws.workers import Workers
from postdate.server.bodies import inline
from postdate.server.deliveries import ledger, lifecycle
from postdate.server.deliveries.create_request import CreateRequest
from postdate.server.deliveries.destinations import Destinations, belongs_to, bind, with_priority_of
from postdate.server.deliveries.inserter import Inserter, Stored
from postdate.server.deliveries.record import Attempt, CopyOf, Delivery
from postdate.server.deliveries.writer import DeliveryWriter
from postdate.server.endpoints.record import Endpoint
from postdate.server.endpoints.store import DeletedEndpointStore
from postdate.server.endpoints.subscribers import Recipients
from postdate.server.names import Qualified, bare, qualify, tenant_of
from postdate.server.record import Record, service
from postdate.server.store import keys
from postdate.server.store.items import Item
from postdate.server.store.keys import Key
from postdate.server.store.records import Attributes, Store
from postdate.server.store.table import VersionConflict
from postdate.server.store.timer_queue import Timers
from postdate.server.store.timers import Timer


def copy_id(publication_id: Qualified, endpoint: Qualified) -> Qualified:
    """It is the same whoever makes the copy, and an id is stored only once. So no copy is ever made twice."""
    return qualify(tenant_of(publication_id), derived_id(bare(publication_id), bare(endpoint)))


@dataclass(frozen=True, kw_only=True)
class Event(Record):
    """It is stored only while a fan-out has copies left to make. Nothing else here holds the message."""

    publication_id: Qualified
    topic: str
    request: CreateRequest
    fingerprint: str
    created_at: int

    @property
    def id(self) -> str:
        return bare(self.request.id) or OWN_PREFIX + bare(self.publication_id)

    def copy_for(self, endpoint: Qualified, endpoint_created_at: int) -> Delivery:
        """However late it is made, it counts as created when the event was accepted."""
        addressed = replace(self.request, message=replace(self.request.message, endpoint=endpoint))
        copy = addressed.delivery(copy_id(self.publication_id, endpoint), self.fingerprint, self.created_at)
        return replace(
            copy, endpoint_created_at=endpoint_created_at, copy_of=CopyOf(topic=self.topic, event_id=self.id)
        )


class EventStore(Store[Event]):
    record_type = Event
    format_version = 3
    outside_document: ClassVar[dict[str, Any]] = {"request": inline.OUTSIDE_DOCUMENT}
    attribute_names = inline.ATTRIBUTES

    def key(self, record: Event) -> Key:
        return keys.event(record.publication_id)

    def get(self, publication_id: Qualified) -> Event | None:
        """A serializable read, because a fan-out whose event is missing counts as finished."""
        return self._get_serializable(keys.event(publication_id))

    def _attributes(self, record: Event) -> Attributes:
        return inline.pack(record.request.message.body)

    def _fields(self, item: Item, document: dict[str, Any]) -> dict[str, Any]:
        return {**document, "request": inline.unpack(item, document["request"])}


@service
class Copier:
    inserter: Inserter
    writer: DeliveryWriter
    destinations: Destinations
    deleted_endpoints: DeletedEndpointStore
    timers: Timers
    workers: Workers
    clock: Clock

    def make(
        self, event: Event, recipients: Recipients, endpoints: Sequence[Endpoint], *, is_late: bool
    ) -> list[Stored]:
        """Stores each recipient's copy unless it exists, and gives it either way.

        `endpoints` are those that have the recipients' names now. `is_late` says that the event was accepted by an
        earlier request, so that newer events may have their copies already.
        """
        by_name = {endpoint.name: endpoint for endpoint in endpoints}
        outbox: list[Timer] = []

        def make_one(name: Qualified) -> Stored:
            copy, endpoint = event.copy_for(name, recipients[name]), by_name.get(name)
            if endpoint and belongs_to(copy, endpoint):
                copy = with_priority_of(bind(copy, endpoint), endpoint)
                try:
                    self.destinations.check(copy.tenant, copy.message, endpoint)
                except Invalid as refusal:
                    return self._store_dead(copy, refusal, outbox)
            else:  # It is stored all the same, and ends as any delivery to that endpoint does.
                copy = replace(copy, for_portal=self.deleted_endpoints.was_portal(name, recipients[name]))
            debounce = event.request.debounce and replace(event.request.debounce, scope=name, is_late=is_late)
            return self.inserter.insert(copy, debounce, outbox)

        try:
            return self.workers.map(make_one, list(recipients))
        finally:
            self.timers.arm(outbox)

    def _store_dead(self, copy: Delivery, refusal: Invalid, outbox: list[Timer]) -> Stored:
        """It is saved as an ending, so it is logged and counted as a dead letter, and gets its callback."""
        now = self.clock.now()
        attempt = Attempt(number=1, started_at=now, outcome="permanent", error=f"not sent: {refusal.detail}")
        dead = lifecycle.end(ledger.record(replace(copy, attempt_count=1), attempt), "dead", now, "rejected")
        tries = self.writer.table.tries()
        while (existing := self.writer.deliveries.get(copy.id)) is None:
            next(tries)
            with suppress(VersionConflict):
                return Stored(self.writer.save(copy, dead, outbox=outbox), is_new=True)
        return Stored(existing, is_new=False)
