"""Keeping credentials out of what is read back and recorded."""

import base64
import html
import json
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote, unquote, unquote_plus

MASK = "***"
_SHORTEST_CREDENTIAL = 4  # Scrubbing "1" or "on" would only garble the excerpt.
_PLAIN_HEADERS = ("content-type", "accept", "user-agent")
_URL_PARTS = re.compile(r"(?P<scheme>[^/]*//)(?:(?P<user>[^/?#]*)@)?(?P<place>[^?#]*)(?:\?(?P<query>[^#]*))?")


def _parts(url: str) -> re.Match[str]:
    parts = _URL_PARTS.match(url)
    assert parts, "only checked URLs are stored"
    return parts


def mask_url(url: str) -> str:
    parts = _parts(url)
    user = ""
    if parts["user"]:
        name, colon, password = parts["user"].partition(":")
        user = f"{name}{colon}{MASK}@" if password else f"{MASK}@"  # Alone, the name is the token.
    pairs = [pair.partition("=") for pair in (parts["query"] or "").split("&") if pair]
    query = "&".join(f"{key}={MASK}" if equals else MASK for key, equals, _ in pairs)
    return f"{parts['scheme']}{user}{parts['place']}{'?' if query else ''}{query}"


def mask_headers(headers: Mapping[str, str]) -> dict[str, str]:
    return dict.fromkeys(headers, MASK)


def is_masked_url(url: str) -> bool:
    return re.search(r"[/:=?&]\*\*\*(?:[@&#]|$)", url) is not None


def has_user(url: str) -> bool:
    return bool(_parts(url)["user"])


def host_of(url: str) -> str:
    """All of a URL that is safe to log: some receivers keep their secret in the path."""
    return _parts(url)["place"].partition("/")[0].lower()


def credentials_in(url: str, headers: Mapping[str, str]) -> set[str]:
    """Every piece of a request that a receiver could echo and a reader should not see."""
    found: set[str] = set()
    for name, value in headers.items():
        if name.lower() not in _PLAIN_HEADERS:
            found.add(value)
            found.update(piece for piece in re.split(r'[\s;,="]+', value) if len(piece) >= 8)
            found.update((value.rpartition(" ")[2], _basic_password(value)))
    parts = _parts(url)
    for pair in (parts["query"] or "").split("&"):
        value = pair.partition("=")[2] or pair
        found.update((value, unquote(value), unquote_plus(value)))
    found = {text for text in found if len(text) >= _SHORTEST_CREDENTIAL}
    if parts["user"]:
        name, _, password = parts["user"].partition(":")
        basic = base64.b64encode(f"{unquote(name)}:{unquote(password)}".encode()).decode()
        found.update((password or name, unquote(password or name), basic))
    return found - {""}


def _basic_password(value: str) -> str:
    scheme, _, encoded = value.partition(" ")
    try:
        return base64.b64decode(encoded).decode().partition(":")[2] if scheme.lower() == "basic" else ""
    except ValueError:
        return ""


def scrubbed_start(text: str, length: int, credentials: Iterable[str]) -> str:
    """The first `length` characters, with each credential that begins among them masked.

    Masking first and cutting afterwards would pull in the far end of a response, where one may have been cut in two.
    """
    spans = []
    for form in {form for secret in credentials for form in _forms(secret)}:
        start = -1
        while (start := text.find(form, start + 1, length - 1 + len(form))) >= 0:
            spans.append((start, start + len(form)))
    shown, done = "", 0
    for start, end in sorted(spans):
        if start >= done:
            shown += text[done:start] + MASK
        done = max(done, end)
    return shown + text[done:length]


def _forms(secret: str) -> tuple[str, ...]:
    """As it was sent, and as it comes back inside JSON, a URL or a page."""
    in_json = json.dumps(secret)[1:-1]
    return secret, in_json, in_json.replace("/", "\\/"), quote(secret), quote(secret, safe=""), html.escape(secret)
