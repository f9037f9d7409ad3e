"""Tenants that use the same names: seeing them all, and acting in the right one."""

import pytest
from playwright.sync_api import expect

from tests.support.receiver import Say


@pytest.fixture
def tenants(served):
    return {"default": served, "acme": served.tenant("acme"), "globex": served.tenant("globex")}


def hold_next(page, pattern):
    """Gives a list that gets the next matching request, which waits until the test lets it go on."""
    held = []
    page.route(pattern, lambda route: route.continue_() if held else held.append(route))
    return held


def wait_for(page, held):
    for _ in range(1800):
        if held:
            return held[0]
        page.wait_for_timeout(50)
    pytest.fail("the request was never made")


def test_under_all_tenants_each_link_and_action_goes_to_its_rows_own(served, tenants, visitor, page):
    for name, tenant in tenants.items():
        tenant.put("endpoints/shop", url=served.receiver(Say(404, f"said to {name}".encode())).url)
        tenant.put("schedules/job", endpoint="shop", every="1d")
        tenant.create(id="x", endpoint="shop", tag="t")
    served.advance()

    def row(name):
        return visitor.rows.filter(has=page.get_by_role("link", name=name, exact=True))

    visitor.arrive("deliveries?tenant=*&state=dead")
    assert page.locator(".heading button").count() == 0
    for path in ("deliveries?state=dead&", "schedules?", "endpoints?"):
        visitor.go(f"{path}tenant=*")
        expect(visitor.rows).to_have_count(3)
        for name in tenants:
            elsewhere = "a[href*=tenant]" if name == "default" else f"a:not([href*='tenant={name}'])"
            assert row(name).locator(elsewhere).count() == 0
    for name in tenants:
        expect(row(name)).to_contain_text(f"said to {name}")

    for kind, record, name in (("schedules", "job", "default"), ("endpoints", "shop", "acme")):
        visitor.go(f"{kind}?tenant=*")
        visitor.button("Pause", row(name)).click()
        expect(visitor.dialog).to_contain_text(f"In the tenant {name}")
        visitor.confirm("Pause")
        expect(visitor.toast).to_have_text(f"In {name}: Paused {record}.")
        states = {each: tenant.ok("GET", f"/v1/{kind}/{record}")["state"] for each, tenant in tenants.items()}
        assert states == {**dict.fromkeys(tenants, "active"), name: "paused"}

    visitor.go("deliveries/x?tenant=*")
    expect(page.locator("main")).to_contain_text("Any tenant may have its own delivery x")
    for name, attempts in (("globex", [1, 1, 2]), ("default", [2, 1, 2])):
        visitor.go("?tenant=*")
        cause = visitor.card("Dead letters by cause").get_by_role("listitem").filter(has_text=f"shop in {name}")
        expect(cause).to_contain_text(f"said to {name}")
        cause.click()
        visitor.do("Replay all", "Replay 1 delivery")
        served.advance()
        assert [len(tenant.read("x")["attempts"]) for tenant in tenants.values()] == attempts


def test_a_quiet_default_does_not_hide_trouble_in_other_tenants(served, tenants, visitor, page):
    notices = page.locator(".notice")
    visitor.arrive("", served.new_key("read")["key"])
    expect(page.get_by_text("Nothing has failed for good")).to_be_visible()
    assert notices.count() == 0

    tenants["acme"].create(url=served.receiver(400).url)
    tenants["globex"].put("endpoints/shop", url=served.receiver(503).url, max_concurrency=1)
    tenants["globex"].create_many([{"endpoint": "shop"}] * 12)
    served.advance("3m")
    visitor.refresh()
    expect(page.locator(".notice.bad")).to_contain_text(["1 dead letter, in acme.", "1 endpoint, in globex."])
    assert page.get_by_text("Nothing has failed for good").count() == 0
    for path, name in (("deliveries?state=dead", "acme"), ("endpoints?show=attention", "globex")):
        visitor.go(path)
        notices.get_by_role("link").click()
        expect(page.locator("td[data-label=Tenant]")).to_have_text([name])

    page.route(lambda url: "/v1/endpoints?tenant=" in url, lambda route: route.abort())
    visitor.go("")
    expect(notices.last).to_contain_text("Not all tenants' endpoints were checked")


def test_a_bulk_action_and_its_undo_stay_where_they_began(served, tenants, visitor, page, monkeypatch):
    monkeypatch.setattr("postdate.server.groups.bulk_actions.BULK_PAGE_ROWS", 2)
    url = served.receiver().url
    for tenant in tenants.values():
        tenant.create_many([{"id": f"x{number}", "url": url, "tag": "t", "delay": "1h"} for number in range(5)])
    served.advance("2m")

    def cancelled():
        return [len(tenant.listed(state="cancelled")) for tenant in tenants.values()]

    visitor.arrive("deliveries?tenant=acme&tag=t&state=pending")
    visitor.button("Cancel all").click()
    expect(visitor.dialog).to_contain_text("In the tenant acme")
    expect(visitor.button("Cancel 5 deliveries", visitor.dialog)).to_be_enabled()
    held = hold_next(page, "**/bulk/cancel?*")
    visitor.button("Cancel 5 deliveries", visitor.dialog).click()
    first = wait_for(page, held)
    visitor.go("deliveries?tenant=globex&tag=t&state=pending")
    first.fulfill(status=429, json={"message": "Throttled"})  # So that it is sent again after the switch.
    expect(visitor.toast).to_contain_text("In acme: Cancelled 2 of the 5 counted, then stopped.")
    assert cancelled() == [0, 2, 0]

    visitor.pick("default")
    visitor.button("Undo", visitor.toast).click()
    expect(visitor.dialog).to_contain_text("In the tenant acme")
    visitor.confirm("Restore 2 deliveries")
    assert cancelled() == [0, 0, 0]
    assert all(url.endswith("?tenant=acme") for url in visitor.urls if "/v1/bulk/" in url)


def test_a_late_answer_for_the_previous_tenant_is_not_shown(served, tenants, visitor, page):
    for name, tenant in tenants.items():
        tenant.create(id="x", url=served.receiver().url, delay="1h", payload=f"for {name}")
    of_acme = "**/v1/deliveries/x?tenant=acme"
    visitor.arrive("deliveries/x?tenant=acme")

    held = hold_next(page, of_acme)
    visitor.refresh()
    reload = wait_for(page, held)
    held = hold_next(page, of_acme)
    visitor.button("Reschedule").click()
    dialog = wait_for(page, held)
    visitor.go("deliveries/x?tenant=globex")
    with page.expect_response(of_acme):
        reload.continue_()
    dialog.continue_()
    expect(visitor.toast).to_have_text("You left the tenant acme, so nothing was done.")
    assert visitor.dialog.count() == 0
    assert "for globex" in visitor.card("Payload").inner_text()


def test_a_large_tenants_chart_does_not_take_its_newest_for_its_soonest(served, visitor, page):
    def by_creation(route):
        route.fulfill(json={**newest, "order": "created", "cursor": "more"})

    acme = served.tenant("acme")
    acme.create(url=served.receiver().url, delay="3d")
    newest = acme.ok("GET", "/v1/deliveries")
    page.route("**/v1/deliveries?tenant=acme&state=pending*", by_creation)
    visitor.arrive("?tenant=acme")
    expect(visitor.card("Coming due")).to_contain_text("Any bar may be higher")
