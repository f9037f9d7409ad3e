"""A schedule whose receiver is down while faults are injected, and whose own retries are hours apart."""

from tests.simulation.actor import Actor
from tests.simulation.network import Response
from tests.simulation.world import MINUTE, require
from tests.support.rig import millis

COMES_BACK = "a schedule comes back with its receiver"
ONE_FOR_EACH_WINDOW = "a batch gets at most one extra attempt for each window"
_PATH = "/v1/schedules/retrying"
_EVERY_MS = 2 * MINUTE
_MAX_ATTEMPTS = 10


class RetryingRuns(Actor):
    def set_up(self):
        self._is_down = True
        self._receivers.own_answers["retrying.test"] = lambda arrival: Response(500 if self._is_down else 200)
        definition = {
            "url": "http://retrying.test/hook",
            "every": _EVERY_MS / 1000,
            "overlap": self._world.random.choice(["skip", "queue"]),
            "retry": {"delays": ["6h"], "max_attempts": _MAX_ATTEMPTS},
        }
        self._ok("PUT", _PATH, definition)

    def run(self):
        self._world.sleep(self._world.random.uniform(3 * MINUTE, 10 * MINUTE))
        self._is_down = False

    def wait_for_catch_up(self):
        self._world.sleep(10 * MINUTE)

    def check(self):
        settled_by = self._world.now - 2 * _EVERY_MS
        runs = [run for run in self._api.listed(f"{_PATH}/runs?") if millis(run["window"]) < settled_by]
        unfinished = [run for run in runs if run["status"] in ("waiting", "running")]
        require(not unfinished and runs[0]["status"] == "succeeded", f"{COMES_BACK}: {unfinished or runs[0]}")
        for run in (run for run in runs if run["delivery_id"]):
            attempts = self._ok("GET", f"/v1/deliveries/{run['delivery_id']}").body["attempts"]
            # After a worker's death, the plan's own retry is due at once.
            extra = sum(attempt["outcome"] != "unknown" for attempt in attempts[:-1])
            windows = (
                millis(attempts[-1]["started_at"]) + self._sim.profile.skew_ms * 2 - millis(run["window"])
            ) // _EVERY_MS
            require(extra <= windows, f"{ONE_FOR_EACH_WINDOW}: {run['id']} had {extra} in {windows} windows")

    def delete(self):
        self._api.request("DELETE", _PATH)
