"""The migrations: jobs that give pointers to what older releases stored.

They only add items, and change none. So they are safe to interrupt, and to run again.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

from postdate.server.aws.clock import Clock
from postdate.server.aws.workers import Workers
from postdate.server.deliveries.fan_outs import FanOutStore
from postdate.server.deliveries.inserter import BurstStore
from postdate.server.deliveries.pointers import DeliveryPointers
from postdate.server.deliveries.store import DeliveryStore
from postdate.server.endpoints.subscriptions import Subscriptions
from postdate.server.record import service
from postdate.server.schedules.store import ScheduleStore
from postdate.server.store import keys
from postdate.server.store.items import Item, Write, key_of, scan_cursor
from postdate.server.store.jobs import Job
from postdate.server.store.keys import HIGHEST, LOWEST, Key
from postdate.server.store.migrations import Migration, MigrationFormat, Migrations
from postdate.server.store.records import UnreadableItem
from postdate.server.store.table import Table

MIGRATION_PAGE_ITEMS = 500

_NEW_IN_FORMAT_3 = (keys.ENDPOINTS, keys.FAN_OUTS, keys.SCHEDULES)


@service
class Migrator:
    migrations: Migrations
    deliveries: DeliveryStore
    bursts: BurstStore
    delivery_pointers: DeliveryPointers
    subscriptions: Subscriptions
    fan_outs: FanOutStore
    schedules: ScheduleStore
    table: Table
    workers: Workers
    clock: Clock

    def step(self, job: Job) -> str | None:
        """The pass to format 2 reads the whole table, and that to format 3 only three partitions."""
        to_format: MigrationFormat = 3 if job.subject else 2
        items, cursor = (
            self.table.scan(job.cursor, MIGRATION_PAGE_ITEMS) if to_format == 2 else self._page_for_3(job.cursor)
        )

        def migrate(item: Item) -> None:
            with suppress(UnreadableItem):  # The release that wrote it has given it all that it needs.
                self.workers.map(self.delivery_pointers.store.extend, self._migrate(item))

        def counted(migration: Migration) -> Migration:
            if migration.starts_at != job.asked_at:
                return migration  # A new pass has replaced this one.
            finished_at = migration.finished_at or (None if cursor else self.clock.now())
            return replace(migration, items_read=migration.items_read + len(items), finished_at=finished_at)

        self.workers.map(migrate, items)
        unstored = Migration(to_format=to_format, starts_at=job.asked_at)
        self.migrations.change(lambda: self.migrations.get(to_format) or unstored, counted)
        return cursor

    def _page_for_3(self, after: str | None) -> tuple[list[Item], str | None]:
        last = Key(*after.split(" ", 1)) if after else Key("", "")
        rest = chain.from_iterable(
            self.table.query_all(
                pk, ((last.sk if pk == last.pk else "") + LOWEST, HIGHEST), page_size=MIGRATION_PAGE_ITEMS
            )
            for pk in _NEW_IN_FORMAT_3
            if pk >= last.pk
        )
        items = list(islice(rest, MIGRATION_PAGE_ITEMS))
        return items, scan_cursor(items[-1]) if len(items) == MIGRATION_PAGE_ITEMS else None

    def _migrate(self, item: Item) -> list[Write]:
        """Gives any pointers that are still to be written for it."""
        match key_of(item).kind:
            case "delivery":
                delivery = self.deliveries.decode(item)
                if delivery.pointers_until is None:
                    # The sweep would not know when to extend a held delivery's. Its next save gives them an end.
                    self.delivery_pointers.write_ahead(delivery, for_ever=delivery.state == "held")
            case "burst":
                burst = self.bursts.decode(item)
                latest = self.deliveries.get(burst.delivery_id)
                return self.bursts.pointer_puts(burst, latest) if latest else []
            case "endpoints":
                self.subscriptions.restore(self.subscriptions.endpoints.decode(item))
            case "subscribers":  # Its endpoint may have been changed by a release that has no subscriptions.
                self.subscriptions.doubt_if_unwanted(self.subscriptions.store.decode(item))
            case "fanouts":
                return self.fan_outs.pointer_puts(self.fan_outs.decode(item))
            case "schedules":
                return self.schedules.pointer_changes(None, self.schedules.decode(item))
        return []
