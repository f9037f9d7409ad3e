"""A shop that publishes to its customer, the customer in the portal, and an operator who gets in between."""

from functools import partial
from itertools import count

from tests.simulation.actor import Actor
from tests.simulation.clients import FAR_AHEAD
from tests.simulation.moods import BURST, RETRY, Moods
from tests.simulation.network import Response
from tests.simulation.portal_watch import AT_MOST_20, HIDDEN, MOST_ENDPOINTS, PortalWatch
from tests.simulation.promises import RECOVERY_MS
from tests.simulation.world import MINUTE, SECOND, require

WHOLE_LOG = "the portal's log has each delivery that fell due, once"
RECOVERS = "a recover sends every dead letter again"
REVOKED = "a revoked link stops working at once"
_TOPIC = "invoice.paid"
_HOSTS = ("customer.test", "moved.test")
_LINK = {"topics": {_TOPIC: "An invoice was paid."}, "expires_after": "1d"}
_SCHEDULE = "/v1/schedules/digest"


class Customer(Actor):
    def __init__(self, tenant):
        super().__init__(tenant)
        self._watch, self._moods, self._numbers = PortalWatch(tenant), Moods(tenant, *_HOSTS), count()

    def set_up(self):
        self._token = self._tenant.portal_token = self._ok("POST", "/v1/portal-links", _LINK).body["token"]
        self._name = self._portal("POST", "/endpoints", {"url": "http://customer.test/hook"}).body["name"]
        self._path = f"/endpoints/{self._name}"
        self._ok("PUT", "/v1/endpoints/staff", {"url": "http://staff.test/hook", "topics": [_TOPIC]})
        self._receivers.own_answers["staff.test"] = lambda arrival: Response(200)
        self._ok("PUT", "/v1/endpoints/temporary", {"url": "http://customer.test/", "topics": [_TOPIC], "portal": True})
        while len(self._watch.states) < MOST_ENDPOINTS - 2:
            self._add_as_an_operator()

    def run(self):
        for task in (self._crowd, self._pause, self._revoke_a_link, self._leave):
            self._tenant.start_client(task)
        self._ok("PUT", _SCHEDULE, {"endpoint": self._name, "every": 60, "stale_after": 60, "retry": RETRY})
        self._moods.take_turns(self._send, self._act, self._act, self._look)
        self._api.request("DELETE", _SCHEDULE)

    def check(self):
        watch = self._watch
        self._recover_for_good()
        now = self._world.now
        expected = sorted(name for name in watch.deliveries_to(self._name) if not watch.why_hidden(name, now, now))
        logged = sorted(delivery["id"] for delivery in self._log("any"))
        require(logged == expected, f"{WHOLE_LOG}: it is wrong about {sorted({*logged} ^ {*expected}) or logged}")
        for name in watch.deliveries_to(self._name) + watch.deliveries_to("staff")[:2]:
            if watch.why_hidden(name, now, now):
                self._try(name, "GET")
        # No place has been lost to a request that failed.
        while self._add().is_ok:
            pass
        listed = sorted(endpoint["name"] for endpoint in self._portal("GET", "/endpoints").body["items"])
        require(listed == sorted(watch.states) and len(listed) == MOST_ENDPOINTS, f"{AT_MOST_20}: it lists {listed}")

    # The shop and its operator

    def _send(self, turn):
        random = self._world.random
        for _ in range(BURST):
            self._tenant.start_client(partial(self._publish, 0))
        self._tenant.start_client(partial(self._publish, random.choice([20 * SECOND, 3 * MINUTE, FAR_AHEAD])))

    def _publish(self, delay_ms):
        world, name = self._world, f"invoice-{next(self._numbers)}"
        event = {"id": name, "payload": {"work": name}, "tag": name, "at": world.now + delay_ms, "retry": RETRY}
        if world.happens(0.2):
            event["retry"] = {"delays": [1, 90], "max_attempts": 3}  # So that a resend finds one that waits.
        self._ok("POST", f"/v1/topics/{_TOPIC}", event)
        world.sleep(world.random.uniform(0, 30 * SECOND))
        match world.random.choice(["cancel", "erase", "move", None, None, None]):
            case "cancel" | "erase" as action:
                self._bulk(action, {"tag": name})
            case "move":
                for copy in self._api.listed(f"/v1/deliveries?tag={name}&endpoint={self._name}"):
                    self._api.request("PATCH", f"/v1/deliveries/{copy['id']}", {"delay": world.random.choice([0, 100])})

    def _pause(self):
        world = self._world
        world.sleep(world.random.uniform(0, 4 * MINUTE))
        self._ok("POST", f"/v1{self._path}/pause")
        self._count("recover in a pause", self._recover().may_have_applied)
        world.sleep(world.random.uniform(0, 2 * MINUTE))
        self._watch.is_resuming = True
        self._ok("POST", f"/v1{self._path}/resume")
        self._watch.is_resuming = False

    def _revoke_a_link(self):
        link = self._ok("POST", "/v1/portal-links", _LINK).body
        self._ok("GET", "/v1/portal", api_key=link["token"])
        self._api.request("DELETE", f"/v1/portal-links/{link['id']}")
        status, _ = self._api.try_once("GET", "/v1/portal", api_key=link["token"])
        require(status in (401, 503, None), f"{REVOKED}: it was answered {status}")

    def _add_as_an_operator(self):
        settings = {"url": "http://spare.test/hook", "portal": True}
        return self._api.request("PUT", f"/v1/endpoints/spare-{next(self._numbers)}", settings)

    def _open_to_the_portal(self):
        path = f"/v1/endpoints/spare-{next(self._numbers)}"
        self._ok("PUT", path, {"url": "http://spare.test/hook"})
        return self._api.request("PATCH", path, {"portal": True})

    def _crowd(self):
        """More are added at once than there is room for, in each of the ways, while one is deleted."""

        def add(how):
            result = how()
            require(result.is_ok or result.body["code"] == "too_many_endpoints", f"{AT_MOST_20}: {result.body}")
            self._count("endpoint added" if result.is_ok else "21st endpoint refused")

        for _ in range(2):
            self._world.sleep(self._world.random.uniform(0, 2 * MINUTE))
            for how in (self._add, self._add, self._add_as_an_operator, self._open_to_the_portal):
                self._tenant.start_client(partial(add, how))
            self._delete(next(name for name in self._watch.states if name.startswith("spare-")))

    # The customer

    def _portal(self, method, path, body=None):
        return self._api.request(method, f"/v1/portal{path}", body, self._token)

    def _add(self):
        return self._portal("POST", "/endpoints", {"url": "http://spare.test/hook", "topics": []})

    def _delete(self, name):
        self._count("endpoint deleted", self._portal("DELETE", f"/endpoints/{name}").is_ok)

    def _leave(self):
        self._world.sleep(self._world.random.uniform(0, 2 * MINUTE))
        self._delete("temporary")

    def _recover(self):
        return self._portal("POST", f"{self._path}/recover")

    def _act(self):
        random, number = self._world.random, next(self._numbers)
        match action := random.choice(["new URL", "new headers", "test", "recover", "recover"]):
            case "new URL":
                patch = {"url": f"http://{random.choice(_HOSTS)}/hook-{number}", "headers": {"x-token": None}}
                result = self._portal("PATCH", self._path, patch)
            case "new headers":
                result = self._portal("PATCH", self._path, {"headers": {"x-token": str(number)}})
            case "test":
                result = self._portal("POST", f"{self._path}/test")
            case "recover":
                result = self._recover()
        require(result.is_ok or result.body["code"] in ("too_soon", "endpoint_disabled"), f"{action}: {result.body}")
        self._count(action, result.is_ok)

    def _look(self):
        random = self._world.random
        self._log(random.choice(["any", "any", "pending", "retrying", "delivered", "dead"]))
        # It has been given ids that the portal would never show it.
        for endpoint, most in ((self._name, 4), ("staff", 1)):
            ids = self._watch.deliveries_to(endpoint)
            for name in random.sample(ids, min(len(ids), most)):
                self._try(name, random.choice(["GET", "POST"]))
        status = self._portal("GET", "/endpoints/staff/deliveries").status
        require(status == 404, f"{HIDDEN}: the log of an internal endpoint was answered {status}")

    def _log(self, state):
        deliveries, cursor = [], ""
        while cursor is not None:
            query = f"state={state}&limit=8" + (cursor and f"&cursor={cursor}")
            page = self._portal("GET", f"{self._path}/deliveries?{query}")
            require(page.is_ok, f"{WHOLE_LOG}: {page.body}")
            for delivery in page.body["items"]:
                self._require_visible(delivery["id"], page)
            deliveries, cursor = deliveries + page.body["items"], page.body["cursor"]
        self._count("delivery shown in a log", len(deliveries))
        return deliveries

    def _try(self, name, method):
        """Reads it or resends it. Any answer but a 404 shows that it exists."""
        result = self._portal(method, f"/deliveries/{name}" + ("/resend" if method == "POST" else ""))
        if result.status != 404:
            self._require_visible(name, result)
            self._count("resend", result.status == 202)
        elif reason := self._watch.why_hidden(name, result.began, result.ended):
            self._count(f"delivery hidden as {reason}")

    def _require_visible(self, name, result):
        reason = self._watch.why_hidden(name, result.began, result.ended)
        require(not reason, f"{HIDDEN}: it showed {name}, which is {reason}")

    def _recover_for_good(self):
        """The receiver is well by now. A test has expired, so it stays dead."""
        world, give_up_at = self._world, self._world.now + RECOVERY_MS
        self._wait_for(self._watch.deliveries_to(self._name), RECOVERS)
        world.sleep(SECOND)
        dead = [delivery["id"] for delivery in self._log("dead") if not delivery["is_test"]]
        reopenings = {name: self._recorder.reopenings(name) for name in dead}
        result = self._recover()
        require(result.is_ok, f"{RECOVERS}: {result.body}")
        while left := [name for name in dead if self._recorder.states[name][-1][1] != "delivered"]:
            require(world.now < give_up_at + RECOVERY_MS, f"{RECOVERS}: {left} were not delivered")
            world.sleep(5 * SECOND)
        for name in dead:
            require(self._recorder.reopenings(name) == reopenings[name] + 1, f"{RECOVERS}, once: {name}")
        self._count("dead letter recovered", len(dead))

    def _count(self, name, times=1):
        self._sim.occurred["portal", name] += times
