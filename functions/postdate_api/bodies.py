"""Finding the body that an answer shows. It may be in the bucket, and only a `write` key or a portal link sees it."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from postdate.contract.errors import Unavailable
from postdate.server.credentials.scopes import covers
from postdate.server.deliveries.message import Message
from postdate.server.deliveries.record import Delivery
from postdate.server.schedules.record import Schedule
from postdate_api.routing import Call

RecordT = TypeVar("RecordT", Delivery, Schedule)


def read_with_body(call: Call, find: Callable[[], RecordT]) -> tuple[RecordT, Message | None]:
    record = find()
    if not (covers(call.scope, "write") or call.portal_link):
        return record, None
    if message := call.app.bodies.load(record.message):
        return record, message
    record = find()  # A replace or an erase may have deleted the object just now.
    return record, call.app.bodies.load(record.message)


def after_change(call: Call, stored: Message) -> Message | None:
    """The change has been made, so trouble with the bucket leaves the body out and does not fail the request."""
    with suppress(Unavailable):
        return call.app.bodies.load(stored)
    return None


def as_given(stored: Message, given: Message) -> Message:
    """For a create, which has the body at hand. A repeat of one that has been erased since gets none."""
    return stored.with_body_of(given) if stored.stored_body else stored
