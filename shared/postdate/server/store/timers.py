"""A timer goes through SQS, and says that something may be due. It is only a hint: the table decides."""

import json
import math
import re
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

from postdate.contract.limits import MAX_AHEAD_MS, SECOND_MS
from postdate.server.names import QUALIFIED_PATTERN, Qualified, tenant_of
from postdate.server.record import codec
from postdate.server.store.traffic import Traffic, receiver_group
from postdate.server.store.upgrades import FORMAT_VERSION, upgrade_message

MAX_QUEUE_DELAY_SECONDS = 900  # SQS's own limit.
PRECISE_LEAD_MS = 100  # Covers the time from the queue to a warm function.
SKEW_WAIT_MS = 50  # A timer this close to its due time is waited for, which is cheaper than queuing it again.

TIMERS_IN_A_MESSAGE = 10  # As many as a consumer handles at once.

_LATEST_DUE = 100 * MAX_AHEAD_MS


class Reservation(NamedTuple):
    """Capacity that an endpoint's limiter keeps for one attempt. It reaches its worker in a timer.

    It names a version of the delivery, and only that version can be claimed under it. So it is used at most once, any
    other write to the delivery cancels it, and reading the delivery shows what became of it. It is a tuple because a
    limiter stores up to a thousand of them.
    """

    delivery_id: Qualified
    version: str
    """Its first characters."""
    attempt_count: int
    not_before: int
    limits: str
    """The `limits_digest` under which it was made. It cannot be used under other limits."""

    def is_for(self, version: str) -> bool:
        return version.startswith(self.version)


@dataclass(frozen=True)
class Timer:
    kind: ClassVar[str]

    id: Qualified
    due: int
    precise: bool = False
    traffic: Traffic = "ordinary"

    @property
    def message_group(self) -> str:
        """Under fair queuing, one group's backlog does not delay the others. A tenant counts as one group."""
        tenant = tenant_of(self.id)
        return receiver_group(tenant) if tenant else self._group_in_default()

    def _group_in_default(self) -> str:
        return self.kind

    def seconds_left(self, now: int) -> int:
        """SQS counts whole seconds, so this rounds up. A precise timer rounds down, and its worker waits the rest."""
        left_ms = self.due - now
        return max(0, (left_ms - PRECISE_LEAD_MS) // SECOND_MS if self.precise else math.ceil(left_ms / SECOND_MS))

    def delay_seconds(self, now: int) -> int:
        return min(self.seconds_left(now), MAX_QUEUE_DELAY_SECONDS)

    def needs_another_hop(self, now: int) -> bool:
        """Whether it has arrived so early that it should go through the queue again."""
        return self.due - now >= (SECOND_MS + PRECISE_LEAD_MS if self.precise else SKEW_WAIT_MS)


@dataclass(frozen=True, kw_only=True)
class DeliveryTimer(Timer):
    kind = "delivery"

    group: str | None = None
    """The `receiver_group` of its endpoint or URL."""
    endpoint: Qualified | None = None
    """So that the worker can read the delivery and its endpoint in one call."""
    reservation: Reservation | None = None

    def _group_in_default(self) -> str:
        return self.group or self.kind


class ScheduleTimer(Timer):
    """The schedule may have a window to record or a run to move on."""

    kind = "schedule"


class DispatchTimer(Timer):
    """Runs the dispatcher of the endpoint that it names."""

    kind = "dispatch"


class ArmTimer(Timer):
    """Arms the shard that it names, in case the sweep has stopped."""

    kind = "arm"


@dataclass(frozen=True, kw_only=True)
class JobTimer(Timer):
    kind = "job"

    version: str
    """Of the job, so that a timer for a step that is already done finds nothing to do."""


@dataclass(frozen=True, kw_only=True)
class NewJobTimer(Timer):
    """Work that an older release kept only in the queue. It is stored as a job when it arrives."""

    kind = "new_job"

    job: Literal["continue_run", "retry_now", "add_counts"]
    subject: tuple[str, ...]
    cursor: str | None = None


TIMER_TYPES = {timer_type.kind: timer_type for timer_type in Timer.__subclasses__()}


def encode_timers(*timers: Timer) -> str:
    """The body of one message."""
    documents = [
        {"kind": timer.kind, **{name: value for name, value in vars(timer).items() if value}} for timer in timers
    ]
    return json.dumps({"v": FORMAT_VERSION, "timers": documents}, separators=(",", ":"))


def decode_timers(text: str) -> list[Timer]:
    """Raises ValueError for anything that is not a message of this release or an earlier one."""
    match upgrade_message(json.loads(text)):
        case {"v": 3, "timers": [_, *_] as documents} if len(documents) <= TIMERS_IN_A_MESSAGE:
            return list(map(_timer_from, documents))
    raise ValueError("not a message of timers")


def _timer_from(document: object) -> Timer:
    match document:
        case {"kind": str(kind), "id": str(name), "due": int(due)} if (
            kind in TIMER_TYPES and re.fullmatch(QUALIFIED_PATTERN, name) and 0 < due < _LATEST_DUE
        ):
            return codec(TIMER_TYPES[kind]).validate_python(document)
    raise ValueError("not a timer")
