"""What the API function serves, with no browser."""

import re
from pathlib import Path

import pytest

import postdate_api

FOLDER = Path(postdate_api.__file__).parent / "console"


@pytest.fixture
def anyone(quick_rig):
    return quick_rig.client()


def release_path(anyone):
    return "/" + re.search(r'src="(console/\w+)/core/main.js"', anyone.get("/").text)[1]


def test_the_page_needs_no_key_and_has_a_strict_policy(anyone):
    page = anyone.get("/?utm_source=alarm")
    assert (page.status_code, page.headers["content-type"]) == (200, "text/html; charset=utf-8")
    assert page.headers["cache-control"] == "no-store"
    policy = dict(part.split(" ", 1) for part in page.headers["content-security-policy"].split("; "))
    assert {policy[name] for name in ("default-src", "frame-ancestors", "base-uri", "form-action")} == {"'none'"}
    assert {sources for name, sources in policy.items() if name.endswith("-src")} == {"'none'", "'self'"}


def test_every_file_is_served_as_it_is_and_may_be_kept(anyone):
    release = release_path(anyone)
    types = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
    files = [path for path in FOLDER.glob("*/*") if path.suffix in types]
    assert files
    for path in files:
        answer = anyone.get(f"{release}/{path.parent.name}/{path.name}")
        assert answer.content == path.read_bytes()
        assert answer.headers["content-type"].startswith(types[path.suffix])
        assert "immutable" in answer.headers["cache-control"]


def test_nothing_outside_the_listing_is_served(anyone):
    release = release_path(anyone)
    outside = ["core/%2e%2e", "%2e%2e/handler.py", "core/..%2f..%2fhandler.py", "core/main.js%00", "core/MAIN.js"]
    for path in [*(f"{release}/{rest}" for rest in outside), "/console/000000000000/core/main.js"]:
        answer = anyone.get(path)
        assert answer.status_code in (404, 422), path
        assert answer.headers["cache-control"] == "no-store"


def test_the_console_is_not_part_of_the_documented_api(anyone):
    assert [path for path in anyone.get("/openapi.json").json()["paths"] if path == "/" or "console" in path] == []
