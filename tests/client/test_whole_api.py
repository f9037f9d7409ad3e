"""Both clients against the real handlers, and against the API's own description."""

import re
from datetime import date, timedelta
from typing import get_type_hints
from unittest.mock import patch

import httpx
import pytest

from postdate import Client, NotFound, Receipt, Unauthorized, verify
from postdate.client import options
from postdate.contract.requests.auth import OAuth2Input
from postdate.contract.requests.credentials import CreateKey
from postdate.contract.requests.deliveries import CreateDelivery, DebounceInput, PatchDelivery, PublishEvent
from postdate.contract.requests.endpoints import PutEndpoint
from postdate.contract.requests.messages import RetryInput
from postdate.contract.requests.portal import CreatePortalLink
from postdate.contract.requests.schedules import DropRuns, PutSchedule
from postdate.contract.requests.selectors import BulkAction, BulkErase, BulkReplay, ListDeliveries
from tests.client.conftest import URL


def use_deliveries(client, rig):
    receiver = rig.receiver(400, 200)
    made = client.send(receiver.url, {"user": 42}, delay=timedelta(days=3), tag="user:42")
    assert made.due_at - made.created_at == timedelta(days=3)
    assert [delivery.id for delivery in client.list(tag="user:42")] == [made.id]
    assert client.reschedule(made.id, delay=60).due_at - made.created_at == timedelta(minutes=1)
    rig.advance("2m")
    assert client.get(made.id).attempts[0].status == 400
    assert client.status().dead_letters == 1
    assert client.replay(made.id).state == "scheduled"
    rig.advance()
    assert receiver.requests[1].json() == {"user": 42}
    assert receiver.requests[1].verifies_with(client.signing_secret())
    assert client.put("mine", receiver.url, delay="300d").id == "mine"
    assert client.cancel("never-made", block=True).state == "cancelled"


def use_bulk(client, rig):
    receiver = rig.receiver(400)
    client.send_many({"url": receiver.url, "tag": "many", "delay": delay} for delay in (0, "1h", "2h"))
    rig.advance()
    assert client.count(tag="many").total == 3
    assert client.cancel_all(tag="many", state="pending") == 2
    assert client.replay_all(tag="many") == 1
    assert client.erase_all(tag="many") == 3


def use_endpoints(client, rig):
    receiver, rate = rig.receiver(), {"count": 2, "per": timedelta(seconds=5)}
    assert client.put_endpoint("acme", receiver.url, topics=["paid"], rate_limit=rate).rate_limit.per == 5
    assert client.pause_endpoint("acme").state == client.get_endpoint("acme").state == "paused"
    assert client.endpoint_stats("acme").items == []
    assert [copy.endpoint for copy in client.publish("paid", {"n": 1})] == ["acme"]
    old, new = client.signing_secret("acme"), client.rotate_signing_secret("acme", overlap=0)
    assert client.resume_endpoint("acme", retry_now=True).state == "active"
    rig.advance(10)
    assert [receiver.requests[0].verifies_with(secret) for secret in (old, new)] == [False, True]
    assert client.import_signing_secret("acme", old) == client.signing_secret("acme") == old
    assert client.patch_endpoint("acme", rate_limit=None, headers={"X-Token": "t0ken"}).rate_limit is None
    assert client.compare_endpoint("acme", receiver.url, topics=["paid"]).changes == ["headers.X-Token"]
    client.delete_endpoint("acme")
    assert list(client.list_endpoints()) == []


def use_schedules(client, rig):
    receiver = rig.receiver(400, 200)
    made = client.put_schedule("hourly", receiver.url, {"a": 1}, every=timedelta(hours=1), catch_up="none")
    assert client.get_schedule("hourly").payload == {"a": 1}
    assert client.pause_schedule("hourly").next_runs == []
    rig.advance("150m")
    assert client.resume_schedule("hourly").state == "active"
    run = client.trigger_schedule("hourly")
    rig.advance(5)
    assert client.retry_run("hourly", run.id).id == run.id
    assert client.backfill_schedule("hourly", since=made.next_runs[0], until=made.next_runs[1]) == 2
    rig.advance(30)
    assert [run.status for run in client.list_runs("hourly")] == ["succeeded"] * 3
    client.pause_schedule("hourly")
    day = {"since": date(2027, 1, 10), "until": date(2027, 1, 10), "timezone": "Asia/Tokyo"}
    assert client.preview_backfill("hourly", **day).before_creation == 24
    assert client.backfill_schedule("hourly", **day, dry_run=True) == client.backfill_schedule("hourly", **day) == 24
    assert client.drop_waiting_runs("hourly") == 24
    assert client.compare_schedule("hourly", receiver.url, {"a": 2}, every="1h", catch_up="none").changes == ["payload"]
    client.delete_schedule("hourly")
    assert list(client.list_schedules()) == []


def use_keys(client, wire):
    made = client.create_key("read", name="dashboard")
    holder = Client(URL, made.key, transport=wire.transport)
    assert holder.status().scope == "read"
    assert [key.name for key in client.list_keys()] == ["dashboard"]
    client.revoke_key(made.id)
    with pytest.raises(Unauthorized):
        holder.status()
    with pytest.raises(NotFound):
        client.revoke_key(made.id)
    assert client.signing_secret() != client.rotate_signing_secret() == client.signing_secret()
    assert client.health().status == "ok"


def use_tenants(client):
    assert client.put_tenant("acme", private_networks=True).private_networks
    assert client.put_tenant("acme").private_networks == client.get_tenant("acme").private_networks is True
    assert [tenant.name for tenant in client.list_tenants(page_size=1)] == ["default", "acme"]
    acme = client.for_tenant("acme")
    acme.revoke_portal_link(acme.create_portal_link().id)
    assert client.delete_tenant("acme").state == "deleting"


def use_receipts(client, wire):
    receiver = wire.rig.receiver(202)
    made = client.send(receiver.url, receipt_timeout="1m")
    wire.rig.advance()
    (request,) = receiver.requests
    receipt = Receipt(URL + httpx.URL(verify(request.body, request.headers, client.signing_secret()).receipt_url).path)
    with patch("httpx.HTTPTransport.handle_request", wire.transport.handle_request):  # Receipt takes no transport.
        assert receipt.done().state == client.get(made.id).state == "delivered"


def test_every_documented_route_has_a_call_that_works(either, wire, quick_rig):
    for use in (use_deliveries, use_bulk, use_endpoints, use_schedules):
        use(either, quick_rig)
    use_keys(either, wire)
    use_tenants(either)
    use_receipts(either, wire)

    def was_called(method, path):
        pattern = re.sub(r"\{\w+\}", "[^/]+", path)
        return any(r.method == method.upper() and re.fullmatch(pattern, r.url.path) for r in wire.requests)

    routes = [(method, path) for path, item in quick_rig.ok("GET", "/openapi.json")["paths"].items() for method in item]
    for_programs = [(method, path) for method, path in routes if not re.match(r"/v1/portal(/|$)", path)]
    assert [route for route in for_programs if not was_called(*route)] == [("get", "/openapi.json")]


@pytest.mark.parametrize(
    ("keywords", "request_shape", "given_otherwise"),
    [
        (options.NewDelivery, CreateDelivery, {"body_base64"}),
        (options.EventOptions, PublishEvent, {"body_base64", "payload"}),
        (options.ScheduleOptions, PutSchedule, {"body_base64", "payload", "url"}),
        (options.EndpointOptions, PutEndpoint, {"url"}),
        (options.EndpointPatch, PutEndpoint, set()),
        (options.PutOptions, CreateDelivery, {"body_base64", "payload", "url", "id", "debounce"}),
        (options.NewTimes, PatchDelivery, set()),
        (options.Retry, RetryInput, set()),
        (options.Debounce, DebounceInput, set()),
        (options.BulkSelector, BulkAction, {"dry_run", "cursor"}),
        (options.BulkSelector, BulkErase, {"dry_run", "cursor", "schedules"}),
        (options.ReplaySelector, BulkReplay, {"dry_run", "cursor", "ignore_expiry"}),
        (options.RunSelector, DropRuns, {"dry_run", "status"}),
        (options.OAuth2, OAuth2Input, set()),
        (options.Selector, ListDeliveries, {"limit", "cursor"}),
        (options.KeyOptions, CreateKey, {"scope"}),
        (options.PortalLinkOptions, CreatePortalLink, {"read_only"}),
    ],
)
def test_the_keywords_are_the_fields_that_the_server_reads(keywords, request_shape, given_otherwise):
    in_any_query = {"tenant"} if keywords is options.Selector else set()
    assert set(get_type_hints(keywords)) == (set(request_shape.model_fields) | in_any_query) - given_otherwise


def test_a_list_goes_on_past_an_empty_page(either, wire, receiver):
    made = [either.send(receiver.url, delay=hours * 3600).id for hours in range(1, 6)]

    def emptied(request, forward):
        return httpx.Response(200, json={**forward(request).json(), "items": []})

    wire.inject(None, emptied)
    assert [delivery.id for delivery in either.list(page_size=2)] == [*made[:2], made[4]]


def test_a_list_fetches_only_the_pages_that_are_read(client, wire, receiver):
    client.send_many([{"url": receiver.url, "delay": "1h"}] * 5)
    wire.requests.clear()
    next(client.list(page_size=2))
    assert len(wire.requests) == 1


def test_a_newer_server_may_add_fields_states_and_reasons(client, wire, receiver):
    client.send(receiver.url, id="a")
    wire.rig.advance()

    def newer(request, forward):
        page = forward(request).json()
        page["items"][0].update(weight=3, priority="idle", state="archived", callback_on=["dead", "held"])
        page["items"][0]["attempts"][0].update(region="eu", outcome="deferred")
        return httpx.Response(200, json={**page, "total": 1})

    wire.inject(newer)
    (read,) = client.list(state="delivered")
    assert (read.id, read.state, read.callback_on) == ("a", "archived", ["dead", "held"])
    assert read.priority == "idle"
    assert (read.attempts[0].outcome, read.attempts[0].started_at) == ("deferred", read.due_at)
