"""Senders whose deliveries share an order key, with cancels, undos and moves, and what they are promised."""

from itertools import combinations

from postdate.contract.enums import PENDING
from tests.simulation.actor import Actor
from tests.simulation.world import MINUTE, SECOND, require

DESTINATIONS = {"bare": {"url": "http://ordered.test/hook"}, "named": {"endpoint": "ordered"}}
SENDERS_PER_KEY = 2
DELIVERIES_PER_SENDER = 5
IN_ORDER = "order holds for each key"
NOT_BLOCKED = "no key stays blocked"


class OrderedSenders(Actor):
    def __init__(self, tenant):
        super().__init__(tenant)
        self._created = {key: {} for key in (*DESTINATIONS, "steady")}
        """For each key, the answer to each create, by id."""
        self._undone = set()

    def set_up(self):
        limit = self._world.random.choice([{}, {"max_concurrency": 2}, {"rate_limit": {"count": 2, "per": 3}}])
        self._api.request("PUT", "/v1/endpoints/ordered", {"url": "http://ordered.test/hook", **limit})

    def run(self):
        self._tenant.start_client(self._send_steadily)
        for key in DESTINATIONS:
            for sender in range(SENDERS_PER_KEY):
                self._tenant.start_client(lambda key=key, sender=sender: self._send_all(key, sender))

    def wait_for_catch_up(self):
        """Each delivery of a queue may have had to wait for a repair, so the queue gets time of its own."""
        self._world.sleep(20 * MINUTE)

    def check(self):
        for created in self._created.values():
            stuck = sorted(self._recorder.unfinished & created.keys())
            require(not stuck, f"{NOT_BLOCKED}: {stuck} are still pending")
            for name in created:
                numbers = [attempt["number"] for attempt in self._ok("GET", f"/v1/deliveries/{name}").body["attempts"]]
                sent = {arrival.attempt for arrival in self._receivers.requests[name]}
                require(sent <= set(numbers), f"{IN_ORDER}: {name} was released again during its own attempt")
            for one, other in combinations(created, 2):
                self._check_pair(one, other, created)
                self._check_pair(other, one, created)

    def _check_pair(self, first, second, created):
        """Creates that overlap may be accepted in either order, but still go one at a time."""
        recorder = self._recorder
        first_claims, second_claims = (recorder.times_of(name, "sending") for name in (first, second))
        if not second_claims:
            return
        was_accepted_first = created[first].ended < created[second].began
        # An undo can bring one back ahead of, or behind, another that has been claimed already.
        went_first = first_claims and first_claims[0] <= second_claims[0] and not self._undone & {first, second}
        if was_accepted_first or went_first:
            is_over = not self._is_in(PENDING, first, second_claims[0])
            require(is_over, f"{IN_ORDER}: {second} was claimed before {first} had finished")
        for claimed_at in second_claims:
            is_alone = not self._is_in(("sending", "awaiting_receipt"), first, claimed_at)
            require(is_alone, f"{IN_ORDER}: {second} was claimed during an attempt of {first}")

    def _is_in(self, states, name, time):
        """Both just before that millisecond and at its end."""
        history = [(0, None), *self._recorder.states[name]]
        return all([state for at, state in history if at <= moment][-1] in states for moment in (time - 1, time))

    def _send_all(self, key, sender):
        world, random = self._world, self._world.random
        for number in range(DELIVERIES_PER_SENDER):
            world.sleep(random.choice([0, SECOND, MINUTE]) * random.random())
            name = f"{key}-{sender}-{number}"
            fields = {
                "id": name,
                "order_key": key,
                "payload": {"work": name},
                "delay": random.choice([0, 0, 0, 10, 100]),
                "timeout": 5,
                "retry": {"delays": [random.choice([1, 10])], "max_attempts": 3},
                **DESTINATIONS[key],
                **random.choice([{}, {}, {}, {"receipt_timeout": 30}, {"expires_after": 20}]),
            }
            self._created[key][name] = result = self._api.request("POST", "/v1/deliveries", fields)
            require(result.is_ok, f"{name} was refused: {result.body}")
            if world.happens(0.3):
                self._tenant.start_client(lambda name=name: self._change(name))

    def _send_steadily(self):
        """Each is created at about the time when the one before it ends, so that joining races with leaving."""
        for name in (f"steady-{number}" for number in range(2 * DELIVERIES_PER_SENDER)):
            fields = {"id": name, "order_key": "steady", "payload": {"work": name}, "retry": {"delays": [1]}}
            self._created["steady"][name] = self._ok("POST", "/v1/deliveries", fields | DESTINATIONS["bare"])
            self._world.sleep(self._world.random.choice([0, SECOND, 3 * SECOND]))

    def _change(self, name):
        self._world.sleep(self._world.random.uniform(0, 20 * SECOND))
        if self._world.happens(0.6):
            self._api.request("DELETE", f"/v1/deliveries/{name}")
            if self._world.happens(0.5):
                self._undone.add(name)
                self._world.sleep(self._world.random.uniform(0, 10 * SECOND))
                self._bulk("replay", {"state": "cancelled", "ids": [name]})
        else:
            self._api.request("PATCH", f"/v1/deliveries/{name}", {"delay": 0})
