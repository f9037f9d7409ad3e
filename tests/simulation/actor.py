"""What the users of one feature have in common. Each makes its own calls in one tenant, and checks its promises."""

from tests.simulation.world import MINUTE, SECOND, Violation, require


class Actor:
    def __init__(self, tenant):
        self._tenant, self._sim, self._world = tenant, tenant.sim, tenant.sim.world
        self._api, self._recorder, self._receivers = tenant.api, tenant.recorder, tenant.receivers

    def set_up(self):
        """Runs before faults are injected."""

    def run(self):
        """Runs while they are."""
        raise NotImplementedError

    def wait_for_catch_up(self):
        """Runs after a blackout, for work that needs more than the time that every delivery has to recover."""

    def check(self):
        raise NotImplementedError

    def delete(self):
        """Stops whatever would go on by itself."""

    def _ok(self, method, target, body=None, **options):
        result = self._api.request(method, target, body, **options)
        if not result.is_ok:
            raise Violation(f"{method} {target} was refused: {result.body}")
        return result

    def _bulk(self, action, selectors):
        """Follows the cursor to the end, and gives the first answer."""
        first = latest = self._ok("POST", f"/v1/bulk/{action}", selectors).body
        while latest["cursor"] is not None:
            latest = self._ok("POST", f"/v1/bulk/{action}", {**selectors, "cursor": latest["cursor"]}).body
        return first

    def _wait_for(self, ids, promise):
        """Each of them may wait for the one before it, so the time allowed starts again when one finishes."""
        left, give_up_at = None, 0
        while unfinished := self._recorder.unfinished & set(ids):
            if unfinished != left:
                left, give_up_at = unfinished, self._world.now + 17 * MINUTE
            require(self._world.now < give_up_at, f"{promise}: {sorted(unfinished)} are still pending")
            self._world.sleep(5 * SECOND)
