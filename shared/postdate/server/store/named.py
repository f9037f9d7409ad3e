"""Records that are listed by name: endpoints and schedules. Each tenant has a partition of each."""

from collections.abc import Callable
from typing import ClassVar

from postdate.server.names import DEFAULT, Qualified, TenantId, bare, qualify, tenant_of
from postdate.server.store import keys
from postdate.server.store.items import key_of, value_of
from postdate.server.store.keys import HIGHEST, LOWEST, Key
from postdate.server.store.records import Attributes, RecordT, Store

_SEARCHED_PER_PAGE = 1000


class NamedStore(Store[RecordT]):
    kind: ClassVar[str]

    def name_of(self, record: RecordT) -> Qualified:
        raise NotImplementedError

    def key(self, record: RecordT) -> Key:
        return keys.by_name(self.kind, self.name_of(record))

    def page(
        self,
        tenant: TenantId | None,
        after: Qualified | None,
        limit: int,
        matches: Callable[[RecordT], bool] | None = None,
    ) -> tuple[list[RecordT], Qualified | None]:
        """One tenant's or every tenant's, and the name to go on after. A search may find none and still give one."""
        size = _SEARCHED_PER_PAGE if matches else limit
        records, last = self._of_all(after, size) if tenant is None else self._of(tenant, after, size)
        found = [record for record in records if matches is None or matches(record)]
        return found[:limit], self.name_of(found[limit - 1]) if len(found) > limit else last

    def _attributes(self, record: RecordT) -> Attributes:
        name = self.name_of(record)
        return {"held_by": keys.every_tenants(self.kind), "held_at": name} if tenant_of(name) else {}

    def _of(self, tenant: TenantId, after: Qualified | None, limit: int) -> tuple[list[RecordT], Qualified | None]:
        records, last = self._page(keys.partition_of(tenant, self.kind), bare(after), limit)
        return records, qualify(tenant, last) if last else None

    def _of_all(self, after: Qualified | None, limit: int) -> tuple[list[RecordT], Qualified | None]:
        """Those of `default`, and then the others'. It may give up to twice the limit."""
        records: list[RecordT] = []
        if after is None or tenant_of(after) == DEFAULT:
            (records, last), after = self._of(DEFAULT, after, limit), None
            if last:
                return records, last
        span = ((after or "") + LOWEST, HIGHEST)
        entries, has_more = self.table.query(keys.every_tenants(self.kind), span, limit=limit + 1, index="waiting")
        records += sorted(self._get_many(map(key_of, entries)), key=self.name_of)
        return records, value_of(entries[-1], "held_at") if has_more else None
