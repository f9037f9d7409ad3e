"""Drives the console as a user would, and records the browser's requests and errors."""

import json

from playwright.sync_api import expect

from tests.console.browser import sign_in

_REPORT_VIOLATIONS = "addEventListener('securitypolicyviolation', (event) => noteViolation(event.violatedDirective))"
# Playwright cannot read a request's body in Firefox.
_REPORT_BULK_BODIES = """{
    const send = fetch;
    window.fetch = (url, options) => {
        if (url.startsWith("v1/bulk/")) noteBulkBody(options.body);
        return send(url, options);
    };
}"""


class Visitor:
    def __init__(self, page, served):
        self.page, self._served = page, served
        self.faults, self.urls, self.keys = [], [], [served.key]
        self.bulk_bodies = []
        self.dialog = page.get_by_role("dialog")
        self.toast = page.locator("#toasts")
        self.state = page.locator(".title .badge")
        self.tenant = page.locator(".tenant strong")
        self.rows = page.locator("tbody tr")
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("request", lambda request: self.urls.append(request.url))
        page.expose_function("noteBulkBody", lambda text: self.bulk_bodies.append(json.loads(text)))
        page.add_init_script(_REPORT_BULK_BODIES)
        page.on("framenavigated", lambda frame: self.urls.append(frame.url))
        page.expose_function("noteViolation", lambda directive: self.faults.append(directive))
        page.add_init_script(_REPORT_VIOLATIONS)

    def arrive(self, path="", key=None):
        self.keys += [key] if key else []
        self.page.goto(f"{self._served.url}/#/{path}")
        sign_in(self.page, key or self._served.key)
        self._wait_for_page()

    def go(self, path):
        self.page.evaluate(
            """(hash) => new Promise((resolve) => {
                addEventListener("hashchange", () => resolve(), { once: true });
                location.hash = hash;
            })""",
            f"#/{path}",
        )
        self._wait_for_page()

    def refresh(self):
        self.page.evaluate("dispatchEvent(new Event('page:refresh'))")

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def button(self, name, within=None):
        return (within or self.page.locator(".heading")).get_by_role("button", name=name, exact=True)

    def confirm(self, name):
        self.button(name, self.dialog).click()
        expect(self.dialog).to_have_count(0)

    def do(self, name, confirm=None, within=None):
        self.button(name, within).click()
        self.confirm(confirm or name)

    def pick(self, tenant):
        self.page.locator("button.tenant").click()
        self.dialog.get_by_label("Tenant", exact=True).fill(tenant)
        self.confirm("Open")
        expect(self.tenant).to_have_text(tenant)
        self._wait_for_page()

    def allowed(self):
        return self.page.locator(".heading button:not([aria-disabled])")

    def _wait_for_page(self):
        self.page.locator("main:not([aria-busy]) .page > :not(.skeleton)").first.wait_for()
