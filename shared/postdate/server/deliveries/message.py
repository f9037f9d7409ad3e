"""What to send and how: the part that deliveries and schedules have in common."""

import hashlib
from dataclasses import dataclass, field

from postdate.contract.enums import BodyKind, CallbackEvent, Method, Priority
from postdate.server.bodies.record import HasBody
from postdate.server.deliveries.send_hours import SendHours
from postdate.server.endpoints.retry import RetrySettings
from postdate.server.names import Qualified


@dataclass(frozen=True, kw_only=True)
class Message(HasBody):
    url: str | None = None
    endpoint: Qualified | None = None
    path: str | None = None
    """Added to the endpoint's URL."""
    method: Method = "POST"
    headers: dict[str, str] = field(default_factory=dict)
    body_kind: BodyKind | None = None
    timeout_ms: int | None = None
    retry: RetrySettings = field(default_factory=RetrySettings)
    expires_after_ms: int | None = None
    tags: tuple[str, ...] = ()
    order_key: str | None = None
    precise: bool = False
    priority: Priority | None = None
    """None is `normal`, unless it is still to be taken from an endpoint."""
    spread_ms: int = 0
    send_hours: SendHours | None = None
    receipt_timeout_ms: int | None = None
    check_url: str | None = None
    callback_url: str | None = None
    callback_on: tuple[CallbackEvent, ...] = ("dead",)

    @property
    def is_high(self) -> bool:
        return self.priority == "high"

    @property
    def is_precise(self) -> bool:
        return self.precise or self.is_high

    def offset(self, name: str, most_ms: int | None = None) -> int:
        """How much later its spread makes the delivery or schedule with this id or name. It is always the same."""
        spread_ms = self.spread_ms if most_ms is None else min(self.spread_ms, most_ms)
        return spread_ms and spread_ms * int.from_bytes(hashlib.sha256(name.encode()).digest()[:4]) >> 32

    def may_start(self, now: int) -> bool:
        return self.send_hours is None or self.send_hours.are_open(now)

    def expiry_from(self, due_at: int) -> int | None:
        return None if self.expires_after_ms is None else due_at + self.expires_after_ms
