"""Sending timers: each to the right queue, and several in one message where they are due in the same second."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from threading import Lock

from postdate.contract.limits import MINUTE_MS, SECOND_MS
from postdate.server.aws.clock import Clock
from postdate.server.aws.queue import Queue, QueueMessage
from postdate.server.aws.telemetry import Telemetry
from postdate.server.names import TenantId, tenant_of
from postdate.server.store.timers import TIMERS_IN_A_MESSAGE, DeliveryTimer, ScheduleTimer, Timer, encode_timers
from postdate.server.store.traffic import BURST, queue_for

SLOW_ATTEMPT_MS = 5 * SECOND_MS
SLOW_FOR_MS = 2 * MINUTE_MS

_MOST_REMEMBERED = 10_000


class Timers:
    """It goes by what this worker has seen for itself, so that choosing a queue costs no read."""

    def __init__(self, queue: Queue, telemetry: Telemetry, clock: Clock) -> None:
        self.queue, self._telemetry, self._clock = queue, telemetry, clock
        self._lock = Lock()
        self._sent: Counter[tuple[str | None, int]] = Counter()
        """Ordinary timers, by receiver and second."""
        self._sent_besides_bursts: Counter[tuple[TenantId, int]] = Counter()
        """Those in no receiver's burst, by tenant and second."""
        self._slow_until: dict[str | None, int] = {}

    def arm(self, timers: Iterable[Timer | None]) -> set[Timer]:
        """Sends timers, and gives back those that SQS did not take. It never raises: the sweep replaces those."""
        now, wanted = self._clock.now(), list(dict.fromkeys(filter(None, timers)))
        together: defaultdict[object, list[tuple[Timer, Timer]]] = defaultdict(list)
        for given, timer in zip(wanted, self._in_their_queues(wanted, now), strict=True):
            # Those in one message share a worker's CPU, which would make a precise one late. They also share a
            # fair-queuing group, so they have to be one tenant's.
            shares = isinstance(timer, DeliveryTimer) and not timer.precise
            together[(tenant_of(timer.id), timer.traffic, timer.seconds_left(now)) if shares else timer].append(
                (given, timer)
            )
        carried: dict[QueueMessage, list[Timer]] = {}
        for pairs in together.values():
            pairs.sort(key=lambda pair: pair[1].message_group)
            for start in range(0, len(pairs), TIMERS_IN_A_MESSAGE):
                as_given, as_sent = zip(*pairs[start : start + TIMERS_IN_A_MESSAGE], strict=True)
                first = as_sent[0]
                message = QueueMessage(
                    first.traffic, encode_timers(*as_sent), first.delay_seconds(now), first.message_group
                )
                carried.setdefault(message, []).extend(as_given)
        failed = {timer for message in self.queue.send(list(carried)) for timer in carried[message]}
        self._telemetry.count("ArmingFailures", len(failed))
        return failed

    def note_attempt(self, timer: DeliveryTimer, duration_ms: int) -> None:
        """A receiver that is slow would occupy the ordinary consumers, so its next timers go to bulk."""
        with self._lock:
            if len(self._slow_until) > _MOST_REMEMBERED:
                self._slow_until.clear()
            if timer.group and duration_ms >= SLOW_ATTEMPT_MS:
                self._slow_until[timer.group] = self._clock.now() + SLOW_FOR_MS

    def is_for_a_slow_receiver(self, timer: Timer) -> bool:
        return self._clock.now() < self._slow_until.get(_receiver(timer), 0)

    def _in_their_queues(self, timers: list[Timer], now: int) -> list[Timer]:
        places: dict[Timer, tuple[str | None, int]] = {
            timer: (_receiver(timer), max(timer.due, now) // SECOND_MS)
            for timer in timers
            if timer.traffic == "ordinary" and isinstance(timer, DeliveryTimer | ScheduleTimer)
        }
        with self._lock:
            for counts in (self._sent, self._sent_besides_bursts):
                if len(counts) > _MOST_REMEMBERED:
                    counts.clear()
            self._sent.update(place for place in places.values() if place[0])
            with_its_receiver = {place: self._sent[place] for place in places.values()}
            seconds = {timer: (tenant_of(timer.id), second) for timer, (_, second) in places.items()}
            self._sent_besides_bursts.update(
                seconds[timer] for timer, place in places.items() if with_its_receiver[place] < BURST
            )
            with_others = {timer: self._sent_besides_bursts[second] for timer, second in seconds.items()}

        def placed(timer: Timer) -> Timer:
            if (place := places.get(timer)) is None:
                return timer
            traffic = queue_for(
                timer.traffic,
                with_its_receiver=with_its_receiver[place],
                with_others=with_others[timer],
                receiver_is_slow=self.is_for_a_slow_receiver(timer),
            )
            return timer if traffic == timer.traffic else replace(timer, traffic=traffic)

        return list(map(placed, timers))


def _receiver(timer: Timer) -> str | None:
    return timer.group if isinstance(timer, DeliveryTimer) else None
