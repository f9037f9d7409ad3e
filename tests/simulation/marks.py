"""Tenants use the same ids, tags, keys and names. So a mark says whose a URL, a body, a header or an answer is.

The actors never see marks: they are added on the way to the API, and taken off on the way to a receiver. What belongs
to `default` has none.
"""

import re

_MARK = r"owned-by-\d"
_ANY_MARK = re.compile(_MARK)
_IN_A_PAYLOAD = re.compile(rf', ?"{_MARK}": ?true')
_HOST = re.compile(r"^(http://[\w-]+)\.test")


def mark_of(number):
    return f"owned-by-{number}" if number else ""


def marks_in(text):
    return set(_ANY_MARK.findall(text))


def marked(value, mark):
    """A request's body, with the mark in each host and payload, and in a header beside each URL."""
    match value:
        case str():
            return _HOST.sub(rf"\1.{mark}.test", value)
        case list():
            return [marked(each, mark) for each in value]
        case dict():
            fields = {name: marked(each, mark) for name, each in value.items()}
            if "payload" in fields:
                fields["payload"][mark] = True
            if "url" in fields:
                fields["headers"] = {**fields.get("headers", {}), mark: "1"}  # In its name, because values get masked.
            return fields
    return value


def with_plain_payloads(text):
    return _IN_A_PAYLOAD.sub("", text)
