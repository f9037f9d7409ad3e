"""The console's static files. They hold no data, so they need no key."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from postdate.model.errors import NotFound
from postdate_api.routing import Call, Reply, Routes

routes = Routes()

_FOLDER = Path(__file__).parent.parent / "console"
_TYPES = {".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_GUARDS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
}
# Each file costs an invocation. Its address changes with the release, so a browser fetches it only once.
_KEEP = {"Cache-Control": "public, max-age=31536000, immutable"}


@dataclass(frozen=True)
class _Site:
    release: str
    page: bytes
    files: dict[tuple[str, str], Reply]


@routes.add("GET", "/", "public", {})
def get_console(call: Call) -> Reply:
    return Reply(200, _site().page, "text/html; charset=utf-8", _GUARDS)


@routes.add("GET", "/console/{release}/{folder}/{file}", "public", {})
def get_console_file(call: Call, release: str, folder: str, file: str) -> Reply:
    site = _site()
    if release != site.release or (folder, file) not in site.files:
        raise NotFound("This release of the console has no such file; reload the page.")
    return site.files[folder, file]


@cache
def _site() -> _Site:
    """Requests pick from this listing, so no part of one ever reaches the file system."""
    files = {
        (path.parent.name, path.name): Reply(200, path.read_bytes(), _TYPES[path.suffix], _GUARDS | _KEEP)
        for path in sorted(_FOLDER.glob("*/*"))
        if path.suffix in _TYPES
    }
    release = hashlib.sha256(b"".join(reply.body for reply in files.values())).hexdigest()[:12]
    return _Site(release, (_FOLDER / "index.html").read_bytes().replace(b"RELEASE", release.encode()), files)
