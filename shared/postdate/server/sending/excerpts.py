"""What the ledger keeps of a receiver's answer, with the credentials that the receiver was sent masked."""

import zlib
from collections.abc import Collection, Mapping
from email.message import Message
from functools import lru_cache
from urllib.parse import urljoin

from postdate.contract import masking
from postdate.contract.limits import MAX_EXCERPT_BYTES
from postdate.server.sending.scrubbing import scrubbed_start
from postdate.server.sending.transports.exchange import MAX_RESPONSE_BYTES

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_MOST_UNDECODABLE_SHARE = 0.2  # Text in a wrong charset has a few such characters, and binary data has many.


def unpacked(body: bytes, headers: Mapping[str, str]) -> bytes:
    """Some receivers compress though we ask them not to. The result is bounded, however well the body was packed."""
    if headers.get("content-encoding", "").strip().lower() not in ("gzip", "x-gzip", "deflate"):
        return body
    try:
        return zlib.decompressobj(_GZIP_OR_ZLIB).decompress(body, MAX_RESPONSE_BYTES)
    except zlib.error:
        return body


def as_text(body: bytes, headers: Mapping[str, str]) -> str:
    """The body in the charset that it declares, or a description of it if it is not text."""
    body = unpacked(body, headers)
    try:
        text = body.decode(_charset_in(headers.get("content-type", "")), errors="replace")
    except (LookupError, ValueError):
        text = body.decode(errors="replace")
    if "\0" in text or text.count("\ufffd") > _MOST_UNDECODABLE_SHARE * len(text):
        return f"({len(body)}{' or more' if len(body) >= MAX_RESPONSE_BYTES else ''} bytes that are not text)"
    return text


@lru_cache(maxsize=128)
def _charset_in(content_type: str) -> str:
    declared = Message()
    declared["content-type"] = content_type
    return declared.get_content_charset("utf-8")


def scrubbed(text: str | None, max_bytes: int, credentials: Collection[str]) -> str | None:
    start = scrubbed_start(text, max_bytes, credentials) if text else ""
    return start.encode(errors="replace")[:max_bytes].decode(errors="ignore") or None


def used_url(url: str) -> str:
    """Its path is kept here, and hidden when a key that may not see it reads it."""
    return masking.mask_url(url, shows_path=True).encode()[:MAX_EXCERPT_BYTES].decode(errors="ignore")


def location(header: str | None, request_url: str, credentials: Collection[str]) -> str | None:
    """A Location header as a whole URL. Its path is kept here, and hidden when a key that may not see it reads it."""
    if not header:
        return None
    try:
        url = urljoin(request_url, header)
    except ValueError:
        return None
    if not url.lower().startswith(("http://", "https://")):
        return None
    scheme, _, rest = masking.mask_url(url, shows_path=True).partition("//")
    return f"{scheme}//{scrubbed(rest, MAX_EXCERPT_BYTES, credentials) or ''}"
