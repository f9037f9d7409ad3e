"""An endpoint's counters: who is sending, who has just sent, and when its pacer next looks.

A request counts against the rate from when it can have reached the receiver, not from when it set out. That is what
makes the limit hold at the receiver.
"""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, field, replace

from postdate.model.endpoint import Endpoint, EndpointSettings
from postdate.model.limits import LEASE_MS, MAX_SLOTS, PACER_STALL_MS, REACH_MS
from postdate.model.record import Record

_BUCKETS_PER_PERIOD = 50


@dataclass(frozen=True, kw_only=True)
class Gate(Record):
    name: str
    slots: dict[str, int] = field(default_factory=dict)
    """When each claim's token was let in. A slot lapses with its lease."""
    sent: tuple[tuple[int, int], ...] = ()
    """How many requests had reached the receiver by each time."""
    promised: int = 0
    """Room kept for deliveries that were released and have not come back yet."""
    promised_until: int = 0
    has_backlog: bool = False
    pacer_at: int | None = None
    """Only the timer with this due time is the pacer."""

    def promised_at(self, now: int) -> int:
        return self.promised if now < self.promised_until else 0

    def is_stalled(self, now: int) -> bool:
        return self.pacer_at is None or self.pacer_at + PACER_STALL_MS < now


def room(gate: Gate, limits: EndpointSettings, now: int) -> int:
    """How many more may start now."""
    free = (limits.max_concurrency or MAX_SLOTS) - sum(at + LEASE_MS > now for at in gate.slots.values())
    if rate := limits.rate_limit:
        used = sum(at + REACH_MS + rate.per_ms > now for at in gate.slots.values())
        used += sum(count for at, count in gate.sent if at + rate.per_ms > now)
        free = min(free, rate.count - used)
    return max(0, free - gate.promised_at(now))


def room_at(gate: Gate, limits: EndpointSettings, now: int) -> int:
    """The first time with room, if nobody leaves sooner."""
    times = {now, gate.promised_until, *(at + LEASE_MS for at in gate.slots.values())}
    if rate := limits.rate_limit:
        times.update(at + REACH_MS + rate.per_ms for at in gate.slots.values())
        times.update(at + rate.per_ms for at, _ in gate.sent)
    ahead = sorted(time for time in times if time >= now)
    return ahead[bisect_left(ahead, True, key=lambda time: room(gate, limits, time) > 0)]


def oversleeps(gate: Gate, endpoint: Endpoint | None, now: int) -> bool:
    """Whether the pacer is waiting out a limit or a back-off that no longer applies."""
    opens_at = now
    if endpoint and endpoint.state != "disabled":
        limits = endpoint.settings
        opens_at = max(endpoint.backing_off_until, room_at(gate, limits, now) if limits.is_limited else now)
    return gate.pacer_at is not None and gate.pacer_at > opens_at + PACER_STALL_MS


def enter(gate: Gate, limits: EndpointSettings, token: str, now: int, *, released: bool) -> Gate:
    """Takes a slot if there is room. Newcomers wait behind a backlog."""
    if token in gate.slots or (gate.has_backlog and not released):
        return gate
    if released and gate.promised_at(now):
        gate = replace(gate, promised=gate.promised - 1)
    if not room(gate, limits, now):
        return gate
    lapsed = [at + REACH_MS for at in gate.slots.values() if at + LEASE_MS <= now]
    slots = {held_by: at for held_by, at in gate.slots.items() if at + LEASE_MS > now}
    gate = replace(gate, slots={**slots, token: now}, sent=_sent(gate, limits, lapsed, now))
    return _hasten_pacer(gate, limits, now)


def leave(gate: Gate, limits: EndpointSettings, token: str, started_at: int | None, now: int) -> Gate:
    """Gives the slot back. `started_at` is None if nothing was sent."""
    if token not in gate.slots:
        return gate
    slots = {held_by: at for held_by, at in gate.slots.items() if held_by != token}
    reached = [] if started_at is None else [min(now, started_at + REACH_MS)]
    return _hasten_pacer(replace(gate, slots=slots, sent=_sent(gate, limits, reached, now)), limits, now)


def _sent(gate: Gate, limits: EndpointSettings, reached: list[int], now: int) -> tuple[tuple[int, int], ...]:
    if not (rate := limits.rate_limit):
        return ()
    step = max(1, rate.per_ms // _BUCKETS_PER_PERIOD)
    buckets: dict[int, int] = {}
    counts: Counter[int] = Counter()
    # Requests close in time share an entry, at the latest of their times.
    for at, count in (*gate.sent, *((at, 1) for at in reached)):
        if at + rate.per_ms > now:
            buckets[at // step] = max(at, buckets.get(at // step, at))
            counts[at // step] += count
    return tuple(sorted((at, counts[bucket]) for bucket, at in buckets.items()))


def _hasten_pacer(gate: Gate, limits: EndpointSettings, now: int) -> Gate:
    if gate.has_backlog and gate.pacer_at is not None and (sooner := room_at(gate, limits, now)) < gate.pacer_at:
        return replace(gate, pacer_at=sooner)
    return gate
