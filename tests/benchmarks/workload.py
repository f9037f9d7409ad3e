"""The small delivery that the benchmarks send, and the stack that they send it through."""

from contextlib import closing
from unittest.mock import patch

from postdate.contract.limits import MAX_BULK_CREATES
from postdate.local.emulator import ministack
from postdate.server.store.shards import DEFAULT_SHARDS
from tests.support.receiver import Say
from tests.support.rig import Rig

TENANT = "customer:1234567"
PAYLOAD = {"type": "trial.ending", "note": "x" * 167}  # 200 bytes of JSON.
ACCEPTED = Say(200, b"ok", {"X-Request-Id": "6f1c1f0e-8a4b-4c57-9d35-0b6f3f1f8c2a"})
"""A receiver's request id is kept in the ledger, so it counts towards the row's size."""


def small(receiver, **fields):
    """The path pads the URL to the length of a real one, about 60 characters."""
    return {"url": f"{receiver.origin}/app.example.com/webhooks/trial-ending", "payload": PAYLOAD, **fields}


def deployed_rig(**options):
    """A rig with as many shards as a deployed stack. Local mode has one."""
    return closing(Rig(ministack, parameters={"Shards": DEFAULT_SHARDS}, **options))


def in_tenant(rig, name):
    """Makes the tenant. What it gives has the rig's calls to the API."""
    return rig if name == "default" else rig.tenant(name)


def caches_kept(rig):
    """Caches also expire by the real time that passes, which would add calls to a count on a slow machine."""
    return patch.multiple(rig.clock, monotonic=lambda: 0.0, wall=rig.clock.now)


def create_in_bulk(api, deliveries):
    ids = []
    for start in range(0, len(deliveries), MAX_BULK_CREATES):
        answer = api.post("/v1/bulk/create", json={"deliveries": deliveries[start : start + MAX_BULK_CREATES]})
        for item in answer.raise_for_status().json()["items"]:
            assert item["status"] == 202, item
            ids.append(item["delivery"]["id"])
    return ids
