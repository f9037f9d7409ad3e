"""`postdate apply` and `postdate export`."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from postdate.cli import inputs, output, phrases
from postdate.cli.commands import command, flag
from postdate.cli.configuration.variables import Variables
from postdate.cli.exits import CommandError, ExitCode, exit_code, explanation
from postdate.cli.options import option, without_none
from postdate.cli.session import Session, Yes
from postdate.client import Forbidden, PostdateError, UnknownTenant

# The commands import these when they run, because loading them would slow every other command.
if TYPE_CHECKING:
    from postdate.cli.configuration.entries import Configuration
    from postdate.cli.configuration.planning import Change, Plan

app = typer.Typer()

_PANEL = "Configuration as code"
_COLOURS = {"create": "green", "update": "yellow", "delete": "red"}


@command(app, rich_help_panel=_PANEL)
def apply(
    session: Session,
    file: Annotated[str, typer.Argument(metavar="FILE", help="TOML, or - for stdin.", show_default=False)],
    *,
    dry_run: Annotated[bool, flag("--dry-run", help="Check, and show the plan; change nothing.")] = False,
    prune: Annotated[bool, flag("--prune", help="Also delete what the file manages and no longer lists.")] = False,
    take_over: Annotated[str | None, option("NAME", "Also adopt entries that the file of this name manages.")] = None,
    yes: Yes = False,
) -> None:
    """Make the endpoints and schedules match a file. A file with any error changes nothing."""
    from postdate.cli.configuration.planning import make_plan
    from postdate.cli.configuration.reading import read_configuration

    variables = Variables(os.environ)
    configuration, faults = read_configuration(inputs.filled_text(file, "FILE"), variables)
    _stop_if_any(session, faults, variables)
    _check_options(configuration, prune=prune, take_over=take_over)
    plan = make_plan(session.client, configuration, prune=prune, take_over=take_over)
    _stop_if_any(session, plan.faults, variables)
    tenant = session.acting_tenant
    if not session.json:
        _show(plan)
    if not dry_run:
        _confirm_deletions(session, plan, yes=yes)
        _carry_out(session, plan.changes, variables)
    count = phrases.counted(len(plan.changes), "change")
    summary = f"{'Would make' if dry_run else 'Made'} {count}" if plan.changes else "Nothing to change"
    summary += f" in the tenant {tenant}." if tenant else "."
    answer = without_none({"changes": [change.as_data() for change in plan.changes], "tenant": tenant})
    answer |= without_none({"in_portal": plan.in_portal or None})
    session.report({**answer, "dry_run": True} if dry_run else answer, summary)


@command(app, rich_help_panel=_PANEL)
def export(
    session: Session,
    managed_by: Annotated[str | None, option("NAME", "Only what the file of this name manages.")] = None,
    paths: Annotated[bool, flag("--paths", help="Write URLs' paths in clear, though one may be a token.")] = False,
    portal: Annotated[bool, flag("--portal", help="Also the endpoints that customers look after.")] = False,
) -> None:
    """Print the endpoints and schedules as a file for `apply`, with a variable for each secret."""
    from postdate.cli.configuration.exporting import export_from

    try:
        exported = export_from(session.client, managed_by=managed_by, shows_paths=paths, with_portal=portal)
    except Forbidden as error:
        if "`admin`" in error.detail:  # And not when it is the tenant that is beyond the key.
            error.add_note("Other keys are not shown every setting.")
        raise
    tenant = session.acting_tenant
    toml = exported.as_toml(tenant)
    if session.json:
        left_out = {entry.heading: cause for entry, cause in exported.left_out}
        answer = {"toml": toml, "variables": exported.variables, "left_out": left_out, "tenant": tenant}
        output.print_json(without_none({**answer, "in_portal": exported.in_portal or None}))
        return
    if exported.in_portal:
        output.hint(exported.note_on_portal())
    for entry, cause in exported.left_out:
        output.hint(f"{entry.heading} is commented out, because `apply` would refuse it as it is: {cause}")
    # Written as bytes, because TOML is UTF-8 whatever the terminal's encoding is.
    sys.stdout.buffer.write(toml.encode())
    sys.stdout.buffer.flush()


def _check_options(configuration: "Configuration", *, prune: bool, take_over: str | None) -> None:
    if (prune or take_over) and configuration.name is None:
        raise CommandError(
            f"{'--prune' if prune else '--take-over'} needs the file to have a name, which marks what it manages;"
            ' start it with a line such as name = "billing".',
            ExitCode.USAGE,
        )
    if prune and not configuration.entries:
        raise CommandError("The file has no entries, so --prune would delete all that it manages.", ExitCode.USAGE)


def _stop_if_any(session: Session, faults: list[str], variables: Variables) -> None:
    if not faults:
        return
    # The entry's name comes before the colon. It is no secret, even if a variable holds the same word.
    messages = [entry + colon + variables.hide(cause) for entry, colon, cause in (f.partition(": ") for f in faults)]
    if session.json:
        raise CommandError("\n".join(messages), ExitCode.USAGE)
    for message in messages:
        output.error(message)
    output.hint("Nothing was changed.")
    raise typer.Exit(ExitCode.USAGE)


def _show(plan: "Plan") -> None:
    for change in plan.changes:
        fields = f"({', '.join(change.fields)})" if change.fields else None
        output.say(output.plain(change.action, _COLOURS[change.action]), change.entry.kind, change.entry.name, fields)
    if plan.not_in_file:
        output.hint(
            f"Leaving alone {plan.not_in_file:,} that the file manages and no longer lists; --prune deletes those."
        )
    if plan.in_portal:
        output.hint(
            f"Leaving alone {phrases.counted(len(plan.in_portal), 'portal endpoint')} that the file no longer lists,"
            f" such as {plan.in_portal[0]}. --prune deletes none of those; `endpoints delete` does."
        )


def _confirm_deletions(session: Session, plan: "Plan", *, yes: bool) -> None:
    deleted = [change.entry.kind for change in plan.changes if change.action == "delete"]
    losses = {"schedule": "cancelling unfinished runs", "endpoint": "ending pending deliveries dead"}
    parts = [f"{phrases.counted(deleted.count(kind), kind)} ({losses[kind]})" for kind in dict.fromkeys(deleted)]
    if parts:
        session.confirm(f"delete {' and '.join(parts)}", yes=yes)


def _carry_out(session: Session, changes: list["Change"], variables: Variables) -> None:
    with output.progress("Applying", len(changes)) as advance:
        for done, change in enumerate(changes):
            try:
                (change.entry.delete if change.action == "delete" else change.entry.put)(session.client)
            except UnknownTenant:  # Another run would not finish it.
                raise
            except PostdateError as error:
                cause = variables.hide(explanation(error)).rstrip(".")
                stopped = f"Stopped after {done:,} of {len(changes):,} changes; run the same command again to finish."
                raise CommandError(f"{change.entry.heading}: {cause}. {stopped}", exit_code(error)) from None
            advance(1)
