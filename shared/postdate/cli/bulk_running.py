"""What `cancel`, `replay` and `erase` share: selecting deliveries, counting them, asking, and reporting."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from postdate.cli import inputs, output, phrases
from postdate.cli.commands import flag
from postdate.cli.exits import CommandError, ExitCode
from postdate.cli.options import Filters, option, without_none
from postdate.cli.session import Session, Yes
from postdate.client import BulkCount
from postdate.contract.times import format_datetime

_PAST_TENSE = {"cancel": "Cancelled", "replay": "Replayed", "erase": "Erased"}


@dataclass
class Selection(Filters):
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID...", help="Ids, or - to read them from stdin.")] = None
    as_of: Annotated[str | None, option("TIME", "Only what the --dry-run with this as_of could count.")] = None
    all: Annotated[bool, flag("--all", help="Every one that the command applies to.")] = False
    dry_run: Annotated[bool, flag("--dry-run", help="Only count them.")] = False
    yes: Yes = False

    def only_id(self) -> str | None:
        """The id, if the command names exactly one and has no option that makes it a bulk action."""
        if self.given() or self.all or self.dry_run or self.as_of is not None:
            return None
        return self.ids[0] if self.ids and len(self.ids) == 1 and self.ids != ["-"] else None

    def selector(self, session: Session) -> dict[str, Any]:
        if not (self.ids or self.all or self.given()):
            raise CommandError("Say which: give ids, a filter such as --tag, or --all.", ExitCode.USAGE)
        ids = inputs.ids(self.ids) if self.ids else None
        return self.fields(session) | without_none({"ids": ids, "all": self.all, "as_of": self.as_of})

    def group(self) -> dict[str, Any]:
        """The options that say whose deliveries they are, which an action does not change."""
        return without_none({name: vars(self)[name] for name in ("tag", "endpoint", "topic", "event_id", "host")})


@dataclass
class BulkAction:
    session: Session
    selection: Selection
    verb: str
    call: Callable[..., BulkCount]
    """The client's `cancel_all`, `replay_all` or `erase_all`."""
    arguments: dict[str, Any]

    def count(self, **other_arguments: object) -> BulkCount:
        """How many deliveries it would change, or would with some of its arguments replaced."""
        with output.progress("Counting", None) as advance:
            return self.call(**self.arguments | other_arguments, dry_run=True, on_progress=advance)

    def run(self, expected_count: int, **other_arguments: object) -> BulkCount:
        with output.progress(self.verb.capitalize(), expected_count) as advance:
            return self.call(**self.arguments | other_arguments, on_progress=advance)

    def confirm_and_run(self, count: BulkCount) -> BulkCount | None:
        """Returns what it changed, or None after a dry run."""
        id_count = len(self.arguments.get("ids", ()))
        if id_count > count and not self.session.json:
            output.hint(
                f"Leaving out {id_count - count:,} of the {id_count:,} ids: not found, or not ones to {self.verb}."
            )
        if self.selection.dry_run:
            answer = {**self._as_json(count), "dry_run": True}
            self.session.report(answer, f"Would {self._proposal(count)}.", _in_flight(count))
            return None
        changed = self._run_if_agreed(count)
        self.session.report(
            {**self._as_json(changed), "may_be_low": changed.may_be_low},
            self._outcome(changed),
            "The work is complete, but an answer was lost, so some may not be counted." if changed.may_be_low else None,
            _in_flight(changed),
        )
        return changed

    def _run_if_agreed(self, count: BulkCount) -> BulkCount:
        if self.selection.yes and self.verb != "replay":
            # Nobody has agreed to a number, so the count limits nothing.
            return self.run(count)
        if not count:
            return count
        self.session.confirm(self._proposal(count), yes=self.selection.yes)
        return self.run(count, as_of=count.as_of)

    def _proposal(self, count: BulkCount) -> str:
        return f"{self.verb} {phrases.deliveries(count)}"

    def _outcome(self, changed: BulkCount) -> str:
        done = "Asked to cancel" if self.verb == "cancel" and changed.in_flight else _PAST_TENSE[self.verb]
        return f"{done} {'at least ' * changed.may_be_low}{phrases.deliveries(changed)}."

    def _as_json(self, count: BulkCount) -> dict[str, object]:
        return {"count": int(count), "in_flight": count.in_flight, "as_of": format_datetime(count.as_of)}


def _in_flight(count: BulkCount) -> str | None:
    attempts = phrases.counted(count.in_flight, "attempt is", "attempts are")
    return f"{attempts} in flight and may still succeed. No other will follow." if count.in_flight else None
