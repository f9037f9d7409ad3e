"""What an endpoint says about itself besides its settings, and finding it by name."""

from tests.support.rig import millis
from tests.support.shortcuts import put_endpoint, steer


def shop(rig):
    return rig.ok("GET", "/v1/endpoints/shop")


def test_a_put_sets_or_keeps_its_owner_and_only_a_patch_removes_it(quick_rig):
    rig, url = quick_rig, quick_rig.receiver().url

    def put(**more):
        changes = rig.ok("PUT", "/v1/endpoints/shop?dry_run=true", {"url": url, **more})["changes"]
        return changes, rig.ok("PUT", "/v1/endpoints/shop", {"url": url, **more})["managed_by"]

    assert put() == ([], None)
    assert put(managed_by="billing") == (["managed_by"], "billing")
    assert put() == put(managed_by=None) == put(managed_by="billing") == ([], "billing")
    assert rig.ok("PATCH", "/v1/endpoints/shop", {"timeout": 3})["managed_by"] == "billing"
    assert rig.ok("PATCH", "/v1/endpoints/shop", {"managed_by": "sales"})["managed_by"] == "sales"
    assert rig.ok("PATCH", "/v1/endpoints/shop", {"managed_by": None})["managed_by"] is None


def test_a_paused_endpoint_says_when_by_whom_and_why(quick_rig):
    rig, paused_at = quick_rig, quick_rig.now()
    put_endpoint(rig, "shop")
    steer(rig, "shop", "pause", note="moving house")
    rig.skip("1h")
    steer(rig, "shop", "pause")
    stopped = rig.ok("PATCH", "/v1/endpoints/shop", {"timeout": 3})["stopped"]
    assert (millis(stopped["at"]), stopped["by"], stopped["note"]) == (paused_at, "root", "moving house")
    assert steer(rig, "shop", "pause", note="nearly done")["stopped"] == {**stopped, "note": "nearly done"}
    assert "shorten it" in rig.api.post("/v1/endpoints/shop/pause", json={"note": "a" * 201}).json()["detail"]
    assert steer(rig, "shop", "resume")["stopped"] is None


def test_a_disabled_endpoint_names_its_410_whatever_other_requests_were_answered(quick_rig):
    rig = quick_rig
    receiver = put_endpoint(rig, "shop")

    def send(name):
        rig.create(id=name, endpoint="shop")
        rig.consume(rig.timers()[-1])

    def accept_after_the_others(request):
        receiver.answers(400, 410)
        send("bad")
        send("gone")
        return 200

    receiver.answers(accept_after_the_others)
    send("slow")
    stopped = shop(rig)["stopped"]
    assert (shop(rig)["state"], rig.read("slow")["state"]) == ("disabled", "delivered")
    assert (millis(stopped["at"]), stopped["status"], stopped["delivery_id"]) == (rig.now(), 410, "gone")


def test_endpoints_are_found_by_any_part_of_their_name(quick_rig, monkeypatch):
    monkeypatch.setattr("postdate.server.store.named._SEARCHED_PER_PAGE", 3)
    rig, url = quick_rig, quick_rig.receiver().url
    for name in ("Acme:eu", "a", "acme:us", "b", "c", "d", "e", "the-acme"):
        rig.ok("PUT", f"/v1/endpoints/{name}", {"url": url})
    for limit in (1, 50):
        found = rig.listed("/v1/endpoints", search=" ACME", limit=limit)
        assert [endpoint["name"] for endpoint in found] == ["Acme:eu", "acme:us", "the-acme"]
