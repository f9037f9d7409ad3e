"""The overview, and how the console behaves: by keyboard, over time and when things fail."""

import re

import pytest
from playwright.sync_api import expect

from tests.console.browser import ENGINE


def test_the_overview_charts_what_is_due_and_flags_what_is_late(served, visitor, page, monkeypatch):
    visitor.arrive()
    expect(visitor.card("Coming due")).to_contain_text("Nothing comes due in the next 24h")
    url = served.receiver(503).url
    served.create(url=url, retry={"delays": ["10m"]})
    served.create_many([{"url": url, "delay": delay} for delay in ("20m", "140m", "141m", "142m", "143m", "3d")])
    served.advance("1m")

    visitor.refresh()
    expect(page.get_by_role("img", name="6 deliveries in the next 24h")).to_be_visible()
    heights = page.locator(".bar").evaluate_all(
        "bars => bars.map((bar) => [...bar.children].map((p) => p.offsetHeight))"
    )
    (retry, first), (four,) = heights[0], heights[4]
    assert sum(map(len, heights)) == 3
    assert [round(4 * height / four) for height in (retry, first)] == [1, 1]
    expect(visitor.card("Latest sweeps").locator("tbody tr").first).to_contain_text("Complete")
    expect(page.locator(".alarming")).to_have_count(0)
    page.get_by_role("link", name="7d", exact=True).click()
    expect(page.get_by_role("img", name="7 deliveries in the next 7d")).to_be_visible()

    monkeypatch.setattr(
        "postdate.server.groups.views.MAX_PAGE_BYTES", 0
    )  # One item a page: the chart hits its page limit.
    served.create_many([{"url": url, "delay": "4d"}] * 3)
    visitor.refresh()
    expect(page.get_by_role("img", name="At least 8 deliveries in the next 7d")).to_be_visible()
    assert page.locator(".bar.uncounted").count() in (17, 18)

    served.create(url=url, delay="1m")
    served.stack.host.queue.drop()
    monkeypatch.setattr(served.stack, "sweep", dict)
    served.stack.clock.jump_to(served.stack.clock.now() + 11 * 60_000)
    visitor.refresh()
    expect(page.locator(".alarming")).to_contain_text(["Oldest overdue10mWork is running late", "Last sweep11m ago"])


def test_it_works_by_keyboard_alone(served, visitor, page):
    served.create(id="order:7", url=served.receiver().url, delay="1h", tag="orders")
    visitor.arrive("schedules")
    page.keyboard.type("/orders\n")
    expect(page).to_have_url(re.compile(r"#/deliveries\?tag=orders$"))
    expect(visitor.rows).to_have_count(1)
    page.keyboard.type("/order:7\n")
    expect(visitor.state).to_have_text("Scheduled")
    expect(page.locator("main")).to_be_focused()
    for _ in ("Deliveries", "Send now", "Reschedule"):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Send after")).to_be_focused()
    page.keyboard.type("2d\n")
    expect(visitor.card("Timeline")).to_contain_text("5 Mar 2031")
    expect(visitor.button("Reschedule")).to_be_focused()


@pytest.mark.skipif(ENGINE == "firefox", reason="Firefox cannot be told to emulate a colour scheme")
def test_dark_follows_the_system(visitor, page):
    visitor.arrive()

    def brightness():
        style = page.evaluate(
            "(({ color, backgroundColor }) => [color, backgroundColor])(getComputedStyle(document.body))"
        )
        return [int(re.search(r"\d+", colour)[0]) > 128 for colour in style]

    assert brightness() == [False, True]
    page.emulate_media(color_scheme="dark")
    assert brightness() == [True, False]


def test_it_refreshes_without_disturbing_typing_and_stops_when_left_alone(served, visitor, page):
    page.clock.install()
    visitor.arrive("deliveries")
    page.get_by_label("Tag", exact=True).fill("half-typ")
    served.create(id="new", url=served.receiver().url, delay="1h")
    page.clock.fast_forward("00:11")
    expect(visitor.rows).to_contain_text(["new"])
    expect(page.get_by_label("Tag", exact=True)).to_be_focused()
    expect(page.get_by_label("Tag", exact=True)).to_have_value("half-typ")

    page.clock.fast_forward("11:00")
    expect(page.locator(".notice")).to_contain_text("paused while you are away")
    served.ok("DELETE", "/v1/deliveries/new")
    page.mouse.move(300, 300)
    expect(page.get_by_text("Nothing is pending")).to_be_visible()
    expect(page.locator(".notice")).to_have_count(0)


def test_loading_and_failures_are_explained(served, visitor, page):
    served.create(id="kept", url=served.receiver().url, delay="1h")
    visitor.arrive("deliveries/absent")
    expect(page.get_by_role("alert")).to_contain_text("Not found")
    visitor.go("deliveries")

    page.route("**/v1/status?*", lambda route: route.abort())
    visitor.refresh()
    expect(page.locator(".notice")).to_contain_text("may be out of datePostdate did not answer")
    expect(visitor.rows).to_contain_text(["kept"])

    page.route("**/v1/status?*", lambda route: None)  # It never answers.
    with page.expect_request("**/v1/endpoints?*"):
        page.get_by_role("link", name="Endpoints").click()
    expect(page.get_by_role("progressbar", name="Loading")).to_be_visible()
    page.unroute("**/v1/status?*")
    page.route("**/v1/schedules?*", lambda route: route.fulfill(status=502, json={"message": "Bad Gateway"}))
    visitor.go("schedules")
    expect(page.get_by_role("alert")).to_contain_text("The server answered 502")
    page.unroute("**/v1/schedules?*")
    page.get_by_role("button", name="Try again").press("Enter")
    expect(page.get_by_text("No schedules")).to_be_visible()
