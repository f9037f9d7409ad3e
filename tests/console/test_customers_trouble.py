"""In the console, a customer's trouble is told from the operator's own."""

from playwright.sync_api import expect


def test_only_the_operators_own_trouble_is_alarming(served, customer, visitor, page):
    customer.endpoint("theirs", served.receiver(400), description="Billing", breaker=False)
    for _ in range(10):
        customer.publish()
        served.advance("20s")
    served.outage("6d")
    customer.publish()
    served.advance("2m")
    visitor.arrive()
    expect(page.locator(".notice.plain")).to_contain_text(["shows 11 dead letters", "shows 1 endpoint"])
    assert page.locator(".notice:not(.plain)").count() == 0
    visitor.go("?tenant=acme")
    expect(visitor.card("Customers' endpoints in trouble")).to_contain_text("Portal Billing")
    expect(page.locator(".stat:not(.alarming)", has_text="Dead letters")).to_contain_text("All at customers' endpoints")
    assert visitor.card("Endpoints that need attention").count() == 0
    visitor.go("endpoints/theirs?tenant=acme")
    expect(page.locator(".notice").first).to_contain_text("Disabled after five days of failing")
    expect(visitor.state).to_have_text(["Disabled", "Portal"])

    customer.app.put("endpoints/ours", url=served.receiver(410).url)
    customer.app.create(endpoint="ours")
    served.advance()
    visitor.go("?tenant=acme")
    expect(visitor.card("Endpoints that need attention").locator("tbody tr")).to_contain_text(["It answered 410"])
    expect(page.locator(".stat.alarming", has_text="Dead letters")).to_contain_text("11 at customers' endpoints")
    expect(page.locator(".causes li").first).to_contain_text("ours")
    visitor.go("")
    expect(page.locator(".notice.bad")).to_contain_text(["1 dead letter, in acme.", "1 endpoint, in acme."])

    customer.app.ok("POST", "/v1/endpoints/theirs/pause")  # Only the operator can end that.
    visitor.refresh()
    expect(page.locator(".notice.bad").last).to_contain_text("2 endpoints, in acme.")
