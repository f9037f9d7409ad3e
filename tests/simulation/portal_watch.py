"""What the table says of one tenant's portal: its endpoints, and when each delivery was there to be seen."""

import math
from collections import defaultdict

from postdate.server.store import keys
from postdate.server.store.items import value_of
from tests.simulation.commits import SLOWEST_COMMIT_MS
from tests.simulation.stored import fields_of
from tests.simulation.world import require

HIDDEN = "the portal shows only what its customer may see"
AT_MOST_20 = "a tenant has at most 20 portal endpoints"
STAYS_PAUSED = "only an operator ends a pause"
MOST_ENDPOINTS = 20


class PortalWatch:
    def __init__(self, tenant):
        self._tenant, self._sim, self._world = tenant, tenant.sim, tenant.sim.world
        self.states = {}
        """Of the portal endpoints that there are now, by name."""
        self._ever = set()
        self.is_resuming = False
        self._endpoint_of = {}
        self._sights = defaultdict(list)
        """For each delivery and each write: when that was, from when it may be shown, and why not until then."""
        tenant.listeners.append(self._note_change)

    def deliveries_to(self, endpoint):
        return [name for name, its_endpoint in self._endpoint_of.items() if its_endpoint == endpoint]

    def why_hidden(self, delivery_id, began, ended):
        """None if the portal might show it at some time in between."""
        if self._endpoint_of.get(delivery_id) not in self._ever:
            return "internal"
        sights = self._sights[delivery_id]
        earlier = [sight for sight in sights if sight[0] < began - SLOWEST_COMMIT_MS]
        during = sights[max(len(earlier) - 1, 0) :]
        if any(shown_from <= ended + self._sim.profile.skew_ms for _, shown_from, _ in during):
            return None
        return during[-1][2]

    def _note_change(self, key, item):
        if key.kind == keys.ENDPOINTS:
            self._note_endpoint(key.sk, fields_of(item))
        elif key.kind == "delivery" and item:
            self._note_delivery(self._tenant.bare(key.name), item)

    def _note_endpoint(self, name, endpoint):
        before = self.states.pop(name, None)
        if endpoint and endpoint["settings"].get("portal"):
            self._ever.add(name)
            self.states[name] = state = endpoint.get("state", "active")
            require(before != "paused" or state == "paused" or self.is_resuming, f"{STAYS_PAUSED}: {name} is {state}")
            require(len(self.states) <= MOST_ENDPOINTS, f"{AT_MOST_20}: {self._tenant} has {len(self.states)}")

    def _note_delivery(self, name, item):
        delivery, sights = fields_of(item), self._sights[name]
        self._endpoint_of[name] = self._tenant.bare(delivery["message"].get("endpoint", ""))
        if "erased" in item or value_of(item, "stage") == "cancelled":
            sights.append((self._world.now, math.inf, "erased" if "erased" in item else "cancelled"))
            return
        # No operator brings one of these back.
        is_revived = self._endpoint_of[name] in self._ever and sights and sights[-1][1] == math.inf
        require(not is_revived, f"{HIDDEN}: {name} was sent again, though it was {sights and sights[-1][2]}")
        has_been_due = value_of(item, "tries") or delivery.get("ending")
        sights.append((self._world.now, 0 if has_been_due else delivery["due_at"], "not due"))
