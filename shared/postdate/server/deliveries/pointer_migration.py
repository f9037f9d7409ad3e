"""Giving pointers to the deliveries and debounce records that format version 1 stored."""

from postdate.server.aws.table import Item
from postdate.server.deliveries.debounce import BurstStore
from postdate.server.deliveries.pointer_store import PointerStore
from postdate.server.deliveries.store import DeliveryStore
from postdate.server.service import service


@service
class PointerMigration:
    deliveries: DeliveryStore
    bursts: BurstStore
    pointers: PointerStore

    def migrate(self, item: Item) -> None:
        if delivery := self.deliveries.decode_if_own(item):
            if delivery.pointers_until is None:
                # The sweep would not know when to extend a held delivery's pointers. Its next save gives them an end.
                self.pointers.write_ahead(delivery, for_ever=delivery.state == "held")
        elif (burst := self.bursts.decode_if_own(item)) and (latest := self.deliveries.get(burst.delivery_id)):
            for pointer in self.pointers.burst_pointers(latest, burst.key, burst.kept_until):
                self.pointers.extend(pointer)
