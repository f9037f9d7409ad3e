"""The deliveries that a customer may see."""

from collections.abc import Callable, Sequence

from postdate.contract.errors import NotFound
from postdate.contract.requests.portal import ListPortalDeliveries, PortalStateFilter
from postdate.server.aws.clock import Clock
from postdate.server.aws.secrets import Secrets
from postdate.server.credentials.encryption import Encrypted, decrypt, encrypt
from postdate.server.deliveries.pointers import logged_at
from postdate.server.deliveries.record import Delivery
from postdate.server.deliveries.store import DeliveryStore
from postdate.server.endpoints.record import Endpoint
from postdate.server.groups.search import Found, fill_page
from postdate.server.names import Qualified, bare, tenant_of
from postdate.server.portal.endpoints import PortalEndpointStore
from postdate.server.portal.rules import is_visible, waits_to_retry
from postdate.server.record import service
from postdate.server.store.groups import Group
from postdate.server.store.indexes import IndexEntry, Indexes
from postdate.server.store.pointers import PointerStore


def no_such_delivery() -> NotFound:
    """It is the same for one that is hidden."""
    return NotFound("There is no such delivery; it may be too old to have been kept.")


@service
class PortalLog:
    endpoints: PortalEndpointStore
    deliveries: DeliveryStore
    pointers: PointerStore
    indexes: Indexes
    secrets: Secrets
    clock: Clock

    def find(self, delivery_id: Qualified) -> tuple[Delivery, Endpoint]:
        delivery = self.deliveries.get(delivery_id)
        endpoint = self.endpoints.get(delivery.message.endpoint) if delivery and delivery.message.endpoint else None
        if delivery and endpoint and is_visible(delivery, endpoint, self.clock.now()):
            return delivery, endpoint
        raise no_such_delivery()

    def page(self, endpoint: Endpoint, query: ListPortalDeliveries, after: str | None) -> Found:
        """Newest first: dead letters by when they died, and any other list by when they fell due.

        The place to go on after is encrypted, because it may hold the id of one that the customer may not see.
        """
        now, group = self.clock.now(), Group("endpoint", endpoint.name)

        def matching(
            entries: Sequence[IndexEntry], time_of: Callable[[Delivery], int | None]
        ) -> list[tuple[Delivery, str]]:
            by_id = self.deliveries.get_without_bodies([entry.name for entry in entries], skips_unreadable=True)
            return [
                (delivery, entry.position)
                for entry in entries
                if (delivery := by_id.get(entry.name))
                and time_of(delivery) == entry.time  # One that was scheduled ahead has a pointer at each time.
                and is_visible(delivery, endpoint, now)
                and _has_state(delivery, query.state)
                and query.topic in (None, delivery.copy_of and delivery.copy_of.topic)
            ]

        def read_pointers(after: str | None, size: int) -> Found:
            partitions = [*group.member_partitions(), group.due_partition]
            entries, after = self.pointers.page(partitions, after, size, created_until=now, newest_first=True)
            return matching(entries, logged_at), after

        def read_dead_letters(after: str | None, size: int) -> Found:
            ranges = self.indexes.dead_letters(tenant_of(endpoint.name))
            entries, after = self.indexes.page(ranges, size, after=after, descending=True)
            entries = [entry for entry in entries if entry.may_be_to(bare(endpoint.name))]
            if len(entries) > size:
                entries, after = entries[:size], entries[size - 1].position
            return matching(entries, lambda delivery: delivery.finished_at), after

        read, master = read_dead_letters if query.state == "dead" else read_pointers, self.secrets.master()
        found, last = fill_page(read, after and decrypt(master, Encrypted(after)), query.limit)
        return found, last and encrypt(master, endpoint.name, last).aes_gcm


def _has_state(delivery: Delivery, wanted: PortalStateFilter) -> bool:
    if wanted == "retrying":
        return waits_to_retry(delivery)
    return delivery.is_pending if wanted == "pending" else wanted in ("any", delivery.state)
