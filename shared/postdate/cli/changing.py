"""`postdate cancel`, `replay` and `erase`: by id, or all that match after a count and a question."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import typer

from postdate.cli import output, reading, wording
from postdate.cli.commands import command, flag
from postdate.cli.exits import Code, Stop
from postdate.cli.options import Filters, Timezone, given, option, past_time
from postdate.cli.session import Session, Yes

app = typer.Typer()

_PAST_TENSE = {"cancel": "Cancelled", "replay": "Replayed", "erase": "Erased"}


@dataclass
class Selection(Filters):
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID...", help="Ids, or - to read them from stdin.")] = None
    since: Annotated[str | None, option("TIME", "Only those due, or finished, since a time or 2h ago.")] = None
    until: Annotated[str | None, option("TIME", "The other end of that range.")] = None
    timezone: Timezone = None
    all: Annotated[bool, flag("--all", help="Every one that the command applies to.")] = False
    dry_run: Annotated[bool, flag("--dry-run", help="Only count them.")] = False
    yes: Yes = False

    def only_id(self) -> str | None:
        is_alone = not (self._narrowing() or self.all or self.dry_run)
        return self.ids[0] if is_alone and self.ids and len(self.ids) == 1 and self.ids != ["-"] else None

    def selector(self, session: Session) -> dict[str, Any]:
        if not (self.ids or self.all or self._narrowing()):
            raise Stop("Say which: give ids, a filter such as --tag, or --all.", Code.USAGE)
        since, until = past_time(session, self.since, "--since"), past_time(session, self.until, "--until")
        ids = reading.ids(self.ids) if self.ids else None
        more = {"since": since, "until": until, "timezone": self.timezone, "ids": ids, "all": self.all}
        return self._narrowing() | given(more)

    def _narrowing(self) -> dict[str, Any]:
        return given({name: vars(self)[name] for name in ("state", "tag", "endpoint", "reason", "since", "until")})


@command(app, rich_help_panel="Deliveries")
def cancel(
    session: Session,
    selection: Selection,
    block: Annotated[bool, flag("--block", help="With one id: also refuse its create, if it comes.")] = False,
) -> None:
    """Cancel pending deliveries, or with --state dead discard dead ones."""
    if (only_id := selection.only_id()) is not None:
        delivery = session.client.cancel(only_id, block=block)
        if delivery.state == "cancelled":
            session.report(delivery, f"Cancelled {delivery.id}.")
        else:
            session.report(delivery, f"{delivery.id} is being sent. It ends cancelled unless this attempt succeeds.")
    elif block:
        raise Stop("--block takes exactly one id, and no filter.", Code.USAGE)
    else:
        _act(session, "cancel", partial(session.client.cancel_all, **selection.selector(session)), selection)


@command(app, rich_help_panel="Deliveries")
def replay(
    session: Session,
    selection: Selection,
    ignore_expiry: Annotated[bool, flag("--ignore-expiry", help="Also those past their expiry.")] = False,
) -> None:
    """Send dead deliveries again. With one id, any that has finished."""
    if (only_id := selection.only_id()) is not None:
        delivery = session.client.replay(only_id, ignore_expiry=ignore_expiry)
        session.report(delivery, f"Replayed {delivery.id}.")
        session.suggest("See how it went", f"show {delivery.id}")
        return
    selector = selection.selector(session)
    if "until" not in selector:  # What dies from now on was not in the count that is agreed to.
        selector["until"] = session.client.status().now
    act = partial(session.client.replay_all, **selector, ignore_expiry=ignore_expiry)
    count = _count(act)
    if not (ignore_expiry or session.json) and (expired := _count(partial(act, ignore_expiry=True)) - count) > 0:
        output.hint(f"Leaving out {expired:,} that expired; --ignore-expiry sends those too.")
    if count and not session.json:
        _warn_of_disabled_endpoints(session, act, selection.endpoint)
    _act(session, "replay", act, selection, count)


@command(app, rich_help_panel="Deliveries")
def erase(session: Session, selection: Selection) -> None:
    """Cancel deliveries and strip their body, headers, URL and tag, for good."""
    if (only_id := selection.only_id()) is not None:
        session.client.get(only_id)  # A mistyped id must not pass for an erasure.
    _act(session, "erase", partial(session.client.erase_all, **selection.selector(session)), selection)


def _warn_of_disabled_endpoints(session: Session, act: Callable[..., int], only: str | None) -> None:
    for endpoint in session.client.list_endpoints():
        is_in_doubt = endpoint.state == "disabled" and only in (None, endpoint.name)
        if is_in_doubt and (doomed := _count(partial(act, endpoint=endpoint.name))):
            purpose = f"{wording.deliveries(doomed)} would die again unsent, as {endpoint.name} is disabled. First"
            session.suggest(purpose, f"endpoints resume {endpoint.name}")


def _count(act: Callable[..., int]) -> int:
    with output.progress("Counting", None) as advance:
        return act(dry_run=True, on_progress=advance)


def _act(session: Session, verb: str, act: partial[int], selection: Selection, count: int | None = None) -> None:
    count = _count(act) if count is None else count
    if (named := len(act.keywords.get("ids", ()))) > count and not session.json:
        output.hint(f"Leaving out {named - count:,} of the {named:,} ids: not found, or not ones to {verb}.")
    if selection.dry_run:
        session.report({"count": count, "dry_run": True}, f"Would {verb} {wording.deliveries(count)}.")
        return
    if count:
        session.confirm(f"{verb} {wording.deliveries(count)}", yes=selection.yes)
        with output.progress(verb.capitalize(), count) as advance:
            count = act(on_progress=advance)
    session.report({"count": count}, f"{_PAST_TENSE[verb]} {wording.deliveries(count)}.")
