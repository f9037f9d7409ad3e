"""Many deliveries at once."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from postdate.contract.errors import NotFound, Problem, Unavailable
from postdate.contract.problems import describe
from postdate.contract.requests.deliveries import BulkCreate, CreateDelivery
from postdate.contract.requests.fields import read
from postdate.contract.requests.selectors import BulkAction, BulkErase, BulkReplay
from postdate.contract.times import to_datetime
from postdate.contract.views.deliveries import BulkCountView, BulkCreatedView, BulkErasedView, BulkItemView
from postdate.server.deliveries.create_request import CreateRequest
from postdate.server.deliveries.inserter import Stored
from postdate.server.deliveries.requests import create_request
from postdate.server.deliveries.views import Wait, delivery_view
from postdate.server.groups.bulk_rules import BulkRequest
from postdate.server.groups.requests import cancel_request, erase_request, replay_request
from postdate.server.names import Qualified, bare
from postdate.server.store.groups import tag_group
from postdate_api.routing import Call, Reply, Routes, reply

routes = Routes()


@routes.add("POST", "/v1/bulk/create", "write", {200: BulkCreatedView}, keyed=True)
def bulk_create(call: Call, body: BulkCreate) -> Reply:
    """Schedule up to 100 deliveries, each with a status of its own."""
    key = call.idempotency_key
    requests = [_read_one(call, given, key and f"{key}\n{place}") for place, given in enumerate(body.deliveries)]
    results = call.app.creator.create_many(requests)
    # The answer is a 200, so the API's own count of errors does not show these.
    if failures := [result for result in results if isinstance(result, Unavailable)]:
        call.app.telemetry.count("BulkItemFailures", len(failures))
        call.app.telemetry.log_error(
            "bulk_items_failed", failures[0], route="POST /v1/bulk/create", count=len(failures)
        )
    waits = call.app.overviews.waits([result.delivery for result in results if isinstance(result, Stored)])
    return reply(BulkCreatedView(items=[_item(call, result, waits) for result in results]))


@routes.add("POST", "/v1/bulk/cancel", "write", {200: BulkCountView})
def bulk_cancel(call: Call, body: BulkAction) -> Reply:
    """Cancel the pending deliveries that match. By `tag` or `ids`, it takes the dead ones too."""
    return reply(_run(call, cancel_request(body, call.tenant, call.by)))


@routes.add("POST", "/v1/bulk/replay", "write", {200: BulkCountView})
def bulk_replay(call: Call, body: BulkReplay) -> Reply:
    """Replay the dead deliveries that match, or with the state `cancelled` undo cancels."""
    return reply(_run(call, replay_request(body, call.tenant, call.by)))


@routes.add("POST", "/v1/bulk/erase", "admin", {200: BulkErasedView})
def bulk_erase(call: Call, body: BulkErase) -> Reply:
    """Cancel the deliveries that match, and strip all that they carried."""
    request = erase_request(body, call.tenant, call.by)
    selection, names = request.selection, []
    if selection.tag and not body.cursor:
        tagged = call.app.schedules.in_group(tag_group(call.tenant, selection.tag))
        names = [found.name for found in tagged if selection.covers(found.message, found.updated_at)]
    if body.schedules and not body.dry_run:  # First, or they could make batches that the erase would not take.
        call.app.workers.map(partial(_delete_schedule, call), names)
    return reply(BulkErasedView(**vars(_run(call, request)), schedules=[bare(name) for name in names]))


def _delete_schedule(call: Call, name: Qualified) -> None:
    with suppress(NotFound), call.audited("delete_schedule", name):
        call.app.schedule_manager.delete(name)


def _read_one(call: Call, given: object, idempotency_key: str | None) -> CreateRequest | Problem:
    try:
        return create_request(read(CreateDelivery, given), call.tenant, call.by, idempotency_key, call.trace)
    except Problem as problem:
        return problem


def _item(call: Call, result: Stored | Problem, waits: Mapping[Qualified, Wait]) -> BulkItemView:
    if isinstance(result, Problem):
        error = describe(result)
        return BulkItemView(status=error.status, error=error)
    view = delivery_view(result.delivery, call.scope, waits.get(result.delivery.id))
    return BulkItemView(status=202 if result.is_new else 200, delivery=view)


def _run(call: Call, request: BulkRequest) -> BulkCountView:
    result = call.app.bulk_actions.run(request)
    as_of = to_datetime(result.as_of)
    return BulkCountView(count=result.count, in_flight=result.in_flight, as_of=as_of, cursor=result.cursor)
