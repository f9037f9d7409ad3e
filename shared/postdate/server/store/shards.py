"""Each lane of the index is split into shards, because one partition takes only 1,000 writes a second."""

import math
import zlib
from dataclasses import dataclass, replace

from postdate.server.aws.cache import Cache
from postdate.server.record import Record
from postdate.server.store import keys
from postdate.server.store.keys import Key
from postdate.server.store.records import Store
from postdate.server.store.table import Table

DEFAULT_SHARDS = 8  # Also the fewest that the template allows.
_HAS_TENANTS = "has tenants"


@dataclass(frozen=True, kw_only=True)
class MostShards(Record):
    count: int = 0


class Shards(Store[MostShards]):
    """A number above the default is stored before use, so that readers still cover it after `Shards` is lowered."""

    record_type = MostShards
    format_version = 1

    def __init__(self, table: Table, cache: Cache, configured: int) -> None:
        super().__init__(table)
        self._cache, self._configured = cache, configured

    def key(self, record: MostShards) -> Key:
        return keys.MOST_SHARDS

    def to_write(self, name: str) -> int:
        if self._configured > DEFAULT_SHARDS:
            self._cache.get("shards recorded", self._record, math.inf)
        return zlib.crc32(name.encode()) % self._configured

    def to_read(self) -> range:
        return range(max(self._configured, self._cache.get("shards", self._most).count))

    def has_tenants(self) -> bool:
        """Without any besides `default`, their shards are empty, and nothing has to read them."""
        return self._cache.get(_HAS_TENANTS, lambda: bool(self.table.query(keys.TENANTS, limit=1)[0]))

    def note_new_tenant(self) -> None:
        self._cache.forget(_HAS_TENANTS)

    def _most(self) -> MostShards:
        return self._get(keys.MOST_SHARDS) or MostShards()

    def _record(self) -> object:
        return self.change(self._most, lambda most: replace(most, count=max(most.count, self._configured)))
