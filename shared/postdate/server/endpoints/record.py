"""An endpoint: a named receiver with its own credentials, signing secret and limits."""

from dataclasses import dataclass, field
from typing import Literal

from postdate.contract import urls
from postdate.contract.aws_names import SignedService, signing_scope_of
from postdate.contract.enums import DisabledReason, EndpointState, Priority
from postdate.contract.errors import Invalid
from postdate.contract.masking import has_user
from postdate.contract.topics import is_own_topic, widest
from postdate.server.credentials.encryption import Encrypted
from postdate.server.credentials.signing import Salts
from postdate.server.endpoints.retry import RetrySettings
from postdate.server.names import Qualified
from postdate.server.record import Record


@dataclass(frozen=True, kw_only=True)
class AwsAuth:
    """The service and region to sign for. What the host name shows is not stored, so that it follows a new URL."""

    type: Literal["aws"]
    service: SignedService | None = None
    region: str | None = None

    def scope_for(self, url: str) -> tuple[SignedService, str]:
        """Raises Invalid if the scope is incomplete, or if the host name contradicts it."""
        if shown := _shown_by(url):
            for name, given, inferred in zip(("service", "region"), (self.service, self.region), shown, strict=True):
                if given not in (None, inferred):
                    raise Invalid(
                        f"is {given}, but the URL's host shows {inferred}; leave it out", field=f"auth.{name}"
                    )
            return shown
        if self.service is None or self.region is None:
            detail = "is required, because the URL's host is not that of a function URL or of API Gateway"
            raise Invalid(detail, field="auth.region" if self.service else "auth.service")
        return self.service, self.region


def aws_auth(url: str, service: SignedService | None, region: str | None) -> AwsAuth:
    given = AwsAuth(type="aws", service=service, region=region)
    return AwsAuth(type="aws") if given.scope_for(url) == _shown_by(url) else given


def _shown_by(url: str) -> tuple[SignedService, str] | None:
    return signing_scope_of(urls.parse(url).raw_host.decode())


@dataclass(frozen=True, kw_only=True)
class RateLimit:
    count: int
    per_ms: int


@dataclass(frozen=True, kw_only=True)
class OAuth2:
    type: Literal["oauth2"]
    token_url: str
    client_id: str
    client_secret: Encrypted
    scope: str | None = None
    audience: str | None = None
    params: dict[str, Encrypted] = field(default_factory=dict, repr=False)
    """In the order of their names."""


Auth = OAuth2 | AwsAuth
"""Told apart by `type`, which has no default so that it is always stored."""


@dataclass(frozen=True, kw_only=True)
class EndpointSettings:
    """Each field, at any depth, has the name that it has in a PUT, with `_ms` added to a duration.

    PATCH and dry runs rely on that to turn the settings back into a request.
    """

    url: str = ""
    """Empty if it has an `arn`."""
    arn: str | None = None
    description: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    auth: Auth | None = None
    timeout_ms: int | None = None
    retry: RetrySettings = field(default_factory=RetrySettings)
    topics: tuple[str, ...] = ()
    rate_limit: RateLimit | None = None
    max_concurrency: int | None = None
    priority: Priority = "normal"
    breaker: bool = True
    allow_paths: bool = False
    ca_pem: str | None = None
    public_only: bool = False
    portal: bool = False

    @property
    def destination(self) -> str:
        return self.arn or self.url

    @property
    def uses_target_role(self) -> bool:
        return self.arn is not None or isinstance(self.auth, AwsAuth)

    @property
    def is_limited(self) -> bool:
        return self.rate_limit is not None or self.max_concurrency is not None

    @property
    def patterns(self) -> set[str]:
        """Those that it needs a subscription for. An endpoint with `a.*` and `a.b` is one subscriber of `a.b`."""
        return widest({topic for topic in self.topics if not (self.portal and is_own_topic(topic))})

    def header_names(self) -> set[str]:
        """In lower case. `auth`, or a user and password in the URL, is sent as an Authorization header."""
        implied = {"authorization"} if self.auth or (self.url and has_user(self.url)) else set()
        return implied | {name.lower() for name in self.headers}


@dataclass(frozen=True, kw_only=True)
class Stop:
    """When and why an endpoint was paused or disabled."""

    at: int | None = None
    by: str | None = None
    note: str | None = None
    delivery_id: Qualified | None = None
    """The delivery whose 410 disabled it."""
    kept_failing: bool = False
    """It is a portal endpoint, and was disabled for failing too long."""


@dataclass(frozen=True, kw_only=True)
class Endpoint(Record):
    name: Qualified
    settings: EndpointSettings
    salts: Salts
    created_at: int
    """It also tells this endpoint from others that had its name, whose times are all earlier."""
    updated_at: int
    state: EndpointState = "active"
    stopped: Stop | None = None
    backing_off_until: int = 0
    managed_by: str | None = None
    updated_by: str | None = None
    test_asked_at: int = 0
    recover_asked_at: int = 0
    """When a customer last asked for a test, and for a recover. Neither may be repeated at once."""

    @property
    def disabled_reason(self) -> DisabledReason | None:
        if self.state != "disabled":
            return None
        return "kept_failing" if self.stopped and self.stopped.kept_failing else "gone"

    def holds_deliveries(self, now: int) -> bool:
        return self.state == "paused" or now < self.backing_off_until
