"""What a tenant checks when it has neighbours: its secrets are its own, and its lists and actions stop at its edge."""

from tests.simulation.actor import Actor
from tests.simulation.clients import FAR_AHEAD
from tests.simulation.ownership import NOTHING_CROSSES
from tests.simulation.rotation import verifies
from tests.simulation.world import MINUTE, require

STATES = ("pending", "delivered", "dead", "cancelled")
BYSTANDERS = [f"bystander-{number}" for number in range(2)]
_TAG = "bystanders"
_LISTS = (
    *(f"/v1/deliveries?limit=3&state={state}" for state in (*STATES, "any", "held")),
    f"/v1/deliveries?tag={_TAG}",
    "/v1/deliveries?endpoint=open&state=any",
    "/v1/counts?state=dead&by=cause",
    "/v1/endpoints?limit=2",
    "/v1/schedules",
)


class Separation(Actor):
    """Every tenant has bystanders, due at one time months ahead. Some tenants cancel theirs, and the rest keep them."""

    def set_up(self):
        self._due = self._world.start + 2 * FAR_AHEAD
        for name in BYSTANDERS:
            fields = {"id": name, "url": "http://bare.test/hook", "payload": {"work": name}, "tag": _TAG}
            self._ok("POST", "/v1/deliveries", {**fields, "at": self._due})
        paths = [f"/v1/endpoints/{endpoint['name']}/secret" for endpoint in self._api.listed("/v1/endpoints?")]
        self._tenant.secrets = {self._ok("GET", path).body["secret"] for path in ("/v1/signing-secret", *paths)}

    def run(self):
        world, random = self._world, self._world.random
        for target in random.sample(_LISTS, 5):
            world.sleep(random.uniform(0, 2 * MINUTE))
            self._ok("GET", target)
        # The last two read an index, and the first two a group or the ids.
        selectors = random.choice([{"tag": _TAG}, {"ids": BYSTANDERS}, {"since": self._due}, {"since": self._due}])
        if world.happens(0.7):
            self._bulk("cancel", selectors)

    def check(self):
        tenant = self._tenant
        for other in (other for other in self._sim.tenants if other is not tenant):
            require(
                not other.secrets & tenant.secrets,
                f"{NOTHING_CROSSES}: {other} has a secret of {tenant}",
            )
        for arrival in (arrival for arrivals in self._receivers.requests.values() for arrival in arrivals):
            # A queue's message is not signed, and some endpoints come and go. A rotated secret signs for a day.
            if "webhook-signature" in arrival.headers and arrival.host not in ("topic.test", "moody.test"):
                is_its_own = any(verifies(arrival, secret) for secret in tenant.secrets)
                require(is_its_own, f"{NOTHING_CROSSES}: {arrival.id} is not signed with a secret of {tenant}")


def lists_and_counts_are_exact(sim):
    """Once all is quiet, each tenant's show exactly what the table holds for it, and those of `*` the sum."""
    for state in STATES:
        everyones = []
        for tenant in sim.living_tenants:
            stored = sorted((tenant.name, name) for name in tenant.recorder.stored_as(state))
            _require_shown(tenant.api, f"state={state}", stored)
            everyones += stored
        _require_shown(sim.api, f"state={state}&tenant=*", sorted(everyones))


def _require_shown(api, query, stored):
    listed = sorted((delivery["tenant"], delivery["id"]) for delivery in api.listed(f"/v1/deliveries?{query}"))
    require(listed == stored, f"{NOTHING_CROSSES}: the list of {query} is wrong about {sorted({*listed} ^ {*stored})}")
    total = api.request("GET", f"/v1/counts?{query}").body["total"]
    require(total == len(stored), f"{NOTHING_CROSSES}: the count of {query} is {total}, not {len(stored)}")
