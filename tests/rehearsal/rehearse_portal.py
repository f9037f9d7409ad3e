"""A portal link, through the gateway's own routes for it, the built functions and the template's roles."""

from urllib.parse import urlsplit

import httpx

from tests.rehearsal.logs import unexcused_errors
from tests.rehearsal.tools import eventually
from tests.support.api_calls import ApiCalls

IN_TENANT = {"tenant": "initech"}


class Customer(ApiCalls):
    def __init__(self, stack, token):
        headers = {"Authorization": f"Bearer {token}"}
        self.api = httpx.Client(base_url=stack.url, headers=headers, timeout=60, trust_env=False)


def test_a_customer_uses_a_portal_link_until_it_is_revoked(stack, receiver):
    stack.ok("PUT", "/v1/tenants/initech", {})
    link = stack.ok("POST", "/v1/portal-links", {"topics": {"invoice.paid": "It was paid."}}, params=IN_TENANT)
    given = urlsplit(link["url"])  # Only its path is used: its host is the one that the gateway reported.
    assert (given.scheme, given.path, given.fragment) == ("https", "/portal", link["token"])
    assert stack.ids["HttpApi"] in given.netloc
    page = httpx.get(stack.url + given.path, trust_env=False)
    assert (page.status_code, page.headers["content-type"].partition(";")[0]) == (200, "text/html")

    customer = Customer(stack, link["token"])
    assert list(customer.ok("GET", "/v1/portal")["topics"]) == ["invoice.paid"]
    assert customer.api.get("/v1/status").status_code == 401
    refusal = customer.api.post("/v1/portal/endpoints", json={"url": receiver.url})
    assert (refusal.status_code, "not a public address" in refusal.text) == (422, True)

    # A deployed portal endpoint cannot reach a receiver here. So this one is paused, and nothing is ever sent to it.
    name = customer.ok("POST", "/v1/portal/endpoints", {"url": "https://customer.invalid/hooks"})["name"]
    stack.ok("POST", f"/v1/endpoints/{name}/pause", params=IN_TENANT)
    stack.ok("POST", "/v1/topics/invoice.paid", {"payload": {"invoice": 7}}, params=IN_TENANT)
    endpoint = f"/v1/portal/endpoints/{name}"
    (held,) = eventually(
        lambda: [x for x in customer.ok("GET", f"{endpoint}/deliveries")["items"] if x["state"] == "held"]
    )
    assert customer.ok("GET", f"/v1/portal/deliveries/{held['id']}")["payload"] == {"invoice": 7}
    assert customer.ok("GET", f"{endpoint}/secret")["secret"].startswith("whsec_")
    assert customer.ok("POST", f"{endpoint}/recover", {})["state"] == "paused"
    assert stack.ok("POST", "/v1/bulk/cancel", {"endpoint": name}, params=IN_TENANT)["count"] == 1
    customer.ok("DELETE", endpoint)

    stack.ok("DELETE", f"/v1/portal-links/{link['id']}")
    assert customer.api.get("/v1/portal").json()["code"] == "link_expired"
    assert unexcused_errors("\n".join(stack.log("Deliver"))) == []
