"""A create request once it has been read, and the small records that make creating safe to repeat."""

import hashlib
import json
from dataclasses import dataclass, replace

from postdate.model import signing
from postdate.model.delivery import Delivery, new_delivery
from postdate.model.errors import Conflict, Invalid
from postdate.model.message import Message
from postdate.model.record import Record
from postdate.model.times import due_time, format_time


@dataclass(frozen=True, kw_only=True)
class Debounce:
    key: str
    max_wait_ms: int | None = None
    scope: str = ""
    """Keys are separate in each scope."""
    is_late: bool = False
    """It finishes an earlier request, so it gives way to whatever has come since."""


@dataclass(frozen=True, kw_only=True)
class Order:
    message: Message
    id: str | None = None
    at: int | None = None
    delay_ms: int | None = None
    expires_at: int | None = None
    debounce: Debounce | None = None

    def fingerprint(self, master: bytes) -> str:
        """The same for requests that mean the same. Defaults are left out, so new fields do not disturb it."""
        message = replace(self.message, headers={name.lower(): v for name, v in self.message.headers.items()})
        fields = json.dumps(replace(self, id=None, message=message), default=_plain, sort_keys=True)
        return signing.fingerprint(master, fields.encode())

    def delivery(self, delivery_id: str, fingerprint: str, now: int) -> Delivery:
        row = new_delivery(delivery_id, self.message, due_at=due_time(self.at, self.delay_ms, now), now=now)
        if self.expires_at is not None and self.expires_at <= row.due_at:
            due = format_time(row.due_at)
            raise Invalid(f"is not after the due time, {due}, so nothing could be sent", field="expires_at")
        return replace(row, fingerprint=fingerprint, expires_at=self.expires_at or row.expires_at)


@dataclass(frozen=True, kw_only=True)
class Burst(Record):
    """The latest delivery under a debounce key."""

    key: str
    delivery_id: str
    created_at: int
    began_at: int
    due_at: int


@dataclass(frozen=True, kw_only=True)
class Publication(Record):
    """The endpoints that a topic had when an event was first published to it."""

    id: str
    endpoints: tuple[str, ...]
    fingerprint: str
    created_at: int
    due_at: int


def check_repeat(row: Delivery, fingerprint: str) -> None:
    if row.state == "cancelled":
        raise Conflict(f"{row.id} was cancelled; use a new id, or replay it", field="id", code="id_cancelled")
    if row.fingerprint != fingerprint:
        raise id_conflict(row.id)


def id_conflict(taken: str) -> Conflict:
    return Conflict(f"{taken} was first used with different fields; use a new id", field="id", code="id_conflict")


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    defaults = vars(type(value))
    return {name: item for name, item in vars(value).items() if item != defaults.get(name)}
