"""An operator who rotates signing secrets and API keys by the documented steps, while requests are being sent."""

import base64
import hmac

from tests.simulation.actor import Actor
from tests.simulation.world import MINUTE, SECOND, require

VERIFIES = "a receiver that follows the steps verifies every request"
REVOKED = "a revoked key stops working within 10 seconds"
DELIVERIES = 12
SWITCH_AFTER_MS = MINUTE
_STACK, _ENDPOINT = "/v1/signing-secret", "/v1/endpoints/signed/secret"
_HOSTS = {_STACK: ("bare.test", "callbacks.test", "signed-bare.test"), _ENDPOINT: ("signed.test",)}


class Rotation(Actor):
    def set_up(self):
        self._ok("PUT", "/v1/endpoints/signed", {"url": "http://signed.test/hook"})
        self._installed = {path: [(0, self._read(path))] for path in _HOSTS}
        """For each secret, what its receivers were given and when. They verify with the latest one only."""

    def run(self):
        for path in _HOSTS:
            self._tenant.start_client(lambda path=path: self._rotate_secret(path))
        for number in range(DELIVERIES):
            self._tenant.start_client(lambda number=number: self._create(f"signed-{number}"))
        self._rotate_keys()

    def check(self):
        for path, hosts in _HOSTS.items():
            for arrival in (arrival for host in hosts for arrival in self._receivers.by_host[host]):
                secret = next(secret for since, secret in reversed(self._installed[path]) if since <= arrival.at)
                require(verifies(arrival, secret), f"{VERIFIES}: attempt {arrival.attempt} of {arrival.id}")

    def _read(self, path):
        return self._ok("GET", path).body["secret"]

    def _rotate_secret(self, path):
        world = self._world
        for _ in range(3):
            world.sleep(world.random.uniform(0, 2 * MINUTE))
            secret = old = self._installed[path][-1][1]
            while secret == old:
                # "If an answer is lost, read the secret rather than rotating again."
                status, answer = self._api.try_once("POST", f"{path}/rotate", {})
                secret = answer["secret"] if status == 200 else self._read(path)
            world.sleep(SWITCH_AFTER_MS + world.random.choice([0, MINUTE]) * world.random.random())
            self._installed[path].append((world.now, secret))

    def _create(self, name):
        random = self._world.random
        self._world.sleep(random.uniform(0, 7 * MINUTE))
        fields = {"id": name, "payload": {"work": name}, "delay": random.choice([0, 100]), "retry": {"delays": [20]}}
        destination = random.choice([{"endpoint": "signed"}, {"url": "http://signed-bare.test/hook"}])
        self._ok("POST", "/v1/deliveries", fields | destination)

    def _rotate_keys(self):
        world, old = self._world, None
        for _ in range(3):
            new = self._ok("POST", "/v1/keys", {"scope": "read"}).body
            self._ok("GET", "/v1/endpoints/signed/stats", api_key=new["key"])
            if old:
                self._ok("GET", "/v1/endpoints/signed/stats", api_key=old["key"])  # So that a worker has it cached.
                self._api.request("DELETE", f"/v1/keys/{old['id']}")
                world.sleep(10 * SECOND)
                for _ in range(4):
                    status, _ = self._api.try_once("GET", "/v1/endpoints/signed/stats", api_key=old["key"])
                    require(status in (401, 503, None), f"{REVOKED}: it was answered {status}")
            old = new
            world.sleep(world.random.uniform(0, 2 * MINUTE))


def verifies(arrival, secret):
    """As the Standard Webhooks specification has it, with none of Postdate's code."""
    signed = f"{arrival.headers['webhook-id']}.{arrival.headers['webhook-timestamp']}.".encode() + arrival.body
    signature = hmac.digest(base64.b64decode(secret.removeprefix("whsec_")), signed, "sha256")
    return f"v1,{base64.b64encode(signature).decode()}" in arrival.headers["webhook-signature"].split()
