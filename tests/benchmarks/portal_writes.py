"""What Postdate's own events add to a delivery and to a change of health, and what a portal endpoint adds.

Each gives the AWS calls and the write units of each kind of work.
"""

from contextlib import contextmanager

from postdate.server.endpoints.health import FAILURES_IN_A_ROW
from tests.benchmarks.meter import Meter, total
from tests.benchmarks.workload import ACCEPTED, PAYLOAD, TENANT, caches_kept, deployed_rig, in_tenant, small
from tests.support.receiver import Say

BEFORE_EVENTS = {"default": (9, 8), TENANT: (10, 9)}
"""What a delivery to an endpoint took before there were events."""

_REFUSED = Say(400, b"ok", ACCEPTED.headers)


class _Partner:
    """An endpoint that has had a delivery, since its first attempt also writes its health."""

    def __init__(self, rig, tenant, settings):
        self.rig, self._meter, self._tenant = rig, Meter(rig), in_tenant(rig, tenant)
        self._receiver, self.subscriber = rig.receiver(), rig.receiver(ACCEPTED)
        self._tenant.ok("PUT", "/v1/endpoints/partner", {"url": small(self._receiver)["url"], **settings})
        self.deliver()

    def subscribe(self):
        self.rig.ok("PUT", "/v1/endpoints/alerts", {"url": small(self.subscriber)["url"], "topics": ["postdate.*"]})
        self.rig.create(endpoint="alerts")
        self.rig.advance()
        self.subscriber.requests.clear()

    def deliver(self, answer=ACCEPTED, delay=0):
        self._receiver.answers(answer)
        self._meter.take()
        created = self._tenant.create(endpoint="partner", payload=PAYLOAD, **({"delay": delay} if delay else {}))
        self.rig.advance(delay)
        usage = total(one for one in self._meter.take() if one.function != "sweep")
        assert self._tenant.read(created)["state"] == ("delivered" if answer is ACCEPTED else "dead")
        return usage["calls"], usage["write_units"]


@contextmanager
def _partner(tenant, **settings):
    with deployed_rig() as rig, caches_kept(rig):
        yield _Partner(rig, tenant, settings)


def events(tenant, has_subscriber):
    """A change's cost is that of the whole delivery whose attempt makes it, and of sending its event."""
    with _partner(tenant) as partner:
        if has_subscriber:
            partner.subscribe()
        ordinary = partner.deliver()
        *_, refused, starts_failing = (partner.deliver(_REFUSED) for _ in range(FAILURES_IN_A_ROW))
        recovers = partner.deliver()
        told = [request.json()["type"].rpartition(".")[2] for request in partner.subscriber.requests]
        assert told == (["failing", "recovered"] if has_subscriber else [])
        return {"Delivered": ordinary, "Refused": refused, "Starts failing": starts_failing, "Recovers": recovers}


def deliveries(is_portal):
    """In a tenant. The delay is within a worker's memory of it."""
    with _partner(TENANT, portal=is_portal) as partner:
        return {"At once": partner.deliver(), "Delayed": partner.deliver(delay="3s"), "Dead": partner.deliver(_REFUSED)}
