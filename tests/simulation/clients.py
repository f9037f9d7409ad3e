"""Clients that create, repeat, move, cancel and replay deliveries, and remember what they were told."""

from dataclasses import dataclass, field

from tests.simulation.api import Told
from tests.simulation.world import MINUTE, SECOND, require

FAR_AHEAD = 60 * 24 * 60 * MINUTE
RATE_COUNT, RATE_PER_MS, MAX_CONCURRENCY = 3, 8 * SECOND, 2
ENDPOINTS = {
    "paced": {"rate_limit": {"count": RATE_COUNT, "per": RATE_PER_MS / SECOND}},
    "narrow": {"max_concurrency": MAX_CONCURRENCY},
    "open": {},
}


@dataclass
class Act:
    kind: str
    told: Told
    due: int | None = None


@dataclass
class Story:
    id: str
    fields: dict
    acts: list = field(default_factory=list)

    def applied(self, *kinds):
        return [act for act in self.acts if act.kind in kinds and act.told.may_have_applied]


class Clients:
    def __init__(self, sim):
        self._sim, self._world, self._api = sim, sim.world, sim.api
        self._features = sim.weather.features
        self.stories = []
        self.pauses = []
        """Each is an endpoint, when its pause was answered, and when its resume was sent."""

    def set_up(self):
        for name, limits in ENDPOINTS.items() if "endpoints" in self._features else ():
            self._api.insist("PUT", f"/v1/endpoints/{name}", {"url": f"http://{name}.test/hook", **limits})

    def lives(self):
        """Each is one client's part in the storm."""
        bursts = [self._world.random.uniform(0, self._sim.weather.storm_ms / 2) for _ in range(6)]
        for number in range(self._sim.weather.deliveries):
            yield lambda number=number: self._one_delivery(number, self._world.random.choice(bursts))
        for name in ENDPOINTS if "endpoints" in self._features else ():
            yield lambda name=name: self._pause_and_resume(name)

    def _one_delivery(self, number, burst):
        world, random = self._world, self._world.random
        world.sleep(burst + random.choice([0, 0, 1]) * random.uniform(0, MINUTE))
        story = Story(f"d{number}", self._fields(number))
        self.stories.append(story)
        told = self._create(story)
        require(told.is_ok or told.body["code"] == "id_cancelled", f"{story.id} was refused: {told.body}")
        story.acts.append(Act("create", told, told.began if "debounce" in story.fields else story.fields["at"]))
        if world.chance(0.1):
            world.sleep(random.uniform(0, MINUTE))
            again = self._create(story)
            require(again.status == 200 or again.body.get("code") == "id_cancelled", f"{story.id} repeated: {again}")
        if world.chance(self._sim.weather.meddling):
            if world.chance(0.2):
                self._sim.start_client(lambda: self._meddle(story, ["move", "cancel"]))
            self._meddle(story, ["move", "cancel", "cancel", "replay", "replay"])

    def _create(self, story):
        if "bulk" not in self._features or self._world.chance(0.8):
            return self._api.insist("POST", "/v1/deliveries", story.fields)
        began = self._world.now
        while True:
            (item,) = self._api.insist("POST", "/v1/bulk/create", {"deliveries": [story.fields]}).body["items"]
            if item["status"] != 503:
                return Told(item["status"], item.get("delivery") or item["error"], began, self._world.now, True)

    def _fields(self, number):
        random, has = self._world.random, self._has
        fields = {
            "id": f"d{number}",
            "payload": {"work": number},
            "at": self._some_time(),
            "timeout": random.choice([5, 30]),
            "retry": {
                "delays": [random.choice([0, 2, 20])],
                "max_attempts": random.choice([1, 2, 4]),
                "on_unknown": random.random() < 0.8,
            },
        }
        if has("endpoints", 0.5):
            fields["endpoint"] = random.choice(list(ENDPOINTS))
        else:
            fields["url"] = "http://bare.test/hook"
        if has("receipts", 0.3):
            fields["receipt_timeout"] = 30
        if has("checks", 0.3) and fields.get("endpoint") != "paced":
            fields["check_url"] = f"http://{fields.get('endpoint', 'bare')}.test/check"
        if has("debounce", 0.25):
            fields["debounce"] = {"key": random.choice("abc"), "max_wait": random.choice([None, 60])}
        if has("callbacks", 0.3):
            fields["callback_url"], fields["callback_on"] = "http://callbacks.test/", ["dead", "delivered"]
        if has("expiry", 0.3):
            fields["expires_after"] = random.choice([10, 200])
        if has("precise", 0.3):
            fields["precise"] = True
        return fields

    def _has(self, feature, probability):
        return feature in self._features and self._world.chance(probability)

    def _some_time(self):
        random = self._world.random
        ahead = random.choices([0, 20 * SECOND, 3 * MINUTE, 9 * MINUTE, FAR_AHEAD], [4, 8, 4, 6, 0.3])[0]
        return round(self._world.now + ahead * random.uniform(0.6, 1))

    def _meddle(self, story, kinds):
        world, random, path = self._world, self._world.random, f"/v1/deliveries/{story.id}"
        due = story.fields["at"]
        for _ in range(random.randint(1, 3)):
            # Races are around the due time, and around the sweep that arms a parked row.
            moment = (
                random.choice([due, due, due - 5 * MINUTE, world.now])
                + random.choice([50, 4000, MINUTE]) * random.random()
            )
            world.sleep(min(moment - world.now, 10 * MINUTE))
            match kind := random.choice(kinds):
                case "move":
                    due = self._some_time()
                    story.acts.append(Act(kind, self._api.insist("PATCH", path, {"at": due}), due))
                case "cancel":
                    story.acts.append(Act(kind, self._api.insist("DELETE", path)))
                case "replay":
                    due = world.now
                    story.acts.append(Act(kind, self._api.insist("POST", f"{path}/replay"), due))

    def _pause_and_resume(self, name):
        world = self._world
        for _ in range(world.random.randrange(3)):
            world.sleep(world.random.uniform(0, 3 * MINUTE))
            paused = self._api.insist("POST", f"/v1/endpoints/{name}/pause")
            world.sleep(world.random.uniform(0, 2 * MINUTE))
            self.pauses.append((name, paused.ended, world.now))
            self._api.insist("POST", f"/v1/endpoints/{name}/resume", {"retry_now": world.chance(0.5)})
