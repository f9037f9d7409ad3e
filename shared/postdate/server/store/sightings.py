"""What one worker has seen of bursts and slow receivers. Going by that alone, choosing a queue costs no read."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from functools import partial
from threading import Lock
from typing import Any

from postdate.contract.limits import MINUTE_MS, SECOND_MS
from postdate.server.aws.clock import Clock
from postdate.server.names import DEFAULT, TenantId, tenant_of
from postdate.server.store.timers import DeliveryTimer, Timer
from postdate.server.store.traffic import BURST, Company

SLOW_ATTEMPT_MS = 5 * SECOND_MS
SLOW_FOR_MS = 2 * MINUTE_MS
SLOW_RECEIVERS = 3
"""A tenant with this many is likely to have more. So its others count as slow too, until they have been quick."""

_MOST_REMEMBERED = 10_000


class Bursts:
    def __init__(self) -> None:
        self._lock = Lock()
        self._by_receiver: Counter[tuple[str | None, int]] = Counter()
        self._by_tenant: Counter[tuple[TenantId, int]] = Counter()
        self._calls_by_tenant: Counter[tuple[TenantId, int]] = Counter()

    def count(self, timers: Sequence[Timer], now: int) -> dict[Timer, Company]:
        """Adds the timers of one call, and gives what each of them now shares its second with."""
        seconds = {timer: max(timer.due, now) // SECOND_MS for timer in timers}
        receivers = {timer: (_receiver(timer), second) for timer, second in seconds.items()}
        tenants = {timer: (tenant_of(timer.id), second) for timer, second in seconds.items()}
        with self._lock:
            _bound(self._by_receiver, self._by_tenant, self._calls_by_tenant)
            self._calls_by_tenant.update({tenants[one] for one in timers if not self._by_receiver[receivers[one]]})
            self._by_receiver.update(place for place in receivers.values() if place[0])
            self._by_tenant.update(tenants[one] for one in timers if self._by_receiver[receivers[one]] < BURST)
            return {
                one: Company(
                    self._by_receiver[receivers[one]],
                    self._by_tenant[tenants[one]],
                    self._calls_by_tenant[tenants[one]],
                )
                for one in timers
            }


class SlowReceivers:
    """They would occupy the ordinary consumers, so their next timers go to bulk."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._lock = clock, Lock()
        self._slow_until: dict[str, int] = {}
        self._quick: set[str] = set()
        self._last_slow: defaultdict[TenantId, deque[str]] = defaultdict(partial(deque, maxlen=SLOW_RECEIVERS))

    def note_attempt(self, timer: DeliveryTimer, duration_ms: int) -> None:
        if (receiver := timer.group) is None:
            return
        tenant = tenant_of(timer.id)
        with self._lock:
            _bound(self._slow_until, self._quick, self._last_slow)
            if duration_ms < SLOW_ATTEMPT_MS:
                self._quick.add(receiver)
                return
            self._quick.discard(receiver)
            self._slow_until[receiver] = self._clock.now() + SLOW_FOR_MS
            # `default` may hold a whole stack's receivers, so a few slow ones there say nothing of the rest.
            if tenant != DEFAULT and receiver not in self._last_slow[tenant]:
                self._last_slow[tenant].append(receiver)

    def include(self, timer: Timer) -> bool:
        if (receiver := _receiver(timer)) is None:
            return False
        with self._lock:
            slow_in_its_tenant = sum(map(self._is_slow, self._last_slow.get(tenant_of(timer.id), ())))
            return self._is_slow(receiver) or (slow_in_its_tenant == SLOW_RECEIVERS and receiver not in self._quick)

    def _is_slow(self, receiver: str) -> bool:
        return self._clock.now() < self._slow_until.get(receiver, 0)


def _receiver(timer: Timer) -> str | None:
    return timer.group if isinstance(timer, DeliveryTimer) else None


def _bound(*remembered: dict[Any, Any] | set[Any]) -> None:
    for one in remembered:
        if len(one) > _MOST_REMEMBERED:
            one.clear()
