"""A tenant's application, and its customer with a portal link."""

from tests.support.rig import Calls

TOPICS = {"invoice.paid": "An invoice was paid.", "order.shipped": "An order left."}
URL = "https://customer.example.com/hook"
NO_RETRY = {"max_attempts": 1}


class Customer(Calls):
    """Its paths are those under /v1/portal."""

    def __init__(self, rig, app, **link):
        self.rig, self.app = rig, app
        self.link = app.ok("POST", "/v1/portal-links", {"topics": TOPICS, "expires_after": "1d", **link})
        super().__init__(rig.client(self.link["token"]))
        self.api.base_url = self.api.base_url.join("/v1/portal")

    def again(self):
        """With a new link, after a long wait."""
        return Customer(self.rig, self.app)

    def add(self, url=URL, **fields):
        return self.ok("POST", "/endpoints", {"url": url, **fields})["name"]

    def endpoint(self, name):
        return self.ok("GET", f"/endpoints/{name}")

    def log(self, name, **query):
        return [item["id"] for item in self.listed(f"/endpoints/{name}/deliveries", **query)]


def send_each(rig, app, endpoint, count, **fields):
    """One after another, so that the endpoint's health sees each."""
    ids = []
    for _ in range(count):
        ids.append(app.create(endpoint=endpoint, **fields))
        rig.advance(1)
    return ids
