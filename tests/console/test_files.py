"""What the API function serves, with no browser."""

import re
from base64 import b64encode
from hashlib import sha256
from pathlib import Path

import pytest

import postdate_api

FOLDER = Path(postdate_api.__file__).parent / "web"
PAGES = {"console": "/", "portal": "/portal"}


@pytest.fixture
def anyone(quick_rig):
    return quick_rig.client()


@pytest.mark.parametrize("path", ["/", "/portal", "/portal/"])
def test_a_page_needs_no_key_and_has_a_strict_policy(anyone, path):
    page = anyone.get(f"{path}?utm_source=alarm")
    assert (page.status_code, page.headers["content-type"]) == (200, "text/html; charset=utf-8")
    assert page.headers["cache-control"] == "no-store"
    policy = dict(part.split(" ", 1) for part in page.headers["content-security-policy"].split("; "))
    assert {policy[name] for name in ("default-src", "frame-ancestors", "base-uri", "form-action")} == {"'none'"}
    assert (policy["img-src"], policy["connect-src"]) == ("data:", "'self'")
    for tag in ("script", "style"):
        (text,) = re.findall(rf"<{tag}\b[^>]*>(.*?)</{tag}", page.text, re.DOTALL)
        assert policy[f"{tag}-src"] == f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def test_each_page_holds_its_own_files_and_none_of_the_others(anyone):
    pages = {folder: anyone.get(path).text for folder, path in PAGES.items()}
    files = [*FOLDER.rglob("*.js"), *FOLDER.rglob("*.css")]
    assert files
    for path in files:
        name, first_line = path.relative_to(FOLDER), path.read_text().splitlines()[0]
        mark = f'modules["{name.as_posix()}"] =' if path.suffix == ".js" else first_line
        holders = {folder for folder, page in pages.items() if mark in page}
        assert holders == (set(PAGES) if name.parts[0] == "common" else {name.parts[0]}), name
    # A form of import or export that the bundler does not know would be left in the script.
    assert re.findall(r"^(?:import|export)\b.*", "".join(pages.values()), re.MULTILINE) == []
    assert "postdate" not in pages["portal"].lower()


def test_every_imported_name_is_exported():
    """Once the modules are joined into one script, the browser no longer checks this."""
    for module in FOLDER.rglob("*.js"):
        for names, path in re.findall(r'(?m)^import \{([^}]+)\} from "(.+)"', module.read_text()):
            exported = re.findall(r"^export (?:async )?\w+ (\w+)", (module.parent / path).read_text(), re.MULTILINE)
            assert set(re.findall(r"\w+", names)) <= set(exported), module.name


def test_the_pages_are_not_part_of_the_documented_api(anyone):
    paths = anyone.get("/openapi.json").json()["paths"]
    assert [path for path in paths if path in PAGES.values() or "console" in path] == []
