"""Clients who replace a delivery with PUT just as it falls due, and the form that its receiver must get."""

from tests.simulation.actor import Actor
from tests.simulation.world import MINUTE, SECOND, require

ONE_FORM = "a receiver gets the form that was last accepted, never a mix"
DELIVERIES = 10
_HOSTS = {"url": "replaced-bare.test", "endpoint": "replaced.test"}


class Replacers(Actor):
    def set_up(self):
        limit = self._world.random.choice([{}, {"max_concurrency": 1}, {"rate_limit": {"count": 1, "per": 2}}])
        self._ok("PUT", "/v1/endpoints/replaced", {"url": "http://replaced.test/hook", **limit})
        self._accepted = {}
        """For each id, the last form that was answered with a 200 or a 202."""
        self._cancelled = set()

    def run(self):
        for number in range(DELIVERIES):
            self._tenant.start_client(lambda number=number: self._keep_replacing(f"replaced-{number}"))

    def check(self):
        self._wait_for(self._accepted, ONE_FORM)
        for name, form in self._accepted.items():
            wanted = _HOSTS["url" if "url" in form else "endpoint"], form["headers"]["X-Form"], form["payload"]
            for arrival in self._receivers.requests[name]:
                sent = arrival.host, arrival.headers["x-form"], arrival.json()
                require(sent == wanted, f"{ONE_FORM}: {name} came as {sent}, not {wanted}")
                require(arrival.at + self._sim.profile.skew_ms >= form["at"], f"{ONE_FORM}: {name} came early")
            is_cancelled = self._recorder.states[name][-1][1] == "cancelled"
            require(name in self._cancelled or not is_cancelled, f"{ONE_FORM}: {name} stayed cancelled")

    def _keep_replacing(self, name):
        world, random, path = self._world, self._world.random, f"/v1/deliveries/{name}"
        world.sleep(random.uniform(0, 2 * MINUTE))
        for number in range(4):
            form = {
                "at": round(world.now + random.choice([2 * SECOND, 20 * SECOND, 6 * MINUTE])),
                "headers": {"X-Form": str(number)},
                "payload": {"work": f"{name} form {number}"},
                "retry": {"delays": [2], "max_attempts": 3},
                **random.choice([{"url": "http://replaced-bare.test/hook"}, {"endpoint": "replaced"}]),
            }
            result = self._api.request("PUT", path, form)
            if not result.is_ok:
                require(result.body["code"] == "already_started", f"{name} was refused: {result.body}")
                return
            self._accepted[name] = form
            self._cancelled.discard(name)
            world.sleep(min(form["at"] - world.now + random.uniform(-1500, 1000), MINUTE))
            if world.happens(0.2):
                self._api.request("DELETE", path)
                self._cancelled.add(name)
