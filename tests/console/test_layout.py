"""Every control can be reached at every width, without scrolling sideways."""

from playwright.sync_api import expect

from tests.console.browser import PHONE
from tests.support.receiver import Say

LONG = "W" * 128
WIDTHS = (320, 390, 720, 768, 1000, 1160, 1280)
# A link's text may end in an ellipsis, so a link only has to start in view. Any other control has to be whole.
OUT_OF_REACH = """() => {
    const isCut = (control) => {
        const { left, right, width } = control.getBoundingClientRect();
        const end = control.matches(".line a") ? Math.min(right, left + 24) : right;
        for (let box = control.parentElement; width && box; box = box.parentElement) {
            const isEdge = box.matches("html, .card, dialog") || getComputedStyle(box).overflowX !== "visible";
            const edges = box.getBoundingClientRect();
            if (isEdge && (left < edges.left - 1 || end > edges.right + 1)) return true;
        }
        return false;
    };
    const controls = [...document.querySelectorAll("a, button, input, select, textarea, [data-label=Window] time")];
    const names = controls.filter(isCut).map((control) => (control.textContent || control.name).slice(0, 30));
    const page = document.documentElement;
    return page.scrollWidth > page.clientWidth ? ["the page", ...names] : names;
}"""


def out_of_reach(page, widths=WIDTHS):
    found = {}
    for width in widths:
        page.set_viewport_size({**PHONE, "width": width})
        found[width] = page.evaluate(OUT_OF_REACH)
    return {width: names for width, names in found.items() if names}


def fill_with_long_text(served):
    url = f"{served.receiver(Say(400, b'x' * 600)).url}/{LONG}"
    tags = [LONG, *(f"customer:{number}" for number in range(7))]
    served.put(f"endpoints/{LONG}", url=url, topics=[LONG], rate_limit={"count": 1_000_000, "per": "23h59m"})
    served.create(id=LONG, endpoint=LONG, tags=tags, payload=LONG * 3)
    for id in (f"{LONG[2:]}-1", f"{LONG[2:]}-2", "last"):
        served.create(id=id, endpoint=LONG, tags=tags, order_key=LONG, delay="1d" if id.endswith("1") else 0)
    cursor = Say(headers={"Postdate-Cursor": LONG, "Postdate-Count": LONG})
    served.put(f"schedules/{LONG}", url=served.receiver(cursor, 400).url, every="1h", tags=tags)
    served.advance("1h")
    (run,) = served.listed(f"/v1/schedules/{LONG}/runs")
    for _ in range(4):
        served.ok("POST", f"/v1/schedules/{LONG}/runs/{run['id']}/retry")
        served.advance("10s")
    served.outage("3h")
    served.advance("3m")
    served.put("schedules/blocked", url=served.receiver(503).url, every="1m", retry={"delays": ["1d"]})
    served.advance("3m")
    served.ok("POST", f"/v1/endpoints/{LONG}/pause")
    tenant = served.tenant(LONG)
    tenant.put(f"endpoints/{LONG}", url=url, topics=[LONG])
    tenant.put(f"schedules/{LONG}", url=url, every="1h")
    tenant.create(id=LONG, endpoint=LONG, tags=tags)
    served.advance()


def test_every_control_of_every_page_and_dialog_is_in_reach(served, visitor, page):
    fill_with_long_text(served)
    pages = {
        "": ["Send a test"],
        "deliveries": ["Cancel all"],
        f"deliveries?tag={LONG}": [],
        f"deliveries?state=dead&endpoint={LONG}": ["Replay all"],
        f"deliveries/{LONG}": ["Replay"],
        "deliveries/last": ["Reschedule"],
        "endpoints": [],
        f"endpoints/{LONG}": ["Resume"],
        "schedules": [],
        f"schedules/{LONG}": ["Backfill"],
        "schedules/blocked": [],
        "?tenant=*": [],
        "deliveries?tenant=*&state=any": [],
        "endpoints?tenant=*": [],
        "schedules?tenant=*": [],
        f"deliveries/{LONG}?tenant={LONG}": ["Replay"],
    }
    found = {}
    visitor.arrive("nowhere")
    for path, dialogs in pages.items():
        visitor.go(path)
        expect(page.locator(".heading")).to_be_visible()
        found[path] = out_of_reach(page)
        for name in dialogs:
            visitor.button(name).click()
            expect(visitor.dialog.locator("[type=submit]")).to_be_enabled()
            found[path, name] = out_of_reach(page)
            page.keyboard.press("Escape")
    page.locator("button.tenant").click()
    expect(visitor.dialog.get_by_role("link", name=LONG)).to_be_visible()
    found["the picker"] = out_of_reach(page)
    assert {place: names for place, names in found.items() if names} == {}
