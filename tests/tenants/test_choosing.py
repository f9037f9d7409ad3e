"""Making tenants, and which one a call is for."""

import re

import pytest

from tests.support.rig import ROOT_KEY, Calls
from tests.support.shortcuts import refusal

NEW = {"url": "https://receiver.example.com/hook", "delay": "1d"}


def test_a_put_is_safe_to_repeat_and_default_is_always_there(rig):
    made = rig.ok("PUT", "/v1/tenants/acme")
    secret = rig.ok("GET", "/v1/signing-secret?tenant=acme")
    rig.advance("1m")

    assert rig.ok("PUT", "/v1/tenants/acme") == rig.ok("GET", "/v1/tenants/acme") == made
    assert rig.ok("GET", "/v1/signing-secret?tenant=acme") == secret != rig.ok("GET", "/v1/signing-secret")
    assert (made["state"], made["private_networks"], made["updated_by"]) == ("active", False, "root")
    assert rig.ok("PUT", "/v1/tenants/default") == rig.ok("GET", "/v1/tenants/default")
    assert refusal(rig.api.delete("/v1/tenants/default")) == (409, "default_tenant")


@pytest.mark.parametrize("limit", [1, 2, 3, 4, 5])
def test_tenants_list_in_pages(quick_rig, limit):
    for name in ("c", "a", "z"):
        quick_rig.tenant(name)
    assert len(quick_rig.ok("GET", f"/v1/tenants?limit={limit}")["items"]) == min(limit, 4)
    assert [one["name"] for one in quick_rig.listed("/v1/tenants", limit=limit)] == ["default", "a", "c", "z"]


def test_records_read_back_their_tenant(quick_rig):
    acme = quick_rig.tenant("acme")
    assert acme.read(acme.create(**NEW))["tenant"] == "acme"
    assert quick_rig.read(quick_rig.create(**NEW))["tenant"] == "default"
    assert len(quick_rig.listed(tenant="default")) == 1


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ("tenant=", 422, "is empty"),
        ("tenant", 422, "is empty"),
        ("tenant=%20", 422, "is empty"),
        ("tenant=a/b", 422, "must be 1 to 128"),
        ("tenant=acme!k3v9x2ma", 422, "must be 1 to 128"),
        ("tenant=ac*", 422, "must be 1 to 128"),
        ("tenant=" + "a" * 129, 422, "must be 1 to 128"),
        ("tenant=acme&tenant=acme", 422, "given twice"),
        ("tenant=*", 422, "only on a list"),
        ("tenat=acme", 422, "is not known"),
        ("tenant=None", 404, "no tenant None"),
        ("tenant=ACME", 404, "no tenant ACME"),
    ],
)
def test_a_bad_tenant_is_refused_with_the_cause_and_stores_nothing(quick_rig, query, status, cause):
    quick_rig.tenant("acme")
    response = quick_rig.api.post(f"/v1/deliveries?{query}", json=NEW)

    assert response.status_code == status
    assert cause in response.json()["detail"]
    assert quick_rig.listed(tenant="*") == []


def test_spaces_around_a_tenant_do_not_count(quick_rig):
    quick_rig.tenant("acme")
    assert quick_rig.ok("POST", "/v1/deliveries?tenant=%20acme%0A", NEW)["tenant"] == "acme"


def test_only_lists_and_counts_take_every_tenant(quick_rig):
    paths = quick_rig.ok("GET", "/openapi.json")["paths"]
    taking = {
        (method, path)
        for path, operations in paths.items()
        for method in operations
        if not re.match(r"/v1/portal(/|$)", path)  # They take no key, and no tenant.
        and quick_rig.api.request(method, f"{path.replace('{', '').replace('}', '')}?tenant=*").json().get("field")
        != "tenant"
    }
    lists = ("deliveries", "counts", "endpoints", "schedules", "keys", "status")
    assert taking == {("get", f"/v1/{name}") for name in lists}


@pytest.mark.parametrize(
    "body", [{"tenant": None, "all": True}, {"tenant": "", "all": True}, {"tenant": "*", "all": True}]
)
def test_a_bulk_action_with_a_bad_tenant_in_its_body_takes_nothing(quick_rig, body):
    quick_rig.create(**NEW)
    assert quick_rig.api.post("/v1/bulk/cancel", json=body).json()["field"] == "tenant"
    assert len(quick_rig.listed()) == 1


@pytest.fixture
def dead_in_three(quick_rig):
    rig, receiver = quick_rig, quick_rig.receiver(400)
    tenants = {"default": rig, "acme": rig.tenant("acme"), "zeta": rig.tenant("zeta")}
    for calls in tenants.values():
        calls.ok("PUT", "/v1/endpoints/hook", {"url": receiver.url})
        calls.ok("PUT", "/v1/endpoints/other", {"url": receiver.url})
        calls.ok("PUT", "/v1/schedules/nightly", {"url": receiver.url, "every": "1d", "tag": "user:1"})
        calls.create(id="dead", endpoint="hook", tag="user:1")
        calls.create(id="soon", priority="high", **NEW)
    rig.advance(1)
    return tenants


def test_someone_on_call_sees_every_tenants(quick_rig, dead_in_three):
    def seen(path, field, **query):
        return sorted((one["tenant"], one[field]) for one in quick_rig.listed(path, tenant="*", **query))

    def in_each(*names):
        return sorted((tenant, name) for tenant in dead_in_three for name in names)

    for limit in (1, 2, 50):
        assert seen("/v1/deliveries", "id", state="any", limit=limit) == in_each("dead", "soon")
        assert seen("/v1/endpoints", "name", limit=limit) == in_each("hook", "other")
        assert seen("/v1/schedules", "name", limit=limit, tag="user:1") == in_each("nightly")
    assert (
        seen("/v1/deliveries", "id", tag="user:1")
        == seen("/v1/deliveries", "id", endpoint="hook", state="dead")
        == in_each("dead")
    )
    assert seen("/v1/endpoints", "name", search="oth") == in_each("other")
    assert [quick_rig.ok("GET", f"/v1/status{query}")["dead_letters"] for query in ("", "?tenant=acme")] == [3, 1]
    assert quick_rig.api.get("/v1/deliveries?tenant=*&ids=dead").json()["field"] == "ids"


def test_a_causes_selector_acts_in_its_tenant(quick_rig, dead_in_three):
    causes = quick_rig.ok("GET", "/v1/counts?tenant=*&state=dead&by=cause")["items"]
    selectors = {cause["selector"].get("tenant"): cause["selector"] for cause in causes}
    assert selectors.keys() == {None, "acme", "zeta"}

    assert dead_in_three["zeta"].api.post("/v1/bulk/replay", json=selectors["acme"]).json()["field"] == "tenant"
    assert quick_rig.bulk("replay", **selectors["acme"]) == 1
    assert [calls.read("dead")["state"] for calls in dead_in_three.values()] == ["dead", "scheduled", "dead"]


def test_a_large_tenant_lists_counts_and_acts_on_all_of_its_own(quick_rig, monkeypatch):
    for name, size in (("search.SMALL_GROUP", 4), ("search.SMALL_ENDPOINT", 2), ("counter._EXACT_GROUP", 4)):
        monkeypatch.setattr(f"postdate.server.groups.{name}", size)
    monkeypatch.setattr("postdate.server.groups.counter._CHECKED_ENTRIES", 2)
    rig, receiver = quick_rig, quick_rig.receiver(400)
    acme, other = rig.tenant("acme"), rig.tenant("other")
    for calls in (acme, other):
        calls.ok("PUT", "/v1/endpoints/hook", {"url": receiver.url, "breaker": False})
        deliveries = [{"endpoint": "hook", "tag": "t"}] * 5 + [{"url": receiver.url}] * 6 + [{**NEW, "tag": "t"}] * 7
        calls.ok("POST", "/v1/bulk/create", {"deliveries": deliveries})
    rig.advance(1)

    for query, total in (
        ({}, 7),
        ({"state": "any"}, 18),
        ({"state": "dead"}, 11),
        ({"state": "dead", "endpoint": "hook"}, 5),
        ({"state": "dead", "tag": "t"}, 5),
        ({"state": "dead", "reason": "expired"}, 0),
        ({"state": "any", "endpoint": "hook"}, 5),
        ({"state": "cancelled", "tag": "t"}, 0),
    ):
        assert len({one["id"] for one in acme.listed(limit=3, **query)}) == total, query
        assert acme.ok("GET", "/v1/counts", params=query)["total"] == total, query
    assert (acme.bulk("cancel", all=True), acme.bulk("replay", all=True)) == (7, 11)
    assert (len(other.listed()), len(other.listed(state="dead"))) == (7, 11)


def test_a_list_goes_on_when_its_tenant_has_outgrown_being_read_whole(quick_rig, monkeypatch):
    monkeypatch.setattr("postdate.server.groups.search.SMALL_GROUP", 3)
    monkeypatch.setattr("postdate.server.groups.search._GROWN_GROUP", 6)
    acme = quick_rig.tenant("acme")

    def add_three():
        acme.ok("POST", "/v1/bulk/create", {"deliveries": [NEW] * 3})

    add_three()
    query = {"limit": 1, "cursor": acme.ok("GET", "/v1/deliveries?limit=1")["cursor"]}
    add_three()
    assert acme.ok("GET", "/v1/deliveries", params=query)["order"] == "due"
    add_three()
    assert "start again" in acme.api.get("/v1/deliveries", params=query).json()["detail"]


def test_the_sweep_arms_and_repairs_a_tenants_work(quick_rig):
    rig, receiver = quick_rig, quick_rig.receiver()
    acme = rig.tenant("acme")
    for priority in ("high", "normal"):
        acme.create(id=f"parked-{priority}", url=receiver.url, delay="2h", priority=priority)
        acme.create(id=f"lost-{priority}", url=receiver.url, delay="1m", priority=priority)
    acme.ok("PUT", "/v1/schedules/hourly", {"url": receiver.url, "every": "90m"})
    rig.queue.drop()
    rig.advance("121m")

    assert [one["state"] for one in acme.listed(state="any")] == ["delivered"] * 5


def test_the_longest_names_fit(quick_rig):
    receiver, long = quick_rig.receiver(), "x" * 128
    calls = Calls(quick_rig.client(ROOT_KEY, long))
    quick_rig.tenant(long)
    calls.ok("PUT", f"/v1/endpoints/{long}", {"url": receiver.url, "max_concurrency": 1})
    for name in (long, "y" * 128):
        calls.create(id=name, endpoint=long, tag=long, order_key=long)
    quick_rig.advance(5)

    assert receiver.ids() == [f"{long}/{long}", f"{long}/{'y' * 128}"]
    assert len(calls.listed(state="any", limit=1)) == 2
