"""What to send and how: the part that deliveries and schedules have in common."""

from dataclasses import dataclass, field

from postdate.contract.enums import BodyKind, CallbackEvent, Method
from postdate.server.deliveries.stored_body import StoredBody, body_digest
from postdate.server.endpoints.retry import RetrySettings
from postdate.server.record import replace


@dataclass(frozen=True, kw_only=True)
class Message:
    url: str | None = None
    endpoint: str | None = None
    path: str | None = None
    """Added to the endpoint's URL."""
    method: Method = "POST"
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""
    stored_body: StoredBody | None = None
    """Set in place of `body` when that is kept in the bucket."""
    body_kind: BodyKind | None = None
    timeout_ms: int | None = None
    retry: RetrySettings = field(default_factory=RetrySettings)
    expires_after_ms: int | None = None
    tag: str | None = None
    more_tags: tuple[str, ...] = ()
    """The tags after the first. Format version 1 has only `tag`."""
    order_key: str | None = None
    precise: bool = False
    receipt_timeout_ms: int | None = None
    check_url: str | None = None
    callback_url: str | None = None
    callback_on: tuple[CallbackEvent, ...] = ("dead",)

    @property
    def tags(self) -> tuple[str, ...]:
        return (self.tag, *self.more_tags) if self.tag else ()

    @property
    def format_version(self) -> int:
        return 2 if self.order_key or self.path or self.stored_body or self.more_tags else 1

    @property
    def body_key(self) -> str | None:
        return self.stored_body.key if self.stored_body else None

    @property
    def body_digest(self) -> str:
        """The same wherever the body is kept."""
        return self.stored_body.digest if self.stored_body else body_digest(self.body)

    def with_body_of(self, other: "Message") -> "Message":
        return replace(self, body=other.body, stored_body=other.stored_body)

    def expiry_from(self, due_at: int) -> int | None:
        return None if self.expires_after_ms is None else due_at + self.expires_after_ms
