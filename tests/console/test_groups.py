"""Counts and bulk actions, with indexes that lag, an API that is throttled and answers that are lost."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from playwright.sync_api import expect

from postdate.server.store.table import Table
from tests.console.test_throttling import throttle_every_call_once


@pytest.fixture
def unindexed(monkeypatch):
    """The ids that the table's indexes do not show yet."""
    ids, query = set(), Table.query

    def lagging(table, *arguments, index=None, **options):
        items, has_more = query(table, *arguments, index=index, **options)
        return [item for item in items if not (index and any(id in str(item) for id in ids))], has_more

    monkeypatch.setattr(Table, "query", lagging)
    return ids


def lose_next_answer(page, pattern):
    page.route(pattern, lambda route: (route.fetch(), route.abort()), times=1)


def offered(visitor, action, label):
    visitor.button(action).click()
    expect(visitor.button(label, visitor.dialog)).to_be_enabled()


def test_every_cause_is_counted_whole_and_replayed_alone_while_throttled(served, visitor, page):
    sizes = {404: 120, 401: 70, 400: 30, 402: 4, 403: 3, 405: 2, 406: 1}
    receivers = {status: served.receiver(status) for status in sizes}
    for status, size in sizes.items():
        served.create_many([{"url": receivers[status].url}] * size)
    served.advance()
    throttle_every_call_once(page, 429)

    visitor.arrive()
    card = visitor.card("Dead letters by cause")
    expect(card).to_contain_text("And 1 delivery with other causes")
    card.get_by_role("link", name="Show 7 causes").click()
    expect(card.locator(".badge")).to_have_text([str(size) for size in sizes.values()])
    card.get_by_role("listitem").nth(2).click()
    expect(page.get_by_label("Last status")).to_have_value("400")
    visitor.do("Replay all", "Replay 30 deliveries")
    served.advance()
    assert {status: len(receiver.requests) for status, receiver in receivers.items()} == {**sizes, 400: 60}


@pytest.mark.parametrize(("query", "counted"), [("?tag=t&state=pending", 3), ("", 2)])
def test_a_cancel_takes_what_was_counted_however_the_index_lags(served, visitor, unindexed, query, counted):
    url = served.receiver().url
    served.advance("2m")
    for id in ("first", "second", "lagging"):
        served.create(id=id, url=url, tag="t", delay="1h")
    unindexed.add("lagging")
    visitor.arrive(f"deliveries{query}")
    expect(visitor.rows).to_have_count(counted)
    offered(visitor, "Cancel all", f"Cancel {counted} deliveries")

    unindexed.clear()
    served.advance(1)
    served.create_many([{"url": url, "tag": "t", "delay": "1h"}] * 5)
    visitor.confirm(f"Cancel {counted} deliveries")
    expect(visitor.toast.locator("p")).to_have_text(f"Cancelled {counted} deliveries.")
    assert len(served.listed(state="cancelled")) == counted


@pytest.mark.parametrize("state", ["retrying", "held"])
def test_a_cancel_leaves_what_came_to_be_in_its_state_after_the_count(served, visitor, state):
    served.put("endpoints/shop", url=served.receiver(503).url, retry={"delays": ["1d"]})
    if state == "held":
        served.ok("POST", "/v1/endpoints/shop/pause")
    served.create(id="counted", endpoint="shop")
    served.create(id="later", endpoint="shop", delay="1m")
    served.advance(5)
    visitor.arrive(f"deliveries?state={state}&endpoint=shop")
    offered(visitor, "Cancel all", "Cancel 1 delivery")
    served.advance("2m")
    visitor.confirm("Cancel 1 delivery")
    assert [item["id"] for item in served.listed(state="cancelled")] == ["counted"]


def test_a_replay_leaves_a_dead_letter_that_the_index_had_not_shown(served, visitor, unindexed):
    receiver = served.receiver(400)
    served.create(id="shown", url=receiver.url)
    served.create(id="lagging", url=receiver.url, delay=1)
    served.advance(2)
    unindexed.add("lagging")
    visitor.arrive("deliveries?state=dead")
    offered(visitor, "Replay all", "Replay 1 delivery")
    unindexed.clear()
    visitor.confirm("Replay 1 delivery")
    served.advance()
    assert receiver.ids() == ["shown", "lagging", "shown"]


def test_a_lost_answer_replays_nothing_twice_and_the_total_is_called_uncertain(served, visitor, page, monkeypatch):
    monkeypatch.setattr("postdate.server.groups.bulk_actions.BULK_PAGE_ROWS", 2)
    receiver = served.receiver(400)
    ids = [served.create(url=receiver.url, tag="t") for _ in range(5)]
    served.advance("2m")
    visitor.arrive("deliveries?state=dead&tag=t")
    offered(visitor, "Replay all", "Replay 5 deliveries")
    served.advance(1)
    lose_next_answer(page, "**/bulk/replay")
    visitor.button("Replay 5 deliveries", visitor.dialog).click()
    expect(visitor.dialog.get_by_role("alert")).to_contain_text("did not answer")

    served.advance(5)  # The first two die again.
    visitor.confirm("Replay 5 deliveries")
    expect(visitor.toast).to_contain_text("Replayed at least 3 of the 5 counted. An answer was lost")
    served.advance(5)
    assert sorted(receiver.ids()) == sorted(ids * 2)


def test_a_cancel_says_what_is_in_flight(served, visitor):
    has_arrived, may_answer = Event(), Event()

    def answer_late(request):
        has_arrived.set()
        may_answer.wait(60)
        return 200

    served.create(id="x", url=served.receiver(answer_late).url, tag="t", timeout=30)
    visitor.arrive("deliveries?state=pending&tag=t")
    with ThreadPoolExecutor() as pool:
        pool.submit(served.advance)
        try:
            assert has_arrived.wait(60)
            visitor.do("Cancel all", "Cancel 1 delivery")
            expect(visitor.toast.locator("p")).to_have_text(
                "Asked to cancel 1 delivery. 1 attempt is in flight, and may still succeed."
            )
        finally:
            may_answer.set()
    assert served.ending("x")[0] == "delivered"


@pytest.mark.parametrize(("status", "moment"), [(400, "dialog"), (400, "request"), (200, "dialog")])
def test_a_replay_is_refused_after_someone_elses(served, visitor, page, status, moment):
    receiver = served.receiver(status)
    served.create(id="x", url=receiver.url)
    served.advance(5)

    def replay_elsewhere():
        served.ok("POST", "/v1/deliveries/x/replay")
        served.advance(5)

    visitor.arrive("deliveries/x")
    offered(visitor, "Replay", "Replay")
    if moment == "dialog":
        replay_elsewhere()
    else:
        page.route("**/replay", lambda route: (replay_elsewhere(), route.continue_()), times=1)
    visitor.button("Replay", visitor.dialog).click()
    expect(visitor.dialog.get_by_role("alert")).to_contain_text("It has changed since this opened")
    served.advance(5)
    assert receiver.ids() == ["x", "x"]


def test_a_past_time_is_shown_and_asked_about_and_errors_name_the_forms_labels(served, visitor, page):
    served.create(id="x", url=served.receiver().url, delay="3d", expires_at="2031-03-10T00:00:00Z")
    visitor.arrive("deliveries/x")
    visitor.button("Reschedule").click()
    alert = visitor.dialog.get_by_role("alert")
    page.get_by_label("Send after").fill("30d")
    page.keyboard.press("Enter")
    expect(alert).to_contain_text("Send after: is after the delivery expires")
    expect(alert).to_contain_text("give a new “Expiry”")

    page.get_by_label("Or send at").fill("2031-03-01T10:00")
    page.get_by_label("Expiry").fill("2031-04-01T02:00")
    visitor.button("Reschedule", visitor.dialog).click()
    expect(alert).to_contain_text("1 Mar 2031, 10:00:00 CET was 2d ago, so it would be sent now")
    assert served.read("x")["history"] == []
    visitor.confirm("Send now")
    served.advance()
    assert (served.ending("x")[0], served.read("x")["expires_at"]) == ("delivered", "2031-04-01T00:00:00.000Z")


def test_filters_apply_as_shown_and_an_empty_list_names_them(served, visitor, page):
    served.create(url=served.receiver().url, tag="done")
    for tag in ("a", "b"):
        served.create(url=served.receiver(400).url, tag=tag)
    served.create(url=served.receiver(503).url, tag="a", retry={"max_attempts": 1})
    served.advance()

    visitor.arrive("deliveries?state=dead")
    page.get_by_label("Reason").select_option("rejected")
    expect(visitor.rows).to_have_count(2)
    page.get_by_label("Tag", exact=True).fill("a")
    offered(visitor, "Replay all", "Replay 1 delivery")
    expect(visitor.dialog.locator(".terms")).to_have_text("State: deadTag: aReason: rejected")
    expect(visitor.rows).to_have_count(1)

    visitor.go("deliveries?state=pending&tag=done")
    expect(page.locator(".empty")).to_contain_text("State: pending · Tag: done")
    page.get_by_role("link", name="Look in every state").click()
    expect(visitor.rows).to_have_count(1)
    page.get_by_label("Last status").fill("teapot")
    page.keyboard.press("Enter")
    expect(page.locator(".notice")).to_contain_text("Last status: must be an HTTP status")


def test_back_keeps_the_scroll_position_and_an_emptied_page_says_so(served, visitor, page):
    served.create_many([{"url": served.receiver(400).url}] * 51)
    served.advance()
    visitor.arrive("deliveries?state=dead")
    link = visitor.rows.nth(40).get_by_role("link")
    link.scroll_into_view_if_needed()
    position = page.evaluate("scrollY")
    link.click()
    expect(visitor.state).to_have_text("Dead")
    assert page.evaluate("scrollY") == 0 < position
    page.go_back()
    expect(visitor.rows).to_have_count(50)
    assert page.evaluate("scrollY") == position

    page.get_by_role("link", name="Next page").click()
    expect(visitor.rows).to_have_count(1)
    served.ok("DELETE", f"/v1/deliveries/{visitor.rows.locator('code').inner_text()}")
    visitor.refresh()
    expect(page.locator(".empty")).to_contain_text("This page is empty")


def test_a_search_finds_an_id_and_a_tag_of_the_same_name(served, visitor, page):
    url = served.receiver().url
    served.create(id="order-7", url=url, delay="1h")
    served.create(id="reminder", url=url, delay="1h", tags=["a+b@example.com", "order-7"])
    visitor.arrive()
    for text, ids in (("order-7", ["order-7", "reminder"]), ("a+b@example.com", ["reminder"])):
        page.get_by_label("Find by id or tag").fill(text)
        page.keyboard.press("Enter")
        expect(visitor.rows.locator("code")).to_have_text(ids)
    expect(visitor.rows).to_contain_text(["a+b@example.com, order-7"])


def test_undoing_cancels_and_the_history_that_it_leaves(served, visitor, page):
    url = served.receiver(400).url
    for id, delay in (("meant", "9d"), ("slip", "9d"), ("failed", 0)):
        served.create(id=id, url=url, tag="t", delay=delay)
    served.ok("DELETE", "/v1/deliveries/meant")
    served.advance("2h")
    served.ok("PATCH", "/v1/deliveries/slip", {"delay": "5d"})
    served.ok("POST", "/v1/bulk/cancel", {"tag": "t"})
    served.advance(5)

    visitor.arrive("deliveries?state=cancelled&tag=t")
    visitor.button("Undo cancels").click()
    expect(visitor.toast).to_contain_text("Set Since first")
    page.get_by_label("Since").fill("2031-03-03T11:30")  # The browser is in Berlin.
    visitor.do("Undo cancels", "Restore 2 deliveries")
    assert [served.ending(id)[0] for id in ("meant", "slip", "failed")] == ["cancelled", "scheduled", "dead"]

    titles = visitor.card("Timeline").get_by_role("heading", level=3)
    visitor.go("deliveries/failed")
    expect(titles).to_have_text(["Created", "Attempt 1 HTTP 400", "Dead: rejected", "Cancelled", "Dead: rejected"])
    visitor.go("deliveries/slip")
    expect(visitor.card("Timeline").get_by_role("listitem").nth(1)).to_contain_text("From 12 Mar 2031")
    visitor.go("deliveries/meant")
    visitor.do("Undo cancel", "Restore")
    expect(visitor.state).to_have_text("Scheduled")


def test_the_overview_shows_the_migration_until_it_is_complete(served, visitor, page):
    def running(route):
        status = route.fetch().json()
        route.fulfill(json={**status, "migration": {**status["migration"], "state": "running", "items_read": 1500}})

    served.advance("2m")
    page.route("**/v1/status?*", running)
    visitor.arrive()
    expect(page.locator(".notice")).to_contain_text("The data migration is runningIt has read 1,500 items.")
    page.unroute("**/v1/status?*")
    visitor.refresh()
    expect(page.locator(".notice")).to_have_count(0)
