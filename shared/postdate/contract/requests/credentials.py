"""Requests about API keys and signing secrets."""

from typing import Annotated

from pydantic import AfterValidator, Field

from postdate.contract import limits
from postdate.contract.enums import Scope
from postdate.contract.errors import Invalid
from postdate.contract.requests.fields import (
    LOWER,
    Duration,
    ExactInput,
    Input,
    KeyReach,
    Name,
    RoleArn,
    Text,
    Time,
    Zone,
)
from postdate.contract.signing_secrets import key_in, secret_text
from postdate.contract.times import format_time, parse_time


class CreateKey(ExactInput):
    nullable = ("name", "timezone")

    scope: Annotated[Scope, LOWER]
    name: Name | None = None
    tenant: KeyReach | None = None
    role_arn: RoleArn | None = None
    expires_at: Time | None = None
    expires_after: Duration | None = None
    timezone: Zone | None = None

    def expiry(self, now: int) -> int | None:
        field = self.at_most_one("expires_at", "expires_after")
        if field is None:
            return None
        time = now + (self.expires_after or 0)
        if self.expires_at is not None:
            time = parse_time(self.expires_at, self.timezone, field=field)
        if not now < time <= now + limits.MAX_AHEAD_MS:
            raise Invalid(f"is {format_time(time)}, and must be in the next ten years", field=field)
        return time


class Rotate(Input):
    overlap: Duration | None = Field(default=None, description="How long both signatures are sent. Default 24 h.")

    def overlap_ms(self) -> int:
        return limits.DEFAULT_OVERLAP_MS if self.overlap is None else self.overlap


class ImportSecret(Rotate):
    secret: Annotated[Text, AfterValidator(lambda text: secret_text(key_in(text.strip())))] = Field(
        repr=False, description="`whsec_`, then 24 to 64 bytes in base64."
    )
