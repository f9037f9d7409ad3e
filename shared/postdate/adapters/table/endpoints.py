"""Endpoints in the table: one collection."""

from collections.abc import Iterator

from postdate.adapters.table.store import Attributes, Store
from postdate.model.endpoint import Endpoint

_PARTITION = "endpoints"


class Endpoints(Store[Endpoint]):
    record_type = Endpoint

    def get(self, name: str) -> Endpoint | None:
        return self._get({"pk": _PARTITION, "sk": name})

    def page(self, after: str | None, limit: int) -> tuple[list[Endpoint], str | None]:
        return self._page(_PARTITION, after, limit)

    def all(self) -> Iterator[Endpoint]:
        return self._all(_PARTITION, 1000)

    def delete(self, name: str) -> None:
        self._delete({"pk": _PARTITION, "sk": name})

    def _attributes(self, record: Endpoint) -> Attributes:
        return {"pk": _PARTITION, "sk": record.name}
