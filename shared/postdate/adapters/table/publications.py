"""Events published to topics."""

from postdate.adapters.table.access import Table
from postdate.adapters.table.store import Attributes, Store, expiry
from postdate.model.intake import Publication


def _key(publication_id: str) -> Attributes:
    return {"pk": f"publication#{publication_id}", "sk": "-"}


class Publications(Store[Publication]):
    record_type = Publication

    def __init__(self, table: Table, retention_ms: int) -> None:
        super().__init__(table)
        self._retention_ms = retention_ms

    def get(self, publication_id: str) -> Publication | None:
        return self._get(_key(publication_id))

    def _attributes(self, record: Publication) -> Attributes:
        return {**_key(record.id), **expiry(record.due_at + self._retention_ms)}
