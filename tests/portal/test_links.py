"""Making portal links, and what their tokens open."""

import json
import re

import pytest

from postdate.local.gateway import http_event
from tests.portal.customer import TOPICS, URL, Customer
from tests.support.rig import API_URL, ROOT_KEY, Calls, millis
from tests.support.shortcuts import refusal

HOUR = 3_600_000
EXPIRED = (401, "link_expired")


def operations(rig):
    for path, by_method in rig.ok("GET", "/openapi.json")["paths"].items():
        for method in by_method:
            yield method.upper(), path, bool(re.match(r"/v1/portal(/|$)", path))


def test_a_link_lasts_an_hour_and_has_its_token_in_the_fragment(rig, app):
    given = {"topics": TOPICS, "title": "Shop webhooks", "return_url": "https://shop.example/settings"}
    response = app.api.post("/v1/portal-links", json=given)
    link = response.json()
    assert (response.status_code, set(link)) == (201, {"id", "url", "token", "expires_at"})
    assert (link["url"], millis(link["expires_at"])) == (f"{API_URL}/portal#{link['token']}", rig.now() + HOUR)
    assert link["token"] not in json.dumps([rig.items(), rig.logs])

    client = rig.client(link["token"])
    rig.skip("59m59.999s")
    assert client.get("/v1/portal/").json().items() >= {**given, "expires_at": link["expires_at"]}.items()
    rig.skip(0.001)
    assert refusal(client.get("/v1/portal")) == EXPIRED


def test_without_a_public_url_the_link_has_the_gateways_own_name(rig, app):
    object.__setattr__(rig.app.settings, "api_url", "")
    event = http_event("POST", "/v1/portal-links", "tenant=acme", [("Authorization", f"Bearer {ROOT_KEY}")], b"")
    event["headers"]["host"], event["requestContext"]["domainName"] = "forged.example", "api.example"
    assert json.loads(rig.stack.request(event)["body"])["url"].startswith("https://api.example/portal#")


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"expires_after": "25h"}, "expires_after"),
        ({"read_only": None}, "read_only"),
        ({"topics": {"invoice.*": ""}}, "topics"),
        ({"topics": {"postdate.run.failed": ""}}, "topics"),
        ({"topics": ["invoice.paid"]}, "topics"),
        ({"topics": {f"t{number}": "" for number in range(101)}}, "topics"),
        ({"topics": {"a": "x" * 201}}, "topics.a"),
        ({"title": "x" * 101}, "title"),
        ({"return_url": "javascript:alert(1)"}, "return_url"),
        ({"return_url": "https://ada:secret@shop.example"}, "return_url"),
    ],
)
def test_a_bad_link_is_refused(app, body, field):
    assert app.api.post("/v1/portal-links", json=body).json()["field"] == field


def test_default_has_no_portal(rig):
    assert rig.api.post("/v1/portal-links").json()["field"] == "tenant"
    assert rig.api.put("/v1/endpoints/shop", json={"url": URL, "portal": True}).json()["field"] == "portal"


def test_a_link_does_not_outlast_its_key(rig, app):
    maker = rig.with_key(tenant="acme", expires_after="10m")
    assert millis(Customer(rig, maker).link["expires_at"]) == rig.now() + HOUR // 6


def test_only_a_key_that_reaches_its_tenant_revokes_it(rig, customer):
    path, other = f"/v1/portal-links/{customer.link['id']}", rig.tenant("other")
    for stranger in (other, rig.with_key(tenant="other"), rig.with_key(tenant="o*")):
        assert stranger.api.delete(path).status_code == 404
    assert customer.api.get("/").status_code == 200

    assert rig.ok("DELETE", path) == {"id": customer.link["id"], "tenant": "acme"}
    assert refusal(customer.api.get("/")) == EXPIRED


def test_a_link_ends_with_its_tenant_and_does_not_open_a_later_one(rig, app):
    customer = Customer(rig, app, return_url="https://shop.example/of-acme")
    customer.add()
    rig.ok("DELETE", "/v1/tenants/acme")
    assert refusal(customer.api.get("/")) == EXPIRED
    rig.advance("3m")
    rig.tenant("acme")
    assert refusal(customer.api.get("/")) == EXPIRED
    assert "of-acme" not in json.dumps(rig.items())


def test_a_token_opens_the_portals_routes_and_no_other(rig, customer):
    holder, nobody = rig.client(customer.link["token"]), rig.client()
    forged = rig.client(customer.link["id"] + "_" + "a" * 48)
    for method, path, is_portal in operations(rig):
        path = re.sub(r"\{\w+\}", "x", path)
        answer, unauthenticated = holder.request(method, path), nobody.request(method, path)
        if is_portal:
            assert answer.status_code in (200, 404, 422), (method, path)
            assert holder.request(method, f"{path}?tenant=acme").json()["field"] == "tenant"
            assert {refusal(other.request(method, path)) for other in (nobody, forged, rig.api)} == {EXPIRED}
        else:
            assert refusal(answer) == refusal(unauthenticated), (method, path)
            assert answer.status_code in (401, 403) or path in ("/health", "/openapi.json")


def test_a_read_only_link_allows_only_the_plain_reads(rig, app, customer):
    name = customer.add(rig.receiver().url)
    sent, viewer = (
        app.create(endpoint=name, payload="seen"),
        rig.client(Customer(rig, app, read_only=True).link["token"]),
    )
    for method, path, is_portal in operations(rig):
        if is_portal:
            expected = (200, None) if method == "GET" and "secret" not in path else (403, "read_only")
            assert refusal(viewer.request(method, path.format(name=name, id=sent))) == expected, (method, path)
    assert viewer.get(f"/v1/portal/deliveries/{sent}").json()["payload"] == "seen"
    assert viewer.get(f"/v1/portal/endpoints/{name}").json()["url"].endswith("/***")  # A path can be a credential.


def test_whatever_a_token_may_not_see_is_the_same_404_as_what_does_not_exist(rig, app, customer):
    receiver, other = rig.receiver(), Customer(rig, rig.tenant("other"))
    ours, theirs = customer.add(receiver.url), other.add(receiver.url)
    app.ok("PUT", "/v1/endpoints/internal", {"url": receiver.url})
    rig.ok("PUT", "/v1/endpoints/of-default", {"url": receiver.url})
    reused = {"url": receiver.url, "portal": True}
    app.ok("PUT", "/v1/endpoints/reused", reused)
    hidden = [
        other.app.create(endpoint=theirs),
        rig.create(endpoint="of-default"),
        app.create(endpoint="internal"),
        app.create(url=receiver.url),
        app.create(endpoint="reused"),
        app.create(endpoint=ours, delay="1h"),
        app.create(endpoint=ours, id="cancelled"),
        app.create(endpoint=ours, id="erased"),
    ]
    app.ok("DELETE", "/v1/deliveries/cancelled")
    rig.advance(5)
    app.bulk("erase", ids=["erased"])
    app.ok("DELETE", "/v1/endpoints/reused")
    app.ok("PUT", "/v1/endpoints/reused", reused)
    before, holder = rig.items(), rig.client(customer.link["token"])

    for method, path, is_portal in operations(rig):
        if is_portal and "{" in path:
            names = [theirs, "internal", "of-default"] if "{name}" in path else hidden
            answers = [holder.request(method, re.sub(r"\{\w+\}", name, path)) for name in ("nothing", *names)]
            assert {(answer.status_code, answer.text) for answer in answers} == {(404, answers[0].text)}, path
    assert [endpoint["name"] for endpoint in customer.listed("/endpoints")] == [ours, "reused"]
    assert (customer.log(ours), customer.log("reused"), rig.items()) == ([], [], before)


def test_each_change_and_each_read_of_a_secret_has_an_audit_line_with_the_link(rig, app, customer):
    link, name = customer.link["id"], customer.add()
    for method, path in (
        ("PATCH", ""),
        ("GET", "/secret"),
        ("POST", "/secret/rotate"),
        ("POST", "/recover"),
        ("DELETE", ""),
    ):
        customer.ok(method, f"/endpoints/{name}{path}")
    app.ok("DELETE", f"/v1/portal-links/{link}")
    actions = "put_endpoint patch_endpoint read_endpoint_secret change_endpoint_secret recover_endpoint delete_endpoint"
    assert [(line["action"], line["tenant"], line["target"], line["key"]) for line in rig.logged("audit")[1:]] == [
        ("create_portal_link", "acme", link, "root"),
        *((action, "acme", name, link) for action in actions.split()),
        ("revoke_portal_link", "acme", link, "root"),
    ]


def test_revoking_a_key_ends_the_links_that_it_made(rig, app):
    key = rig.ok("POST", "/v1/keys", {"scope": "admin", "tenant": "acme"})
    customer = Customer(rig, Calls(rig.client(key["key"])))
    assert customer.api.get("/").status_code == 200
    rig.ok("DELETE", f"/v1/keys/{key['id']}")
    assert refusal(customer.api.get("/")) == EXPIRED
