"""JSON that keeps key order and every digit, so a payload leaves as it came."""

import json
from typing import Any, NoReturn, Self

from postdate.model.errors import Invalid, Unreadable, quoted
from postdate.model.limits import MAX_JSON_DEPTH

_TOO_DEEP = f"JSON is nested more than {MAX_JSON_DEPTH} levels deep; flatten it"
# By the character at which reading stopped.
_FIXES = {
    **dict.fromkeys("}]", "; look for a trailing comma or a missing value"),
    **dict.fromkeys("/#", "; remove the comment"),
    **dict.fromkeys("'\u201c\u201d", "; use plain double quotes"),
    "`": "; remove the Markdown fence",
}
_encode = json.JSONEncoder(ensure_ascii=False).encode


class Number(float):
    """A number that remembers how it was written."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number


def loads(raw: bytes) -> Any:
    try:
        return _decode(raw.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise Unreadable(f"The request body is not UTF-8 (byte {error.start}); save it as UTF-8.") from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        fix = _FIXES.get(error.doc[error.pos : error.pos + 1], "")
        raise Unreadable(f"The request body is not JSON: {error.msg} ({place}){fix}.") from None
    except RecursionError:
        raise Unreadable(f"The request body's {_TOO_DEEP}.") from None


def dumps(value: object) -> bytes:
    """Compact JSON. Half a surrogate pair goes back to being the escape that it arrived as."""
    return _text(value, 0).encode("utf-8", "backslashreplace")


def with_member(document: bytes, name: str, value: bytes) -> bytes:
    """A non-empty JSON object with one more member, whose value is JSON already."""
    return b'%b,"%b":%b}' % (document[:-1], name.encode(), value)


def _text(value: object, depth: int) -> str:
    if depth > MAX_JSON_DEPTH:
        raise Invalid(_TOO_DEEP, field="payload")
    if isinstance(value, dict):
        return "{" + ",".join([f"{_encode(key)}:{_text(item, depth + 1)}" for key, item in value.items()]) + "}"
    if isinstance(value, list):
        return "[" + ",".join([_text(item, depth + 1) for item in value]) + "]"
    return value.text if isinstance(value, Number) else _encode(value)


def _integer(text: str) -> int | Number:
    return int(text) if len(text) < 20 and text != "-0" else Number(text)


def _constant(name: str) -> NoReturn:
    raise Unreadable(f"The request body is not JSON: {name} is not a JSON number; send null or a string.")


def _members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise Invalid(f"The key {quoted(key)} appears twice in one object; keep one of them.")
        members[key] = value
    return members


_decode = json.JSONDecoder(
    parse_float=Number, parse_int=_integer, parse_constant=_constant, object_pairs_hook=_members
).decode
