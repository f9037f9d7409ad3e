"""Clients with large bodies, who create, replace, publish and erase, and must always get them back whole."""

from random import Random

from tests.simulation.actor import Actor
from tests.simulation.bucket import WHOLE
from tests.simulation.world import MINUTE, require

SUBSCRIBERS = [f"large-{number}" for number in range(3)]
DELIVERIES = 8


def large_payload(work):
    """Over the limit for a row, even after compression."""
    return {"work": work, "filler": Random(work).randbytes(4000).hex()}


class LargeBodies(Actor):
    def __init__(self, tenant):
        super().__init__(tenant)
        self._kept = {}
        """For each delivery that was accepted and not erased: the payload that it has."""

    def set_up(self):
        for name in SUBSCRIBERS:
            self._api.request("PUT", f"/v1/endpoints/{name}", {"url": "http://large.test/hook", "topics": ["large"]})

    def run(self):
        for number in range(DELIVERIES):
            self._tenant.start_client(lambda number=number: self._one_delivery(f"large-{number}"))
        self._tenant.start_client(self._one_event)
        self._tenant.start_client(self._one_schedule)

    def check(self):
        self._sim.bucket.require_whole()
        for delivery_id, payload in self._kept.items():
            shown = self._api.request("GET", f"/v1/deliveries/{delivery_id}").body
            require(shown.get("payload") == payload, f"{WHOLE}: {delivery_id} reads back without it")
        for arrival in self._receivers.by_host["large.test"]:
            sent = arrival.json().get("payload") or arrival.json()
            require(sent == large_payload(sent["work"]), f"{WHOLE}: {arrival.id} was sent with another")

    def delete(self):
        self._api.request("DELETE", "/v1/schedules/large")

    def _one_delivery(self, delivery_id):
        world, api, random = self._world, self._api, self._world.random
        world.sleep(random.uniform(0, 4 * MINUTE))
        path = f"/v1/deliveries/{delivery_id}"
        fields = {"id": delivery_id, "url": "http://large.test/hook", "delay": random.choice([0, 60, 200])}
        fields |= {"payload": large_payload(delivery_id), "retry": {"delays": [2], "max_attempts": 2}}
        created = api.request("POST", "/v1/deliveries", fields)
        require(created.is_ok, f"{delivery_id} was refused: {created.body}")
        self._kept[delivery_id] = fields["payload"]
        world.sleep(random.uniform(0, MINUTE))
        if world.happens(0.5):
            replaced = api.request("PUT", path, {**fields, "payload": large_payload(f"{delivery_id} again")})
            if replaced.is_ok:
                self._kept[delivery_id] = large_payload(f"{delivery_id} again")
        if world.happens(0.3):
            api.request("POST", "/v1/bulk/erase", {"ids": [delivery_id]})
            del self._kept[delivery_id]

    def _one_event(self):
        world, payload = self._world, large_payload("event")
        world.sleep(world.random.uniform(0, 4 * MINUTE))
        event = {"id": "large", "payload": payload, "delay": 120, "retry": {"delays": [2], "max_attempts": 2}}
        erased, *others = self._api.request("POST", "/v1/topics/large", event).body["items"]
        self._kept.update({copy["id"]: payload for copy in others})
        world.sleep(world.random.uniform(0, MINUTE))
        self._api.request("POST", "/v1/bulk/erase", {"ids": [erased["id"]]})

    def _one_schedule(self):
        settings = {"url": "http://large.test/hook", "every": "30d", "retry": {"delays": [2], "max_attempts": 2}}
        for form in ("first", "second"):
            self._api.request("PUT", "/v1/schedules/large", {**settings, "payload": large_payload(form)})
            self._api.request("POST", "/v1/schedules/large/trigger")
            self._world.sleep(self._world.random.uniform(0, MINUTE))
