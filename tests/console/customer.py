"""A customer with a portal link, and the application that made it."""

from playwright.sync_api import expect

EVENTS = {
    "invoice.paid": "An invoice was paid.",
    "invoice.overdue": "An invoice has not been paid by its due date.",
    "order.shipped": "An order left the warehouse.",
}
RETURN_URL = "https://shop.example/settings"


class Customer:
    def __init__(self, served, tenant="acme"):
        self._served, self.tenant, self.app = served, tenant, served.tenant(tenant)

    def link(self, **settings):
        usual = {"topics": EVENTS, "title": "Shop webhooks", "return_url": RETURN_URL, "expires_after": "1d"}
        return self.app.ok("POST", "/v1/portal-links", {**usual, **settings})

    def endpoint(self, name, receiver, **settings):
        return self.app.put(
            f"endpoints/{name}", **{"url": receiver.url, "portal": True, "topics": list(EVENTS), **settings}
        )

    def publish(self, topic="invoice.paid", **event):
        return self.app.ok("POST", f"/v1/topics/{topic}", event)["items"]

    def open(self, page, path=None, **settings):
        link = self.link(**settings)
        page.goto(link["url"])
        expect(page.get_by_role("heading", name="Endpoints")).to_be_visible()
        if path:
            page.goto(f"{self._served.url}/portal#/{path}")
        return link
