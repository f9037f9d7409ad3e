"""Portal links, the selectors for events, and Postdate's own events as a receiver reads them."""

import json
from datetime import timedelta

import httpx
import pytest

from postdate import EndpointEvent, InvalidArgument, InvalidRequest, NotFound, RunEvent, Unavailable, verify
from postdate.contract.errors import TooSoon
from postdate.contract.problems import describe
from tests.client.conftest import lose_answer
from tests.client.test_webhooks import SECRET, signed


@pytest.fixture
def acme(either):
    return either.for_tenant(either.put_tenant("acme").name)


def portal(wire, link):
    return wire.rig.client(link.token).get("/v1/portal")


def test_a_link_has_what_it_was_given_and_stays_out_of_logs(acme, wire):
    given = {"title": "Shop", "return_url": "https://shop.example/", "read_only": True}
    link = acme.create_portal_link(topics={"paid": "It was paid.", "a": None}, expires_after=timedelta(days=1), **given)
    assert portal(wire, link).json().items() >= {**given, "topics": {"paid": "It was paid.", "a": ""}}.items()
    assert link.expires_at - acme.status().now == timedelta(days=1)
    assert link.url.endswith(f"/portal#{link.token}")
    assert link.token not in f"{link} {link!r}"


@pytest.mark.parametrize("given", ["id", "token", "url"])
def test_a_link_is_revoked_without_sending_its_token(acme, wire, given):
    link = acme.create_portal_link()
    wire.inject(lose_answer)
    acme.revoke_portal_link(getattr(link, given))
    assert wire.requests[-1].url.path == f"/v1/portal-links/{link.id}"
    assert portal(wire, link).status_code == 401
    with pytest.raises(NotFound):
        acme.revoke_portal_link(link.id)


def test_a_link_is_made_again_if_its_answer_is_lost(acme, wire):
    wire.inject(lose_answer)
    assert portal(wire, acme.create_portal_link()).status_code == 200


def test_a_missing_value_never_makes_a_wider_link(either, acme):
    with pytest.raises(InvalidArgument, match="read_only: is None"):
        acme.create_portal_link(read_only=None)
    for client in (either, either.for_tenant("*")):
        with pytest.raises(InvalidRequest, match="tenant"):
            client.create_portal_link()


def test_a_patch_keeps_an_endpoint_in_the_portal(acme, receiver):
    acme.put_endpoint("crm", receiver.url, description="Sales", portal=True)
    patched = acme.patch_endpoint("crm", description=None)
    assert (patched.description, patched.portal) == (None, True)


def test_copies_are_selected_by_topic_and_by_event(acme, receiver):
    acme.put_endpoint("crm", receiver.url, topics=["*"])
    first, second, other = (acme.publish(topic, delay="1h") for topic in ("paid", "paid", "sent"))
    for name in ("topic", "event_id"):
        for action in (acme.cancel_all, acme.replay_all, acme.erase_all):
            with pytest.raises(InvalidArgument, match=f"{name}: is None"):
                action(endpoint="crm", **{name: None})
            with pytest.raises(InvalidRequest, match=name):
                action(endpoint="crm", **{name: ""})
    assert acme.count(topic="paid").total == 2
    assert acme.cancel_all(event_id=first.event_id) == 1
    assert [(copy.id, copy.state) for copy in acme.list(event_id=first.event_id)] == [(first[0].id, "cancelled")]
    assert acme.erase_all(topic="sent") == 1
    assert [copy.id for copy in acme.list(topic=None, event_id=None)] == [second[0].id]
    assert acme.get(other[0].id).erased


def test_nothing_is_sent_to_publish_as_postdate(either, wire):
    with pytest.raises(InvalidArgument, match=r"topic: .* is for Postdate's own events"):
        either.publish(" postdate.endpoint.failing", allow_empty=True)
    assert wire.requests == []


def test_too_soon_is_waited_for_and_then_keeps_its_code(either, wire):
    problem = describe(TooSoon("Wait a moment.")).as_json()
    wire.inject(*[httpx.Response(429, content=problem, headers={"Retry-After": "5"})] * 6)
    with pytest.raises(Unavailable, match="Wait a moment") as raised:
        either.status()
    assert (raised.value.code, len(wire.waits), min(wire.waits) > 5) == ("too_soon", 5, True)


@pytest.fixture
def heard(client, wire):
    """What `default` gets when a tenant's schedule is answered 410, by topic."""
    listener, acme = wire.rig.receiver(), client.for_tenant(client.put_tenant("acme", private_networks=True).name)
    client.put_endpoint("app", listener.url, topics=["postdate.*"])
    acme.put_endpoint("crm", wire.rig.receiver(410).url)
    acme.put_schedule("sync", endpoint="crm", cron="@yearly")
    acme.trigger_schedule("sync")
    wire.rig.advance(10)
    webhooks = (verify(each.body, each.headers, client.signing_secret("app")) for each in listener.requests)
    return {webhook.topic: webhook for webhook in webhooks}


def test_own_events_are_typed(heard):
    endpoint, run = (heard[f"postdate.{name}"].postdate_event() for name in ("endpoint.disabled", "run.failed"))
    assert (type(endpoint), endpoint.tenant, endpoint.data.disabled_reason) == (EndpointEvent, "acme", "gone")
    assert (type(run), run.data.name, run.data.last_status) == (RunEvent, "sync", 410)


def test_only_the_real_thing_is_an_own_event(heard):
    topic = "postdate.endpoint.disabled"
    real = heard[topic].json()

    def read(payload, topic=topic, id="pd_a"):
        body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        return verify(body, signed(body, id=id) | ({"Postdate-Topic": topic} if topic else {}), SECRET).postdate_event()

    assert read(real) == read(real, id="acme/pd_a") == heard[topic].postdate_event()
    assert read(real, id="globex/pd_a") is None
    for other in (None, "order.paid", "postdate.endpoint.failing", "postdate.run.failed"):
        assert read(real, other) is None
    for payload in (b"", b"\xff", b"[" * 100_000, None, [], {"type": topic}):
        assert read(payload) is None
    assert read({**real, "type": "postdate.endpoint.slow"}, "postdate.endpoint.slow") is None
    newer = {**real, "more": 1, "data": {**real["data"], "disabled_reason": "abuse"}}
    assert read(newer).data.disabled_reason == "abuse"
