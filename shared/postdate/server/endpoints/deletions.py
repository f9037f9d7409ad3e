"""Remembering a deleted endpoint for a day, so that the next one of its name cannot be mistaken for it.

Deliveries, subscriptions, limiters and health all tell endpoints of one name apart by `created_at`. Two could get the
same one from a clock that stands still, and the newer could get an earlier one from a clock that is behind.
"""

from dataclasses import dataclass

from postdate.contract.limits import DAY_MS
from postdate.contract.names import digest
from postdate.server.aws.store import Attributes, Store, expiry
from postdate.server.endpoints.record import Endpoint
from postdate.server.record import Record, replace


@dataclass(frozen=True, kw_only=True)
class DeletedEndpoint(Record):
    name_hash: str
    created_at: int = 0

    @property
    def format_version(self) -> int:
        return 2


def _key(name_hash: str) -> Attributes:
    return {"pk": f"deleted#{name_hash}", "sk": "-"}


class DeletedEndpointStore(Store[DeletedEndpoint]):
    record_type = DeletedEndpoint

    def remember(self, endpoint: Endpoint) -> None:
        """Call it before the delete, so that any create which finds the name free also finds this."""
        if self.table.clock.now() < endpoint.created_at + DAY_MS:
            self.change(
                lambda: self._last(endpoint.name),
                lambda last: replace(last, created_at=max(last.created_at, endpoint.created_at)),
            )

    def creation_time(self, name: str) -> int:
        """For a new endpoint: now, or just after the creation of the last one of this name."""
        return max(self.table.clock.now(), self._last(name).created_at + 1)

    def _last(self, name: str) -> DeletedEndpoint:
        return self._get(_key(digest(name))) or DeletedEndpoint(name_hash=digest(name))

    def _attributes(self, record: DeletedEndpoint) -> Attributes:
        return {**_key(record.name_hash), **expiry(record.created_at + DAY_MS)}
