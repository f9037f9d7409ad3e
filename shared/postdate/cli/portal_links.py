"""`postdate portal-links`. A link goes to stdout by itself, so that a script can take it."""

from typing import Annotated, Any

import typer

from postdate.cli import inputs, output, phrases
from postdate.cli.commands import command, flag, with_shared_options
from postdate.cli.exits import CommandError, ExitCode
from postdate.cli.options import option
from postdate.cli.session import Session
from postdate.client.portal_links import link_id
from postdate.contract.errors import quoted
from postdate.contract.topics import check_callers_topic

app = typer.Typer(no_args_is_help=True)


@app.callback()
@with_shared_options
def portal_links(session: Session) -> None:
    """Links to the portal, where a customer looks after their own endpoints."""


@command(app)
def create(
    session: Session,
    topic: Annotated[
        list[str] | None, option("NAME[=TEXT]", "A topic to offer, and what it means. Repeatable.")
    ] = None,
    topics_file: Annotated[
        str | None, option("FILE", 'Topics as JSON: {"invoice.paid": "It was paid."}; - is stdin.')
    ] = None,
    title: Annotated[str | None, option("TEXT", "The page's heading.")] = None,
    return_url: Annotated[str | None, option("URL", "Where the page links back to.")] = None,
    read_only: Annotated[bool, flag("--read-only", help="Allow no change, and show no secret.")] = False,
    expires_after: Annotated[str | None, option("DURATION", "By default 1h, and at most 1d.")] = None,
) -> None:
    """Make a link to the portal of --tenant, and print it. It is never shown again."""
    topics = _topics(topic or [], topics_file)
    link = session.client.create_portal_link(
        topics=topics, title=title, return_url=return_url, read_only=read_only, expires_after=expires_after
    )
    session.report(link, link.url)
    if not session.json:
        output.hint(
            f"Whoever has this link can {'see' if read_only else 'change'} the portal endpoints of"
            f" {session.acting_tenant} until {phrases.timestamp_and_relative(link.expires_at, session.now)}."
            f" It offers {phrases.counted(len(topics), 'topic')}."
        )
    session.suggest("To end it sooner", "portal-links revoke", link.id)


@command(app)
def revoke(session: Session, id: Annotated[str, typer.Argument(metavar="ID|URL")]) -> None:
    """Revoke a link. It stops working at once."""
    session.client.revoke_portal_link(id)
    session.report({"id": link_id(id)}, f"Revoked {link_id(id)}.")


def _topics(arguments: list[str], file: str | None) -> dict[str, Any]:
    topics = {} if file is None else inputs.json_value(f"@{file}", "--topics-file")
    if not isinstance(topics, dict):
        raise CommandError("--topics-file: write it as one object, of topics and their descriptions.", ExitCode.USAGE)
    for argument in arguments:
        names, _, description = argument.partition("=")
        for name in map(_checked, names.split(",")):
            if name in topics:
                raise CommandError(f"--topic: {quoted(name)} is given twice; keep one.", ExitCode.USAGE)
            topics[name] = description
    return topics


def _checked(name: str) -> str:
    try:
        return check_callers_topic(name.strip())
    except ValueError as error:
        raise CommandError(f"--topic: {error}. Write it as NAME or NAME=TEXT.", ExitCode.USAGE) from None
