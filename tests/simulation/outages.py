"""An endpoint whose receiver has outages, and what the breaker promises its deliveries."""

from itertools import pairwise

from tests.simulation.actor import Actor
from tests.simulation.network import Response
from tests.simulation.world import MINUTE, SECOND, require
from tests.support.rig import millis

NAME = "unsteady"
HOST = f"{NAME}.test"
DELIVERIES = 16
RETRY_DELAY_MS = 3 * MINUTE
NEVER_SOONER = "the breaker made a delivery die sooner"
NEVER_BLOCKED = "a backlog stays blocked"
_RECOVERY_MS = 15 * MINUTE


class Outages(Actor):
    """Nobody moves, cancels or replays these deliveries, so their retry plans alone say when they may die."""

    def __init__(self, tenant):
        super().__init__(tenant)
        self._max_attempts = {}
        self._is_down = False

    def set_up(self):
        limits = self._world.random.choice([{}, {"max_concurrency": 2}, {"rate_limit": {"count": 4, "per": 2}}])
        self._api.request("PUT", f"/v1/endpoints/{NAME}", {"url": f"http://{HOST}/hook", **limits})
        self._receivers.own_answers[HOST] = lambda arrival: Response(500 if self._is_down else 200)

    def run(self):
        world, random = self._world, self._world.random
        for number in range(DELIVERIES):
            self._tenant.start_client(lambda number=number: self._create(f"u{number}"))
        for _ in range(3):
            self._is_down = True
            world.sleep(random.uniform(MINUTE, 2 * MINUTE))
            self._is_down = False
            # Sometimes the receiver is back for just one request, so the retries that were brought forward fail.
            until, arrivals = world.now + MINUTE, self._receivers.by_host[HOST]
            seen, flaps = len(arrivals), world.happens(0.7)
            while world.now < until and not (flaps and len(arrivals) > seen):
                world.sleep(50)

    def check(self):
        give_up_at = self._world.now + _RECOVERY_MS
        while unfinished := self._recorder.unfinished & self._max_attempts.keys():
            require(self._world.now < give_up_at, f"{NEVER_BLOCKED}: {sorted(unfinished)}")
            self._world.sleep(5 * SECOND)
        for name, max_attempts in self._max_attempts.items():
            delivery = self._api.request("GET", f"/v1/deliveries/{name}").body
            if delivery["state"] == "dead":
                self._require_whole_plan(delivery, max_attempts)

    def _require_whole_plan(self, delivery, max_attempts):
        attempts = delivery["attempts"]
        if any(attempt["duration_ms"] is None for attempt in attempts):
            return  # The retry after a worker's death is immediate, with or without the breaker.
        times = [millis(attempt["started_at"]) for attempt in attempts]
        lived_ms = sum(later - earlier + 2 * self._sim.profile.skew_ms for earlier, later in pairwise(times))
        is_whole = len(attempts) >= max_attempts and lived_ms >= (max_attempts - 1) * RETRY_DELAY_MS
        require(is_whole, f"{NEVER_SOONER}: {delivery['id']} after {len(attempts)} attempts in {lived_ms} ms")

    def _create(self, name):
        random = self._world.random
        self._world.sleep(random.uniform(0, 2 * MINUTE))
        self._max_attempts[name] = max_attempts = random.choice([2, 2, 3])
        retry = {"delays": [RETRY_DELAY_MS / SECOND], "max_attempts": max_attempts}
        result = self._api.request("POST", "/v1/deliveries", {"id": name, "endpoint": NAME, "retry": retry})
        require(result.is_ok, f"{name} was refused: {result.body}")
