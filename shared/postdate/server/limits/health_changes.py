"""Storing a change to an endpoint or to its health, with the event and the early retries that follow from it.

An endpoint is well, failing or disabled, and that takes both items to tell. So every change among those three writes
the health, whose version puts them in one order.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from postdate.contract.enums import EndpointEventType
from postdate.server.aws.clock import Clock
from postdate.server.aws.telemetry import Telemetry
from postdate.server.deliveries.own_events import OwnEvents
from postdate.server.endpoints.health import Health, HealthStore, is_same_receiver
from postdate.server.endpoints.record import Endpoint
from postdate.server.endpoints.store import EndpointStore
from postdate.server.endpoints.views import endpoint_event
from postdate.server.limits.limiter_store import LimiterStore
from postdate.server.limits.waiting import Standing
from postdate.server.limits.waiting_retries import WaitingRetries
from postdate.server.record import service
from postdate.server.store.items import Write
from postdate.server.store.records import Staged
from postdate.server.store.timer_queue import Timers

_LOG_LINES: dict[EndpointEventType, str] = {
    "postdate.endpoint.failing": "endpoint_failing",
    "postdate.endpoint.recovered": "endpoint_recovered",
    "postdate.endpoint.disabled": "endpoint_disabled",
}


def _event_type(standing: Standing) -> EndpointEventType:
    """That of a change which ends in this standing."""
    if standing.endpoint.state == "disabled":
        return "postdate.endpoint.disabled"
    return "postdate.endpoint.failing" if standing.health.failing_since else "postdate.endpoint.recovered"


@service
class HealthChanges:
    """`raises_event` is false for what an attempt to deliver one of Postdate's own events has caused."""

    endpoints: EndpointStore
    healths: HealthStore
    own_events: OwnEvents
    limiters: LimiterStore
    waiting_retries: WaitingRetries
    timers: Timers
    telemetry: Telemetry
    clock: Clock

    def save_endpoint(
        self, before: Endpoint, after: Endpoint, others: Sequence[Write] = (), *, raises_event: bool = True
    ) -> Endpoint:
        """Raises VersionConflict."""
        staged = self.endpoints.stage(after)
        was_disabled, is_disabled = before.state == "disabled", after.state == "disabled"
        if not before.version or (was_disabled == is_disabled and is_same_receiver(before, after)):
            self.endpoints.table.commit(staged.write, *others)
            return staged.record
        stored = self.healths.get(after.name)
        # Enabling it gives it a fresh start. Otherwise a portal endpoint's next failure would disable it again.
        health = stored.of(after).cleared() if was_disabled and not is_disabled else stored.of(after)
        self._commit(_standing(before, stored), Standing(after, health), [staged.write, *others], raises_event)
        return staged.record

    def change_health(self, seen: Endpoint, rule: Callable[[Health], Health], *, raises_event: bool = True) -> Health:
        """The rule is given the health as stored. What it says of a receiver that has been replaced is dropped."""

        def save(stored: Health, health: Health) -> Health:
            before = _standing(seen, stored)
            starts_or_ends_failing = bool(before.health.failing_since) != bool(health.failing_since)
            if starts_or_ends_failing or (stored.version and stored.of(seen) != stored):
                latest = self.endpoints.get_serializable(seen.name)
                if latest is None or not is_same_receiver(seen, latest):
                    return stored
                before = replace(before, endpoint=latest)
            return self._commit(before, Standing(before.endpoint, health), [], raises_event)

        return self.healths.change(lambda: self.healths.get(seen.name), rule, save=save)[1]

    def _commit(self, before: Standing, after: Standing, others: Sequence[Write], raises_event: bool) -> Health:
        name, kind = after.endpoint.name, _event_type(after)
        has_changed = kind != _event_type(before)
        has_closed = bool(before.health.opened_at and not after.health.opened_at and after.endpoint.settings.breaker)
        followers: list[Staged[Any]] = [self.waiting_retries.stage_early_retries(name)] if has_closed else []
        if has_changed and raises_event:
            event = endpoint_event(kind, after.endpoint, before.health, after.health, self.clock.now())
            followers += self.own_events.stage(name, [event])
        health, writes = self.healths.writes(after.health, checks_both=has_changed or bool(others))
        self.healths.table.commit(*others, *writes, *(follower.write for follower in followers))
        self.timers.arm(follower.timer for follower in followers)
        if has_changed:
            self.telemetry.log(_LOG_LINES[kind], endpoint=name)
        if has_closed:
            self.limiters.restart_dispatcher(name)
        return health


def _standing(endpoint: Endpoint, stored: Health) -> Standing:
    """A deleted endpoint of the same name may have left its health behind."""
    return Standing(endpoint, stored if stored.endpoint_created_at == endpoint.created_at else stored.of(endpoint))
