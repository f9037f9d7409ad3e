"""How many partitions each lane has."""

import math
import zlib
from dataclasses import dataclass, replace

from postdate.adapters.cache import Cache
from postdate.adapters.table.access import Table
from postdate.adapters.table.store import Attributes, Store
from postdate.model.limits import DEFAULT_SHARDS
from postdate.model.record import Record

_KEY: Attributes = {"pk": "stack", "sk": "shards"}


@dataclass(frozen=True, kw_only=True)
class MostShards(Record):
    count: int = 0


class Shards(Store[MostShards]):
    """A number above the default is recorded before it is used, so that lowering it later strands nothing."""

    record_type = MostShards

    def __init__(self, table: Table, cache: Cache, configured: int) -> None:
        super().__init__(table)
        self._cache, self._configured = cache, configured

    def to_write(self, name: str) -> int:
        if self._configured > DEFAULT_SHARDS:
            self._cache.get("shards recorded", self._record, math.inf)
        return zlib.crc32(name.encode()) % self._configured

    def to_read(self) -> range:
        return range(max(self._configured, self._cache.get("shards", self._most).count))

    def _most(self) -> MostShards:
        return self._get(_KEY) or MostShards()

    def _record(self) -> object:
        return self.change(self._most, lambda most: replace(most, count=max(most.count, self._configured)))

    def _attributes(self, record: MostShards) -> Attributes:
        return _KEY
