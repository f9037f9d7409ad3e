"""Records when each delivery changed state, by following the table's writes: all of them, or one tenant's."""

from collections import Counter, defaultdict
from itertools import pairwise

from postdate.contract.enums import PENDING
from postdate.server.store.items import value_of
from tests.simulation.clients import FAR_AHEAD


class StateRecorder:
    def __init__(self, world, *, traces=False):
        self._world, self._traces = world, traces
        self.states = defaultdict(list)
        """For each delivery, the time and state of each change of state."""
        self.claims = defaultdict(set)
        """For each delivery, when it was claimed, by the clocks of the workers that did so."""
        self.writes = Counter()
        self.unfinished = set()
        """The ids of pending deliveries, except those that are due months ahead."""
        self.last_planned_retry = 0
        self.items, self.written_at = {}, {}
        """Every item as it is now, and when it was last written, by its key."""

    def note(self, changes):
        start = self._world.start
        for (pk, sk), item in changes:
            self.items[pk, sk], self.written_at[pk, sk] = item, self._world.now
            if item is None:
                del self.items[pk, sk]
            kind, _, name = pk.partition("#")
            if kind != "delivery":
                continue
            if item is None:
                self.unfinished.discard(name)
                continue
            state, history = value_of(item, "stage"), self.states[name]
            if self._traces:
                self._world.note("row", name, state, value_of(item, "lane"), value_of(item, "next_at") - start)
            self.writes[name] += 1
            if state == "sending":
                self.claims[name].add(value_of(item, "claimed_at"))
            if not history or history[-1][1] != state:
                history.append((self._world.now, state))
            if state in PENDING and value_of(item, "next_at") < start + FAR_AHEAD / 2:
                self.unfinished.add(name)
                if value_of(item, "tries"):
                    self.last_planned_retry = max(self.last_planned_retry, value_of(item, "next_at"))
            else:
                self.unfinished.discard(name)

    def reopenings(self, name):
        """How many times the delivery went from finished back to pending."""
        states = [state in PENDING for _, state in self.states[name]]
        return sum(after and not before for before, after in pairwise(states))

    def stored_as(self, wanted):
        """The ids of the deliveries in that state, which may be "pending"."""
        states = PENDING if wanted == "pending" else (wanted,)
        return [name for name, history in self.states.items() if history and history[-1][1] in states]

    def times_of(self, name, wanted):
        return [time for time, state in self.states[name] if state == wanted]
