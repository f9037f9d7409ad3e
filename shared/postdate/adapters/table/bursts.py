"""Debounce pointers."""

from postdate.adapters.table.store import Attributes, Store, expiry
from postdate.model.intake import Burst
from postdate.model.limits import DAY_MS

_KEPT_MS = 400 * DAY_MS  # Its delivery may be held, or moved, long past its due time.


def _key(key: str) -> Attributes:
    return {"pk": f"burst#{key}", "sk": "-"}


class Bursts(Store[Burst]):
    record_type = Burst

    def get(self, key: str) -> Burst | None:
        return self._get(_key(key))

    def _attributes(self, record: Burst) -> Attributes:
        return {**_key(record.key), **expiry(record.due_at + _KEPT_MS)}
