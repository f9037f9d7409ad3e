"""What a customer sees of an endpoint's deliveries, and sending them again."""

import base64

import pytest

from postdate.contract.times import format_time
from postdate.server.names import qualify
from postdate.server.store.timers import DeliveryTimer
from tests.bodies.shortcuts import large
from tests.portal.customer import NO_RETRY, send_each
from tests.support.receiver import DROP, Say
from tests.support.shortcuts import refusal

TOO_SOON = (429, "too_soon")


@pytest.mark.parametrize("limit", [1, 50])
def test_the_log_is_in_the_order_in_which_they_fell_due(rig, app, customer, limit):
    name = customer.add(rig.receiver().url)
    for delivery_id, delay in (("trial", "1m"), ("moved", "1d"), ("future", "1h"), ("now", 0)):
        app.create(endpoint=name, id=delivery_id, delay=delay)
        rig.advance(1)
    app.ok("PATCH", "/v1/deliveries/moved", {"delay": 10})
    assert customer.log(name, limit=limit) == ["now"]
    rig.advance("2m")
    assert customer.log(name, limit=limit) == ["trial", "moved", "now"]


def test_it_filters_by_state_and_topic_and_shows_no_siblings(rig, app, customer):
    name, _ = customer.add(rig.receiver(200, 400, 500, 400).url), customer.add(rig.receiver(400).url)
    ids = []
    for topic in ("invoice.paid", "invoice.paid", "order.shipped", "order.shipped"):
        copies = app.ok("POST", f"/v1/topics/{topic}", {"retry": {"delays": ["1h"]}})["items"]
        ids += [copy["id"] for copy in copies if copy["endpoint"] == name]
        rig.advance(1)
    assert customer.log(name, state="dead", limit=1) == [ids[3], ids[1]]
    assert customer.log(name, state="dead", topic="invoice.paid") == [ids[1]]
    assert customer.log(name, state="delivered") == [ids[0]]
    assert customer.log(name, state="retrying") == customer.log(name, state="pending") == [ids[2]]
    assert customer.log(name, topic="order.shipped") == [ids[3], ids[2]]
    assert customer.api.get(f"/endpoints/{name}/deliveries?state=cancelled").json()["field"] == "state"


def test_a_cursor_does_not_name_one_that_is_hidden(rig, app, customer, monkeypatch):
    monkeypatch.setattr("postdate.server.groups.search.MAX_SEARCH_PAGES", 1)
    name = customer.add()
    for number in range(3):
        app.create(endpoint=name, id=f"price-rise-{number}", delay="1d")
    page = customer.ok("GET", f"/endpoints/{name}/deliveries?limit=1")
    assert (page["items"], b"price" in base64.urlsafe_b64decode(page["cursor"] + "==")) == ([], False)


def test_a_delivery_shows_its_body_and_attempts_and_none_of_the_applications_own(rig, customer):
    receiver = rig.receiver(lambda request: Say(500, f"<b>no</b> {request.headers['x-private']}".encode()), 200)
    name, body = customer.add(receiver.url), large()
    private = {"tag": "private-tag", "callback_url": "https://app.example/private", "order_key": "private-order"}
    event = {"id": "private-id", "headers": {"X-Private": "private-value"}, **body, **private}
    (copy,) = rig.with_key(tenant="acme", name="private-key").ok("POST", "/v1/topics/invoice.paid", event)["items"]
    rig.advance("1m")

    shown = customer.ok("GET", f"/deliveries/{copy['id']}")
    assert shown.items() >= {"topic": "invoice.paid", "webhook_id": receiver.ids()[0], **body}.items()
    assert [(one["status"], one["response"]) for one in shown["attempts"]] == [(500, "<b>no</b> ***"), (200, None)]
    assert "private" not in f"{shown} {customer.listed(f'/endpoints/{name}/deliveries')}".lower()


def test_an_error_in_the_operators_terms_is_not_shown(rig, app, customer):
    name = customer.add("https://nowhere.example/hook")
    unreached, bodiless = app.create(endpoint=name), app.create(endpoint=name, delay=2, **large())
    rig.app.bodies.bucket.delete(*rig.objects())
    rig.dns["inside.example"] = ["10.0.0.1"]
    others = [app.create(endpoint=customer.add(url)) for url in ("https://inside.example", rig.receiver(DROP).url)]
    rig.advance(3)
    errors = [customer.ok("GET", f"/deliveries/{one}")["attempts"][0]["error"] for one in (unreached, bodiless)]
    assert errors == ["could not connect: DNS lookup failed: no such host", "the request could not be completed"]
    assert customer.endpoint(name)["health"]["last_failure"]["error"] == errors[1]
    for one in others:  # These are about the customer's own server.
        assert customer.ok("GET", f"/deliveries/{one}")["attempts"][0]["error"] == app.read(one)["attempts"][0]["error"]


def test_a_test_has_one_attempt_and_goes_at_most_once_in_5_seconds(rig, app, customer):
    receiver = rig.receiver(500)
    path = f"/endpoints/{customer.add(receiver.url)}/test"
    sent = customer.ok("POST", path)
    rig.advance(4.999)
    answer = customer.api.post(path)
    assert (refusal(answer), answer.headers["retry-after"]) == (TOO_SOON, "5")
    rig.advance(0.001)
    customer.ok("POST", path)
    rig.advance("1m")
    assert [request.json()["type"] for request in receiver.requests] == ["test", "test"]
    assert (sent["is_test"], app.ending(sent["id"])) == (True, ("dead", "attempts_exhausted"))


@pytest.mark.parametrize("status", [200, 400])
def test_a_resend_sends_a_finished_one_again_and_not_twice_at_once(rig, app, customer, status):
    receiver = rig.receiver(status, 200)
    (sent,) = send_each(rig, app, customer.add(receiver.url), 1)
    row = qualify(rig.app.tenants.id_of("acme"), sent)
    rig.once(
        "PutItem",
        answer=(500, "InternalServerError"),
        lands=True,
        after=lambda: rig.consume(DeliveryTimer(row, rig.now())),
    )
    assert customer.api.post(f"/deliveries/{sent}/resend").status_code == 202
    assert refusal(customer.api.post(f"/deliveries/{sent}/resend")) == TOO_SOON
    rig.advance(5)
    assert (len(receiver.requests), app.ending(sent)) == (2, ("delivered", None))
    assert customer.api.post(f"/deliveries/{sent}/resend").status_code == 202


def test_a_resend_of_one_that_waits_to_retry_is_on_top_of_its_plan(rig, app, customer):
    receiver = rig.receiver(500, 500, 400, 200)
    (sent,) = send_each(rig, app, customer.add(receiver.url), 1, retry={"delays": ["1h"]})
    planned = app.read(sent)["next_attempt_at"]
    for attempts in (2, 3):
        customer.ok("POST", f"/deliveries/{sent}/resend")
        rig.advance(5)
        assert (len(receiver.requests), app.read(sent)["next_attempt_at"]) == (attempts, planned)
    rig.advance_to(planned)
    rig.advance(1)
    assert app.ending(sent) == ("delivered", None)


def test_a_resend_says_why_it_cannot_go(rig, app, customer):
    name = customer.add(rig.receiver(400, 410).url)
    (expired,) = send_each(rig, app, name, 1, expires_after=2)
    rig.advance(5)
    due = app.create(endpoint=name)
    assert [customer.api.post(f"/deliveries/{one}/resend").json()["code"] for one in (expired, due)] == [
        "expired",
        "wrong_state",
    ]
    rig.advance(1)
    for path in (f"/deliveries/{due}/resend", f"/endpoints/{name}/test"):
        assert refusal(customer.api.post(path)) == (409, "endpoint_disabled")


def test_a_recover_enables_it_sends_what_waits_and_replays_since_a_time(rig, app, customer, monkeypatch):
    monkeypatch.setattr("postdate.server.groups.bulk_actions.BULK_PAGE_ROWS", 2)
    receiver = rig.receiver(400, 500, 410, 200)
    name, sibling = customer.add(receiver.url), customer.add(rig.receiver(400).url)
    (old,) = send_each(rig, app, name, 1)
    since = format_time(rig.now())
    (retrying,) = send_each(rig, app, name, 1, retry={"delays": ["1h"]})
    dead = send_each(rig, app, name, 5, order_key="cart")
    (siblings,) = send_each(rig, app, sibling, 1)
    assert customer.endpoint(name)["disabled_reason"] == "gone"

    assert customer.api.post(f"/endpoints/{name}/recover", json={"since": None}).json()["field"] == "since"
    assert customer.ok("POST", f"/endpoints/{name}/recover", {"since": since})["state"] == "active"
    assert refusal(customer.api.post(f"/endpoints/{name}/recover")) == TOO_SOON
    rig.queue.drop()
    rig.advance(10)
    assert refusal(customer.api.post(f"/endpoints/{name}/recover")) == TOO_SOON  # Its job is waiting for the sweep.
    rig.advance("5m")

    assert [one for one in receiver.ids()[3:] if one != f"acme/{retrying}"] == [f"acme/{one}" for one in dead]
    assert (app.ending(retrying)[0], app.ending(old)[0], app.outcomes(siblings)) == ("delivered", "dead", ["permanent"])


def test_a_recover_ends_no_pause_and_takes_nothing_of_an_earlier_endpoint_of_its_name(rig, app, customer):
    receiver = rig.receiver(400, 400, 200)
    settings, dead = {"url": receiver.url, "portal": True}, []
    for _ in range(2):
        app.api.delete("/v1/endpoints/shop")
        app.ok("PUT", "/v1/endpoints/shop", settings)
        dead += send_each(rig, app, "shop", 1, retry=NO_RETRY)
    app.ok("POST", "/v1/endpoints/shop/pause", {"note": "unpaid"})
    answer = customer.api.post("/endpoints/shop/recover")
    rig.advance(5)
    assert (answer.json()["state"], "unpaid" in answer.text) == ("paused", False)
    assert [app.ending(one)[0] for one in dead] == ["dead", "held"]


def test_one_that_was_disabled_for_failing_gets_five_more_days(rig, app, customer):
    name = customer.add(rig.receiver(400).url)
    send_each(rig, app, name, 5)
    rig.skip("5d")
    send_each(rig, app, name, 1)
    assert customer.again().endpoint(name)["disabled_reason"] == "kept_failing"
    customer.again().ok("POST", f"/endpoints/{name}/recover")
    rig.advance(10)
    assert app.ok("GET", f"/v1/endpoints/{name}")["condition"] == "failing"


@pytest.mark.parametrize("action", ["resend", "test"])
def test_a_resend_or_a_test_does_not_wait_for_an_open_breakers_next_probe(rig, app, customer, action):
    receiver = rig.receiver(500)
    name = customer.add(receiver.url)
    ids = send_each(rig, app, name, 5, retry={"delays": [10] * 20})
    rig.advance("3m")
    held = next(one for one in ids if app.ending(one)[0] == "held")
    receiver.answers(200)
    customer.ok("POST", f"/deliveries/{held}/resend" if action == "resend" else f"/endpoints/{name}/test")
    rig.advance(3)
    assert app.ending(held)[0] == "delivered"


def test_what_a_customer_sends_again_is_not_urgent(rig, app, customer):
    name = customer.add(rig.receiver(400).url)
    resent, recovered = send_each(rig, app, name, 2, priority="high")
    customer.ok("POST", f"/deliveries/{resent}/resend")
    assert [timer.traffic for timer in rig.timers()] == ["ordinary"]
    customer.ok("POST", f"/endpoints/{name}/recover")
    rig.advance(3)
    assert (len(app.outcomes(recovered)), app.read(recovered)["priority"]) == (2, "normal")


def test_postdates_own_events_stay_hidden_when_their_subscriber_joins_the_portal(rig, app, customer):
    app.ok("PUT", "/v1/endpoints/shop", {"url": rig.receiver().url, "topics": ["postdate.*"]})
    app.ok("PUT", "/v1/endpoints/internal", {"url": rig.receiver(410).url})
    send_each(rig, app, "internal", 1)
    app.ok("PATCH", "/v1/endpoints/shop", {"portal": True})
    assert (len(app.listed(endpoint="shop", state="any")), customer.log("shop")) == (1, [])
