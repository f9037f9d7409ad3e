"""An action on a tag or an endpoint handles every match, whatever the indexes say."""

import pytest

from postdate.local.emulated_aws import AwsReply
from tests.support.invocations import lower_limit
from tests.support.rig import Crash, crash
from tests.support.shortcuts import create_many, put_endpoint, refusal, states


@pytest.fixture
def rig(quick_rig):
    return quick_rig


def hide_the_indexes(rig):
    """As if they lagged for ever."""
    empty = AwsReply(200, b'{"Items": []}')
    rig.host.aws.interceptors.append(lambda call, proceed: empty if b'"IndexName"' in call.body else proceed(call))


def of_kind(rig, prefix):
    return [item for item in rig.items() if item["pk"]["S"].startswith(prefix)]


@pytest.mark.parametrize("selector", [{"tag": "first"}, {"tag": "ann+1@a.test/x="}, {"endpoint": "shop"}])
def test_a_cancel_needs_no_index(rig, selector):
    receiver = put_endpoint(rig, "shop")
    hide_the_indexes(rig)
    rig.create(endpoint="shop", tags=["first", "ann+1@a.test/x="], delay="3d")
    assert rig.ok("GET", "/v1/counts", params=selector)["total"] == len(rig.listed(**selector)) == 1
    assert rig.bulk("cancel", **selector) == 1
    rig.advance("4d")
    assert receiver.requests == []


def test_a_delivery_that_moves_between_pages_is_still_found(rig, monkeypatch):
    lower_limit(monkeypatch, "BULK_PAGE_ROWS", 2)
    url = rig.receiver().url
    ids = [rig.create(url=url, tag="t", delay=f"{days}d") for days in range(1, 7)]
    first = rig.ok("POST", "/v1/bulk/cancel", {"tag": "t"})
    for name in ids:
        rig.api.patch(f"/v1/deliveries/{name}", json={"delay": "1h"})
    assert first["count"] + rig.bulk("cancel", tag="t", cursor=first["cursor"]) == 6


def test_an_action_leaves_what_was_created_after_it_began_unless_clocks_leave_doubt(rig, monkeypatch):
    lower_limit(monkeypatch, "BULK_PAGE_ROWS", 1)
    url = rig.receiver().url
    create_many(rig, [{"url": url, "tag": "t", "delay": "1d"}] * 2)
    cursor = rig.ok("POST", "/v1/bulk/cancel", {"tag": "t"})["cursor"]
    rig.skip(3)
    in_doubt = rig.create(url=url, tag="t", delay="1d")
    rig.skip(30)
    later = rig.create(url=url, tag="t", delay="1d")
    rig.bulk("cancel", tag="t", cursor=cursor)
    assert states(rig, [in_doubt, later]) == ["cancelled", "scheduled"]


def test_as_of_acts_only_on_what_the_dry_run_could_have_counted(rig):
    url, bad = rig.receiver().url, rig.receiver(400).url
    counted, replaced = (rig.create(id=name, url=url, tag="t", delay="1d") for name in ("counted", "replaced"))
    was_dead = rig.create(url=bad, tag="t")
    rig.advance(1)
    dry_run = rig.ok("POST", "/v1/bulk/cancel", {"tag": "t", "state": "pending", "dry_run": True})
    rig.skip(0.001)
    newer = rig.create(url=url, tag="t", delay="1d")
    rig.ok("PUT", f"/v1/deliveries/{replaced}", {"url": url, "tag": "t", "delay": "2d"})
    rig.ok("POST", f"/v1/deliveries/{was_dead}/replay")
    assert (dry_run["count"], rig.bulk("cancel", tag="t", state="pending", as_of=dry_run["as_of"])) == (2, 1)
    assert states(rig, [counted, newer, replaced, was_dead]) == ["cancelled"] + ["scheduled"] * 3


def test_a_counted_delivery_that_has_died_since_is_still_cancelled(rig):
    dying = rig.create(url=rig.receiver(400).url, tag="t", delay=5)
    as_of = rig.ok("POST", "/v1/bulk/cancel", {"tag": "t", "dry_run": True})["as_of"]
    rig.advance(10)
    assert (rig.bulk("replay", tag="t", as_of=as_of), rig.bulk("cancel", tag="t", as_of=as_of)) == (0, 1)
    assert states(rig, [dying]) == ["cancelled"]


def test_a_cancel_says_what_is_in_flight_and_says_so_again_when_repeated(rig):
    answers = []

    def cancel_twice(request):
        answers.extend(rig.ok("POST", "/v1/bulk/cancel", {"tag": "t"}) for _ in range(2))
        return 200

    sending = rig.create(url=rig.receiver(cancel_twice).url, tag="t")
    rig.advance()
    assert [(answer["count"], answer["in_flight"]) for answer in answers] == [(1, 1), (0, 1)]
    assert states(rig, [sending]) == ["delivered"]


def test_an_erase_takes_a_delivery_that_is_replayed_while_it_runs(rig):
    receiver = rig.receiver(400)
    dead = rig.create(url=receiver.url, tag="t", payload="private")
    rig.advance()
    rig.once("TransactWriteItems", before=lambda: rig.ok("POST", f"/v1/deliveries/{dead}/replay"))
    assert rig.bulk("erase", tag="t") == 1
    rig.advance()
    assert (rig.read(dead)["erased"], len(receiver.requests)) == (True, 1)


@pytest.mark.parametrize("age", ["1m", "31d"], ids=["recent", "past their TTL"])
def test_an_erase_leaves_no_payload_callback_debounce_record_or_pointer(rig, age, monkeypatch):
    lower_limit(monkeypatch, "BULK_PAGE_ROWS", 2)
    url = rig.receiver().url
    for number in range(5):
        more = {"callback_url": url, "callback_on": ["delivered"], "debounce": {"key": f"ann@a.test/{number}"}}
        rig.create(url=url, tags=["campaign", "user:1"], payload="private", **more)
    rig.advance(5)
    rig.skip(age)  # DynamoDB has not deleted them yet.
    rig.bulk("erase", tag="user:1")
    assert of_kind(rig, "group#") == of_kind(rig, "burst#") == []
    assert [item for item in rig.items() if "body" in item or "zlib_body" in item or "user:1" in str(item)] == []


@pytest.mark.parametrize("selector", [{"tag": "second"}, {"endpoint": "shop"}])
def test_an_erase_finds_a_dead_callback_and_a_debounce_record_long_after_their_original_is_gone(rig, selector):
    put_endpoint(rig, "shop")
    more = {"callback_url": rig.receiver(400).url, "callback_on": ["delivered"], "debounce": {"key": "k"}}
    rig.create(endpoint="shop", tags=["first", "second"], **more)
    rig.advance("200d")
    rig.bulk("erase", **selector)
    assert ([callback["erased"] for callback in rig.listed(state="dead")], of_kind(rig, "burst#")) == ([True], [])


def test_an_erase_keeps_a_debounce_record_that_another_group_has_taken(rig):
    url = rig.receiver().url
    rig.create(url=url, tag="a", delay="1h", debounce={"key": "k"})
    second = rig.create(url=url, tag="b", delay="1h", debounce={"key": "k"})
    rig.bulk("erase", tag="a")
    rig.create(url=url, delay="1h", debounce={"key": "k"})
    assert rig.ending(second) == ("cancelled", "superseded")


def test_an_erase_leaves_the_pointer_of_a_create_that_is_still_running(rig):
    rig.once(lambda call: b'"delivery#a"' in call.body, before=lambda: rig.bulk("erase", tag="t"))
    rig.create(id="a", url=rig.receiver().url, tag="t", delay="1d")
    assert rig.bulk("cancel", tag="t") == 1


def test_the_pointer_of_a_create_that_died_goes_with_a_later_erase(rig):
    rig.once(lambda call: b'"delivery#a"' in call.body, before=crash)
    with pytest.raises(Crash):
        rig.create(id="a", url=rig.receiver().url, tag="t")
    rig.skip("2h")
    assert (len(of_kind(rig, "group#")), rig.bulk("erase", tag="t"), of_kind(rig, "group#")) == (1, 0, [])


def test_a_repeated_create_leaves_one_pointer(rig):
    for _ in range(3):
        rig.ok("POST", "/v1/deliveries", {"id": "a", "url": "http://127.0.0.1:1/", "tag": "t", "delay": "1d"})
        rig.skip(1)
    assert len(of_kind(rig, "group#")) == 1


@pytest.mark.parametrize("kind", ["dead", "held", "moved", "replayed"])
def test_a_pointer_lasts_as_long_as_its_delivery_and_then_goes(rig, kind):
    put_endpoint(rig, "shop", 200 if kind == "replayed" else 400)
    if kind == "held":
        rig.ok("POST", "/v1/endpoints/shop/pause")
    name = rig.create(endpoint="shop", tag="t")
    if kind == "replayed":
        rig.advance("29d")
        rig.ok("POST", f"/v1/deliveries/{name}/replay")
    if kind in ("moved", "replayed"):
        rig.ok("PATCH", f"/v1/deliveries/{name}", {"delay": "900d"})
    rig.advance("400d")
    assert rig.bulk("cancel", tag="t") == 1
    rig.advance("1000d")
    assert of_kind(rig, "group#") == of_kind(rig, "delivery#") == []


def test_a_schedules_batches_have_all_its_tags(rig):
    rig.ok("PUT", "/v1/schedules/job", {"url": rig.receiver(400).url, "every": "1h", "tags": ["a", "b"]})
    rig.advance("61m")
    hide_the_indexes(rig)
    assert rig.bulk("cancel", tag="b") == 1


def test_a_cursor_works_only_with_its_own_request(rig, monkeypatch):
    lower_limit(monkeypatch, "BULK_PAGE_ROWS", 1)
    create_many(rig, [{"url": "http://127.0.0.1:1/", "tag": tag, "delay": "1d"} for tag in "aaabb"])
    dry = rig.ok("POST", "/v1/bulk/cancel", {"tag": "a", "dry_run": True})["cursor"]
    listing = rig.ok("GET", "/v1/deliveries?tag=a&limit=1")["cursor"]
    before = rig.items()
    for action, body in (
        ("cancel", {"tag": "a", "cursor": dry}),
        ("cancel", {"tag": "b", "cursor": dry, "dry_run": True}),
        ("erase", {"tag": "a", "cursor": dry, "dry_run": True}),
        ("cancel", {"tag": "a", "cursor": listing}),
        ("cancel", {"tag": "a", "cursor": "bm9uc2Vuc2U"}),
    ):
        answer = rig.api.post(f"/v1/bulk/{action}", json=body)
        assert (answer.status_code, answer.json()["field"]) == (422, "cursor")
    assert rig.api.get("/v1/deliveries", params={"tag": "b", "cursor": listing}).status_code == 422
    assert rig.items() == before


@pytest.mark.parametrize("body", [{"tag": ""}, {"host": " "}, {"state": "any"}, {"as_of": 1800000000}, {"status": 4}])
def test_an_empty_or_bad_selector_never_means_everything(rig, body):
    rig.create(url="http://127.0.0.1:1/", delay="1d")
    assert rig.api.post("/v1/bulk/erase", json=body).status_code == 422


def test_a_ninth_tag_is_refused_and_one_tag_is_the_same_in_both_forms(rig):
    form = {"id": "a", "url": "http://127.0.0.1:1/", "delay": "1d"}
    answer = rig.api.post("/v1/deliveries", json={**form, "tags": list("abcdefghi")})
    assert (answer.status_code, answer.json()["field"]) == (422, "tags")
    assert refusal(rig.api.post("/v1/deliveries", json={**form, "tag": "a", "tags": ["b"]}))[0] == 422
    rig.create(**form, tag="a")
    repeat = rig.api.post("/v1/deliveries", json={**form, "tags": ["a", "a"]})
    assert (repeat.status_code, repeat.json()["tag"], repeat.json()["tags"]) == (200, "a", ["a"])


def test_a_list_by_tag_has_one_order_whichever_of_its_tags_it_is(rig):
    url, tags = rig.receiver().url, (["t"], ["x", "t"])
    for number, delay in enumerate((1, 2, 3, "3d", "1d", "2d")):
        rig.create(id=f"n{number}", url=url, tags=tags[number % 2], delay=delay)
    rig.create(url=url, tags=["x", "y"], delay="1d")
    rig.advance(5)
    assert [delivery["id"] for delivery in rig.listed(tag="t", limit=2)] == ["n4", "n5", "n3", "n2", "n1", "n0"]


@pytest.fixture
def large_tag(quick_rig, monkeypatch):
    """n0 to n5 were created in that order. n0 is delivered, n1 is dead, and the others are due in reverse order."""
    for limit, value in (("SMALL_GROUP", 5), ("_EXACT_GROUP", 5), ("BULK_PAGE_ROWS", 2)):
        lower_limit(monkeypatch, limit, value)
    rig, tags = quick_rig, (["t"], ["x", "t"])
    for number, delay in enumerate((0, 0, "4d", "3d", "2d", "1d")):
        rig.create(id=f"n{number}", url=rig.receiver(400 if number else 200).url, tags=tags[number % 2], delay=delay)
        rig.create(url=rig.receiver(400).url, tags=["x", "y"], delay=delay)
        rig.advance(1)
    return rig


@pytest.mark.parametrize(
    ("state", "order", "wanted"),
    [
        ("any", "created", "n5 n4 n3 n2 n1 n0"),
        ("pending", "created", "n5 n4 n3 n2"),
        ("delivered", "created", "n0"),
        ("dead", "due", "n1"),
    ],
)
def test_a_large_tag_lists_by_creation_and_says_so(large_tag, state, order, wanted):
    query = {"tag": "t", "state": state}
    assert large_tag.ok("GET", "/v1/deliveries", params=query)["order"] == order
    assert [delivery["id"] for delivery in large_tag.listed(**query, limit=2)] == wanted.split()
    assert large_tag.ok("GET", "/v1/counts", params=query)["total"] == len(wanted.split())


def test_a_large_tags_dead_letters_are_found_without_reading_its_other_deliveries(large_tag):
    large_tag.calls.clear()
    large_tag.listed(tag="t", state="dead")
    read = [call.body.decode() for call in large_tag.calls if call.operation == "BatchGetItem"]
    assert [body.count("delivery#") for body in read] == [1]


def test_a_list_keeps_its_order_when_its_tag_grows_large_meanwhile(quick_rig, monkeypatch):
    lower_limit(monkeypatch, "SMALL_GROUP", 3)
    rig, url = quick_rig, quick_rig.receiver().url
    for days in (2, 1, 3):
        rig.create(id=f"d{days}", url=url, tag="t", delay=f"{days}d")
    first = rig.ok("GET", "/v1/deliveries", params={"tag": "t", "limit": 1})
    rig.create(id="d4", url=url, tag="t", delay="4d")
    rest = rig.ok("GET", "/v1/deliveries", params={"tag": "t", "cursor": first["cursor"]})
    assert (rest["order"], [one["id"] for one in first["items"] + rest["items"]]) == ("due", ["d1", "d2", "d3", "d4"])
