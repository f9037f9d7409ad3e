"""Publishing Postdate's own events. deliveries/own_events.py stores them."""

from dataclasses import replace

from postdate.server.aws import deadline
from postdate.server.deliveries.create_request import CreateRequest
from postdate.server.deliveries.message import Message
from postdate.server.deliveries.own_events import OwnEvent, UnpublishedStore, audience_of
from postdate.server.names import qualify
from postdate.server.record import service
from postdate.server.store.jobs import Job
from postdate.server.topics.publisher import Publisher

_EVENTS_PER_STEP = 10
_SLOW_EVENT_SECONDS = 20


@service
class OwnEventPublisher:
    unpublished: UnpublishedStore
    publisher: Publisher

    def step(self, job: Job) -> str | None:
        """Each is published under its own id, so a repeat only finishes what is left of it."""
        published: list[OwnEvent] = []
        for event in self.unpublished.get(job.name).events[:_EVENTS_PER_STEP]:
            if published and deadline.seconds_left() < _SLOW_EVENT_SECONDS:
                break
            message = Message(body=event.payload.encode(), body_kind="payload", order_key=event.order_key)
            for tenant in audience_of(job.name):
                request = CreateRequest(message=message, tenant=tenant, id=qualify(tenant, event.id))
                self.publisher.publish(event.topic, request, allow_empty=True)
            published.append(event)
        if not published:
            return None
        _, left = self.unpublished.change(
            lambda: self.unpublished.get(job.name),
            lambda found: replace(found, events=tuple(event for event in found.events if event not in published)),
        )
        return "more" if left.events else None
