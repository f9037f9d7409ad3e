"""Sending timers: each to the right queue, and several in one message where they are due in the same second."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from postdate.server.aws.clock import Clock
from postdate.server.aws.queue import Queue, QueueMessage
from postdate.server.aws.telemetry import Telemetry
from postdate.server.names import tenant_of
from postdate.server.store.sightings import Bursts, SlowReceivers
from postdate.server.store.timers import TIMERS_IN_A_MESSAGE, DeliveryTimer, ScheduleTimer, Timer, encode_timers
from postdate.server.store.traffic import is_in_the_way


class Timers:
    def __init__(self, queue: Queue, telemetry: Telemetry, clock: Clock) -> None:
        self.queue, self._telemetry, self._clock = queue, telemetry, clock
        self._bursts, self.slow_receivers = Bursts(), SlowReceivers(clock)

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

    def _in_their_queues(self, timers: list[Timer], now: int) -> list[Timer]:
        may_move = [
            one for one in timers if one.traffic == "ordinary" and isinstance(one, DeliveryTimer | ScheduleTimer)
        ]
        in_the_way = {
            timer
            for timer, company in self._bursts.count(may_move, now).items()
            if is_in_the_way(company, receiver_is_slow=self.slow_receivers.include(timer))
        }
        return [replace(timer, traffic="bulk") if timer in in_the_way else timer for timer in timers]
