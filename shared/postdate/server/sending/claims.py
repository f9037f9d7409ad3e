"""Claiming a delivery, which gives one worker a lease to make one attempt."""

from dataclasses import dataclass, replace

from postdate.server.aws.clock import Clock
from postdate.server.aws.randomness import RandomSource
from postdate.server.aws.telemetry import Telemetry
from postdate.server.bodies.store import BodyStore
from postdate.server.deliveries import lifecycle
from postdate.server.deliveries.destinations import Destinations, settings_with
from postdate.server.deliveries.lifecycle import RetryContext
from postdate.server.deliveries.message import Message
from postdate.server.deliveries.record import Claim, Delivery
from postdate.server.deliveries.store import DeliveryStore
from postdate.server.deliveries.writer import DeliveryWriter
from postdate.server.endpoints.effective_settings import EffectiveSettings
from postdate.server.endpoints.health import Health, HealthStore
from postdate.server.endpoints.record import Endpoint
from postdate.server.limits.admission import Admission, Permit
from postdate.server.names import NO_NAME, Qualified
from postdate.server.record import service
from postdate.server.store import keys
from postdate.server.store.items import Item, key_of
from postdate.server.store.keys import Key
from postdate.server.store.timers import DeliveryTimer, Timer
from postdate.server.timeouts import ENDPOINT_FRESH_MS


@dataclass(frozen=True)
class Claimed:
    """All that the worker with the claim needs for its attempt."""

    delivery: Delivery
    claim: Claim
    settings: EffectiveSettings
    permit: Permit | None = None
    """For a delivery to an endpoint."""
    fetched: Message | None = None
    """Its message, with a body that was read from the bucket before the claim."""


@service
class Claimer:
    deliveries: DeliveryStore
    healths: HealthStore
    writer: DeliveryWriter
    bodies: BodyStore
    destinations: Destinations
    admission: Admission
    telemetry: Telemetry
    clock: Clock
    random: RandomSource

    def claim(self, timer: DeliveryTimer) -> Claimed | None:
        """None if there is nothing to send now. It deals with whatever else it finds, such as a lapsed lease."""
        token, read_at = self.random.token(), self.clock.now()
        if timer.endpoint:
            delivery, items = self._read(timer.id, timer.endpoint)
        else:  # To a bare URL nothing has to be asked first, so one write claims it if it is due.
            delivery, items = self.deliveries.claim(timer.id, token, read_at), {}
        if delivery is None or not delivery.is_pending:
            self.telemetry.count("DuplicatesSuppressed")
            return None
        endpoint, health = self._endpoint_of(delivery, items)
        settings = settings_with(delivery, endpoint)
        if delivery.claim and delivery.claim.token == token:
            return Claimed(delivery, delivery.claim, settings)

        reservation = timer.reservation
        if reservation and reservation.is_for(delivery.version):
            # The timer comes a little early, and the dispatcher has its own clock.
            self.clock.wait_until(delivery.next_at)
        is_its_turn = reservation.is_for(delivery.version) if reservation else delivery.is_due(self.clock.now())
        if self._review(delivery, settings) is not delivery:
            return None  # It has ended, or it has been sent a new timer.
        if delivery.order and delivery.order.is_behind:
            self.writer.repair_order(delivery.order)
            return None
        if settings.endpoint is None or not is_its_turn:
            self.telemetry.count("DuplicatesSuppressed")  # It was moved or held, or another worker has claimed it.
            return None

        # A permit is good for a moment only, so a body in the bucket is read before asking for one.
        may_go = settings.endpoint.state == "active"
        fetched = self.bodies.load(delivery.message) if delivery.message.stored_body and may_go else None
        permit = self.admission.admit(delivery, settings.endpoint, health, reservation, read_at)
        claimed = self._claim_with(permit, token, delivery, settings) if permit else None
        return (
            replace(claimed, fetched=fetched) if claimed and claimed.delivery.message == delivery.message else claimed
        )

    def give_back(self, claimed: Claimed, outbox: list[Timer] | None = None) -> None:
        """For a claim under which nothing was sent."""
        delivery, token = claimed.delivery, claimed.claim.token
        restarts = delivery.retries.restarts + 1
        self.telemetry.log("claim_given_back", id=delivery.id, endpoint=delivery.message.endpoint, restarts=restarts)
        self.writer.change(delivery, lambda latest: lifecycle.unclaim(latest, token, self.clock.now()), outbox)

    def _read(self, delivery_id: Qualified, endpoint: Qualified) -> tuple[Delivery | None, dict[Key, Item]]:
        """One call gives the delivery, and the items of its endpoint and that endpoint's health."""
        wanted = [keys.delivery(delivery_id), keys.endpoint(endpoint), keys.health(endpoint)]
        items = {key_of(item): item for item in self.deliveries.table.get_many(wanted)}
        return self.deliveries.decode(items[wanted[0]]) if wanted[0] in items else None, items

    def _endpoint_of(self, delivery: Delivery, items: dict[Key, Item]) -> tuple[Endpoint | None, Health]:
        endpoints, name = self.destinations.endpoints, delivery.message.endpoint
        if name is None:
            return None, Health(name=NO_NAME)
        endpoint = endpoints.decode(item) if (item := items.get(keys.endpoint(name))) else None
        if endpoint and endpoint.created_at == delivery.endpoint_created_at:
            return endpoint, self.healths.among(items, name).of(endpoint)
        # The timer named another endpoint or none, or this one was read just before it was deleted and made again.
        endpoint = endpoints.get(name)
        return endpoint, self.healths.of(endpoint) if endpoint else Health(name=name)

    def _review(self, seen: Delivery, settings: EffectiveSettings) -> Delivery:
        context = RetryContext(now=self.clock.now(), retry=settings.retry, jitter=self.random.fraction())

        def review(delivery: Delivery) -> Delivery:
            return lifecycle.review(delivery, settings, context) if delivery.has_form_of(seen) else delivery

        reviewed = self.writer.change(seen, review)
        if seen.lease_lapsed(context.now):
            self.telemetry.count("LeaseExpirations")
            self.telemetry.log("lease_expired", id=seen.id, attempt=seen.attempt_count, state=reviewed.state)
        return reviewed

    def _claim_with(self, permit: Permit, token: str, seen: Delivery, settings: EffectiveSettings) -> Claimed | None:
        def claim_unless_tried(delivery: Delivery) -> Delivery:
            # If another worker has made an attempt meanwhile, our copy of the endpoint is too old to send with.
            if delivery.attempt_count != seen.attempt_count or not delivery.has_form_of(seen):
                return delivery
            now = self.clock.now()  # Its send hours may have closed while it waited for the permit.
            deferred = lifecycle.defer_if_closed(delivery, now)
            return permit.claim(delivery, token, now) if deferred is delivery else deferred

        claimed = self.writer.change(seen, claim_unless_tried)
        if claimed.claim is None or claimed.claim.token != token:
            return None
        if permit.reservation:
            self.clock.wait_until(permit.reservation.not_before)
        return Claimed(claimed, claimed.claim, settings, self._refreshed(permit, claimed))

    def _refreshed(self, permit: Permit, delivery: Delivery) -> Permit:
        """After a slow claim it reads the endpoint again, which saves starting over if nothing has changed."""
        now = self.clock.now()
        is_getting_old = now > permit.read_at + ENDPOINT_FRESH_MS // 2
        if is_getting_old and self.destinations.named_by(delivery.message) == permit.endpoint:
            return replace(permit, read_at=now)
        return permit
