"""API keys in the table: one collection, of hashes."""

from postdate.adapters.table.store import Attributes, Store
from postdate.model.keys import ApiKey

_PARTITION = "keys"


class Keys(Store[ApiKey]):
    record_type = ApiKey

    def get(self, key_id: str) -> ApiKey | None:
        return self._get({"pk": _PARTITION, "sk": key_id})

    def page(self, after: str | None, limit: int) -> tuple[list[ApiKey], str | None]:
        return self._page(_PARTITION, after, limit)

    def delete(self, key_id: str) -> None:
        self._delete({"pk": _PARTITION, "sk": key_id})

    def _attributes(self, record: ApiKey) -> Attributes:
        return {"pk": _PARTITION, "sk": record.id}
