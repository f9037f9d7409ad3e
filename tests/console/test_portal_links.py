"""The portal's link: where its token is kept, what it allows, and what is said when it ends or a call fails."""

from playwright.sync_api import expect

from tests.console.customer import RETURN_URL, Customer

ENDED = "This link has expired or is no longer valid"


def test_the_token_leaves_the_address_lasts_for_the_tab_and_gives_way_to_the_next(served, customer, visitor, page):
    other = Customer(served, "globex")
    for each in (customer, other):
        each.endpoint("shop", served.receiver(), description=f"Of {each.tenant}")
    main = page.locator("main")
    visitor.arrive("endpoints")
    page.goto(f"{served.url}/portal")
    expect(main).to_contain_text("This page needs a link")

    first = customer.open(page)
    page.reload()
    page.get_by_role("link", name="Of acme").click()
    page.get_by_role("button", name="Reveal").click()
    expect(page.locator(".secret")).to_be_visible()
    visitor.button("Edit").click()
    second = other.open(page, "endpoint/shop", title="Other")
    expect(page).to_have_title("Of globex · Other")
    assert page.locator("dialog, .secret").count() == 0
    for _ in range(3):
        page.go_back()
        assert page.url.startswith(f"{served.url}/portal#/")
        expect(main).to_contain_text("Of globex")
    assert first["token"] not in page.evaluate("JSON.stringify(sessionStorage)")
    assert [url for url in visitor.urls if second["token"] in url.partition("#")[0]] == []

    page.goto(f"{served.url}/portal#clé")
    expect(main).to_contain_text(ENDED)
    page.goto(f"{served.url}/")
    expect(page.get_by_text("Key scope: admin")).to_be_visible()


def test_a_link_that_ends_during_an_edit_says_so_for_good(served, customer, visitor, page):
    customer.endpoint("shop", served.receiver())
    page.clock.install()
    link = customer.open(page, "endpoint/shop", expires_after="4m")
    expect(page.locator(".notice")).to_contain_text("This link expires in")
    visitor.button("Edit").click()
    page.clock.run_for("00:20")
    assert sum("/deliveries" in url for url in visitor.urls) == 1  # A quiet page is slow to refresh.
    page.get_by_label("Description").fill("Too late")
    served.outage("5m")
    visitor.confirm("Save")
    visitor.refresh()
    expect(page.get_by_role("alert")).to_contain_text("Your last change was not made.")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text(ENDED)
    expect(page.get_by_role("alert").get_by_role("link")).to_have_attribute("href", RETURN_URL)
    assert link["token"] not in page.evaluate("JSON.stringify(sessionStorage)")

    served.ok("DELETE", f"/v1/portal-links/{customer.open(page)['id']}")
    visitor.refresh()
    expect(page.get_by_role("alert")).to_contain_text(ENDED)


def test_a_view_only_link_under_a_base_path_offers_no_action(served, customer, visitor, page):
    def as_a_custom_domain(route):
        url = route.request.url.partition("#")[0].replace("/hooks/portal/v1/", "/nowhere/").replace("/hooks/", "/")
        answer = served.api.get(url, headers={"Authorization": route.request.headers.get("authorization", "")})
        route.fulfill(status=answer.status_code, headers=dict(answer.headers), body=answer.content)

    customer.endpoint("shop", served.receiver(410))
    (copy,) = customer.publish()
    served.advance()
    page.route("**/hooks/**", as_a_custom_domain)
    page.goto(f"{served.url}/hooks/portal/#{customer.link(read_only=True)['token']}")
    expect(page.get_by_text("View only")).to_be_visible()
    for path, buttons in (("endpoint/shop", []), (f"delivery/{copy['id']}", ["Copy id"]), ("", [])):
        visitor.go(path)
        expect(page.locator(".heading")).to_be_visible()
        assert page.get_by_role("button").all_inner_texts() == buttons
    assert [url for url in visitor.urls if not url.startswith(f"{served.url}/hooks/")] == []


def test_failed_calls_are_put_plainly_and_a_write_is_never_made_twice(served, customer, visitor, page):
    def only_posts(answer):
        return lambda route: answer(route) if route.request.method == "POST" else route.continue_()

    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request))
    page.clock.install()
    page.route("**/v1/portal", lambda route: route.fulfill(status=429, json={"message": "Throttled"}), times=1)
    customer.open(page)
    page.get_by_role("button", name="Add an endpoint").click()
    page.get_by_label("URL").fill(served.receiver().url)
    bug = {"status": 500, "content_type": "application/problem+json", "body": '{"detail": "Postdate failed."}'}
    for answer, said in (
        (lambda route: route.abort(), "The service could not be reached"),
        (lambda route: route.fulfill(**bug), "Something went wrong on our side"),
        (lambda route: route.fulfill(status=503, json={"message": "Unavailable"}), "It may have worked all the same"),
        (lambda route: route.fulfill(status=429, json={"message": "Throttled"}), "The service is busy"),
    ):
        page.route("**/endpoints", only_posts(answer))
        with page.expect_request(lambda request: request.method == "POST"):
            visitor.button("Add", visitor.dialog).click()
        page.clock.fast_forward("00:16" if "busy" in said else 0)  # Only a 429 is tried again.
        expect(visitor.dialog.get_by_role("alert")).to_contain_text(said)
        assert len(posts) == 1 or "busy" in said
        posts.clear()
