"""Destination URLs. They are checked by the parser that later sends to them, so the two cannot disagree."""

import re
from functools import lru_cache

import httpx

from postdate.model.address import AddressPolicy, literal_address
from postdate.model.errors import Invalid
from postdate.model.limits import MAX_URL_BYTES
from postdate.model.masking import is_masked_url

_HOST_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*(?!(?:\d+|0x[0-9a-f]*)\.?$)[a-z0-9_-]{1,63}\.?")


@lru_cache(maxsize=128)
def parse(text: str) -> httpx.URL:
    """Most deliveries go to a few URLs, and each is looked at several times."""
    return httpx.URL(text)


def check_url(text: str) -> str:
    """The URL, trimmed. Raises ValueError with the fix, and never repeats what may be a credential."""
    text = text.strip()
    if len(text.encode()) + text.count('"') + text.count("\\") > MAX_URL_BYTES:  # As it is stored, in JSON.
        raise ValueError(f"is longer than {MAX_URL_BYTES} bytes; move the data into the payload")
    try:
        url = parse(text)
        has_host = bool(url.host)
    except (httpx.InvalidURL, ValueError):
        raise ValueError("is not a URL that can be sent to; check its host, port and any line breaks") from None
    if url.scheme not in ("http", "https") or not has_host:
        raise ValueError('must be a full URL, such as "https://app.example.com/hook"')
    host = url.raw_host.decode()
    if literal_address(host) is None and not (len(host) <= 253 and _HOST_NAME.fullmatch(host)):
        raise ValueError("has a host that is neither a DNS name nor an IP address; check its dots and spaces")
    if url.port is not None and not 0 < url.port < 65536:
        raise ValueError("has a port outside 1 to 65535")
    if is_masked_url(text):
        raise ValueError("has a masked part, as it reads back; send the real URL")
    return text


def require_allowed(text: str | None, policy: AddressPolicy, *, field: str) -> None:
    if text is None:
        return
    url = parse(text)
    if refusal := policy.refusal(url.scheme, url.raw_host.decode()):
        raise Invalid(refusal, field=field, code="forbidden_address")


def same_origin(first: str, second: str) -> bool:
    return _origin(parse(first)) == _origin(parse(second))


def _origin(url: httpx.URL) -> tuple[str, bytes, int]:
    return url.scheme, url.raw_host, url.port or (443 if url.scheme == "https" else 80)


def on_origin_of(destination: str, text: str) -> str:
    """The path and query of `text` at the destination, wherever that has moved since."""
    return str(parse(destination).copy_with(raw_path=parse(text).raw_path))
