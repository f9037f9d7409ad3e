"""A publisher of events with one order key, to more subscribers than a publish makes copies for."""

from itertools import pairwise

from postdate.contract.enums import PENDING
from tests.simulation.actor import Actor
from tests.simulation.world import SECOND, require

EVENTS_IN_ORDER = "each subscriber gets events in the order of their 202s"
SUBSCRIBERS = [f"ledger-{number}" for number in range(4)]
EVENTS = [f"entry-{number}" for number in range(4)]


class OrderedPublisher(Actor):
    def set_up(self):
        for name in SUBSCRIBERS:
            self._ok("PUT", f"/v1/endpoints/{name}", {"url": "http://ledger.test/hook", "topics": ["ledger"]})

    def run(self):
        for event_id in EVENTS:
            # Most follow at once, while the fan-out of the one before is unfinished.
            self._world.sleep(self._world.random.choice([0, 0, 20 * SECOND]))
            event = {"id": event_id, "order_key": "account", "payload": {"work": event_id}, "timeout": 5}
            self._ok("POST", "/v1/topics/ledger", {**event, "retry": {"delays": [2], "max_attempts": 2}})

    def check(self):
        recorder = self._recorder
        for name in SUBSCRIBERS:
            listed = self._api.listed(f"/v1/deliveries?state=any&endpoint={name}")
            copies = {copy["event_id"]: copy["id"] for copy in listed}
            require(sorted(copies) == EVENTS, f"{EVENTS_IN_ORDER}: {name} has only {sorted(copies)}")
            self._wait_for(copies.values(), EVENTS_IN_ORDER)
            for first, second in pairwise(copies[event_id] for event_id in EVENTS):
                ended_at = next(time for time, state in recorder.states[first] if state not in PENDING)
                is_in_order = all(ended_at <= time for time in recorder.times_of(second, "sending"))
                require(is_in_order, f"{EVENTS_IN_ORDER}: {second} overtook {first} at {name}")
