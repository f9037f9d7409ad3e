"""The options of `postdate endpoints put` and `set`. A group's `fields()` returns them as the API's fields."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Annotated, Any

from postdate.cli import inputs
from postdate.cli.commands import choices, flag
from postdate.cli.exits import CommandError, ExitCode
from postdate.cli.options import ManagedBy, option, without_none
from postdate.cli.secret_inputs import secret
from postdate.contract.enums import Priority

_OAUTH, _REACH = "OAuth 2 client credentials", "What it may reach"
_SIGV4 = "AWS Signature Version 4"


@dataclass
class Ownership:
    description: Annotated[str | None, option("TEXT", "What it is for. Any key can read it.")] = None
    portal: Annotated[bool | None, flag("--portal/--no-portal", help="A customer looks after it in the portal.")] = None
    managed_by: ManagedBy = None

    def fields(self) -> dict[str, Any]:
        return without_none(vars(self))


@dataclass
class Traffic:
    topic: Annotated[list[str] | None, option("NAME", "The topics that it subscribes to. Repeatable.")] = None
    rate_limit: Annotated[str | None, option("COUNT/DURATION", "Such as 2/s or 100/5m.")] = None
    max_concurrency: Annotated[int | None, option("COUNT", "The most attempts in flight.")] = None
    priority: Annotated[str | None, choices(Priority, "For its deliveries that give none")] = None
    breaker: Annotated[bool | None, flag("--breaker/--no-breaker", help="Hold its deliveries while it is failing.")] = (
        None
    )

    def fields(self) -> dict[str, Any]:
        limits = {"rate_limit": _rate(self.rate_limit), "max_concurrency": self.max_concurrency}
        topics = inputs.listed(self.topic, "--topic")
        return without_none({"topics": topics, **limits, "priority": self.priority, "breaker": self.breaker})


@dataclass
class Reach:
    allow_paths: Annotated[
        bool | None,
        flag("--allow-paths/--no-allow-paths", help="Deliveries may add a path to the URL.", rich_help_panel=_REACH),
    ] = None
    public_only: Annotated[
        bool | None,
        flag("--public-only/--no-public-only", help="Public addresses only.", rich_help_panel=_REACH),
    ] = None
    ca_file: Annotated[str | None, option("FILE", "Also trust the CA in this PEM file.", panel=_REACH)] = None

    def fields(self) -> dict[str, Any]:
        ca_pem = None if self.ca_file is None else inputs.file_text(self.ca_file, "--ca-file")
        return without_none({"allow_paths": self.allow_paths, "public_only": self.public_only, "ca_pem": ca_pem})


@dataclass
class OAuth:
    token_url: Annotated[str | None, option("URL", "Where tokens come from.", panel=_OAUTH)] = None
    client_id: Annotated[str | None, option("TEXT", "The client's id.", panel=_OAUTH)] = None
    client_secret: Annotated[str | None, option("TEXT", "The client's secret.", panel=_OAUTH)] = None
    client_secret_file: Annotated[str | None, option("FILE", "Read it from here; - is stdin.", panel=_OAUTH)] = None
    client_secret_env: Annotated[str | None, option("VARIABLE", "Read it from here.", panel=_OAUTH)] = None
    scope: Annotated[list[str] | None, option("TEXT", "A scope. Repeatable.", "--scope", panel=_OAUTH)] = None
    audience: Annotated[str | None, option("TEXT", "The audience to ask for.", panel=_OAUTH)] = None
    auth_param: Annotated[
        list[str] | None,
        option("NAME=VALUE", "Another field of the token request, or @FILE. Repeatable.", panel=_OAUTH),
    ] = None

    def fields(self) -> dict[str, Any]:
        client_secret = secret("--client-secret", self.client_secret, self.client_secret_file, self.client_secret_env)
        given = without_none(
            {
                "token_url": self.token_url,
                "client_id": self.client_id,
                "client_secret": client_secret,
                "scope": " ".join(self.scope) if self.scope else None,
                "audience": self.audience,
                "params": inputs.named_values(self.auth_param, "--auth-param", "="),
            }
        )
        return {"auth": {"type": "oauth2", **given}} if given else {}


@dataclass
class AwsSigning:
    aws_auth: Annotated[bool, flag("--aws-auth", help="Sign as the target role.", rich_help_panel=_SIGV4)] = False
    aws_service: Annotated[str | None, option("NAME", "lambda or execute-api, for your own domain.", panel=_SIGV4)] = (
        None
    )
    aws_region: Annotated[str | None, option("NAME", "Such as us-east-1, for your own domain.", panel=_SIGV4)] = None

    def fields(self) -> dict[str, Any]:
        given = without_none({"service": self.aws_service, "region": self.aws_region})
        return {"auth": {"type": "aws", **given}} if given or self.aws_auth else {}


def auth_fields(oauth: OAuth, aws: AwsSigning) -> dict[str, Any]:
    by_token, by_signature = oauth.fields(), aws.fields()
    if by_token and by_signature:
        raise CommandError("An endpoint has one `auth`: give the OAuth options or the AWS ones.", ExitCode.USAGE)
    return by_token or by_signature


def with_removals(patch: dict[str, Any], names: list[str]) -> dict[str, Any]:
    """The patch, with a null for each name: a field, or a member of one, such as headers.X-Token."""
    result = deepcopy(patch)
    for name in sorted(set(names), reverse=True):  # A whole field comes after its members, and replaces them.
        if is_given(patch, name):
            raise CommandError(f"--remove: {name} is also set by another option; keep one of them.", ExitCode.USAGE)
        *parents, last = _keys(name)
        members = result
        for parent in parents:
            members[parent] = members.get(parent) or {}
            members = members[parent]
        members[last] = None
    return result


def is_given(settings: dict[str, Any], name: str) -> bool:
    value: object = settings
    for key in _keys(name):
        if not isinstance(value, dict):
            return True
        members = {member.lower(): item for member, item in value.items()}
        if key.lower() not in members:
            return False
        value = members[key.lower()]
    return True


def _keys(name: str) -> list[str]:
    """The name of a header or of a token request's parameter may have dots of its own."""
    field, *members = name.split(".", 2 if name.startswith("auth.params.") else 1)
    return [field.replace("-", "_"), *members]


def _rate(text: str | None) -> Any:
    if text is None:
        return None
    count, slash, per = map(str.strip, text.partition("/"))
    if not (slash and per):
        raise CommandError("--rate-limit: write it as COUNT/DURATION, such as 2/s or 100/5m.", ExitCode.USAGE)
    return {"count": count, "per": per if per[0].isdigit() or per.upper().startswith("P") else f"1{per}"}
