"""Options that several commands share. A group's `fields()` returns them as the API's fields."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any

import typer

from postdate.cli import inputs, send_hours
from postdate.cli.commands import choices, flag
from postdate.cli.exits import CommandError, ExitCode
from postdate.cli.session import Session
from postdate.contract.durations import parse_duration
from postdate.contract.enums import CallbackEvent, Priority, Reason, StateFilter

_REQUEST, _RETRIES, _OUTCOME = "The request", "Timeout and retries", "Knowing what happened"
_MOMENT = "The right moment"
FILTER_NAMES = ("state", "tag", "endpoint", "topic", "event_id", "host", "reason", "status", "since", "until")


def option(metavar: str, help_text: str, *names: str, panel: str | None = None) -> Any:
    return typer.Option(*names, metavar=metavar, help=help_text, rich_help_panel=panel)


Name = Annotated[str, typer.Argument(metavar="NAME", show_default=False)]
Timezone = Annotated[str | None, option("ZONE", "The IANA zone of times that have no offset.")]
ManagedBy = Annotated[str | None, option("NAME", "The `name` of the file that manages it. By default it is kept.")]
Endpoint = Annotated[str | None, option("NAME", "A named receiver, in place of a URL.", "--endpoint", "-e")]


def without_none(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def past_time(session: Session, text: str | None, flag: str) -> Any:
    """A time, or a duration such as 2h, which counts back from now."""
    if text and text.strip().lower() == "now":
        return session.now
    ago = re.fullmatch(r"(\d[\d.\s]*[a-z][a-z\d.\s]*?)(?:\s+ago)?", (text or "").strip(), re.IGNORECASE)
    try:
        return session.now - timedelta(milliseconds=parse_duration(ago[1])) if ago else text
    except ValueError as error:
        raise CommandError(f"{flag}: {error}", ExitCode.USAGE) from None


@dataclass
class When:
    delay: Annotated[str | None, option("DURATION", "After this long: 90s, 1h30m, 3d.", "--delay", "--in")] = None
    at: Annotated[str | None, option("TIME", "At this time: 2030-01-15T09:00:00Z.")] = None
    timezone: Timezone = None

    def fields(self) -> dict[str, Any]:
        return without_none(vars(self))


@dataclass
class Moment:
    priority: Annotated[str | None, choices(Priority, "By default its endpoint's", rich_help_panel=_MOMENT)] = None
    spread: Annotated[str | None, option("DURATION", "Make it later by up to this much.", panel=_MOMENT)] = None
    send_hours: Annotated[
        str | None, option("FROM-TO", "Send only in these hours of --timezone: 09:00-20:00.", panel=_MOMENT)
    ] = None
    send_days: Annotated[list[str] | None, option("DAYS", "And only on these: mon-fri,sun.", panel=_MOMENT)] = None

    def fields(self) -> dict[str, Any]:
        """The hours have no zone yet, because each row of a file may have its own."""
        hours = send_hours.from_options(self.send_hours, inputs.listed(self.send_days, "--send-days"))
        return without_none({"priority": self.priority, "spread": self.spread, "send_hours": hours or None})


@dataclass
class Filters:
    state: Annotated[str | None, choices(StateFilter, "Only those in this state")] = None
    tag: Annotated[str | None, typer.Option("--tag", metavar="TAG", help="Only those with this tag.")] = None
    endpoint: Annotated[str | None, option("NAME", "Only those to this endpoint.", "--endpoint", "-e")] = None
    topic: Annotated[str | None, option("NAME", "Only the copies of this topic's events.")] = None
    event_id: Annotated[str | None, option("ID", "Only the copies of this event.")] = None
    host: Annotated[str | None, option("HOST", "Only those to a URL on this host, with its port.", "--host")] = None
    reason: Annotated[str | None, choices(Reason, "Only those that ended for this reason")] = None
    status: Annotated[str | None, option("CODE", "Only those whose last answer was this, or none.")] = None
    since: Annotated[str | None, option("TIME", "Only those due, or finished, since a time or 2h ago.")] = None
    until: Annotated[str | None, option("TIME", "The other end of that range.")] = None
    timezone: Timezone = None

    def given(self) -> dict[str, Any]:
        """The options that narrow the selection, as they were typed."""
        return without_none({name: vars(self)[name] for name in FILTER_NAMES})

    def fields(self, session: Session) -> dict[str, Any]:
        since, until = past_time(session, self.since, "--since"), past_time(session, self.until, "--until")
        return self.given() | without_none({"since": since, "until": until, "timezone": self.timezone})

    def list_fields(self, session: Session) -> dict[str, Any]:
        """For `list` and `count`. Someone who names a destination and no state means all of its deliveries."""
        names_a_destination = self.endpoint is not None or self.host is not None
        return ({"state": "any"} if names_a_destination else {}) | self.fields(session)


@dataclass
class Attempts:
    header: Annotated[
        list[str] | None, option("TEXT", "'Name: value', or @FILE. Repeatable.", "--header", "-H", panel=_REQUEST)
    ] = None
    timeout: Annotated[str | None, option("DURATION", "The deadline for one attempt.", panel=_RETRIES)] = None
    retry_delays: Annotated[list[str] | None, option("DURATIONS", "The waits: 5s,5m,2h.", panel=_RETRIES)] = None
    max_attempts: Annotated[int | None, option("COUNT", "Give up after this many.", panel=_RETRIES)] = None
    retry_on: Annotated[list[str] | None, option("STATUSES", "Also retry these: 404,409.", panel=_RETRIES)] = None
    no_retry_unknown: Annotated[
        bool, option("", "Never repeat a request that may have arrived.", "--no-retry-unknown", panel=_RETRIES)
    ] = False

    def fields(self) -> dict[str, Any]:
        retry = {
            "delays": inputs.listed(self.retry_delays, "--retry-delays"),
            "max_attempts": self.max_attempts,
            "on_status": inputs.listed(self.retry_on, "--retry-on"),
            "on_unknown": False if self.no_retry_unknown else None,
        }
        headers = inputs.named_values(self.header, "--header", ": ")
        return without_none({"headers": headers, "timeout": self.timeout, "retry": without_none(retry) or None})


@dataclass
class Content:
    payload: Annotated[
        str | None, option("JSON", "The JSON to send, @FILE, or @- for stdin.", "--payload", "-d", panel=_REQUEST)
    ] = None
    body: Annotated[str | None, option("TEXT", "Exact text, in place of JSON.", panel=_REQUEST)] = None
    body_file: Annotated[str | None, option("FILE", "Exact bytes, in place of JSON.", panel=_REQUEST)] = None
    path: Annotated[str | None, option("PATH", "Add this to the endpoint's URL.", "--path", panel=_REQUEST)] = None
    method: Annotated[str | None, option("METHOD", "By default POST.", "--method", "-X", panel=_REQUEST)] = None
    tag: Annotated[list[str] | None, option("TAG", "A label, for lists and bulk actions. Up to 8.", "--tag")] = None
    precise: Annotated[bool, flag("--precise", help="Start as close to the time as can be.")] = False
    expires_after: Annotated[str | None, option("DURATION", "Never send later than this.", panel=_RETRIES)] = None
    receipt_timeout: Annotated[str | None, option("DURATION", "Wait for a receipt.", panel=_OUTCOME)] = None
    check_url: Annotated[str | None, option("URL", "Ask here after an unknown outcome.", panel=_OUTCOME)] = None
    callback_url: Annotated[str | None, option("URL", "Tell this URL how it ended.", panel=_OUTCOME)] = None
    callback_on: Annotated[list[str] | None, choices(CallbackEvent, "Call back when", rich_help_panel=_OUTCOME)] = None

    def fields(self) -> dict[str, Any]:
        if sum(source is not None for source in (self.payload, self.body, self.body_file)) > 1:
            raise CommandError("Give one of --payload, --body and --body-file.", ExitCode.USAGE)
        callback_on = inputs.listed(self.callback_on, "--callback-on")
        fields = without_none({**vars(self), "precise": self.precise or None, "callback_on": callback_on})
        if tags := fields.pop("tag", None):
            fields |= {"tag": tags[0]} if len(tags) == 1 else {"tags": tags}
        if self.payload is not None:
            fields["payload"] = inputs.json_value(self.payload, "--payload")
        if self.body_file is not None:
            fields["body"] = inputs.file_bytes(fields.pop("body_file"), "--body-file")
        return fields
