"""Whose each item of the table is. Work that is done for one tenant may not write another's."""

from contextlib import contextmanager
from contextvars import ContextVar

from postdate.server.store import keys
from tests.simulation.stored import fields_of
from tests.simulation.world import require

NOTHING_CROSSES = "nothing crosses between tenants"
_STACK_KINDS = ("stack", "sweeps", "arming", "migration", "bodychecks")

_acting = ContextVar("acting", default=None)
_timer = ContextVar("timer", default=None)


@contextmanager
def acting_for(tenant, timer=None):
    """Goes around a tenant's call to the API, and around the work for one of its timers."""
    tokens = _acting.set(tenant), _timer.set(timer)
    try:
        yield
    finally:
        for token in tokens:
            token.var.reset(token)


def timer_at_work():
    return _timer.get()


class Owners:
    def __init__(self, sim):
        self._sim, self._by_key, self._publishers = sim, {}, set()

    def named_in(self, text):
        """The tenant whose stored id is in the text, if any."""
        return next((tenant for tenant in reversed(self._sim.tenants) if tenant.id and tenant.id in text), None)

    def of_timer(self, timer):
        """None if the work may be for any tenant, or for all."""
        return self.named_in(timer.id) or (None if timer.kind in ("arm", "job") else self._sim.tenants[0])

    def note(self, changes):
        """Passes each change on to the tenant whose item it is."""
        acting = self._acting_in(changes)
        for key, item in changes:
            if key.kind in _STACK_KINDS or (key.kind == keys.JOBS and not self.named_in(key.sk)):
                continue
            if owner := self._owner_of(key, item) or acting:
                require(acting in (None, owner), f"{NOTHING_CROSSES}: {acting} wrote {key.pk} {key.sk}, of {owner}")
                self._by_key[key] = owner
            (owner or self._sim.tenants[0]).note_change(key, item)

    def _acting_in(self, changes):
        """The job that publishes a tenant's own events works for `default` too, but never for both in one commit."""
        acting, timer = _acting.get(), _timer.get()
        if acting and timer and timer.id in self._publishers and not any(self.named_in(str(key)) for key, _ in changes):
            return self._sim.tenants[0]
        for key, item in changes:
            if key.kind == keys.JOBS and fields_of(item).get("kind") == "own_events":
                self._publishers.add(key.sk)
        return acting

    def _owner_of(self, key, item):
        """An item whose key is a hash belongs to the tenant for which it was first written."""
        named = self.named_in(key.pk + key.sk)
        match key.kind:
            case "delivery":
                return named or self._sim.tenants[0]
            case keys.TENANTS:
                return next(tenant for tenant in reversed(self._sim.tenants) if tenant.name == key.sk)
            case keys.API_KEYS if item:
                return self.named_in(str(item))
        return named or self._by_key.get(key)
