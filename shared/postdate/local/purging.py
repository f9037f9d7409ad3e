"""Getting deleted, erased and replaced data out of local mode's files.

A purge rewrites the whole database, so it follows only the writes that remove something which a user supplied.
Creating, sending and cancelling deliveries never need one.
"""

import json
import zlib
from base64 import b64decode
from collections.abc import Iterator

from postdate.local.data import DataFolder
from postdate.local.emulated_aws import caller
from postdate.local.stack import Stack
from postdate.server.bodies import inline
from postdate.server.store.items import Item, key_of, value_of
from postdate.server.store.records import DOCUMENT_ATTRIBUTES, document_text
from postdate.server.store.upgrades import upgrade_item

# Kinds of item, by the start of their partition key.
_BOOKKEEPING = (
    "sweeps",
    "arming",
    "gate",
    "stats",
    "jobs",
    "bodychecks",
    "subscribers",
    "topics",
    "fanouts",
    "recipients",
    "migration",
    "group",
    "order",
    "health",
    "ownevents",
    "used",
    "reaches",
)
"""These hold nothing of a user's, and come and go all the time."""
_CONFIGURATION = ("endpoints", "schedules", "keys", "stack", "tenants")
"""The API can replace their URLs, headers, payloads and secrets. The other functions only record progress in them."""
_SUPPLIED_FIELDS = ("message", "settings", "token")
"""The parts of any document that hold what a user or a token URL supplied."""
_RECEIVED_FIELDS = ("url", "response", "location", "request_id")
"""The same for an attempt."""


def purge_after_removals(stack: Stack, data: DataFolder) -> None:
    """What a request removes is gone before its answer. What ages out is gone when the sweep that deleted it ends."""

    def removes_data(old: Item, new: Item | None) -> bool:
        kind = key_of(old).kind
        if kind in _BOOKKEEPING:
            return False
        if new is None:
            return True
        is_erase = "erased" in new and "erased" not in old
        replaces_an_expired_item = "expiry" in old and value_of(old, "expiry") * 1000 <= stack.clock.now()
        is_reconfiguration = kind in _CONFIGURATION and caller.get() == stack.host.api.name
        replaces_data = not _supplied(old) <= _supplied(new)
        return is_erase or replaces_an_expired_item or is_reconfiguration or replaces_data

    data.removes_data = removes_data
    stack.after_work = data.purge


def _supplied(item: Item) -> set[str]:
    """Each text in the item that came from outside Postdate. An item's times and states are not among them."""
    try:
        _, document = upgrade_item(item, dict(json.loads(_document_text(item))))
    except (ValueError, TypeError, KeyError, zlib.error):
        return {str(value_of(item, name)) for name in DOCUMENT_ATTRIBUTES}  # It is damaged, so any of it may be.
    parts = [
        *(value_of(item, name) for name in inline.ATTRIBUTES),
        *(document.get(name) for name in _SUPPLIED_FIELDS),
        *(attempt.get(name) for attempt in document.get("attempts", ()) for name in _RECEIVED_FIELDS),
    ]
    return set(_texts_in(parts))


def _document_text(item: Item) -> str:
    """The item is in the JSON form of DynamoDB's API, where a compressed document is base64."""
    return document_text({"zlib_doc": {"B": b64decode(value_of(item, "zlib_doc"))}} if "zlib_doc" in item else item)


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for member in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts_in(member)
