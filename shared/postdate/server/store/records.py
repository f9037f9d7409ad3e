"""How a record becomes a table item, and back.

An item has its key, its format version in `v`, its version in `stamp`, and the record as JSON in `doc`. Other
attributes hold only what a condition or an index has to see.
"""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import ValidationError

from postdate.contract.errors import Unavailable
from postdate.server.record import Record, codec
from postdate.server.store.items import Item, Value, Write, deletion, key_of, to_item, value_of
from postdate.server.store.keys import HIGHEST, LOWEST, Key
from postdate.server.store.table import MAX_WRITE_TRIES, Table, VersionConflict
from postdate.server.store.timers import Timer
from postdate.server.store.upgrades import upgrade_item

RecordT = TypeVar("RecordT", bound=Record)
Attributes = dict[str, Value | None]

DOCUMENT_ATTRIBUTES = ("v", "doc", "zlib_doc")

_LATER_RELEASE = "This record was written by a later release of Postdate; deploy that release again."
_DAMAGED = "This record is damaged in the table; the log line `unreadable_item` names the field."
_COMMON_ATTRIBUTES = frozenset(("pk", "sk", "stamp", "expiry", *DOCUMENT_ATTRIBUTES))


class UnreadableItem(Unavailable):
    """An item that a later release wrote, or that is damaged. Saving it again would drop what was not understood."""


@dataclass(frozen=True)
class Staged(Generic[RecordT]):
    """A write that has not been committed yet, so that it can go into a transaction with others."""

    write: Write
    record: RecordT
    """The record as it will be once the write is committed."""
    timer: Timer | None = None
    """To be sent after the commit."""


def expiry(time: int) -> Attributes:
    """The attribute that makes DynamoDB delete an item after this time."""
    return {"expiry": time // 1000}


def document_text(item: Item) -> str:
    return zlib.decompress(value_of(item, "zlib_doc")).decode() if "zlib_doc" in item else str(value_of(item, "doc"))


class Store(Generic[RecordT]):
    """Reads and writes one kind of item."""

    record_type: type[RecordT]
    format_version: ClassVar[int]
    """The format in which this kind's layout last changed. Raise it with any change, and see upgrades.py."""
    outside_document: ClassVar[dict[str, Any]] = {}
    """Fields that `_attributes` stores and `_fields` reads back, in the form of pydantic's `exclude`."""
    attribute_names: ClassVar[frozenset[str]] = frozenset()
    """The attributes that its items may have, besides those that any item may have."""
    stored_names: ClassVar[dict[str, str]] = {}
    """For each field that has another name in the document, that name."""

    def __init__(self, table: Table) -> None:
        self.table = table

    def key(self, record: RecordT) -> Key:
        raise NotImplementedError

    def stage(self, record: RecordT) -> Staged[RecordT]:
        version = self.table.random.token()
        attributes = {
            **self.key(record)._asdict(),
            **self._attributes(record),
            "v": self._format_of(record),
            "stamp": version,
        }
        item = to_item(self._with_document(attributes, self._document(record)))
        return Staged(Write(item, expected_version=record.version), replace(record, version=version))

    def save(self, record: RecordT) -> RecordT:
        """Raises VersionConflict unless the stored version is the one that the record was read from."""
        staged = self.stage(record)
        self.table.commit(staged.write)
        return staged.record

    def change(
        self,
        read: Callable[[], RecordT],
        rule: Callable[[RecordT], RecordT],
        most_tries: int = MAX_WRITE_TRIES,
        *,
        save: Callable[[RecordT, RecordT], RecordT] | None = None,
    ) -> tuple[RecordT, RecordT]:
        """Applies the rule to the latest version, again if someone else writes first. Gives it before and after.

        `save` is given the record before and after, for a change that has to be stored together with others.
        """
        tries = self.table.tries(most_tries)
        while True:
            next(tries)
            before = read()
            after = rule(before)
            if after == before and before.version:
                return before, before
            with suppress(VersionConflict):
                return before, save(before, after) if save else self.save(after)

    def overwrite(self, record: RecordT) -> Write:
        """A write with no condition."""
        return replace(self.stage(record).write, expected_version=None)

    def versioned_delete(self, record: RecordT) -> Write:
        """It succeeds only over the version that the record was read from."""
        return deletion(self.key(record), record.version)

    def decode(self, stored: Item) -> RecordT:
        """Raises UnreadableItem."""
        version = stored.get("v", {}).get("N", "")
        if not version.isdigit() or int(version) > self.format_version:
            raise self._unreadable(stored, "v", is_later=version.isdigit())
        try:
            item, document = upgrade_item(stored, json.loads(document_text(stored)))
            if unknown_attributes := item.keys() - _COMMON_ATTRIBUTES - self.attribute_names:
                raise self._unreadable(item, min(unknown_attributes), is_later=True)
            for field, stored_name in self.stored_names.items():
                if stored_name in document:
                    document[field] = document.pop(stored_name)
            fields = {**self._fields(item, document), "version": value_of(item, "stamp", "")}
            return codec(self.record_type).validate_python(fields, extra="forbid")
        except ValidationError as invalid:
            errors = invalid.errors(include_input=False)
            wrong = [error for error in errors if error["type"] != "unexpected_keyword_argument"]
            field = ".".join(map(str, (wrong or errors)[0]["loc"]))
            raise self._unreadable(stored, field, is_later=not wrong) from None
        except zlib.error:
            packed = " or ".join(sorted(name for name in stored if name.startswith("zlib_")))
            raise self._unreadable(stored, packed, is_later=False) from None
        except (ValueError, TypeError, KeyError, AttributeError):
            fractions = (name for name, value in stored.items() if "." in value.get("N", ""))
            raise self._unreadable(stored, next(fractions, "doc"), is_later=False) from None

    def _unreadable(self, item: Item, field: str, *, is_later: bool) -> UnreadableItem:
        """It is logged here, because lists and bulk actions pass over such an item."""
        key, cause = key_of(item)._asdict(), "later_release" if is_later else "damaged"
        self.table.telemetry.log("unreadable_item", **key, record=self.record_type.__name__, cause=cause, field=field)
        return UnreadableItem(_LATER_RELEASE if is_later else _DAMAGED)

    def _format_of(self, record: RecordT) -> int:
        return self.format_version

    def _document(self, record: RecordT) -> str:
        exclude = {"version": True, **self.outside_document}
        document = codec(self.record_type).dump_json(record, exclude=exclude, exclude_defaults=True).decode()
        if not self.stored_names:
            return document
        renamed = {self.stored_names.get(field, field): value for field, value in json.loads(document).items()}
        return json.dumps(renamed, separators=(",", ":"), ensure_ascii=False)

    def _with_document(self, attributes: Attributes, document: str) -> Attributes:
        return {**attributes, "doc": document}

    def _attributes(self, record: RecordT) -> Attributes:
        """Those that go beside the key and the document."""
        return {}

    def _fields(self, item: Item, document: dict[str, Any]) -> dict[str, Any]:
        """The record's fields, from the document and from the attributes beside it."""
        return document

    def _get(self, key: Key) -> RecordT | None:
        item = self.table.get(key)
        return self.decode(item) if item else None

    def _get_many(self, keys: Iterable[Key]) -> list[RecordT]:
        """Those that exist, in the order of their keys."""
        return list(map(self.decode, sorted(self.table.get_many(list(keys)), key=key_of)))

    def _get_serializable(self, key: Key) -> RecordT | None:
        return next(iter(self._get_many_serializable([key])), None)

    def _get_many_serializable(self, keys: Iterable[Key]) -> list[RecordT]:
        """Those that exist. See `Table.get_serializable`."""
        return list(map(self.decode, self.table.get_serializable(list(keys))))

    def _page(
        self, partition: str, after: str | None, limit: int, *, prefix: str = "", descending: bool = False
    ) -> tuple[list[RecordT], str | None]:
        """Some of a partition's records, and the sort key to go on after. That is None on the last page."""
        low, high = prefix or LOWEST, prefix + HIGHEST
        span = (low, min(high, after or high)) if descending else (max(low, after or low), high)
        # Two extra items: the one at the cursor, which is dropped, and one that shows whether more follow.
        found, more = self.table.query(partition, span, limit=limit + 2, descending=descending)
        found = [item for item in found if key_of(item).sk != after]
        items = found[:limit]
        cursor = key_of(items[-1]).sk if items and (more or len(found) > limit) else None
        return [self.decode(item) for item in items if self.table.unexpired(item)], cursor

    def _all(
        self, partition: str, page_size: int, after: str | None = None, *, descending: bool = False
    ) -> Iterator[RecordT]:
        while True:
            records, after = self._page(partition, after, page_size, descending=descending)
            yield from records
            if after is None:
                return
