"""Headers that callers ask us to send."""

import base64
import re
from collections.abc import Mapping

from postdate.contract.errors import TooLarge, quoted
from postdate.contract.limits import MAX_HEADERS, MAX_HEADERS_BYTES
from postdate.contract.masking import MASK

_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_VALUE = re.compile(r"[\t\x20-\x7e]*")
_RESERVED = re.compile(
    "host|content-length|transfer-encoding|connection|keep-alive|upgrade|te|trailer|expect|proxy-connection"
    "|webhook-(id|timestamp|signature)|idempotency-key|postdate-.*"
)


def check_headers(given: dict[str, str]) -> dict[str, str]:
    """The headers, trimmed. Raises ValueError naming the header, never its value."""
    if sum(len(name) + len(value) for name, value in given.items()) > MAX_HEADERS_BYTES:
        raise TooLarge(f"are over {MAX_HEADERS_BYTES} bytes; move the data into the payload", field="headers")
    if len(given) > MAX_HEADERS:
        raise TooLarge(f"are more than {MAX_HEADERS}; move the data into the payload", field="headers")
    checked: dict[str, tuple[str, str]] = {}
    for raw_name, raw_value in given.items():
        name, value = raw_name.strip(" \t"), raw_value.strip(" \t")
        if not _NAME.fullmatch(name):
            shown = re.sub(r"(?s):.+", ":...", name)  # This may be a whole header line, so hide its value.
            raise ValueError(f"{quoted(shown)} is not a header name; use letters, digits and '-'")
        if _RESERVED.fullmatch(name.lower()):
            raise ValueError(f"{quoted(name)} is set by the sender itself; leave it out")
        if not _VALUE.fullmatch(value):
            raise ValueError(f"{quoted(name)} has a line break or a character outside ASCII; percent-encode it")
        if value == MASK:
            raise ValueError(f"{quoted(name)} is masked, as it reads back; send its real value")
        if name.lower() in checked:
            raise ValueError(f"{quoted(name)} is given twice; keep one")
        checked[name.lower()] = (name, value)
    return dict(checked.values())


def merged_headers(*layers: Mapping[str, str]) -> dict[str, str]:
    """Where a name is in several layers, in any letter case, the last one's value is used."""
    return dict({name.lower(): (name, value) for layer in layers for name, value in layer.items()}.values())


def basic_credentials(user: str, password: str) -> str:
    """What follows "Basic " in an Authorization header."""
    return base64.b64encode(f"{user}:{password}".encode()).decode()
