"""Finding the deliveries that a bulk action has to look at, a page at a time.

By `ids`, or in a group, every read is consistent and nothing can move from one page to another, so no delivery
is missed. Other selectors read an index.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from postdate.server.deliveries.record import Delivery
from postdate.server.deliveries.store import DeliveryStore
from postdate.server.groups.search import DeliverySearch
from postdate.server.groups.selection import Selection
from postdate.server.names import Qualified, tenant_of
from postdate.server.record import service
from postdate.server.store.indexes import IndexEntry
from postdate.server.store.items import key_of, scan_cursor
from postdate.server.store.pointers import PointerStore
from postdate.server.store.records import UnreadableItem
from postdate.server.store.table import Table

Source = Literal["ids", "index", "pointers", "scan"]
"""A scan of the table stands in for the pointers until the migration has given every delivery its own."""

SCAN_PAGE_ITEMS = 1000


@dataclass(frozen=True)
class CandidatePage:
    deliveries: list[Delivery]
    """Without their bodies. They may not match the selection."""
    cursor: str | None
    stray_pointers: Sequence[IndexEntry] = ()
    """Pointers that name no member of the group."""
    unreadable_ids: Sequence[Qualified] = ()
    """Deliveries that a later release wrote, or that are damaged."""


@service
class Candidates:
    deliveries: DeliveryStore
    pointers: PointerStore
    search: DeliverySearch
    table: Table

    def source_for(self, selection: Selection) -> Source:
        if selection.ids is not None:
            return "ids"
        if selection.group is None:
            return "index"
        return "pointers" if self.search.has_pointers(selection.group) else "scan"

    def page(
        self, source: Source, selection: Selection, after: str | None, limit: int, *, includes_expired: bool
    ) -> CandidatePage:
        """At most `limit` of its deliveries match the selection."""

        if source == "scan":
            return self._scan(selection, after, limit, includes_expired)
        if source == "index":
            hits, cursor = self.search.hits(selection, after, limit)
            return self._read([hit.entry.name for hit in hits], cursor, includes_expired)
        if source == "pointers" and (group := selection.group):
            entries, cursor = self.pointers.page(group.member_partitions(), after, limit)
            return _members(self._read([entry.name for entry in entries], cursor, includes_expired), entries)
        ids = sorted(name for name in selection.ids or () if name > (after or ""))
        return self._read(ids[:limit], ids[limit - 1] if len(ids) > limit else None, includes_expired)

    def _read(self, ids: Sequence[Qualified], cursor: str | None, includes_expired: bool) -> CandidatePage:
        found = self.deliveries.get_with_versions(ids, includes_expired=includes_expired)
        deliveries = [readable[0] for name in dict.fromkeys(ids) if (readable := found.get(name))]
        return CandidatePage(deliveries, cursor, unreadable_ids=[name for name in found if found[name] is None])

    def _scan(self, selection: Selection, after: str | None, limit: int, includes_expired: bool) -> CandidatePage:
        items, cursor = self.table.scan(after, SCAN_PAGE_ITEMS)
        matching: list[Delivery] = []
        unreadable_ids: list[Qualified] = []
        for item in items:
            if (
                key_of(item).kind != "delivery"
                or tenant_of(key_of(item).name) != selection.tenant
                or not (includes_expired or self.table.unexpired(item))
            ):
                continue
            try:
                delivery = self.deliveries.decode(item)
            except UnreadableItem:
                unreadable_ids.append(key_of(item).name)
                continue
            if selection.matches(delivery):
                matching.append(delivery)
                if len(matching) == limit:
                    cursor = scan_cursor(item)
                    break
        return CandidatePage(matching, cursor, unreadable_ids=unreadable_ids)


def _members(page: CandidatePage, pointers: Sequence[IndexEntry]) -> CandidatePage:
    """Keeps the deliveries that the pointers were written for. Another delivery may have taken an id since."""
    # The part of the group does not matter here: a PUT can make a first tag a later one while we read.
    pointed_at = {(pointer.name, pointer.time) for pointer in pointers}
    members = [delivery for delivery in page.deliveries if (delivery.id, delivery.created_at) in pointed_at]
    found = {(delivery.id, delivery.created_at) for delivery in members}
    stray = [one for one in pointers if (one.name, one.time) not in found and one.name not in page.unreadable_ids]
    return replace(page, deliveries=members, stray_pointers=stray)
