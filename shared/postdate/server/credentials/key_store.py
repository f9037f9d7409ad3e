"""API keys in the table. A narrow key also has an entry under its reach, and a key that has been used has its hour."""

from collections.abc import Sequence
from dataclasses import dataclass

from postdate.contract.enums import Scope
from postdate.contract.limits import DAY_MS
from postdate.server.credentials.scopes import WHOLE_STACK, Reach
from postdate.server.record import Record
from postdate.server.store import keys
from postdate.server.store.items import deletion
from postdate.server.store.keys import Key
from postdate.server.store.records import Attributes, Store, expiry
from postdate.server.store.table import Table

_USE_KEPT_MS = 400 * DAY_MS  # So that a use which is noted just after its key's revoke does not stay for good.


@dataclass(frozen=True, kw_only=True)
class ApiKey(Record):
    id: str
    scope: Scope
    hashed: str
    """Of its secret. Empty for a role's key, which has none."""
    created_at: int
    name: str | None = None
    reach: Reach = WHOLE_STACK
    role_arn: str | None = None
    expires_at: int | None = None


@dataclass(frozen=True, kw_only=True)
class KeyEntry(Record):
    key_id: str
    reach: Reach


@dataclass(frozen=True, kw_only=True)
class KeyUse(Record):
    """It is apart from its key, so that a use never competes with a revoke, or changes a key's format."""

    key_id: str
    key_version: str
    """A role's next key has the same id."""
    hour: int


class KeyEntryStore(Store[KeyEntry]):
    record_type = KeyEntry
    format_version = 3

    def key(self, record: KeyEntry) -> Key:
        return keys.key_by_reach(record.reach.tenant or record.reach.text or "", record.key_id)

    def page(self, within: Reach, after: str | None, limit: int) -> tuple[list[KeyEntry], str | None]:
        prefix = keys.key_by_reach(within.tenant, "").sk if within.tenant else within.prefix
        return self._page(keys.KEYS_BY_REACH, after, limit, prefix=prefix or "")


class KeyUseStore(Store[KeyUse]):
    record_type = KeyUse
    format_version = 3

    def key(self, record: KeyUse) -> Key:
        return keys.key_use(record.key_id)

    def hours_of(self, api_keys: Sequence[ApiKey]) -> dict[str, int]:
        versions = {one.id: one.version for one in api_keys}
        uses = self._get_many(map(keys.key_use, versions))
        return {use.key_id: use.hour for use in uses if use.key_version == versions[use.key_id]}

    def _attributes(self, record: KeyUse) -> Attributes:
        return expiry(record.hour + _USE_KEPT_MS)


class KeyStore(Store[ApiKey]):
    record_type = ApiKey
    format_version = 3

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self._entries, self.uses = KeyEntryStore(table), KeyUseStore(table)

    def key(self, record: ApiKey) -> Key:
        return keys.api_key(record.id)

    def get(self, key_id: str) -> ApiKey | None:
        return self._get(keys.api_key(key_id))

    def page(self, within: Reach, after: str | None, limit: int) -> tuple[list[ApiKey], str | None]:
        if within.is_whole_stack:
            return self._page(keys.API_KEYS, after, limit)
        entries, cursor = self._entries.page(within, after, limit)
        # A role's key may have been revoked and made again since its entry was read.
        found = self._get_many(map(keys.api_key, {entry.key_id for entry in entries}))
        return [key for key in found if within.includes(key.reach)], cursor

    def save(self, record: ApiKey) -> ApiKey:
        staged = self.stage(record)
        self.table.commit(staged.write, *map(self._entries.overwrite, _entries_of(record)))
        return staged.record

    def delete(self, record: ApiKey) -> None:
        """Raises VersionConflict."""
        others = [keys.key_use(record.id), *map(self._entries.key, _entries_of(record))]
        self.table.commit(self.versioned_delete(record), *map(deletion, others))

    def _format_of(self, record: ApiKey) -> int:
        """A release that knows of no limits on a key must refuse one that has some, and no other."""
        is_limited = not record.reach.is_whole_stack or record.role_arn or record.expires_at
        return self.format_version if is_limited else 1


def _entries_of(key: ApiKey) -> list[KeyEntry]:
    return [] if key.reach.is_whole_stack else [KeyEntry(key_id=key.id, reach=key.reach)]
