"""Saying how to undo a cancel. A schedule's batch differs, because cancelling it fails its run."""

from itertools import islice
from typing import Any

from postdate.cli import output
from postdate.cli.session import Session
from postdate.client import BulkCount, DeliveryView, PostdateError
from postdate.contract.limits import MAX_BULK_IDS, MAX_LIST_ITEMS
from postdate.contract.times import format_datetime

_IDS_SHOWN = 10


def suggest_undo(session: Session, cancelled: DeliveryView) -> None:
    if cancelled.schedule:
        purpose = f"{cancelled.id} was a batch of {cancelled.schedule}, so its run fails and the next run may start"
        session.suggest(f"{purpose}. To continue the failed run", "schedules retry", cancelled.schedule, cancelled.run)
    else:
        session.suggest("To undo it", "replay", cancelled.id, state="cancelled")


def suggest_bulk_undo(session: Session, cancelled: BulkCount, group: dict[str, Any], ids: list[str]) -> None:
    if session.json:
        return
    shown_ids = ids if len(ids) <= _IDS_SHOWN else []
    sample = _first_cancelled(session, cancelled, group, shown_ids)
    batches = [delivery for delivery in sample if delivery.schedule and (not ids or delivery.id in ids)]
    for batch in batches:
        suggest_undo(session, batch)
    if len(batches) >= cancelled:
        return
    if len(sample) < cancelled - cancelled.in_flight:
        retry = session.command_line("schedules retry NAME RUN")
        output.hint(f"If it took a schedule's batch, that run fails; `{retry}` continues it.")
    if len(ids) > MAX_BULK_IDS:  # Each list of ids was an action of its own.
        session.suggest("To undo it, pass the same ids to", "replay -", state="cancelled")
        return
    purpose = "To undo the part that was counted" if cancelled.may_be_low else "To undo it"
    session.suggest(
        purpose, "replay", *shown_ids, state="cancelled", cancel_as_of=format_datetime(cancelled.as_of), **group
    )


def _first_cancelled(
    session: Session, cancelled: BulkCount, group: dict[str, Any], ids: list[str]
) -> list[DeliveryView]:
    """One page of them, because a cancel may take millions."""
    found = session.client.list(
        state="cancelled", since=cancelled.as_of, ids=ids or None, page_size=MAX_LIST_ITEMS, **group
    )
    try:
        return list(islice(found, MAX_LIST_ITEMS))
    except PostdateError:  # The cancel is done, and must not look as if it had failed.
        return []
