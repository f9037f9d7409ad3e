"""A copy of a topic's event, on its delivery's page."""

from playwright.sync_api import expect


def test_a_copy_shows_its_topic_and_its_event(served, visitor, page):
    served.put("endpoints/shop", url=served.receiver().url, topics=["invoice.*"])
    (copy,) = served.ok("POST", "/v1/topics/invoice.paid", {"id": "invoice-7", "delay": "1h"})["items"]
    visitor.arrive(f"deliveries/{copy['id']}")
    expect(page.locator("dt:text-is('Topic') + dd")).to_have_text("invoice.paid")
    expect(page.locator("dt:text-is('Event') + dd code")).to_have_text("invoice-7")
