"""Making one event's copy for one endpoint."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from postdate.contract.errors import Invalid
from postdate.server.aws.clock import Clock
from postdate.server.aws.queue import Timers
from postdate.server.aws.table import VersionConflict
from postdate.server.aws.timer import Timer
from postdate.server.aws.workers import Workers
from postdate.server.deliveries import ledger, lifecycle
from postdate.server.deliveries.creator import Creator, Stored
from postdate.server.deliveries.destinations import Destinations, belongs_to
from postdate.server.deliveries.record import Attempt, Delivery
from postdate.server.deliveries.writer import DeliveryWriter
from postdate.server.endpoints.record import Endpoint
from postdate.server.record import replace
from postdate.server.service import service
from postdate.server.topics.event import Event


@service
class Copier:
    creator: Creator
    writer: DeliveryWriter
    destinations: Destinations
    timers: Timers
    workers: Workers
    clock: Clock

    def make(
        self, event: Event, recipients: Mapping[str, int | None], endpoints: Sequence[Endpoint], *, is_late: bool
    ) -> list[Stored]:
        """Stores each recipient's copy unless it exists, and gives it either way.

        `endpoints` are those that have the recipients' names now. `is_late` says that the event was accepted by an
        earlier request, so that newer events may have their copies already.
        """
        by_name = {endpoint.name: endpoint for endpoint in endpoints}
        outbox: list[Timer] = []

        def make_one(name: str) -> Stored:
            copy, endpoint = event.copy_for(name, recipients[name]), by_name.get(name)
            # If its endpoint is gone, it is stored all the same, and ends as any delivery to that endpoint does.
            if belongs_to(copy, endpoint):
                try:
                    self.destinations.check(copy.message, endpoint)
                except Invalid as refusal:
                    return self._store_dead(copy, refusal, outbox)
            debounce = event.request.debounce and replace(event.request.debounce, scope=name, is_late=is_late)
            return self.creator.store(copy, debounce, outbox)

        try:
            return self.workers.map(make_one, list(recipients))
        finally:
            self.timers.arm(outbox)

    def _store_dead(self, copy: Delivery, refusal: Invalid, outbox: list[Timer]) -> Stored:
        """It is saved as an ending, so it is logged and counted as a dead letter, and gets its callback."""
        now = self.clock.now()
        attempt = Attempt(number=1, started_at=now, outcome="permanent", error=f"not sent: {refusal.detail}")
        dead = lifecycle.end(ledger.record(replace(copy, attempt_count=1), attempt), "dead", now, "rejected")
        tries = self.writer.table.tries()
        while (existing := self.writer.deliveries.get(copy.id)) is None:
            next(tries)
            with suppress(VersionConflict):
                return Stored(self.writer.save(copy, dead, outbox=outbox), is_new=True)
        return Stored(existing, is_new=False)
