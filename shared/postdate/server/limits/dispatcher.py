"""An endpoint's dispatcher: reserves capacity for its held deliveries, in their order, and sends each a timer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from postdate.server.aws.clock import Clock
from postdate.server.aws.workers import Workers
from postdate.server.deliveries import lifecycle
from postdate.server.deliveries.record import Delivery
from postdate.server.deliveries.writer import DeliveryWriter
from postdate.server.endpoints.health import Health, HealthStore, breaker_is_open
from postdate.server.endpoints.record import Endpoint
from postdate.server.endpoints.store import EndpointStore
from postdate.server.limits import dispatch_times
from postdate.server.limits.backlog import MAX_SCANNED, BacklogHead, BacklogReader, Candidate
from postdate.server.limits.dispatch_times import INDEX_LAG_MS, LOOKAHEAD_MS
from postdate.server.limits.limiter import Limiter, Uses, limits_digest, limits_of, new_reservation, timer_for
from postdate.server.limits.limiter_store import LimiterStore
from postdate.server.limits.waiting import HOLDS, hold_reason
from postdate.server.names import Qualified
from postdate.server.record import service
from postdate.server.store.timer_queue import Timers
from postdate.server.store.timers import DeliveryTimer, Reservation, Timer
from postdate.server.store.traffic import receiver_group

DISPATCH_PAGE_ROWS = 400
_SPARE_CANDIDATES = 2  # Another run may reserve for the first ones meanwhile.
_PROBE_PAGE_ROWS = 100
_DEFERRED_IN_A_RUN = 100


@dataclass(frozen=True)
class Selected:
    """What one run would release, if the limits allow."""

    head: BacklogHead
    is_probe: bool = False
    not_before: int | None = 0
    """When the reason for holding the rest may end. None for a pause, whose resume restarts the dispatcher."""


@service
class Dispatcher:
    limiters: LimiterStore
    endpoints: EndpointStore
    healths: HealthStore
    backlogs: BacklogReader
    writer: DeliveryWriter
    timers: Timers
    workers: Workers
    clock: Clock

    def on_timer(self, timer: Timer) -> None:
        with self.workers.lock(f"dispatcher {timer.id}"):
            limiter = self.limiters.get(timer.id)
            if limiter.dispatch_at == timer.due:
                self._run(limiter, timer.due)

    def on_free_slot(self, name: Qualified) -> None:
        with self.workers.lock(f"dispatcher {name}"):
            limiter = self.limiters.get(name)
            if limiter.has_backlog:
                self._run(limiter, None)

    def _run(self, seen: Limiter, due: int | None) -> None:
        name, endpoint = seen.name, self.endpoints.get(seen.name)
        health = self.healths.of(endpoint) if endpoint else Health(name=name)
        digest = limits_digest(endpoint, endpoint is not None and breaker_is_open(endpoint, health))
        uses = self.backlogs.uses(seen.reservations)
        selected = self._select(seen.settle(endpoint, uses, self.clock.now()), endpoint, health, uses)
        offered: list[Reservation] = []

        def dispatch(limiter: Limiter) -> Limiter:
            now = self.clock.now()
            limiter = limiter.settle(endpoint, uses, now)
            late = dispatch_times.needing_new_timers(limiter, uses, now)
            after = _reserve(limiter, selected, endpoint, uses, digest, now)
            offered[:] = [*late, *after.reservations[len(limiter.reservations) :]]
            after = replace(after, resent_at=now) if late else after
            return _with_next_run(after, selected, endpoint, uses, due, now)

        high = {each.delivery.id for each in selected.head.waiting if each.delivery.message.is_high}
        self.limiters.update(name, dispatch, is_urgent=bool(high))
        # Send the timers after saving the reservations, or a request could go that the limiter never counted.
        now = self.clock.now()
        lapsed = [each.delivery_id for each, use in uses.items() if 0 < use.lease_until <= now]
        to_review = [*lapsed, *(delivery.id for delivery in selected.head.overdue)]
        reviews = [DeliveryTimer(each, now, group=receiver_group(name), endpoint=name) for each in to_review]
        high |= {each.delivery_id for each, use in uses.items() if use.is_high}
        self.timers.arm([*(timer_for(each, name, is_high=each.delivery_id in high) for each in offered), *reviews])
        self._defer(selected.head.closed[:_DEFERRED_IN_A_RUN])

    def _defer(self, closed: Sequence[Delivery]) -> None:
        """Takes those whose send hours have closed out of the backlog."""
        outbox: list[Timer] = []

        def defer(seen: Delivery) -> None:
            if delivery := self.writer.deliveries.get(seen.id):
                self.writer.change(delivery, lambda latest: lifecycle.defer_if_closed(latest, self.clock.now()), outbox)

        try:
            self.workers.map(defer, closed)
        finally:
            self.timers.arm(outbox)

    def _select(self, limiter: Limiter, endpoint: Endpoint | None, health: Health, uses: Uses) -> Selected:
        now = self.clock.now()
        # The deliveries of a deleted or disabled endpoint are released, and their workers end them.
        if endpoint and endpoint.state != "disabled":
            reason = hold_reason(None, endpoint, health, now)
            if reason == "failing":
                return self._select_while_failing(limiter, endpoint, health)
            if reason:
                return Selected(BacklogHead([], [], has_more=True), not_before=HOLDS[reason].until(endpoint, now))
        capacity = len(limiter.start_times(limits_of(endpoint), uses, now, now + LOOKAHEAD_MS))
        return Selected(self.backlogs.head(limiter, min(capacity, DISPATCH_PAGE_ROWS) + _SPARE_CANDIDATES))

    def _select_while_failing(self, limiter: Limiter, endpoint: Endpoint, health: Health) -> Selected:
        now, head = self.clock.now(), self.backlogs.head(limiter, _PROBE_PAGE_ROWS)
        if let_go := [each for each in head.waiting if not hold_reason(each.delivery, endpoint, health, now)]:
            return Selected(replace(head, waiting=let_go, has_more=True))
        probe_at = health.next_probe_at(limiter.probed_at)
        if now < probe_at or limiter.reservations or not head.waiting:
            return Selected(replace(head, waiting=[], has_more=bool(head.waiting)), not_before=probe_at)
        if head.has_more and min(map(_attempts, head.waiting)) > 0:
            head = self.backlogs.head(limiter, MAX_SCANNED)
        probe = replace(head, waiting=[min(head.waiting, key=_attempts)] if head.waiting else [], has_more=True)
        return Selected(probe, is_probe=True, not_before=health.next_probe_at(now))


def _attempts(candidate: Candidate) -> int:
    return candidate.delivery.attempts_used


def _unreserved(limiter: Limiter, selected: Selected) -> list[Candidate]:
    reserved = {each.delivery_id for each in limiter.reservations}
    return [each for each in selected.head.waiting if each.delivery.id not in reserved]


def _reserve(
    limiter: Limiter, selected: Selected, endpoint: Endpoint | None, uses: Uses, digest: str, now: int
) -> Limiter:
    if selected.is_probe and limiter.reservations:
        return limiter  # Another run has just sent one.
    times = limiter.start_times(limits_of(endpoint), uses, now, now + LOOKAHEAD_MS)
    pairs = zip(_unreserved(limiter, selected), times, strict=False)
    new = [new_reservation(each.delivery, each.version, time, digest) for each, time in pairs]
    return replace(limiter.reserve(new), probed_at=now) if selected.is_probe and new else limiter.reserve(new)


def _with_next_run(
    limiter: Limiter, selected: Selected, endpoint: Endpoint | None, uses: Uses, due: int | None, now: int
) -> Limiter:
    has_backlog = selected.head.has_more or bool(selected.head.closed or _unreserved(limiter, selected))
    times = [dispatch_times.next_recheck_at(limiter, uses, now)]
    if has_backlog and selected.not_before is not None:
        release_at = dispatch_times.next_release_at(limiter, limits_of(endpoint), now)
        times.append(release_at and max(release_at, selected.not_before))
    elif limiter.has_backlog and not has_backlog:
        # Stop only after two empty reads, in case the index did not show a newly held delivery the first time.
        times.append(now + INDEX_LAG_MS)
    return limiter.after_dispatch(due, min(filter(None, times), default=None), has_backlog=has_backlog)
