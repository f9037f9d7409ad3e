"""The copies of a topic's events."""

from playwright.sync_api import expect


def test_a_copy_shows_its_topic_and_its_event(served, visitor, page):
    served.put("endpoints/shop", url=served.receiver().url, topics=["invoice.*"])
    (copy,) = served.ok("POST", "/v1/topics/invoice.paid", {"id": "invoice-7", "delay": "1h"})["items"]
    visitor.arrive(f"deliveries/{copy['id']}")
    expect(page.locator("dt:text-is('Topic') + dd")).to_have_text("invoice.paid")
    expect(page.locator("dt:text-is('Event') + dd code")).to_have_text("invoice-7")


def test_a_bulk_action_on_a_topic_or_an_event_takes_no_other(served, visitor, page):
    for name in ("a", "b"):
        served.put(f"endpoints/{name}", url=served.receiver(400, 400, 200).url, topics=["*"])
    for topic in ("paid", "sent"):
        served.ok("POST", f"/v1/topics/{topic}", {"id": f"{topic}-now"})
        (copy, _) = served.ok("POST", f"/v1/topics/{topic}", {"id": f"{topic}-later", "delay": "1h"})["items"]
    served.advance("2m")

    def events(state):
        return [delivery["event_id"] for delivery in served.listed(state=state)]

    visitor.arrive(f"deliveries/{copy['id']}")
    page.get_by_role("link", name="See all its copies").click()
    expect(visitor.rows).to_have_count(2)
    page.get_by_role("link", name="Pending", exact=True).click()
    expect(page.get_by_role("navigation", name="Kind of pending")).to_be_visible()
    visitor.do("Cancel all", "Cancel 2 deliveries")
    assert events("cancelled") == ["sent-later"] * 2
    visitor.do("Undo", "Restore 2 deliveries", visitor.toast)

    visitor.go("deliveries?state=pending&endpoint=a")
    page.get_by_label("Topic").fill("paid")  # Without pressing Filter.
    visitor.do("Cancel all", "Cancel 1 delivery")
    assert events("cancelled") == ["paid-later"]

    visitor.go("deliveries?state=dead&topic=paid")
    visitor.do("Replay all", "Replay 2 deliveries")
    assert events("dead") == ["sent-now"] * 2
