"""Postdate's own events, from the change that raises one until it has been published.

An event is stored in its change's transaction, behind the earlier ones about the same name. A job then publishes them
in that order: see topics/own_events.py. So each change has one event, however often any step is interrupted.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from postdate.contract.errors import Unavailable
from postdate.contract.names import derived_id
from postdate.contract.views.events import EndpointEvent, RunEvent
from postdate.server.aws.randomness import RandomSource
from postdate.server.endpoints.subscribers import SubscriberFinder
from postdate.server.names import DEFAULT, Qualified, TenantId, tenant_of
from postdate.server.record import Record, service
from postdate.server.store import keys
from postdate.server.store.jobs import Jobs
from postdate.server.store.keys import Key
from postdate.server.store.records import Staged, Store, UnreadableItem

MAX_UNPUBLISHED = 200  # It keeps the item small. Past it, the changes themselves wait.


@dataclass(frozen=True, kw_only=True)
class OwnEvent:
    id: str
    topic: str
    payload: str
    order_key: str | None = None


@dataclass(frozen=True, kw_only=True)
class Unpublished(Record):
    """It is stored, and has a job, only while it holds some."""

    name: Qualified
    events: tuple[OwnEvent, ...] = ()


class UnpublishedStore(Store[Unpublished]):
    record_type = Unpublished
    format_version = 3

    def key(self, record: Unpublished) -> Key:
        return keys.own_events(record.name)

    def get(self, name: Qualified) -> Unpublished:
        """A serializable read, because a job that finds none counts as finished."""
        return self._get_serializable(keys.own_events(name)) or Unpublished(name=name)

    def stage(self, record: Unpublished) -> Staged[Unpublished]:
        staged = super().stage(record)
        return replace(staged, write=replace(staged.write, is_delete=not record.events))


def audience_of(name: Qualified) -> list[TenantId]:
    """The tenants whose endpoints may hear about this name."""
    return list(dict.fromkeys((DEFAULT, tenant_of(name))))


@service
class OwnEvents:
    store: UnpublishedStore
    subscribers: SubscriberFinder
    jobs: Jobs
    random: RandomSource

    def stage(self, name: Qualified, raised: Sequence[EndpointEvent | RunEvent]) -> list[Staged[Any]]:
        """For the transaction that changes this endpoint or schedule. Nothing, if no endpoint subscribes."""
        heard = [topic for topic in dict.fromkeys(one.type for one in raised) if self._is_heard(name, topic)]
        events = [self._as_stored(name, one) for one in raised if one.type in heard]
        if not events:
            return []
        earlier = self.store.get(name)
        if len(earlier.events) >= MAX_UNPUBLISHED:
            raise Unavailable("Earlier changes are still being reported; send the same request again shortly.")
        staged: list[Staged[Any]] = [self.store.stage(replace(earlier, events=(*earlier.events, *events)))]
        if not earlier.events:
            staged.append(self.jobs.stage(self.jobs.new("own_events", name)))
        return staged

    def _is_heard(self, name: Qualified, topic: str) -> bool:
        try:
            return any(self.subscribers.find(tenant, topic) for tenant in audience_of(name))
        except UnreadableItem:
            return True  # The event waits until that can be read, and the change does not.

    def _as_stored(self, name: Qualified, raised: EndpointEvent | RunEvent) -> OwnEvent:
        return OwnEvent(
            id=self.random.new_id(),
            topic=raised.type,
            payload=raised.as_json().decode(),
            order_key=derived_id("events about", name) if isinstance(raised, EndpointEvent) else None,
        )
