"""Calling the API as a client would. The caller learns only what the answer says."""

import json
from dataclasses import dataclass
from itertools import count

from pydantic_core import from_json

from postdate.local.gateway import http_event
from tests.simulation.world import SECOND, Violation

ROOT_KEY = "simulated"


@dataclass
class ApiResult:
    status: int | None
    """None if no answer came."""
    body: dict | None
    began: int
    ended: int
    was_unsure: bool = False
    """An earlier try got no answer or a 503, so the request may have taken effect whatever this answer says."""

    @property
    def is_ok(self):
        return self.status is not None and self.status < 300

    @property
    def may_have_applied(self):
        return self.is_ok or self.was_unsure


class Api:
    def __init__(self, sim):
        self._sim, self._world = sim, sim.world
        self._keys = count()
        self.key = ROOT_KEY

    def request(self, method, target, body=None, api_key=None):
        """Repeats the request, with one idempotency key, until it has an answer."""
        began, key = self._world.now, f"key-{next(self._keys)}"
        for tries in count():
            status, answer = self.try_once(method, target, body, api_key, key)
            if status not in (None, 503):
                if status in (400, 401, 403, 500):
                    raise Violation(f"{method} {target} was answered {answer}")
                return ApiResult(status, answer, began, self._world.now, was_unsure=tries > 0)
            self._world.sleep(self._world.random.uniform(0, 3 * SECOND))
        raise AssertionError

    def listed(self, target):
        items, cursor = [], ""
        while cursor is not None:
            page = self.request("GET", f"{target}&limit=100" + (cursor and f"&cursor={cursor}")).body
            items, cursor = items + page["items"], page["cursor"]
        return items

    def try_once(self, method, target, body=None, api_key=None, idempotency_key="once"):
        """The status and the body of the answer, or None twice if none came."""
        path, _, query = target.partition("?")
        headers = [("authorization", f"Bearer {api_key or self.key}"), ("idempotency-key", idempotency_key)]
        event = http_event(method, path, query, headers, json.dumps(body).encode() if body else b"")
        reply = self._sim.lambdas.invoke(self._sim.host.api, event)
        if reply is None or self._sim.injects("answer_lost"):
            self._world.note("client", method, target, "has no answer")
            return None, None
        status, answer = reply["statusCode"], self._read(target, reply["body"])
        self._world.note("client", method, target, status, answer.get("code") or answer.get("state"))
        if answer.get("cursor") and path.startswith(("/v1/bulk", "/v1/deliveries")):
            self._sim.occurred["continuation", f"cursor of {path}"] += 1
        return status, answer

    def _read(self, target, text):
        return from_json(text)
