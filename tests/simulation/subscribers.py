"""A tenant's subscribers to Postdate's own events, and an endpoint and a schedule that give them plenty to hear."""

from functools import partial
from itertools import count

from tests.simulation.actor import Actor
from tests.simulation.moods import BURST, RETRY, Moods
from tests.simulation.network import Response
from tests.simulation.world import MINUTE, SECOND

FAILING, CATCH_ALL = "failing-subscriber", "catch-all"
SUBSCRIBERS = {
    "on-call": ["postdate.*"],
    "by-name": ["postdate.endpoint.disabled", "postdate.run.missed"],
    FAILING: ["postdate.endpoint.*"],
}
_ENDPOINT, _SCHEDULE = "/v1/endpoints/moody", "/v1/schedules/doomed"


class Subscribers(Actor):
    def set_up(self):
        self._moods, self._versions = Moods(self._tenant, "moody.test"), count()
        self._failure = self._world.random.choice([500, 500, 400])
        for name, topics in SUBSCRIBERS.items():
            self._subscribe(name, topics, retry=RETRY if name == FAILING else {"delays": [5], "max_attempts": 50})
        self._receivers.own_answers[f"{FAILING}.test"] = self._fail
        # Neither of these may get any.
        self._subscribe(CATCH_ALL, ["*"])
        if not self._tenant.is_default:
            self._subscribe("curious", ["postdate.*", "postdate.endpoint.failing"], portal=True)
        self._put()
        self._receivers.own_answers["doomed.test"] = lambda arrival: Response(400, after_ms=2 * SECOND)

    def run(self):
        self._tenant.start_client(self._run_a_schedule)
        self._moods.take_turns(self._send, self._intervene, self._intervene)

    def check(self):
        """The promises span tenants, so own_events.py has them. This lets out whatever a pause still holds."""
        if self._api.request("GET", _ENDPOINT).body.get("state") == "paused":
            self._ok("POST", f"{_ENDPOINT}/resume")

    def _subscribe(self, name, topics, **settings):
        self._ok("PUT", f"/v1/endpoints/{name}", {"url": f"http://{name}.test/hook", "topics": topics, **settings})
        self._receivers.own_answers[f"{name}.test"] = self._accept

    def _accept(self, arrival):
        return Response(503 if self._world.happens(self._sim.faults.receiver_trouble / 2) else 200)

    def _fail(self, arrival):
        """It never mends. A rare success makes it recover and fail again, as an endless chain would need."""
        return Response(200 if self._world.happens(0.1) else self._failure)

    def _send(self, turn):
        for number in range(BURST + self._world.random.randrange(2)):
            self._tenant.start_client(partial(self._create, f"moody-{turn}-{number}", "moody"))
        if self._world.happens(0.3):  # What comes of this attempt does raise an event.
            self._moods.soon(partial(self._create, f"plain-{turn}", FAILING))

    def _create(self, name, endpoint):
        fields = {"id": name, "endpoint": endpoint, "payload": {"work": name}, "retry": RETRY}
        self._api.request("POST", "/v1/deliveries", fields)  # It is refused while its endpoint is deleted.

    def _put(self):
        self._ok("PUT", _ENDPOINT, {"url": f"http://moody.test/hook-{next(self._versions)}"})

    def _intervene(self):
        request, random = self._api.request, self._world.random
        match random.choice(["resume", "resume", "retry", "pause", "url", "headers", "describe", "recreate"]):
            case "resume":
                request("POST", f"{_ENDPOINT}/resume")
            case "retry":
                request("POST", f"{_ENDPOINT}/resume", {"retry_now": True})
            case "pause":
                request("POST", f"{_ENDPOINT}/pause")
                self._moods.soon(partial(request, "POST", f"{_ENDPOINT}/resume"))
            case "url":
                self._put()
            case "headers":
                request("PATCH", _ENDPOINT, {"headers": {"x-token": str(next(self._versions))}})
            case "describe":
                request("PATCH", _ENDPOINT, {"description": str(next(self._versions))})
            case "recreate":
                request("DELETE", _ENDPOINT)
                self._put()

    def _run_a_schedule(self):
        """Each run fails, the windows of a pause are missed, and then some of both are taken up again and dropped."""
        world, request, began = self._world, self._api.request, self._world.now
        definition = {"url": "http://doomed.test/hook", "every": 60, "catch_up": "none", "retry": RETRY}
        self._ok("PUT", _SCHEDULE, definition)
        world.sleep(world.random.uniform(2 * MINUTE, 3 * MINUTE))
        request("POST", f"{_SCHEDULE}/pause")
        world.sleep(world.random.uniform(MINUTE, 3 * MINUTE))
        request("POST", f"{_SCHEDULE}/resume")
        request("POST", f"{_SCHEDULE}/backfill", {"since": began, "until": world.now})
        request("DELETE", f"{_SCHEDULE}/runs?status=waiting")
        world.sleep(world.random.uniform(0, MINUTE))
        request("DELETE", _SCHEDULE)
