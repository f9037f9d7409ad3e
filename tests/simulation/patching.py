"""An endpoint with paths and OAuth, whose headers two operators patch at once while its tokens are being revoked."""

import json

from postdate.server.store import keys
from postdate.server.store.items import value_of
from tests.simulation.actor import Actor
from tests.simulation.network import Response
from tests.simulation.world import MINUTE, SECOND, require

PATCHES_HOLD = "every patch takes effect, within 2 seconds"
SIGNED_IN = "a request has its path and a token that was granted"
DELIVERIES = 12
_PATH = "/v1/endpoints/crm"
_HEADERS = ("x-first", "x-second")


class Patchers(Actor):
    def set_up(self):
        auth = {"type": "oauth2", "token_url": "http://tokens.test/", "client_id": "shop", "client_secret": "s3cret"}
        settings = {"url": "http://crm.test/api", "allow_paths": True, "auth": auth}
        self._ok("PUT", _PATH, {**settings, "headers": dict.fromkeys(_HEADERS, "0")})
        self._stored_at = {header: {0: 0} for header in _HEADERS}
        """For each header, when the table first held each value. A patch is answered later than that."""
        self._tenant.listeners.append(self._note_change)
        self._granted, self._revoked, self._ids = set(), set(), [f"crm-{number}" for number in range(DELIVERIES)]
        self._receivers.services["tokens.test"] = self._grant
        self._receivers.own_answers["crm.test"] = self._answer

    def run(self):
        moments = sorted(self._world.random.uniform(0, 5 * MINUTE) for _ in range(4))
        for header in _HEADERS:
            self._tenant.start_client(lambda header=header: self._patch(header, moments))
        for name in self._ids:
            self._tenant.start_client(lambda name=name: self._create(name, self._world.random.choice(moments)))

    def check(self):
        self._wait_for(self._ids, SIGNED_IN)
        for arrival in self._receivers.by_host["crm.test"]:
            has_token = arrival.headers.get("authorization") in self._granted
            require(has_token and arrival.path == f"/api/contacts/{arrival.id}", f"{SIGNED_IN}: {arrival.id}")
            claimed_at = max(at for at in self._recorder.times_of(arrival.id, "sending") if at <= arrival.at)
            for header, stored_at in self._stored_at.items():
                oldest = max(value for value, at in stored_at.items() if at + 2 * SECOND < claimed_at)
                sent = int(arrival.headers[header])
                require(sent >= oldest, f"{PATCHES_HOLD}: {arrival.id} had {header} {sent}, not {oldest}")

    def _note_change(self, key, item):
        if item and key == keys.endpoint(self._tenant.qualified("crm")):
            headers = json.loads(value_of(item, "doc"))["settings"]["headers"]
            for header in _HEADERS:
                self._stored_at[header].setdefault(int(headers[header]), self._world.now)

    def _patch(self, header, moments):
        began = self._world.now
        for value, moment in enumerate(moments, 1):
            self._world.sleep(began + moment - self._world.now)
            self._ok("PATCH", _PATH, {"headers": {header: str(value)}})
            require(value in self._stored_at[header], f"{PATCHES_HOLD}: {header} was never {value}")
            if self._world.happens(0.3):
                self._revoked |= self._granted

    def _create(self, name, moment):
        self._world.sleep(moment + self._world.random.uniform(-2 * SECOND, 8 * SECOND))
        fields = {"id": name, "endpoint": "crm", "path": f"/contacts/{name}", "payload": {"work": name}}
        self._ok("POST", "/v1/deliveries", {**fields, "retry": {"delays": [5], "max_attempts": 3}})

    def _grant(self, arrival):
        if self._world.happens(self._sim.faults.receiver_trouble / 2):
            return Response(503)
        token = f"token-{len(self._granted)}{self._tenant.mark}"
        self._granted.add(f"Bearer {token}")
        return Response(200, body=json.dumps({"access_token": token, "expires_in": 120}).encode())

    def _answer(self, arrival):
        return Response(401 if arrival.headers.get("authorization") in self._revoked else 200)
