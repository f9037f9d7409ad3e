"""A receiver that is well, down, refusing or gone by turns."""

from tests.simulation.network import Response
from tests.simulation.world import MINUTE, SECOND

BURST = 3
RETRY = {"delays": [1], "max_attempts": 2}
"""A burst with these retries is just enough to make an endpoint `failing`."""
_TURNS = 6
_REQUESTS_IN_A_TURN = {500: 5, 400: BURST, 410: 1, 200: 1}
"""By the receiver's status. The last of them is likely to change the endpoint's health."""


class Moods:
    def __init__(self, tenant, *hosts):
        self._tenant, self._world = tenant, tenant.sim.world
        self._status, self._requests_left = 200, 0
        for host in hosts:
            tenant.receivers.own_answers[host] = self._answer

    def take_turns(self, send, *react):
        """In each turn, `send` causes requests, and each of `react` runs about when the last of them is answered."""
        world, random = self._world, self._world.random
        ends_at = world.now + self._tenant.sim.profile.fault_phase_ms - 2 * MINUTE
        for turn in range(_TURNS):
            self._status = random.choice([500, 500, 500, 500, 400, 410, 410, 200] if turn else [500])
            self._requests_left, give_up_at = _REQUESTS_IN_A_TURN[self._status], min(world.now + 3 * MINUTE, ends_at)
            send(turn)
            while self._requests_left > 0 and world.now < give_up_at:
                world.sleep(100)
            for task in react:
                self.soon(task)
            world.sleep(random.choice([5 * SECOND, 20 * SECOND, MINUTE]))
        self._status = 200

    def soon(self, task):
        def run():
            random = self._world.random
            self._world.sleep(random.choice([100, SECOND, 5 * SECOND, 30 * SECOND]) * random.random())
            task()

        self._tenant.start_client(run)

    def _answer(self, arrival):
        self._requests_left -= 1
        return Response(self._status, after_ms=self._world.random.choice([20, 100, 600]))
