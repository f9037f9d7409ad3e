"""The server's words for why something waits: `explanation`, the obstacles, and an endpoint's `condition`."""

from typing import get_args

import pytest

from postdate.contract.enums import BlockReason, HoldReason
from postdate.server.limits import waiting
from postdate.server.store import keys
from tests.support.receiver import Say
from tests.support.shortcuts import create_many, put_endpoint, steer

BACK_OFF = Say(429, headers={"Retry-After": "600"})
HOURLY = {"count": 1, "per": "1h"}


@pytest.fixture
def rig(quick_rig):
    return quick_rig


def shop(rig):
    (listed,) = rig.listed("/v1/endpoints")
    read = rig.ok("GET", "/v1/endpoints/shop")
    assert (listed["condition"], listed["current_failure"]) == (read["condition"], read["current_failure"])
    return read


def send(rig, count=1):
    ids = create_many(rig, [{"endpoint": "shop"}] * count)
    rig.advance(2)
    return ids


def obstacles(rig, name):
    read = rig.read(name)
    return tuple(read[key]["text"].split(",")[0] if key in read else None for key in ("obstacle", "replay_obstacle"))


def test_every_reason_has_its_words():
    assert set(waiting.HOLDS) == set(get_args(HoldReason))
    assert all(waiting.block_explanation(reason, None).text for reason in get_args(BlockReason))


@pytest.mark.parametrize(
    ("answer", "settings", "earlier", "condition", "text", "obstacle"),
    [
        (200, {}, 0, "paused", "Waits for its endpoint to be resumed.", "Its endpoint is paused"),
        (BACK_OFF, {}, 1, "backing_off", "Waits as the receiver asked.", "Its endpoint is backing off"),
        (503, {}, 5, "failing", "Waits for its endpoint to recover.", "Its endpoint's breaker is open"),
        (200, {"rate_limit": HOURLY}, 1, "active", "Waits its turn within the limits.", "Its endpoint has a backlog"),
    ],
)
def test_each_hold_is_explained_and_foreseen(rig, answer, settings, earlier, condition, text, obstacle):
    put_endpoint(rig, "shop", answer, retry={"delays": ["1d"]}, **settings)
    later = rig.create(endpoint="shop", delay="1d")
    assert obstacles(rig, later) == (None, None)
    if condition == "paused":
        steer(rig, "shop", "pause")
    send(rig, earlier)
    (held,) = send(rig)
    (listed,) = rig.listed(state="held")
    assert (listed["explanation"], listed["explanation"]["text"]) == (rig.read(held)["explanation"], text)
    assert (shop(rig)["condition"], obstacles(rig, later)) == (condition, (obstacle, None))
    assert rig.read(later)["obstacle"]["until"] == shop(rig)["backing_off_until"]


def test_one_that_is_due_is_not_said_to_wait_for_its_time_and_a_finished_one_waits_for_nothing(rig):
    name = rig.create(url=rig.receiver().url, delay=5)
    assert rig.read(name)["explanation"]["title"] == "Not due yet"
    rig.skip(5)
    assert (rig.read(name)["waiting_for"], rig.read(name)["explanation"]["title"]) == ("due_time", "Due")
    rig.advance(2)
    assert (rig.read(name)["state"], rig.read(name)["explanation"]) == ("delivered", None)


def test_one_behind_another_names_it_until_it_is_cancelled(rig):
    url = rig.receiver().url
    for name in "ab":
        rig.create(id=name, url=url, order_key="k", delay="1h")
    assert rig.read("b")["explanation"]["text"] == "Waits for a."
    assert (obstacles(rig, "a")[0], obstacles(rig, "b")[0]) == (None, "It keeps its place under its order key")
    rig.ok("DELETE", "/v1/deliveries/b")
    assert (rig.read("b")["explanation"], rig.read("b")["waiting_for"]) == (None, None)


def test_one_held_for_a_deleted_endpoint_is_not_promised_a_turn_within_the_limits(rig):
    put_endpoint(rig, "shop")
    steer(rig, "shop", "pause")
    (held,) = send(rig)
    rig.ok("DELETE", "/v1/endpoints/shop")
    assert (rig.read(held)["state"], rig.read(held)["explanation"]["title"]) == ("held", "Its endpoint was deleted")


def test_a_replay_goes_to_the_endpoint_that_has_the_name_now_and_an_undo_does_not(rig):
    put_endpoint(rig, "shop")
    (delivered,), cancelled = send(rig), rig.create(endpoint="shop", delay="1h")
    rig.ok("DELETE", f"/v1/deliveries/{cancelled}")
    rig.ok("DELETE", "/v1/endpoints/shop")
    assert obstacles(rig, delivered) == (None, "Its endpoint was deleted")
    rig.advance(1)
    put_endpoint(rig, "shop")
    assert obstacles(rig, cancelled) == ("Its endpoint was deleted", None)


def test_a_path_that_is_no_longer_allowed_is_an_obstacle(rig):
    put_endpoint(rig, "shop", allow_paths=True)
    name = rig.create(endpoint="shop", path="/orders", delay="1h")
    rig.ok("PATCH", "/v1/endpoints/shop", {"allow_paths": False})
    assert obstacles(rig, name)[0] == "Its endpoint no longer allows paths"


def test_a_create_and_a_list_read_nothing_for_an_obstacle(rig):
    put_endpoint(rig, "shop", rate_limit=HOURLY)
    steer(rig, "shop", "pause")
    rig.calls.clear()
    answers = [rig.ok("POST", "/v1/deliveries", {"endpoint": "shop", "delay": "1d"}), *rig.listed()]
    assert [(each["explanation"]["title"], "obstacle" in each) for each in answers] == [("Not due yet", False)] * 2

    def reads_health():
        return any(keys.health("shop").pk.encode() in call.body for call in rig.calls)

    assert not reads_health()
    rig.read(answers[0]["id"])
    assert reads_health()


def test_a_failure_is_current_until_a_success_and_is_the_condition_for_a_day(rig):
    put_endpoint(rig, "shop", 400, 200)
    assert (shop(rig)["condition"], shop(rig)["current_failure"]) == ("active", None)
    (failed,) = send(rig)
    assert (shop(rig)["condition"], shop(rig)["current_failure"]["delivery_id"]) == ("last_attempt_failed", failed)
    rig.skip("1d")
    assert (shop(rig)["condition"], shop(rig)["current_failure"]["status"]) == ("active", 400)
    send(rig)
    assert shop(rig)["current_failure"] is None


def test_an_endpoint_can_be_failing_while_it_holds_nothing(rig):
    put_endpoint(rig, "shop", 400)
    send(rig, 5)
    assert (shop(rig)["condition"], obstacles(rig, rig.create(endpoint="shop", delay="1h"))[0]) == ("failing", None)


def test_a_disabled_endpoint_keeps_the_answer_that_disabled_it(rig):
    put_endpoint(rig, "shop", 410)
    (gone,) = send(rig)
    rig.app.healths.delete(rig.app.endpoints.find("shop"))  # So that only the stop can say it.
    failure = shop(rig)["current_failure"]
    assert (shop(rig)["condition"], failure["status"], failure["delivery_id"]) == ("disabled", 410, gone)
    assert obstacles(rig, gone) == (None, "Its endpoint is disabled")
