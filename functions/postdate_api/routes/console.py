"""The console. The page holds no data, so it needs no key.

Its scripts, styles and logo are all put into the one page. Served as files, each would take a Lambda execution, and a
browser asks for more at once than a new account's quota allows. It also never asks again for one that was throttled.
"""

import hashlib
import posixpath
import re
from base64 import b64encode
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

from postdate_api.routing import Call, Reply, Routes

routes = Routes()

_FOLDER = Path(__file__).parent.parent / "console"
_STYLES = ("base", "layout", "controls", "content", "figures")  # Later ones override earlier ones.
_IMPORT = re.compile(r'^import (?:\* as )?(?P<names>\w+|\{[^}]+\}) from "(?P<path>[^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?P<declaration>(?:const|class|function|async function) (?P<name>\w+))", re.MULTILINE)


@routes.add("GET", "/", "public", {}, tenancy="none")
def get_console(call: Call) -> Reply:
    return _page()


@cache
def _page() -> Reply:
    logo = "data:image/svg+xml;base64," + b64encode(_read("styles/logo.svg").encode()).decode()
    style = "".join(_read(f"styles/{name}.css") for name in _STYLES).replace("logo.svg", logo)
    script = _script()
    page = _read("index.html").format(logo=logo, style=style, script=script)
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
    return Reply(200, page.encode(), "text/html; charset=utf-8", headers)


def _script() -> str:
    """Every JavaScript module as one script, each after those that it imports."""
    names = sorted(path.relative_to(_FOLDER).as_posix() for path in _FOLDER.glob("*/*.js"))
    sources = {name: _read(name) for name in names}
    imports = {name: [_imported(name, found) for found in _IMPORT.finditer(sources[name])] for name in names}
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
