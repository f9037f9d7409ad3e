"""Makes docs/console.png. Given a folder, it puts every page there instead: light, dark and on a phone.

python -m tests.console.screenshots [FOLDER]
"""

import sys
from pathlib import Path

from tests.console import sample
from tests.console.browser import DESKTOP, PHONE, chromium, sign_in
from tests.console.served import Served

PAGES = {
    "overview": "",
    "pending": "deliveries",
    "dead": "deliveries?state=dead",
    "delivery": f"deliveries/{sample.DEAD_LETTER}",
    "endpoints": "endpoints",
    "endpoint": "endpoints/billing",
    "failing": "endpoints/acme",
    "paused": "endpoints/warehouse",
    "disabled": "endpoints/old-crm",
    "held": "deliveries/order-7-paid",
    "schedules": "schedules",
    "schedule": "schedules/payment-cleanup",
}
TENANT_PAGES = {
    "default-overview": "",
    "all-overview": "?tenant=*",
    "all-dead": "deliveries?tenant=*&state=dead",
    "all-endpoints": "endpoints?tenant=*",
    "all-schedules": "schedules?tenant=*",
    "tenant-overview": "?tenant=customer:globex",
    "tenant-delivery": f"deliveries/{sample.DEAD_LETTER}?tenant=payments",
}
DIALOGS = {
    "dead": "Replay all",
    "overview": "Send a test",
    "failing": "Retry now",
    "disabled": "Resume",
    "tenant-overview": "Tenant",
    "tenant-delivery": "Replay",
}
LOOKS = {
    "light": {"viewport": DESKTOP},
    "dark": {"viewport": DESKTOP, "color_scheme": "dark"},
    "phone": {"viewport": PHONE, "is_mobile": True},
}


def visit(browser, served, paths, **look):
    page = browser.new_page(locale="en-GB", timezone_id="UTC", **look)
    page.set_default_timeout(120_000)
    page.clock.set_fixed_time(served.stack.clock.now() / 1000)
    page.goto(served.url)
    sign_in(page, served.key)
    page.locator(".heading").wait_for()
    for name, path in paths.items():
        page.goto(f"{served.url}/#/{path}")
        page.reload()
        page.locator(".heading").wait_for()
        yield name, page


def save(browser, served, paths, folder):
    for look, options in LOOKS.items():
        for name, page in visit(browser, served, paths, **options):
            page.screenshot(path=Path(folder, f"{look}-{name}.png"), full_page=True)
            if name in DIALOGS:
                page.get_by_role("button", name=DIALOGS[name]).click()
                page.locator("dialog [type=submit]:enabled").wait_for()
                page.screenshot(path=Path(folder, f"{look}-{name}-dialog.png"))


def main(folder=None):
    with Served() as served, chromium() as browser:
        sample.fill(served)
        if folder is None:
            size = {"viewport": {"width": 1280, "height": 850}, "device_scale_factor": 1.25}
            for _, page in visit(browser, served, {"delivery": PAGES["delivery"]}, **size):
                page.screenshot(path=Path(__file__).parents[2] / "docs" / "console.png")
            return
        save(browser, served, PAGES, folder)
        sample.add_tenants(served)
        save(browser, served, TENANT_PAGES, folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
