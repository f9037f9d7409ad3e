"""AWS's names: the ARN of a queue, function or bus, a host that takes SigV4, and a role that calls the API."""

import re
from typing import Literal, NamedTuple

from postdate.contract.errors import quoted

ArnService = Literal["sqs", "lambda", "events"]
SignedService = Literal["lambda", "execute-api"]

# A region becomes part of a host name, so it can hold nothing that would lead out of AWS's domain.
_REGION = r"[a-z]{2,4}(?:-[a-z]{1,16}){1,3}-[0-9]{1,2}"
_ARN = r"arn:aws(?:-[a-z]{1,8}){0,2}:(?P<service>[^:]*):(?P<region>[^:]*):(?P<account>[^:]*):(?P<name>.*)"
_SIGNED_HOSTS: dict[SignedService, str] = {
    "lambda": rf".+\.lambda-url\.({_REGION})\.on\.(?:aws|amazonwebservices\.com\.cn)\.?",
    "execute-api": rf".+\.execute-api\.({_REGION})\.(?:vpce\.)?amazonaws\.com(?:\.cn)?\.?",
}


_ROLE_NAME = r"(?P<name>[A-Za-z0-9_+=,.@-]{1,64})"
_PARTITION, _ACCOUNT = r"(?P<partition>aws(?:-[a-z]{1,8}){0,2})", r"(?P<account>[0-9]{12})"
_ROLE = rf"arn:{_PARTITION}:iam::{_ACCOUNT}:role/(?:[!-~]{{1,510}}/)?{_ROLE_NAME}"
_ROLE_SESSION = rf"arn:{_PARTITION}:sts::{_ACCOUNT}:assumed-role/{_ROLE_NAME}/[^/]+"


class _Resource(NamedTuple):
    service: ArnService
    noun: str
    pattern: str
    example: str


_RESOURCES = (
    _Resource("sqs", "queue", r"[\w-]{1,80}|[\w-]{1,75}\.fifo", "orders"),
    _Resource("lambda", "function", r"function:[\w-]{1,64}(?::(?:\$LATEST|[\w-]{1,128}))?", "function:resize"),
    _Resource("events", "event bus", r"event-bus/[\w.-]{1,256}", "event-bus/default"),
)


class Arn(NamedTuple):
    text: str
    service: ArnService
    noun: str
    """What it names, for messages."""
    region: str
    account: str
    resource: str

    @property
    def is_fifo_queue(self) -> bool:
        return self.service == "sqs" and self.resource.endswith(".fifo")


def is_arn(text: str) -> bool:
    return text.startswith("arn:")


def parse_arn(text: str) -> Arn:
    """Raises ValueError, with the cause."""
    parts = re.fullmatch(_ARN, text)
    if parts is None:
        hint = "; a queue's URL will not do, so copy its ARN" if text.startswith("http") else ""
        raise ValueError(f'must be an ARN, such as "arn:aws:sqs:us-east-1:123456789012:orders"{hint}')
    resource = next((known for known in _RESOURCES if known.service == parts["service"]), None)
    if resource is None:
        wanted = "an SQS queue, a Lambda function or an EventBridge bus"
        raise ValueError(f"is for the service {quoted(parts['service'])}, and must name {wanted}")
    if not re.fullmatch(_REGION, parts["region"]):
        raise ValueError(f"has {quoted(parts['region'])} where a region such as us-east-1 belongs")
    if not re.fullmatch(r"[0-9]{12}", parts["account"]):
        raise ValueError(f"has {quoted(parts['account'])} where the account's 12 digits belong")
    if not re.fullmatch(resource.pattern, parts["name"], re.ASCII):
        raise ValueError(f"ends in {quoted(parts['name'])}, which names no {resource.noun} as {resource.example} does")
    return Arn(text, resource.service, resource.noun, parts["region"], parts["account"], parts["name"])


def check_arn(text: str) -> str:
    return parse_arn(text.strip()).text


def check_region(text: str) -> str:
    region = text.strip().lower()
    if not re.fullmatch(_REGION, region):
        raise ValueError(f"{quoted(text)} is not a region, such as us-east-1")
    return region


def signing_scope_of(host: str) -> tuple[SignedService, str] | None:
    """The service and region that a function URL's or an API Gateway's host name shows."""
    for service, pattern in _SIGNED_HOSTS.items():
        if found := re.fullmatch(pattern, host):
            return service, found[1]
    return None


class Role(NamedTuple):
    """What tells an IAM role from every other. Its path does not, and a session's ARN leaves that out."""

    partition: str
    account: str
    name: str
    """In lower case, because IAM does not tell names apart by their case."""


def check_role_arn(text: str) -> str:
    parse_role_arn(text)
    return text


def parse_role_arn(text: str) -> Role:
    """Raises ValueError, with the cause."""
    if role := _role_in(_ROLE, text):
        return role
    hint = "; this is one of its sessions, so copy the role's own ARN from IAM" if role_of_session(text) else ""
    raise ValueError(f'must be an IAM role\'s ARN, such as "arn:aws:iam::123456789012:role/app"{hint}')


def role_of_session(arn: str) -> Role | None:
    """None for a caller that has not assumed a role, such as an IAM user."""
    return _role_in(_ROLE_SESSION, arn)


def _role_in(pattern: str, arn: str) -> Role | None:
    parts = re.fullmatch(pattern, arn)
    return Role(parts["partition"], parts["account"], parts["name"].lower()) if parts else None
