import os

import pytest
from playwright.sync_api import expect

from tests.console.browser import DESKTOP, chromium, find_chromium
from tests.console.served import Served
from tests.console.visitor import Visitor

PATIENCE_MS = 90_000


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright keeps an event loop running, which other tests must not find."""
    if find_chromium() is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("the console's tests need chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with chromium() as launched:
        yield launched


@pytest.fixture
def served():
    with Served() as started:
        yield started


@pytest.fixture
def visitor(browser, served):
    """Whatever a test does, the page breaks no policy, throws nothing, stays on its origin and keeps the key."""
    settings = {"viewport": DESKTOP, "locale": "en-GB", "timezone_id": "Europe/Berlin", "reduced_motion": "reduce"}
    with browser.new_context(**settings) as context:
        context.set_default_timeout(PATIENCE_MS)
        made = Visitor(context.new_page(), served)
        yield made
        assert made.faults == []
        assert [url for url in made.urls if not url.startswith(f"{served.url}/")] == []
        assert [url for url in made.urls if any(key in url for key in made.keys)] == []
        assert context.storage_state() == {"cookies": [], "origins": []}


@pytest.fixture
def page(visitor):
    return visitor.page
