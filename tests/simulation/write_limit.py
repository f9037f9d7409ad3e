"""DynamoDB's limit on writes to one item: 1,000 write units a second."""

import math
from collections import Counter

from pydantic_core import to_json

_WRITES = ("PutItem", "UpdateItem", "DeleteItem", "TransactWriteItems")


class WriteLimit:
    def __init__(self, sim):
        self._sim = sim
        self._second, self._used = 0, Counter()

    def admits(self, call):
        """A write whose condition fails uses its units too, and one in a transaction uses twice as many."""
        if call.operation not in _WRITES:
            return True
        if self._second != (second := self._sim.world.now // 1000):
            self._second, self._used = second, Counter()
        steps = call.parameters.get("TransactItems")
        writes = [write for step in steps for write in step.values()] if steps else [call.parameters]
        units = {}
        for write in writes:
            item = write.get("Item") or write["Key"]
            key = item["pk"]["S"], item["sk"]["S"]
            kilobytes = max(_kilobytes(item), _kilobytes(self._sim.recorder.items.get(key, {})))
            units[key] = kilobytes * (2 if steps else 1)
        if any(self._used[key] >= self._sim.faults.item_write_units for key in units):
            return False
        self._used.update(units)
        return True


def _kilobytes(item):
    """Its JSON stands for its size, less what JSON puts around each attribute."""
    return math.ceil((len(to_json(item)) - len('"":{"S":""},') * len(item)) / 1024)
