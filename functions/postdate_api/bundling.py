"""Joins a folder of `web/` into one page, with its scripts, styles and logo.

Served as files, each would take a Lambda execution, and a browser asks for more at once than a new account's quota
allows. It also never asks again for one that was throttled.
"""

import hashlib
import posixpath
import re
from base64 import b64encode
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

from postdate_api.routing import Reply

_FOLDER = Path(__file__).parent / "web"
_COMMON_STYLES = ("base", "page", "controls", "content", "timeline")  # Later ones override earlier ones.
_IMPORT = re.compile(r'^import (?:\* as )?(?P<names>\w+|\{[^}]+\}) from "(?P<path>[^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?P<declaration>(?:const|class|function|async function) (?P<name>\w+))", re.MULTILINE)


@cache
def page(folder: str, title: str) -> Reply:
    """It has the folder's `core/main.js` with what that imports, and the folder's styles after the common ones."""
    logo = "data:image/svg+xml;base64," + b64encode(_read(f"{folder}/styles/logo.svg").encode()).decode()
    style = _style(folder).replace("logo.svg", logo)
    script = _script(f"{folder}/core/main.js")
    text = _read("common/page.html").format(title=title, logo=logo, style=style, script=script)
    policy = (
        f"default-src 'none'; script-src {_hash_source(script)}; style-src {_hash_source(style)}; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    )
    headers = {
        "Content-Security-Policy": policy,
        "Cross-Origin-Opener-Policy": "same-origin",
        "Referrer-Policy": "no-referrer",
    }
    return Reply(200, text.encode(), "text/html; charset=utf-8", headers)


def _style(folder: str) -> str:
    common = [f"common/styles/{name}.css" for name in _COMMON_STYLES]
    own = sorted(f"{folder}/styles/{path.name}" for path in (_FOLDER / folder / "styles").glob("*.css"))
    return "".join(map(_read, common + own))


def _script(entry: str) -> str:
    """A module and all that it needs as one script, each after those that it imports."""
    sources: dict[str, str] = {}
    imports: dict[str, list[str]] = {}
    wanted = [entry]
    while wanted:
        if (name := wanted.pop()) not in sources:
            sources[name] = _read(name)
            imports[name] = [_imported(name, found) for found in _IMPORT.finditer(sources[name])]
            wanted += imports[name]
    in_order = TopologicalSorter(imports).static_order()
    return "const modules = {};\n" + "".join(_as_function(name, sources[name]) for name in in_order)


def _as_function(name: str, source: str) -> str:
    """Wraps a module in a function that returns its exports, so that its other names stay private."""
    exports = ", ".join(found["name"] for found in _EXPORT.finditer(source))
    body = _IMPORT.sub(lambda found: f'const {found["names"]} = modules["{_imported(name, found)}"];', source)
    body = _EXPORT.sub(r"\g<declaration>", body)
    return f'modules["{name}"] = (() => {{\n{body}return {{ {exports} }};\n}})();\n'


def _imported(importer: str, statement: re.Match[str]) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(importer), statement["path"]))


def _hash_source(text: str) -> str:
    """What a Content-Security-Policy lists to allow exactly this inline text."""
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _read(name: str) -> str:
    return (_FOLDER / name).read_text("utf-8")
