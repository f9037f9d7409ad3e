"""The field types that requests share, and the wording of validation errors."""

from collections.abc import Callable
from difflib import get_close_matches
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from postdate.contract.aws_names import check_role_arn
from postdate.contract.cron import Cron, parse_cron
from postdate.contract.deferred_model import DeferredModel
from postdate.contract.durations import parse_duration
from postdate.contract.errors import Invalid, field_name
from postdate.contract.headers import check_headers
from postdate.contract.limits import MAX_DESCRIPTION_CHARACTERS
from postdate.contract.names import NAME_PATTERN, OWN_PREFIX, TAG_PATTERN, check_delivery_id, check_name, check_tag
from postdate.contract.paths import check_path
from postdate.contract.tenants import REACH_PATTERN, check_reach, check_tenant
from postdate.contract.times import parse_zone
from postdate.contract.topics import PATTERN_REGEX, TOPIC_REGEX, check_pattern, check_topic
from postdate.contract.urls import check_url


class _BadField(ValueError):
    def __init__(self, name: str, detail: str) -> None:
        super().__init__(detail)
        self.name = name


def _remove_nulls(schema: dict[str, Any], shape: Any) -> None:
    for name, member in schema["properties"].items():
        if name not in shape.nullable and "anyOf" in member:
            member["anyOf"] = [choice for choice in member["anyOf"] if choice != {"type": "null"}]


class Input(DeferredModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_fields_only(cls, given: object) -> object:
        if not isinstance(given, dict):
            raise ValueError("must be a JSON object")
        fields = [field.alias or name for name, field in cls.model_fields.items()]
        for name in given:
            if name not in fields:
                close = get_close_matches(name[:40].lower(), fields, n=1)
                fix = f"did you mean `{close[0]}`?" if close else f"the choices are: {', '.join(fields) or 'none'}"
                raise _BadField(name, f"is not known here; {fix}")
        return {name: value for name, value in given.items() if value is not None or name == "payload"}

    def at_most_one(self, *names: str) -> str | None:
        given = [name for name in names if name in self.model_fields_set]
        if len(given) > 1:
            raise Invalid(f"cannot be used with `{given[0]}`; keep one of them", field=given[1])
        return given[0] if given else None

    def exactly_one(self, first: str, second: str) -> None:
        if self.at_most_one(first, second) is None:
            raise Invalid(f"is required, unless `{second}` is given", field=first)


class ExactInput(Input):
    """For a request that a missing field would widen, or turn from a dry run into a real one.

    There a null is far more likely to be an unset variable than a choice, so it does not count as absent.
    """

    model_config = ConfigDict(json_schema_extra=_remove_nulls)
    nullable: ClassVar[tuple[str, ...]] = ("cursor",)
    needs_a_field: ClassVar[bool] = False

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        if not isinstance(given, dict) or (cls.needs_a_field and all(value is None for value in given.values())):
            return given  # It is refused for what it lacks.
        for name, value in given.items():
            if value is None and name in cls.model_fields and name not in cls.nullable:
                raise _BadField(name, "is null, which this action does not take; give it a value, or leave it out")
        return given


InputT = TypeVar("InputT", bound=Input)


def read(shape: type[InputT], given: object) -> InputT:
    """Validates parsed JSON as `shape`. Raises Invalid for the first field that is wrong."""
    try:
        return shape.model_validate(given)
    except ValidationError as invalid:
        error = invalid.errors(include_input=False, include_url=False)[0]
    cause = error.get("ctx", {}).get("error")
    place = (*error["loc"], cause.name) if isinstance(cause, _BadField) else error["loc"]
    field = ".".join(field_name(part) for part in place)
    detail = "is required" if error["type"] == "missing" else error["msg"].removeprefix("Value error, ")
    detail = detail.replace("Input should", "must")
    if field:
        raise Invalid(detail, field=field)
    raise Invalid(f"The request {detail}" if detail.startswith("must") else detail)


def _text(value: object) -> str:
    """Also takes a whole number, because ids and header values are often numbers in the caller's program."""
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError("must be a string")
    text = str(value)
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ValueError("holds half of a surrogate pair, which is not text; remove it") from None
    return text


def _body_text(value: object) -> str:
    if isinstance(value, dict | list):
        raise ValueError("must be a string; to send JSON use `payload`")
    return _text(value)


def _trimmed(check: Callable[[str], str]) -> PlainValidator:
    return PlainValidator(lambda value: check(_text(value).strip()))


def _caller_id(text: str) -> str:
    if text.startswith(OWN_PREFIX):
        raise ValueError(f"cannot start with {OWN_PREFIX!r}, which marks the ids that Postdate makes")
    return check_delivery_id(text)


def _cron(value: object) -> Cron:
    return parse_cron(_text(value).strip())


def _time(value: object) -> int | float | str:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise ValueError("must be an RFC 3339 string or a Unix time")
    return value


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a whole number")
    return value


def duration_between(least_ms: int, most_ms: int, wording: str) -> AfterValidator:
    def check(millis: int) -> int:
        if not least_ms <= millis <= most_ms:
            raise ValueError(f"must be {wording}; a number counts seconds")
        return millis

    return AfterValidator(check)


def at_most_characters(most: int) -> AfterValidator:
    """For text that people write. It is trimmed."""

    def check(text: str) -> str:
        if len(text := text.strip()) > most:
            raise ValueError(f"has {len(text):,} characters; shorten it to {most:,}")
        return text

    return AfterValidator(check)


def _schema(description: str, *examples: object, **more: Any) -> WithJsonSchema:
    return WithJsonSchema({"type": "string", "description": description, "examples": list(examples), **more})


_NAME_SCHEMA = _schema("Letters, digits, '_', ':' and '-'.", "user:42", pattern=f"^{NAME_PATTERN}$")
_NUMBER_OR_STRING = ["number", "string"]

# LOWER and UPPER are for fields with a fixed set of values, where letter case and surrounding spaces do not matter.
LOWER = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
UPPER = BeforeValidator(lambda value: value.strip().upper() if isinstance(value, str) else value)
WHOLE = BeforeValidator(_not_boolean)  # pydantic would otherwise read `true` as 1.

Text = Annotated[str, PlainValidator(_text), WithJsonSchema({"type": "string"})]
BodyText = Annotated[str, PlainValidator(_body_text), WithJsonSchema({"type": "string"})]
Description = Annotated[Text, at_most_characters(MAX_DESCRIPTION_CHARACTERS)]
Name = Annotated[str, _trimmed(check_name), _NAME_SCHEMA]
TenantName = Annotated[str, _trimmed(check_tenant), _schema("A tenant's name.", "acme", pattern=f"^{NAME_PATTERN}$")]
KeyReach = Annotated[
    str,
    _trimmed(check_reach),
    _schema("One tenant, or those with a prefix. Without it, the stack.", "customer:*", pattern=f"^{REACH_PATTERN}$"),
]
RoleArn = Annotated[
    str,
    _trimmed(check_role_arn),
    _schema("An IAM role, which calls with no secret.", "arn:aws:iam::123456789012:role/app"),
]
Topic = Annotated[str, _trimmed(check_topic), _schema("A topic.", "invoice.paid", pattern=f"^{TOPIC_REGEX}$")]
TopicPattern = Annotated[
    str,
    _trimmed(check_pattern),
    _schema("A topic, a prefix followed by '.*', or '*'.", "invoice.paid", "invoice.*", pattern=f"^{PATTERN_REGEX}$"),
]
Tag = Annotated[
    str, _trimmed(check_tag), _schema("Letters, digits and _ : - . / @ + =", "user:42", pattern=f"^{TAG_PATTERN}$")
]
DeliveryId = Annotated[str, _trimmed(check_delivery_id), _NAME_SCHEMA]
CallerId = Annotated[str, _trimmed(_caller_id), _NAME_SCHEMA]
Url = Annotated[str, _trimmed(check_url), _schema("An https URL.", "https://app.example.com/hook", format="uri")]
UrlPath = Annotated[str, _trimmed(check_path), _schema("A path and query for the endpoint's URL.", "/contacts/42")]
Zone = Annotated[str, _trimmed(parse_zone), _schema("An IANA time zone.", "Europe/Berlin")]
CronField = Annotated[Cron, PlainValidator(_cron), _schema("Five cron fields, or a name such as @daily.", "30 2 * * *")]
Headers = Annotated[dict[str, Text], AfterValidator(check_headers)]
Owner = Annotated[
    str, _trimmed(check_name), _schema("The configuration file that manages it. Leaving it out keeps it.", "billing")
]
Cursor = Annotated[str, Field(max_length=1000, description="From the previous answer.")]
Duration = Annotated[
    int,
    PlainValidator(parse_duration),
    _schema("Seconds, a form such as 1h30m, or ISO 8601.", 20, "15s", type=_NUMBER_OR_STRING, minimum=0),
]
"""Read as milliseconds."""
Time = Annotated[
    int | float | str,
    PlainValidator(_time),
    _schema("RFC 3339, or Unix seconds or milliseconds.", "2030-01-15T09:00:00Z", type=_NUMBER_OR_STRING),
]
"""Not parsed yet, because its meaning may depend on `timezone`."""


class Nothing(Input):
    """For a route that takes no body, or no query."""
