"""An endpoint's health, which is also the state of its breaker. Everything here is pure."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Self

from postdate.contract.limits import DAY_MS, MINUTE_MS, SECOND_MS
from postdate.contract.names import digest
from postdate.server.deliveries.record import Attempt, Delivery
from postdate.server.endpoints.record import Endpoint
from postdate.server.record import Record, replace

FAILURES_TO_OPEN = 5
DELIVERIES_TO_OPEN = 3
MIN_PROBE_GAP_MS = 5 * SECOND_MS
MAX_PROBE_GAP_MS = MINUTE_MS
MAX_BREAKER_HOLD_MS = 3 * DAY_MS
_REFRESH_MS = SECOND_MS  # An attempt that would only update a time is not written if that time is this recent.


@dataclass(frozen=True, kw_only=True)
class LastFailure:
    at: int
    delivery_id: str
    status: int | None = None
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class Health(Record):
    name: str
    endpoint_created_at: int = 0
    receiver: str = ""
    """The `receiver_digest` of the settings that the failures were seen with."""
    failures: int = 0
    """Failed requests in a row, counted as far as FAILURES_TO_OPEN."""
    failed_ids: tuple[str, ...] = ()
    """The deliveries among them, as far as DELIVERIES_TO_OPEN."""
    failing_since: int | None = None
    last_success_at: int | None = None
    last_failure: LastFailure | None = None

    @property
    def format_version(self) -> int:
        return 2

    def of(self, endpoint: Endpoint) -> Self:
        """Without what was seen of a deleted endpoint of this name, or of settings that have been replaced."""
        health = self
        if self.endpoint_created_at != endpoint.created_at:
            health = type(self)(name=self.name, version=self.version, endpoint_created_at=endpoint.created_at)
        receiver = receiver_digest(endpoint)
        return health if health.receiver == receiver else replace(health.closed(), receiver=receiver)

    def closed(self) -> Self:
        return replace(self, failures=0, failed_ids=(), failing_since=None)

    def after_success(self, now: int) -> Self:
        if not self.failures and self.last_success_at and now < self.last_success_at + _REFRESH_MS:
            return self
        return replace(self.closed(), last_success_at=now)

    def after_failure(self, failure: LastFailure, *, counts: bool) -> Self:
        """`counts` is false for an answer that is about one delivery, such as a 400."""
        health = self._with_another_failure(failure) if counts and self.failing_since is None else self
        if health == self and self.last_failure and failure.at < self.last_failure.at + _REFRESH_MS:
            return self
        return replace(health, last_failure=failure)

    def next_probe_at(self, probed_at: int) -> int:
        """Each gap is as long as the outage had lasted at the last probe, so the gaps double."""
        since = self.failing_since or 0
        return max(since, probed_at) + min(max(probed_at - since, MIN_PROBE_GAP_MS), MAX_PROBE_GAP_MS)

    def first_held(self, delivery: Delivery) -> int:
        """When the open breaker first held this due delivery, which may have been waiting for a limit until then."""
        return delivery.breaker_held_at or max(self.failing_since or 0, delivery.next_at)

    def _with_another_failure(self, failure: LastFailure) -> Self:
        failures = min(self.failures + 1, FAILURES_TO_OPEN)
        ids = tuple(dict.fromkeys((*self.failed_ids, failure.delivery_id)))[:DELIVERIES_TO_OPEN]
        opens = failures == FAILURES_TO_OPEN and len(ids) == DELIVERIES_TO_OPEN
        return replace(self, failures=failures, failed_ids=ids, failing_since=failure.at if opens else None)


def receiver_digest(endpoint: Endpoint) -> str:
    settings = endpoint.settings
    return digest(str((settings.destination, sorted(settings.headers.items()), settings.auth)))[:12]


def breaker_is_open(endpoint: Endpoint, health: Health) -> bool:
    return endpoint.settings.breaker and health.failing_since is not None


def is_endpoint_failure(attempt: Attempt, delivery: Delivery) -> bool:
    """Whether a failed attempt says that the endpoint is in trouble, and not only this delivery."""
    if attempt.check in ("received", "unanswered") and attempt.status is not None:
        return False  # The receiver answered a check, which is about one delivery.
    if attempt.status == HTTPStatus.NOT_FOUND and delivery.message.path is None:
        return True
    return attempt.outcome in ("transient", "unknown") or attempt.status in (401, 403)
