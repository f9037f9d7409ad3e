import asyncio
import inspect

import httpx
import pytest

from postdate import AsyncClient, Client
from tests.support.rig import ROOT_KEY

URL = "https://postdate.test"


class Wire:
    """Between a client and the rig, where a test sees each request and can make the next ones fail."""

    def __init__(self, rig):
        self.rig, self.requests, self.waits, self._faults = rig, [], [], []
        self.transport = httpx.MockTransport(self._carry)

    def inject(self, *faults):
        """Each is a response or an error in the server's place, a function of (request, forward), or None."""
        self._faults += faults

    def _carry(self, request):
        self.requests.append(request)
        forward, fault = self.rig.transport.handle_request, self._faults.pop(0) if self._faults else None
        if isinstance(fault, Exception):
            raise fault
        return fault(request, forward) if callable(fault) else fault or forward(request)


def lose_answer(request, forward):
    forward(request)
    raise httpx.ReadError("connection reset")


class Awaited:
    """An AsyncClient that a test calls like a Client."""

    def __init__(self, client):
        self._client = client

    def for_tenant(self, tenant):
        return Awaited(self._client.for_tenant(tenant))

    def __getattr__(self, name):
        def call(*arguments, **options):
            made = getattr(self._client, name)(*arguments, **options)
            return asyncio.run(made) if inspect.iscoroutine(made) else iter(asyncio.run(_collect(made)))

        return call


async def _collect(items):
    return [item async for item in items]


@pytest.fixture
def wire(quick_rig, monkeypatch):
    made = Wire(quick_rig)

    async def wait(seconds):
        made.waits.append(seconds)

    monkeypatch.setattr("postdate.client.operations.sleep", made.waits.append)
    monkeypatch.setattr("postdate.client.operations.asyncio.sleep", wait)
    return made


@pytest.fixture
def client(wire):
    return Client(URL, ROOT_KEY, transport=wire.transport)


@pytest.fixture(params=["sync", "async"])
def either(request, client, wire):
    return client if request.param == "sync" else Awaited(AsyncClient(URL, ROOT_KEY, transport=wire.transport))


@pytest.fixture
def receiver(quick_rig):
    return quick_rig.receiver()
