"""The order in which SQS hands out the messages that are visible."""

from collections import Counter, defaultdict, deque
from itertools import count

NOISY_MESSAGES, NOISY_SHARE = 30, 0.1


class Backlog:
    """First in, first out, except as AWS documents for a fair queue, whose messages have groups.

    A group is noisy once it has this many messages in flight and over this share of all that are, and until it has
    none left. It then waits for the quiet ones. AWS also goes by a group's share of time, which is not modelled.
    """

    def __init__(self):
        self._visible, self._places = defaultdict(deque), count()
        self._in_flight, self._noisy = Counter(), set()

    def __bool__(self):
        return bool(self._visible)

    def show(self, group, record):
        self._visible[group].append((next(self._places), record))

    def take(self, most):
        """Pairs of a group and a record."""
        taken = []
        while self._visible and len(taken) < most:
            group = min(self._visible, key=self._turn)
            taken.append((group, self._visible[group].popleft()[1]))
            if not self._visible[group]:
                del self._visible[group]
            self._in_flight[group] += 1
            own = self._in_flight[group]
            if group is not None and own >= NOISY_MESSAGES and own > NOISY_SHARE * self._in_flight.total():
                self._noisy.add(group)
        return taken

    def finish(self, group):
        self._in_flight -= Counter([group])
        if group not in self._in_flight and group not in self._visible:
            self._noisy.discard(group)

    def _turn(self, group):
        is_noisy = group in self._noisy
        return is_noisy, is_noisy * self._in_flight[group], self._visible[group][0][0]
