"""An endpoint's limiter: its open reservations, the requests made lately, and when its dispatcher runs next.

A request counts against the rate from its reservation until one period after it has reached the receiver. That is what
makes the limit hold as the receiver sees it. Workers never report back: what has become of a reservation is told from
its delivery. Everything here is pure.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from postdate.contract.limits import MINUTE_MS, SECOND_MS
from postdate.contract.names import digest
from postdate.server.deliveries.record import Delivery
from postdate.server.endpoints.record import Endpoint, EndpointSettings, RateLimit
from postdate.server.names import Qualified
from postdate.server.record import Record
from postdate.server.store.timers import DeliveryTimer, Reservation, Timer
from postdate.server.store.traffic import receiver_group
from postdate.server.timeouts import LEASE_MS

REACH_MS = SECOND_MS  # We assume that a request reaches the receiver within this time of its start.
CLAIM_LEAD_MS = 60  # A worker starts this early, so that it has the claim by the time that it may send.
DISPATCHER_STALL_MS = 30 * SECOND_MS  # A dispatcher that is this late has lost its timer.
DISPATCH_GAP_MS = 200  # The least time between two timed runs of a dispatcher. Each run writes the limiter once.
MAX_RESERVATIONS = 1000
_MAX_RESERVATION_BYTES = 64 * 1024  # With DISPATCH_GAP_MS, this bounds the write units that the item takes.
_FIXED_RESERVATION_BYTES = 42
_VERSION_CHARACTERS = 8
_BUCKETS_PER_PERIOD = 50


def new_reservation(delivery: Delivery, version: str, not_before: int, limits: str) -> Reservation:
    return Reservation(delivery.id, version[:_VERSION_CHARACTERS], delivery.attempt_count, not_before, limits)


def timer_for(reservation: Reservation, endpoint: Qualified, *, is_high: bool = False) -> Timer:
    """A retry or a `low` one does not go to bulk by itself: while it waited there, it would keep its capacity."""
    due, group = reservation.not_before - CLAIM_LEAD_MS, receiver_group(endpoint)
    return DeliveryTimer(
        reservation.delivery_id,
        due,
        precise=True,
        traffic="urgent" if is_high else "ordinary",
        group=group,
        endpoint=endpoint,
        reservation=reservation,
    )


def limits_digest(endpoint: Endpoint | None, breaker_is_open: bool) -> str:
    if endpoint is None:
        return "-"
    settings = endpoint.settings
    return digest(str((endpoint.created_at, settings.rate_limit, settings.max_concurrency, breaker_is_open)))[:6]


@dataclass(frozen=True)
class Use:
    """What has become of a reservation."""

    state: Literal["unclaimed", "in_flight", "sent", "cancelled"]
    reached_by: int = 0
    """The time by which its request has reached the receiver, or will have."""
    lease_until: int = 0
    is_high: bool = False
    """Whether it is unclaimed, and its delivery has that priority."""


Uses = dict[Reservation, Use]


def use_of(reservation: Reservation, delivery: Delivery, version: str, now: int) -> Use:
    if reservation.is_for(version):
        return Use("unclaimed", is_high=delivery.message.is_high)
    if delivery.attempt_count <= reservation.attempt_count:
        return Use("cancelled")
    if delivery.claim:
        return Use("in_flight", delivery.reached_by or now, delivery.claim.lease_until)
    return Use("sent", delivery.reached_by or now)


def unknown_use(reservation: Reservation, now: int) -> Use:
    """For one whose delivery is not there. It may have been used, so it counts for as long as a lease."""
    reached_by = reservation.not_before + REACH_MS
    return Use("in_flight", reached_by) if now < reservation.not_before + LEASE_MS else Use("sent", reached_by)


@dataclass(frozen=True, kw_only=True)
class Limiter(Record):
    name: Qualified
    endpoint_created_at: int = 0
    reservations: tuple[Reservation, ...] = ()
    """Those whose attempts have not been seen to end. Each takes a concurrency slot."""
    sent: tuple[tuple[int, int], ...] = ()
    """The finished attempts of the last period, as pairs of a time and how many had reached the receiver by then."""
    has_backlog: bool = False
    dispatch_at: int | None = None
    """When the dispatcher runs next. A dispatch timer with any other due time is out of date, and is dropped."""
    resent_at: int = 0
    """When unclaimed reservations were last sent new timers."""
    probed_at: int = 0

    def settle(self, endpoint: Endpoint | None, uses: Uses, now: int) -> Self:
        """Closes the reservations that are over. Those that led to a request go on counting against the rate."""
        limiter = self._for(endpoint) if endpoint else self
        states = {each: uses.get(each, Use("unclaimed")) for each in limiter.reservations}
        reached = [use.reached_by for use in states.values() if use.state == "sent"]
        return replace(
            limiter,
            reservations=tuple(each for each, use in states.items() if use.state in ("unclaimed", "in_flight")),
            sent=limiter._sent_with(reached, endpoint.settings.rate_limit if endpoint else None, now),
        )

    def capacity(self, limits: EndpointSettings | None) -> int:
        """How many more reservations may be open at once."""
        most = (limits and limits.max_concurrency) or MAX_RESERVATIONS
        return max(0, most - len(self.reservations))

    def start_times(self, limits: EndpointSettings | None, uses: Uses, now: int, until: int) -> list[int]:
        """For each further attempt that can be reserved now and start by `until`, the earliest time that it may."""
        in_flight = {each: use.reached_by for each, use in uses.items() if use.state == "in_flight"}
        reached = [in_flight.get(each) for each in self.reservations]
        return [time for time in self._rate_allows(limits, reached, now, self.capacity(limits)) if time <= until]

    def earliest_start(self, limits: EndpointSettings | None, now: int) -> int:
        """When the rate would allow another attempt, if each open reservation were used at its earliest."""
        return self._rate_allows(limits, [each.not_before for each in self.reservations], now, 1)[0]

    def reserve(self, wanted: Sequence[Reservation]) -> Self:
        """Adds as many as fit in the item. The caller has their times from `start_times`."""
        kept, size = [], 0
        for each in (*self.reservations, *wanted):
            size += len(each.delivery_id) + _FIXED_RESERVATION_BYTES
            if size > _MAX_RESERVATION_BYTES:
                break
            kept.append(each)
        return replace(self, reservations=tuple(kept))

    def reservation_for(self, delivery_id: Qualified, version: str) -> Reservation | None:
        return next((r for r in self.reservations if r.delivery_id == delivery_id and r.is_for(version)), None)

    def after_hold(self, now: int, *, is_high: bool = False) -> Self:
        """Starts the dispatcher. One that has stalled with a backlog is left for the sweep to report and repair."""
        soon = now + DISPATCH_GAP_MS
        if self.dispatch_at is None or (self.is_stalled(now) and not self.has_backlog):
            return replace(self, has_backlog=True, dispatch_at=soon)
        if self.has_backlog and not is_high:
            return self
        return replace(self, has_backlog=True, dispatch_at=min(self.dispatch_at, soon))

    def with_dispatch_now(self, now: int) -> Self:
        if self.dispatch_at == now:  # A new timer is sent only when the time changes.
            now += 1
        return replace(self, has_backlog=True, dispatch_at=now)

    def after_dispatch(self, due: int | None, next_at: int | None, *, has_backlog: bool) -> Self:
        """`due` is the time of the timer that has just been handled, if a timer started this run."""
        if self.dispatch_at is not None and self.dispatch_at != due:
            # Another timer is on its way, so there is no need for a new one unless it would be sooner.
            next_at = self.dispatch_at if next_at is None else min(next_at, self.dispatch_at)
            return replace(self, has_backlog=has_backlog or self.has_backlog, dispatch_at=next_at)
        return replace(self, has_backlog=has_backlog, dispatch_at=next_at and max(next_at, (due or 0) + 1))

    def needs_restart(self, endpoint: Endpoint | None, now: int) -> bool:
        """Whether the dispatcher has lost its timer, or is waiting out a limit or back-off that no longer applies."""
        if endpoint and endpoint.state == "paused" and not self.reservations:
            return False
        if self.dispatch_at is None or self.is_stalled(now):
            return True
        could_run_at = self.earliest_start(limits_of(endpoint), now)
        if endpoint and endpoint.state != "disabled":
            could_run_at = max(could_run_at, endpoint.backing_off_until)
        return self.dispatch_at > could_run_at + MINUTE_MS  # It may be waiting that long for a probe.

    def is_stalled(self, now: int) -> bool:
        return self.dispatch_at is None or self.dispatch_at + DISPATCHER_STALL_MS < now

    def _for(self, endpoint: Endpoint) -> Self:
        """Without what was used by a deleted endpoint of the same name."""
        created_at = endpoint.created_at
        if created_at <= self.endpoint_created_at:
            return self
        if self.endpoint_created_at:
            return replace(self, endpoint_created_at=created_at, reservations=(), sent=())
        # It has not been told its endpoint yet, so only the times can tell.
        return replace(self, endpoint_created_at=created_at, sent=tuple(s for s in self.sent if s[0] >= created_at))

    def _rate_allows(
        self, limits: EndpointSettings | None, reached: Sequence[int | None], now: int, most: int
    ) -> list[int]:
        """The next start times. `reached` has a time for each open reservation, or None if it may still be any time."""
        if limits is None or (rate := limits.rate_limit) is None:
            return [now] * most
        counted = sorted((*self.sent, *((at, 1) for at in reached if at is not None)))
        free = rate.count - reached.count(None) - sum(count for _, count in counted)
        times = [now] * min(free, most)
        for at, count in counted:
            free += count
            times += [max(now, at + rate.per_ms)] * (min(free, most) - len(times))
        return times

    def _sent_with(self, reached: list[int], rate: RateLimit | None, now: int) -> tuple[tuple[int, int], ...]:
        """`sent` with more times, and without those that are over a period old."""
        if rate is None:
            return ()
        # Times that are close together share one pair, with the latest of them. That keeps the item small.
        bucket_ms = max(1, rate.per_ms // _BUCKETS_PER_PERIOD)
        latest: dict[int, int] = {}
        counts: Counter[int] = Counter()
        for at, count in (*self.sent, *((at, 1) for at in reached)):
            if at + rate.per_ms > now:
                bucket = at // bucket_ms
                latest[bucket] = max(at, latest.get(bucket, at))
                counts[bucket] += count
        return tuple(sorted((at, counts[bucket]) for bucket, at in latest.items()))


def limits_of(endpoint: Endpoint | None) -> EndpointSettings | None:
    """None if nothing limits the release of its deliveries. Those of a deleted or disabled endpoint are not sent."""
    return endpoint.settings if endpoint and endpoint.state != "disabled" and endpoint.settings.is_limited else None


def reached_by(rate: RateLimit | None, written_at: int | None, started_at: int, ended_at: int) -> int:
    """The time by which a finished attempt's request had reached the receiver."""
    if rate is None or written_at is None:
        return min(ended_at, started_at + REACH_MS)
    # The allowance is for one request taking longer on its way than the next. It costs its share of the rate.
    return min(ended_at, written_at + min(rate.per_ms // 10, REACH_MS))
