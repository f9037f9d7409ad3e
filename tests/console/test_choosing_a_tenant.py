"""The picker, the address, and what each kind of key is shown."""

import re

from playwright.sync_api import expect

from tests.console.browser import sign_in


def test_the_picker_works_by_keyboard_and_the_address_keeps_its_choice(served, visitor, page):
    url = served.receiver().url
    served.create(id="of-default", url=url, delay="1h")
    for name in ("acme", "globex"):
        served.tenant(name).create(id=f"of-{name}", url=url, delay="1h")
    suggestions = visitor.dialog.get_by_role("link")

    def expect_tenant(name):
        expect(visitor.rows).to_contain_text([f"of-{name}"])
        expect(visitor.rows).to_have_count(1)
        expect(visitor.tenant).to_have_text(name)

    visitor.arrive("deliveries?state=any")
    expect_tenant("default")
    assert page.locator("a[href*=tenant]").count() == 0
    page.get_by_role("button", name="Tenant default").press("Enter")
    expect(suggestions).to_have_text(["All tenants", "default", "acme", "globex"])
    page.keyboard.type("GLO\n")
    expect(visitor.dialog.get_by_role("alert")).to_contain_text("There is no tenant GLO")
    expect(suggestions).to_have_text(["globex"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect_tenant("globex")
    expect(page).to_have_url(re.compile(r"#/deliveries\?tenant=globex&state=any$"))
    expect(page).to_have_title("Deliveries · globex · Postdate")

    visitor.pick("acme")
    expect_tenant("acme")
    page.reload()
    expect_tenant("acme")
    assert page.locator("a:not([href*='tenant=acme'])").count() == 0
    for step, name in (("back", "globex"), ("back", "default"), ("forward", "globex")):
        page.evaluate(f"history.{step}()")
        expect_tenant(name)

    page.keyboard.type("/acme/of-acme\n")
    expect(visitor.card("Details")).to_contain_text("Webhook idacme/of-acme")
    page.goto(f"{served.url}/?tenant=acme#/schedules")
    expect(page.locator("main code")).to_have_text("PUT /v1/schedules/NAME?tenant=acme")


def test_a_tenant_beyond_the_suggestions_can_be_typed(served, visitor, page):
    served.tenant("zeta").put("endpoints/shop", url=served.receiver().url)
    served.tenant("unlisted")
    many = {"items": [{"name": f"t{number}", "state": "active"} for number in range(200)], "cursor": "more"}
    page.route("**/v1/tenants?*", lambda route: route.fulfill(json=many))
    visitor.arrive("endpoints")
    page.locator("button.tenant").click()
    expect(visitor.dialog).to_contain_text("Only the first 200 are suggested")
    page.keyboard.type("zeta\n")
    expect(visitor.rows).to_contain_text(["shop"])

    page.get_by_role("button", name="Sign out").click()
    visitor.arrive("endpoints", served.new_key("read")["key"])
    page.locator("button.tenant").click()
    expect(visitor.dialog.get_by_role("link")).to_have_text(["All tenants", "default", "zeta"])
    page.keyboard.type("unlisted\n")
    expect(page.locator("main code")).to_have_text("PUT /v1/endpoints/NAME?tenant=unlisted")
    assert len([url for url in visitor.urls if "/v1/tenants" in url]) == 1


def test_a_tenant_that_cannot_be_used_says_why_and_nothing_stands_in_for_it(served, visitor, page):
    url = served.receiver().url
    served.create(id="x", url=url, delay="1h")
    served.tenant("leaving").create(id="x", url=url, delay="1h")
    key = served.new_key("read", tenant="leaving")["key"]
    alert = page.get_by_role("alert")
    visitor.arrive("deliveries?tenant=leaving")
    expect(visitor.rows).to_have_count(1)
    served.ok("DELETE", "/v1/tenants/leaving")
    served.advance("10s")
    visitor.refresh()
    expect(alert).to_contain_text("The tenant leaving is being deleted")
    assert visitor.rows.count() == 0

    for tenant, said in {
        "nobody": "There is no tenant nobody",
        "": "not a tenant's name",
        "<b>a</b>": "“<b>a</b>” cannot be used",
        "customer:*": "not a tenant's name",
        "default&tenant=leaving": "not a tenant's name",
    }.items():
        visitor.go(f"deliveries/x?tenant={tenant}")
        expect(alert).to_contain_text(said)
        page.get_by_role("link", name="Deliveries").click()
        expect(page.locator(".page[data-key$='/deliveries/undefined'] [role=alert]")).to_contain_text(said)
    assert [url for url in visitor.urls if "/v1/deliveries" in url and "tenant=" not in url] == []

    page.get_by_role("button", name="Sign out").click()
    sign_in(page, key)
    expect(alert).to_have_text("The key's tenant has been deleted.")


def test_a_key_with_one_tenant_has_no_picker_and_claims_nothing_of_the_stack(served, visitor, page):
    served.create(url=served.receiver(400).url)
    acme = served.tenant("acme")
    key = served.new_key("admin", tenant="acme", name="acme-team", expires_after="1h")["key"]
    as_team = {"headers": {"Authorization": f"Bearer {key}"}}
    url = served.receiver().url
    acme.ok("PUT", "/v1/endpoints/shop", {"url": url}, **as_team)
    acme.ok("PUT", "/v1/schedules/job", {"url": url, "every": "1d"}, **as_team)
    acme.ok("POST", "/v1/deliveries", {"id": "x", "url": url, "delay": "2h"}, **as_team)
    served.advance()

    visitor.arrive("", key)
    expect(page).to_have_url(re.compile(r"#/\?tenant=acme$"))
    expect(page.locator(".stat strong")).to_have_text(["Unknown", "0", "1", "Unknown"])
    expect(visitor.tenant).to_have_text("acme")
    assert page.locator("button.tenant, .notice, [aria-label='Latest sweeps']").count() == 0
    for path, label in (("deliveries/x", "Created"), ("endpoints/shop", "Changed"), ("schedules/job", "Changed")):
        visitor.go(path)
        expect(page.locator(".facts")).to_contain_text(f"{label} byacme-team")
    for tenant in ("default", "*", "nobody"):
        visitor.go(f"deliveries?tenant={tenant}")
        expect(page.get_by_role("alert")).to_contain_text("Beyond your key's reach")
    page.get_by_role("link", name="Go to acme").click()
    expect(visitor.rows).to_have_count(1)

    served.outage("61m")
    visitor.refresh()
    expect(page.get_by_role("alert")).to_have_text("The key has expired. Enter another.")
    page.reload()
    sign_in(page, key)
    expect(page.get_by_role("alert")).to_have_text("The key has expired. Enter another.")


def test_a_prefix_key_is_asked_to_choose_and_then_follows_its_link(served, visitor, page):
    served.tenant("customer:7").create(id="x", url=served.receiver().url, delay="1h")
    visitor.arrive("deliveries/x", served.new_key("write", tenant="customer:*")["key"])
    page.get_by_role("button", name="Choose a tenant").click()
    expect(visitor.dialog).to_contain_text("Your key cannot list tenants")
    assert visitor.dialog.get_by_role("link").count() == 0
    for typed, said in (("default", "tenants that start with customer:"), ("a b", "“a b” cannot be used")):
        visitor.dialog.get_by_label("Tenant", exact=True).fill(typed)
        page.keyboard.press("Enter")
        expect(visitor.dialog.get_by_role("alert")).to_contain_text(said)
    visitor.dialog.get_by_label("Tenant", exact=True).fill(" customer:7 ")
    page.keyboard.press("Enter")
    expect(visitor.state).to_have_text("Scheduled")
