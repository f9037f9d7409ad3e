"""Makes docs/portal.png. Given a folder, it puts every page of the portal there instead: light, dark and on a phone.

python -m tests.console.portal_screenshots [FOLDER]
"""

import sys
from pathlib import Path

from tests.console.browser import chromium
from tests.console.customer import EVENTS, Customer
from tests.console.screenshots import LOOKS
from tests.console.served import Served
from tests.support.receiver import DROP, Say

DIALOGS = {"empty": "Add an endpoint", "working": "Edit", "failing": "Retry now", "off": "Turn on", "paused": "Rotate"}


def fill(served, customer):
    """Gives the pages to visit."""
    down = Say(503, b"<html><body><h1>Down for maintenance</h1></body></html>")
    staging = served.receiver(200, 200, DROP, down)
    customer.endpoint(
        "live", served.receiver(200, 200, 500, 200), description="Billing", headers={"Authorization": "x"}
    )
    customer.endpoint("staging", staging, description="Staging")
    customer.endpoint("crm", served.receiver(Say(410, b"Removed")), topics=["order.shipped"])
    customer.endpoint("depot", served.receiver(), description="Warehouse", topics=["order.shipped"])
    customer.app.ok("POST", "/v1/endpoints/depot/pause")
    copies = []
    for number, topic in enumerate([*EVENTS] * 3):
        data = {"id": 9007199254740993 + number, "amount": 14900, "currency": "EUR"}
        copies += customer.publish(topic, payload={"type": topic, "data": data})
        served.advance("4m")
    retried = [copy["id"] for copy in copies if copy["endpoint"] == "staging"][2]
    endpoints = {"working": "live", "failing": "staging", "off": "crm", "paused": "depot"}
    pages = {name: f"endpoint/{endpoint}" for name, endpoint in endpoints.items()}
    return {"endpoints": "", **pages, "delivery": f"delivery/{retried}", "verify": "verify"}


def visit(browser, served, customer, paths, **look):
    page = browser.new_page(locale="en-GB", timezone_id="UTC", reduced_motion="reduce", **look)
    page.clock.set_fixed_time(served.stack.clock.now() / 1000)
    Customer(served, "newcomer").open(page)
    yield "empty", page
    link = customer.open(page)
    for name, path in paths.items():
        page.goto(f"{served.url}/portal#/{path}")
        page.reload()
        page.locator(".heading").wait_for()
        yield name, page
    served.ok("DELETE", f"/v1/portal-links/{link['id']}")
    page.reload()
    page.get_by_role("alert").wait_for()
    yield "expired", page


def main(folder=None):
    with Served() as served, chromium() as browser:
        customer = Customer(served)
        paths = fill(served, customer)
        if folder is None:
            size = {"viewport": {"width": 1120, "height": 900}, "device_scale_factor": 1.25}
            for name, page in visit(browser, served, customer, {"failing": paths["failing"]}, **size):
                if name == "failing":
                    page.screenshot(path=Path(__file__).parents[2] / "docs" / "portal.png")
            return
        for look, options in {**LOOKS, "dark-phone": {**LOOKS["phone"], "color_scheme": "dark"}}.items():
            for name, page in visit(browser, served, customer, paths, **options):
                page.screenshot(path=Path(folder, f"portal-{look}-{name}.png"), full_page=True)
                if name in DIALOGS:
                    page.get_by_role("button", name=DIALOGS[name]).click()
                    page.screenshot(path=Path(folder, f"portal-{look}-{name}-dialog.png"))
                    page.keyboard.press("Escape")


if __name__ == "__main__":
    main(*sys.argv[1:])
