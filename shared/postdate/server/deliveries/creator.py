"""Accepting new deliveries, at most one for each id."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from postdate.contract.errors import NOT_TRIED_IN_ORDER, Invalid, Problem, Unavailable
from postdate.contract.names import OWN_PREFIX
from postdate.server.aws.clock import Clock
from postdate.server.aws.randomness import RandomSource
from postdate.server.aws.secrets import Secrets
from postdate.server.aws.workers import Workers
from postdate.server.bodies.store import BodyStore, is_large
from postdate.server.deliveries import changes
from postdate.server.deliveries.create_request import CreateRequest, Debounce, check_repeat
from postdate.server.deliveries.destinations import Destinations, bind, with_priority_of
from postdate.server.deliveries.fan_outs import FanOuts
from postdate.server.deliveries.inserter import Inserter, Stored
from postdate.server.deliveries.record import Delivery
from postdate.server.deliveries.store import DeliveryStore
from postdate.server.endpoints.record import Endpoint
from postdate.server.names import Qualified, bare, qualify
from postdate.server.record import service
from postdate.server.store import keys
from postdate.server.store.table import VersionConflict
from postdate.server.store.timer_queue import Timers
from postdate.server.store.timers import Timer


@service
class Creator:
    deliveries: DeliveryStore
    bodies: BodyStore
    inserter: Inserter
    fan_outs: FanOuts
    destinations: Destinations
    secrets: Secrets
    timers: Timers
    workers: Workers
    clock: Clock
    random: RandomSource

    def create(self, request: CreateRequest) -> Stored:
        outbox: list[Timer] = []
        stored = self._create(request, self.destinations.endpoints.get, outbox)
        self.timers.arm(outbox)
        return stored

    def create_many(self, requests: Sequence[CreateRequest | Problem]) -> list[Stored | Problem]:
        """Each succeeds or fails alone. Those that share an id, debounce key or order key go in the order given."""
        outbox: list[Timer] = []
        read_endpoint = cache(self.destinations.endpoints.get)
        results: dict[int, Stored | Problem] = {}
        sequences: dict[object, list[tuple[int, CreateRequest]]] = {}
        for place, request in enumerate(requests):
            if isinstance(request, Problem):
                results[place] = request
            else:
                sequences.setdefault(_sequence_of(request) or place, []).append((place, request))

        def create_in_order(sequence: list[tuple[int, CreateRequest]]) -> None:
            for number, (place, request) in enumerate(sequence):
                try:
                    results[place] = self._create(request, read_endpoint, outbox)
                except Problem as problem:
                    results[place] = problem
                    if request.message.order_key and isinstance(problem, Unavailable):
                        # The caller will send that one again, and these must not get ahead of it.
                        results.update((later, Unavailable(NOT_TRIED_IN_ORDER)) for later, _ in sequence[number + 1 :])
                        return

        self.workers.map(create_in_order, list(sequences.values()))
        self.timers.arm(outbox)
        return [results[place] for place in range(len(requests))]

    def put(self, delivery_id: Qualified, request: CreateRequest, by: str) -> Stored:
        """Creates the delivery, or replaces the one that has its id."""
        outbox: list[Timer] = []
        tries = self.deliveries.table.tries()
        while True:
            next(tries)
            with suppress(VersionConflict):
                stored = self._put(delivery_id, request, by, outbox)
                self.timers.arm(outbox)
                return stored

    def _put(self, delivery_id: Qualified, request: CreateRequest, by: str, outbox: list[Timer]) -> Stored:
        current = self.deliveries.get(delivery_id)
        if current is None and bare(delivery_id).startswith(OWN_PREFIX):
            raise Invalid(f"cannot start with {OWN_PREFIX!r}, which marks the ids that Postdate makes", field="id")
        master = self.secrets.master()
        is_same_form = current is not None and request.repeats(current.fingerprint, master, current.message)
        try:
            new = self._checked_delivery(delivery_id, request, self.destinations.endpoints.get)
        except Invalid:
            if current is None or not is_same_form:
                raise
            # The form was valid when it was first put: its date has passed since, or its endpoint is gone.
            changes.replace_with(current, current, is_same_form=True, by=by)
            return Stored(current, is_new=False)
        if current is None:
            stored = self._store_with_body(new, request.debounce, outbox)
            if not stored.is_new:
                raise VersionConflict
            return stored
        after = changes.replace_with(current, new, is_same_form=is_same_form, by=by)
        if after is current:
            return Stored(current, is_new=False)
        self.fan_outs.make_copies_ahead_of(after)
        # Each try stores a new object. An earlier try may have landed, and another PUT have deleted its object since.
        after = self._with_body_stored(after)
        try:
            return Stored(self.inserter.save(current, after, request.debounce, outbox), is_new=False)
        except VersionConflict:
            self.bodies.discard(after.message)
            raise

    def _store_with_body(self, delivery: Delivery, debounce: Debounce | None, outbox: list[Timer]) -> Stored:
        self.fan_outs.make_copies_ahead_of(delivery)
        delivery = self._with_body_stored(delivery)
        stored = self.inserter.insert(delivery, debounce, outbox)
        if not stored.is_new:
            self.bodies.discard(delivery.message)
        return stored

    def _with_body_stored(self, delivery: Delivery) -> Delivery:
        return replace(delivery, message=self.bodies.store(delivery.message, keys.delivery(delivery.id)))

    def _checked_delivery(
        self, delivery_id: Qualified, request: CreateRequest, read_endpoint: Callable[[Qualified], Endpoint | None]
    ) -> Delivery:
        message = request.message
        delivery = request.delivery(delivery_id, request.fingerprint(self.secrets.master()), self.clock.now())
        endpoint = read_endpoint(message.endpoint) if message.endpoint else None
        self.destinations.check(delivery.tenant, message, endpoint)
        return with_priority_of(bind(delivery, endpoint), endpoint)

    def _create(
        self, request: CreateRequest, read_endpoint: Callable[[Qualified], Endpoint | None], outbox: list[Timer]
    ) -> Stored:
        master = self.secrets.master()
        try:
            delivery = self._checked_delivery(
                request.id or qualify(request.tenant, self.random.new_id()), request, read_endpoint
            )
        except Invalid:
            # This may repeat a create that was valid at the time: its date has passed since, or its endpoint is gone.
            first = self.deliveries.get(request.id) if request.id else None
            if first is None or not request.repeats(first.fingerprint, master, first.message):
                raise
            stored = Stored(first, is_new=False)
        else:
            # A read costs far less than an object, which a repeat would store for nothing.
            first = self.deliveries.get(request.id) if request.id and is_large(request.message.body) else None
            stored = Stored(first, is_new=False) if first else self._store_with_body(delivery, request.debounce, outbox)
        if request.id is None:
            # Only our own write, repeated by the SDK, can have taken an id that was made just now.
            return Stored(stored.delivery, is_new=True)
        if not stored.is_new:
            check_repeat(stored.delivery, request, master)
        return stored


def _sequence_of(request: CreateRequest) -> object:
    message = request.message
    if message.order_key:
        return "order", message.order_key, message.url, message.endpoint
    return ("debounce", request.debounce.key) if request.debounce else request.id
