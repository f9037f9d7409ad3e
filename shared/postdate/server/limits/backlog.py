"""Reading an endpoint's backlog, and what has become of its reservations."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from postdate.contract.limits import MAX_HELD_COUNTED
from postdate.server.aws.clock import Clock
from postdate.server.deliveries.record import Delivery
from postdate.server.deliveries.store import DeliveryStore
from postdate.server.endpoints.record import Endpoint
from postdate.server.limits.limiter import Limiter, Use, Uses, unknown_use, use_of
from postdate.server.names import Qualified
from postdate.server.record import service
from postdate.server.store.indexes import LOW_PRIORITY_FROM, Indexes, IndexRange
from postdate.server.store.timers import Reservation
from postdate.server.timeouts import LEASE_MS

MAX_SCANNED = 3000  # Deliveries that one run of a dispatcher reads, in search of those that it can release.
_SPARE_ENTRIES = 10  # The index may still list deliveries that finished a moment ago.


@dataclass(frozen=True)
class Candidate:
    """A delivery without its body, and the version that a reservation for it would name."""

    delivery: Delivery
    version: str


@dataclass(frozen=True)
class BacklogHead:
    """What was found at the front of a backlog."""

    waiting: list[Candidate]
    """By priority, and then by due time."""
    overdue: list[Delivery]
    """Those that have expired, and those whose worker has died. They need no reservation."""
    has_more: bool
    closed: Sequence[Delivery] = ()
    """Those whose send hours have closed."""


@service
class BacklogReader:
    deliveries: DeliveryStore
    indexes: Indexes
    clock: Clock

    def uses(self, reservations: Sequence[Reservation]) -> Uses:
        found = self._read([each.delivery_id for each in reservations])
        now, uses = self.clock.now(), {}
        for each in reservations:
            if each.delivery_id not in found:
                uses[each] = unknown_use(each, now)
            elif candidate := found[each.delivery_id]:
                uses[each] = use_of(each, candidate.delivery, candidate.version, now)
            else:
                uses[each] = Use("sent", now)  # A later release has changed it, and may have sent it.
        return uses

    def head(self, limiter: Limiter, wanted: int) -> BacklogHead:
        """The first `wanted` deliveries that are due and have no reservation."""
        now, reserved = self.clock.now(), {each.delivery_id for each in limiter.reservations}
        shards = self.indexes.backlog(limiter.name)
        ids = islice(self._due_ids(shards, now, len(reserved) + wanted, skipping=reserved), MAX_SCANNED)
        waiting: list[Candidate] = []
        overdue: list[Delivery] = []
        closed: list[Delivery] = []
        scanned = 0
        while len(waiting) < wanted and (page := list(islice(ids, max(wanted - len(waiting), scanned // 2)))):
            scanned += len(page)
            found = self._read(page)
            # One that is unreadable has to wait, and must not hold up the others.
            for candidate in filter(None, map(found.get, page)):
                delivery = candidate.delivery
                if delivery.lease_lapsed(now) or (delivery.is_waiting and delivery.is_expired(now)):
                    overdue.append(delivery)
                elif delivery.is_ready_but_closed(now):
                    closed.append(delivery)
                elif delivery.is_ready(now) and delivery.message.endpoint == limiter.name:
                    waiting.append(candidate)
        return BacklogHead(waiting, overdue, len(waiting) >= wanted or scanned == MAX_SCANNED, closed)

    def late_since(self, limiter: Limiter, endpoint: Endpoint | None) -> int | None:
        """Since when a backlog has been waiting for a timer or a worker, and not for its endpoint."""
        now = self.clock.now()
        if limiter.dispatch_at is None or (endpoint and endpoint.holds_deliveries(now)):
            return None
        times = [limiter.dispatch_at] if limiter.has_backlog and limiter.is_stalled(now) else []
        oldest = min(limiter.reservations, key=lambda each: each.not_before, default=None)
        if (
            oldest
            and oldest.not_before + LEASE_MS < now
            and self.uses([oldest])[oldest].state in ("unclaimed", "in_flight")
        ):
            times.append(oldest.not_before)
        return min(times, default=None)

    def count_held(self, limiter: Limiter) -> int:
        """A delivery stays in the index while it is being sent, so those with a reservation are looked at."""
        sending = {
            each.delivery_id
            for each, use in self.uses(limiter.reservations).items()
            if use.state in ("in_flight", "sent")
        }
        shards = [*self.indexes.backlog(limiter.name), *self.indexes.behind_in_order(limiter.name)]
        ids = self._due_ids(shards, self.clock.now(), MAX_HELD_COUNTED, skipping=sending)
        return sum(1 for _ in islice(ids, MAX_HELD_COUNTED))

    def _due_ids(
        self, shards: Sequence[IndexRange], now: int, expected: int, skipping: Collection[str]
    ) -> Iterator[Qualified]:
        for since, until in ((0, now), (LOW_PRIORITY_FROM, None)):
            cursor, page_size = None, expected // len(shards) + _SPARE_ENTRIES
            while True:
                entries, cursor = self.indexes.page(shards, page_size, after=cursor, since=since, until=until)
                yield from (entry.name for entry in entries if entry.name not in skipping)
                if cursor is None:
                    break
                page_size *= 2

    def _read(self, ids: Sequence[Qualified]) -> dict[Qualified, Candidate | None]:
        """None stands for a delivery that is unreadable."""
        return {name: found and Candidate(*found) for name, found in self.deliveries.get_with_versions(ids).items()}
