"""What would have to change for the stack to match a file. Nothing here changes anything."""

from dataclasses import dataclass, field
from typing import Any, Literal

from postdate.cli import output
from postdate.cli.command_lines import options_text
from postdate.cli.configuration.entries import Configuration, Entry, Kind, is_customers, on_stack
from postdate.cli.endpoint_checks import check_against_endpoint
from postdate.client import Client, InvalidArgument, InvalidRequest, ScheduleView
from postdate.contract.errors import Invalid, Problem
from postdate.contract.requests.endpoints import PutEndpoint
from postdate.contract.requests.fields import read
from postdate.contract.requests.schedules import PutSchedule

# The fields of a schedule that the server checks against its endpoint, last of all.
_DEPEND_ON_THE_ENDPOINT = ("endpoint", "headers", "check_url", "path")


@dataclass(frozen=True)
class Change:
    action: Literal["create", "update", "delete"]
    entry: Entry
    fields: list[str] = field(default_factory=list)
    """For an update, the names of those that differ."""

    def as_data(self) -> dict[str, Any]:
        return {"action": self.action, "kind": self.entry.kind, "name": self.entry.name, "fields": self.fields}


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    """In the order in which to make them."""
    faults: list[str] = field(default_factory=list)
    not_in_file: int = 0
    """How many the file manages and no longer lists."""
    in_portal: list[str] = field(default_factory=list)
    """Others like those, which no prune deletes because customers look after them."""


def make_plan(client: Client, configuration: Configuration, *, prune: bool, take_over: str | None) -> Plan:
    """`take_over` names another file, whose entries this one may adopt."""
    plan, existing = Plan(), on_stack(client)
    in_file = {(entry.kind, entry.name) for entry in configuration.entries}
    unlisted = {key: view for key, view in existing.items() if key not in in_file}
    own = {key: view for key, view in unlisted.items() if configuration.name and view.managed_by == configuration.name}
    dropped = [key for key, view in own.items() if not is_customers(view)]
    plan.in_portal = [view.name for view in own.values() if is_customers(view)]
    pruned_endpoints = {name for kind, name in dropped if prune and kind == "endpoint"}
    changing_endpoints: dict[str, Entry] = {}
    with output.progress("Checking", len(configuration.entries)) as advance:
        for entry in configuration.entries:
            endpoint = str(entry.fields.get("endpoint", "")).strip()
            current = existing.get((entry.kind, entry.name))
            try:
                if current and current.managed_by not in (None, entry.owner, take_over):
                    raise _managed_by_another(str(current.managed_by), configuration)
                if current and is_customers(current) and "portal" not in entry.fields:
                    raise Invalid(
                        "is a customer's, in the portal; leave it out, or to replace what they set there add"
                        " portal = true, or portal = false to take it out of the portal"
                    )
                if endpoint in pruned_endpoints:
                    raise Invalid(
                        f"{endpoint} is not in the file, so --prune would delete it; add it", field="endpoint"
                    )
                change = _change(client, entry, changing_endpoints.get(endpoint), is_on_stack=current is not None)
            except (Problem, InvalidRequest, InvalidArgument) as refused:
                cause = str(refused).replace("PUT it first", f"add [endpoints.{endpoint}] to the file")
                plan.faults.append(f"{entry.heading}: {cause}")
                change = Change("update", entry)  # So that its schedules are not reported as well.
            if change:
                plan.changes.append(change)
                if entry.kind == "endpoint":
                    changing_endpoints[entry.name] = entry
            advance(1)
    if not prune:
        plan.not_in_file = len(dropped)
        return plan
    # Schedules first, because an endpoint that one uses cannot be deleted.
    plan.changes += [Change("delete", Entry(kind, name, {})) for kind, name in sorted(dropped, key=_schedules_first)]
    plan.faults += [
        f"endpoints.{view.endpoint}: --prune would delete it, but the schedule {view.name} sends to it and is not"
        " this file's; keep the endpoint, or change that schedule"
        for view in unlisted.values()
        if isinstance(view, ScheduleView)
        and view.endpoint in pruned_endpoints
        and view.managed_by != configuration.name
    ]
    return plan


def _schedules_first(key: tuple[Kind, str]) -> bool:
    return key[0] != "schedule"


def _managed_by_another(owner: str, configuration: Configuration) -> Invalid:
    if configuration.name is None:
        return Invalid(f'is managed by the file named {owner}; if this is that file, start it with name = "{owner}"')
    option = options_text({"take_over": owner})
    return Invalid(f"is managed by the file named {owner}; leave it out, or move it here with {option}")


def _change(client: Client, entry: Entry, endpoint: Entry | None, *, is_on_stack: bool) -> Change | None:
    """`endpoint` is the entry's endpoint, if the same file creates or changes it."""
    try:
        answer = entry.compare(client)
        exists, differences = answer.exists, answer.changes
    except InvalidRequest as refused:
        # The server knows only the endpoint as it is now, so its verdict on the pair does not count.
        is_about_the_pair = refused.field in _DEPEND_ON_THE_ENDPOINT or refused.code == "cannot_carry"
        if endpoint is None or not is_about_the_pair:
            raise
        exists, differences = is_on_stack, [str(refused.field)]
    if endpoint:
        check_against_endpoint(read(PutSchedule, entry.fields), read(PutEndpoint, endpoint.fields))
    if not exists:
        return Change("create", entry)
    return Change("update", entry, differences) if differences else None
