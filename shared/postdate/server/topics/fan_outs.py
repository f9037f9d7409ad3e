"""Making the copies that a publish has left for after its 202. Any number of workers may do it at once."""

from contextlib import suppress
from functools import partial
from itertools import takewhile
from typing import Any

from postdate.contract.errors import Unavailable
from postdate.server.aws import deadline
from postdate.server.aws.randomness import RandomSource
from postdate.server.aws.store import Staged
from postdate.server.aws.table import VersionConflict
from postdate.server.aws.workers import Workers
from postdate.server.deliveries.record import Delivery
from postdate.server.deliveries.selection import Selection
from postdate.server.deliveries.store import DeliveryStore
from postdate.server.endpoints.store import EndpointStore
from postdate.server.jobs.record import Job
from postdate.server.jobs.store import JobStore
from postdate.server.record import replace
from postdate.server.service import service
from postdate.server.topics.copier import Copier
from postdate.server.topics.event import Event, EventStore, copy_id
from postdate.server.topics.fan_out_store import FanOut, FanOutStore, RecipientPage, RecipientPageStore
from postdate.server.topics.subscribers import Recipients

RECIPIENTS_PER_PAGE = 100
PAGES_PER_STEP = 5  # The other timers of a job's batch wait for its step.
PAGES_PER_ACTION = 100  # For a bulk action or a count. Its deadline usually comes first.
_SLOW_PAGE_SECONDS = 15  # No further page starts with less time than this left.


@service
class FanOuts:
    store: FanOutStore
    pages: RecipientPageStore
    events: EventStore
    jobs: JobStore
    endpoints: EndpointStore
    deliveries: DeliveryStore
    copier: Copier
    workers: Workers
    random: RandomSource

    def prepare(self, event: Event, recipients: Recipients) -> list[Staged[Any]]:
        """Stores the pages of recipients. Gives the writes that start the fan-out, for one transaction."""
        pages_id, now, listed = self.random.token(15), event.created_at, list(recipients.items())
        pages = [
            RecipientPage(pages_id=pages_id, recipients=dict(listed[at : at + RECIPIENTS_PER_PAGE]), created_at=now)
            for at in range(0, len(listed), RECIPIENTS_PER_PAGE)
        ]
        self.workers.map(self.pages.save, pages)
        debounce_key = event.request.debounce.key if event.request.debounce else None
        order_key = event.request.message.order_key
        fan_out = FanOut(
            publication_id=event.publication_id,
            pages_id=pages_id,
            created_at=now,
            tags=event.request.message.tags,
            debounce_key=debounce_key,
            follows=self._tied_with(debounce_key, now) if debounce_key else (),
            order_key=order_key,
            order_rank=max((one.order_rank + 1 for one in self._with_order_key(order_key)), default=0),
        )
        job = Job(kind="fan_out", subject=(event.publication_id,), asked_at=now, due_at=now)
        return [self.store.stage(fan_out), self.events.stage(event), self.jobs.stage(job)]

    def step(self, job: Job) -> str | None:
        """The job needs no cursor, because the pages that are left say where to go on."""
        fan_out = self.store.get(job.subject[0])
        return None if fan_out is None or self._finish([fan_out], PAGES_PER_STEP) else "more"

    def make_missing_copies(self, selection: Selection, created_until: int) -> bool:
        """Makes some of the copies that the selection could match. Says whether all of them now exist."""
        if not _could_match_a_new_copy(selection):
            return True
        unfinished = [
            fan_out
            for fan_out in self.store.all()
            if fan_out.created_at <= created_until and selection.tag in (None, *fan_out.tags)
        ]
        unfinished.sort(key=_order)
        if selection.endpoint is None:
            return self._finish(unfinished, PAGES_PER_ACTION)
        return self._make_copies_for(selection.endpoint, unfinished)

    def make_copies_ahead_of(self, delivery: Delivery) -> None:
        """For a delivery that is about to join an order queue: the copies of earlier events have to join first."""
        if (endpoint := delivery.message.endpoint) is None:
            return

        def is_for_another_event(fan_out: FanOut) -> bool:
            return bool(delivery.version) or copy_id(fan_out.publication_id, endpoint) != delivery.id

        earlier = list(takewhile(is_for_another_event, self._with_order_key(delivery.message.order_key)))
        if not self._make_copies_for(endpoint, earlier):
            raise Unavailable("Earlier events with this order key are still being copied; send this again shortly.")

    def make_copy(self, fan_out: FanOut, endpoint: str) -> None:
        """Afterwards the event's copy for this endpoint exists, if the endpoint is a recipient. Safe to repeat."""
        if (recipient := self._recipient(fan_out, endpoint)) and (event := self.events.get(fan_out.publication_id)):
            self._make(fan_out, event, recipient)

    def _make_copies_for(self, endpoint: str, unfinished: list[FanOut]) -> bool:
        made = self.deliveries.get_without_bodies([copy_id(one.publication_id, endpoint) for one in unfinished])
        unmade = [one for one in unfinished if copy_id(one.publication_id, endpoint) not in made]
        recipients = self.workers.map(partial(self._recipient, endpoint=endpoint), unmade)
        owed = [fan_out for fan_out, recipient in zip(unmade, recipients, strict=True) if recipient]
        for place, fan_out in enumerate(owed):
            if place and (place == RECIPIENTS_PER_PAGE or deadline.seconds_left() < _SLOW_PAGE_SECONDS):
                return False
            self.make_copy(fan_out, endpoint)
        return True

    def _finish(self, unfinished: list[FanOut], most_pages: int) -> bool:
        """Works through some pages. Says whether all of these fan-outs have finished, and their events are gone."""
        pages_done = 0
        for fan_out in unfinished:
            event = self.events.get(fan_out.publication_id)
            while event and (page := self.pages.first(fan_out)):
                if pages_done and (pages_done == most_pages or deadline.seconds_left() < _SLOW_PAGE_SECONDS):
                    return False
                self._make(fan_out, event, page.recipients)
                self.pages.delete(page)
                pages_done += 1
            self._delete(fan_out)
        return True

    def _delete(self, fan_out: FanOut) -> None:
        table = self.store.table
        tries = table.tries()
        while self.store.get(fan_out.publication_id) == fan_out:
            next(tries)
            with suppress(VersionConflict):
                table.commit(self.store.deletion(fan_out), self.events.deletion(fan_out.publication_id))
                return

    def _make(self, fan_out: FanOut, event: Event, recipients: Recipients) -> None:
        # The store would refuse a second copy anyway. Reading first makes the repeat of an interrupted page cheap.
        ids = {name: copy_id(event.publication_id, name) for name in recipients}
        made = self.deliveries.get_without_bodies(list(ids.values()))
        missing = {name: created_at for name, created_at in recipients.items() if ids[name] not in made}
        self._make_earlier_copies(fan_out, list(missing))
        self.copier.make(event, missing, self.endpoints.get_many(list(missing)), is_late=True)

    def _make_earlier_copies(self, fan_out: FanOut, endpoints: list[str]) -> None:
        for publication_id in fan_out.follows:
            if earlier := self.store.get(publication_id):
                self.workers.map(partial(self.make_copy, replace(earlier, follows=())), endpoints)

    def _recipient(self, fan_out: FanOut, endpoint: str) -> Recipients:
        """Empty if the endpoint is not a recipient, or its page is done."""
        page = self.pages.first(fan_out, endpoint)
        return {endpoint: page.recipients[endpoint]} if page and endpoint in page.recipients else {}

    def _with_order_key(self, order_key: str | None) -> list[FanOut]:
        """The unfinished ones, in the order of their acceptance."""
        found = [one for one in self.store.all() if one.order_key == order_key] if order_key else []
        return sorted(found, key=lambda one: one.order_rank)

    def _tied_with(self, debounce_key: str, now: int) -> tuple[str, ...]:
        """A debounce tells older from newer by the time of creation. These are older, but have the same time."""
        tied = [one for one in self.store.all() if one.debounce_key == debounce_key and one.created_at == now]
        return tuple(one.publication_id for one in sorted(tied, key=_order))


def _order(fan_out: FanOut) -> tuple[int, int]:
    return fan_out.created_at, len(fan_out.follows)


def _could_match_a_new_copy(selection: Selection) -> bool:
    """A new copy is scheduled, has an id that no caller knows yet, and has had no attempt."""
    names_a_cause = selection.host or selection.reason not in (None, "none") or selection.status not in (None, "none")
    return selection.has_state("scheduled") and selection.ids is None and not names_a_cause
