"""What a tenant's receivers get, and which addresses they may have."""

import json
from ipaddress import ip_address, ip_network

import pytest

from postdate.server.addresses import AddressPolicy
from tests.aws_destinations.conftest import FUNCTION
from tests.support.aws_targets import AwsTargets, attributes
from tests.support.receiver import Say
from tests.support.shortcuts import secret_of


def test_one_id_in_two_tenants_is_two_webhooks_each_under_its_own_secret(rig):
    receiver, tenants = rig.receiver(), {"order-7": rig, "a/order-7": rig.tenant("a"), "b/order-7": rig.tenant("b")}
    for calls in tenants.values():
        calls.create(id="order-7", url=receiver.url)
    rig.advance(1)

    assert sorted(receiver.ids()) == sorted(tenants)
    for request in receiver.requests:
        assert request.headers["idempotency-key"] == request.id
        assert request.headers.get("postdate-tenant", "") == request.id.rpartition("/")[0]
        assert [name for name, calls in tenants.items() if request.verifies_with(secret_of(calls))] == [request.id]
    assert {(line["id"], line.get("tenant")) for line in rig.logged("attempt")} == {
        ("order-7", t) for t in (None, "a", "b")
    }


def test_a_tenants_secret_rotates_with_an_overlap(quick_rig):
    receiver, acme = quick_rig.receiver(), quick_rig.tenant("acme")
    acme.create(url=receiver.url)
    quick_rig.advance(1)
    old, new = secret_of(acme), acme.ok("POST", "/v1/signing-secret/rotate", {"overlap": "1h"})["secret"]
    for delay in (0, "2h"):
        acme.create(url=receiver.url, delay=delay)
    quick_rig.advance("3h")

    verified = [(request.verifies_with(old), request.verifies_with(new)) for request in receiver.requests]
    assert verified == [(True, False), (True, True), (False, True)]


def test_a_callback_and_a_batch_stay_in_their_tenant(quick_rig):
    receiver, acme = quick_rig.receiver(), quick_rig.tenant("acme")
    acme.ok(
        "PUT",
        "/v1/schedules/hourly",
        {"url": receiver.url, "every": "1h", "callback_url": receiver.url, "callback_on": ["delivered"]},
    )
    quick_rig.advance("61m")

    batch, callback = receiver.requests
    assert (batch.headers["postdate-schedule"], batch.json()["schedule"]) == ("hourly", "hourly")
    assert f"{callback.json()['data']['tenant']}/{callback.json()['data']['id']}" == batch.id
    assert callback.id.startswith("acme/")
    assert callback.verifies_with(secret_of(acme))
    assert quick_rig.listed(state="any") == []


def test_a_receipt_works_only_in_its_tenant_and_reveals_no_other(quick_rig):
    rig = quick_rig
    receiver = rig.receiver(
        lambda request: Say(200, request.headers["postdate-receipt-url"].rpartition("/")[2].partition("?")[0].encode())
    )
    acme, other = rig.tenant("customer:1"), rig.tenant("other")
    for calls in (acme, other, rig):
        calls.create(id="job", url=receiver.url, receipt_timeout="1h")
    rig.advance(1)
    (url,) = (one.headers["postdate-receipt-url"] for one in receiver.requests if one.id == "customer:1/job")
    path = url.removesuffix("?tenant=customer:1")

    wrong = [
        rig.client().post(path + query, json={"status": "done"}) for query in ("", "?tenant=other", "?tenant=nobody")
    ]
    assert {(response.status_code, response.text) for response in wrong} == {(403, wrong[0].text)}
    assert rig.client().post(url, json={"status": "done"}).json()["id"] == "job"
    assert [calls.read("job")["state"] for calls in (acme, other, rig)] == ["delivered", *["awaiting_receipt"] * 2]
    assert acme.read("job")["attempts"][0]["response"] == "***"


def test_aws_destinations_get_the_tenant_and_share_no_fifo_group(make_rig, request):
    targets = AwsTargets()
    request.addfinalizer(targets.close)
    rig = make_rig(aws_endpoint=targets.listener.origin)
    rig.allow_port(targets.listener.port)
    queue = targets.queue(fifo=True)
    for calls in (rig.tenant("a"), rig.tenant("b")):
        calls.ok("PUT", "/v1/endpoints/work", {"arn": queue})
        calls.create(id="one", endpoint="work", payload={}, order_key="cart")
    rig.advance(1)
    messages = targets.take(queue)
    assert sorted((attributes(one)["webhook-id"], attributes(one)["Postdate-Tenant"]) for one in messages) == [
        ("a/one", "a"),
        ("b/one", "b"),
    ]
    assert len({message["Attributes"]["MessageGroupId"] for message in messages}) == 2

    targets.listener.answers(202)
    calls.ok("PUT", "/v1/endpoints/work", {"arn": FUNCTION})
    calls.create(id="two", endpoint="work", payload={})
    rig.advance(1)
    envelope = json.loads(targets.listener.requests[-1].body)
    assert (envelope["id"], envelope["tenant"]) == ("b/two", "b")


@pytest.mark.parametrize(("keeps_loopback", "allowed"), [(False, []), (True, ["127.0.0.1"])])
def test_without_private_networks_only_local_mode_keeps_loopback(keeps_loopback, allowed):
    stack = AddressPolicy(allowed_networks=(ip_network("10.0.0.0/8"), ip_network("127.0.0.0/8")))
    policy = stack.without_private_networks(keeps_loopback=keeps_loopback)
    assert [text for text in ("10.0.0.1", "127.0.0.1", "::1") if policy.allows(ip_address(text))] == allowed


@pytest.fixture
def as_on_aws(quick_rig):
    """Loopback stands for the stack's AllowedNetworks."""
    for app in quick_rig.host.apps.values():
        app.tenants.reach_loopback = False
    return quick_rig


def test_a_private_address_is_refused_until_the_tenant_has_private_networks(as_on_aws):
    rig, receiver = as_on_aws, as_on_aws.receiver()
    acme, public = rig.tenant("acme"), "https://receiver.example.com/"
    oauth = {"type": "oauth2", "token_url": receiver.url, "client_id": "id", "client_secret": "secret"}
    requests = [
        ("POST", "/v1/deliveries", {"url": receiver.url, "delay": "1d"}),
        ("POST", "/v1/deliveries", {"url": public, "delay": "1d", "callback_url": receiver.url}),
        ("POST", "/v1/topics/paid", {"callback_url": receiver.url, "allow_empty": True}),
        ("PUT", "/v1/schedules/nightly", {"url": receiver.url, "every": "1d"}),
        ("PUT", "/v1/endpoints/hook", {"url": receiver.url}),
        ("PUT", "/v1/endpoints/hook", {"url": public, "auth": oauth}),
    ]
    for method, path, body in requests:
        assert "`private_networks`" in acme.api.request(method, path, json=body).json()["detail"]
    rig.tenant("acme", private_networks=True)
    assert all(acme.api.request(method, path, json=body).is_success for method, path, body in requests)


def test_a_name_that_resolves_to_a_private_address_is_not_reached_even_over_anothers_connection(as_on_aws):
    rig, receiver = as_on_aws, as_on_aws.receiver()
    rig.dns["internal.example.com"] = ["127.0.0.1"]
    url, acme = f"http://internal.example.com:{receiver.port}/", rig.tenant("acme")
    acme.ok("PUT", "/v1/endpoints/hook", {"url": url})
    rig.create(id="allowed", url=url)
    rig.advance()
    refused = [acme.create(url=url), acme.create(endpoint="hook")]
    rig.advance()

    assert receiver.ids() == ["allowed"]
    assert [acme.ending(name) for name in refused] == [("dead", "forbidden_address")] * 2


def test_strict_local_mode_gives_a_tenant_no_loopback(make_rig):
    acme = make_rig(strict=True).tenant("acme")
    assert acme.api.post("/v1/deliveries", json={"url": "https://127.0.0.1/"}).json()["code"] == "forbidden_address"
