"""Publishing to a topic."""

from postdate.contract.requests.topics import PublishToTopic
from postdate.contract.views.topics import PublishedView
from postdate.server.deliveries.requests import create_request
from postdate.server.deliveries.views import delivery_view
from postdate_api.routing import Call, Reply, Routes, reply

routes = Routes()


@routes.add("POST", "/v1/topics/{topic}", "write", {202: PublishedView, 200: PublishedView}, keyed=True)
def publish_event(call: Call, topic: str, body: PublishToTopic) -> Reply:
    """Schedule one delivery for each endpoint of a topic. 200 for a repeat that had nothing left to do."""
    request = create_request(body, call.tenant, call.by, call.idempotency_key, call.trace)
    published = call.app.publisher.publish(topic, request, allow_empty=body.allow_empty)
    copies = [copy.delivery for copy in published.copies]
    waits = call.app.overviews.waits(copies)
    items = [delivery_view(copy, call.scope, waits.get(copy.id)) for copy in copies]
    view = PublishedView(event_id=published.event_id, count=published.count, items=items)
    return reply(view, 202 if published.is_new else 200)
