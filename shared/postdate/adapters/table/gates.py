"""Each endpoint's counters, in a small item and a partition of their own."""

from postdate.adapters.table.store import Attributes, Store, expiry
from postdate.model.gate import Gate
from postdate.model.limits import GATE_KEPT_MS


def _key(name: str) -> Attributes:
    return {"pk": f"gate#{name}", "sk": "-"}


class Gates(Store[Gate]):
    record_type = Gate

    def get(self, name: str) -> Gate:
        return self._get(_key(name)) or Gate(name=name)

    def _attributes(self, record: Gate) -> Attributes:
        return {**_key(record.name), **expiry(self.table.clock.now() + GATE_KEPT_MS)}
