"""What a bulk action does to one delivery."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from postdate.contract.errors import Conflict
from postdate.contract.limits import SECOND_MS
from postdate.server.deliveries import changes, history
from postdate.server.deliveries.destinations import belongs_to, bind, settings_with
from postdate.server.deliveries.lifecycle import RetryContext
from postdate.server.deliveries.record import Delivery
from postdate.server.endpoints.record import Endpoint
from postdate.server.groups.selection import Selection
from postdate.server.names import Qualified, TenantId

CLOCK_DOUBT_MS = 7 * SECOND_MS  # A delivery that seems this much newer than the action may have been created before it.


@dataclass(frozen=True, kw_only=True)
class BulkRequest:
    action: Literal["cancel", "replay", "erase"]
    tenant: TenantId
    selection: Selection
    by: str
    cursor: str | None = None
    dry_run: bool = False
    ignore_expiry: bool = False
    is_from_portal: bool = False

    @property
    def identity(self) -> object:
        """What a cursor is tied to. A caller may pass the first answer's `as_of` along with the cursor."""
        return self.action, replace(self.selection, as_of=None), self.dry_run, self.ignore_expiry


@dataclass(frozen=True)
class BulkRule:
    request: BulkRequest
    began_at: int
    created_until: int
    read_endpoint: Callable[[Qualified], Endpoint | None]
    now: Callable[[], int]
    jitter: Callable[[], float]

    def selects(self, delivery: Delivery) -> bool:
        selection = self.request.selection
        is_named = selection.ids is None or delivery.id in selection.ids
        if delivery.created_at > self.created_until or not (is_named and selection.matches(delivery)):
            return False
        # Otherwise a replay would chase the deliveries that it has replayed and that have died again.
        return self.request.action != "replay" or history.ended_at(delivery) <= self.began_at

    def applies_to(self, delivery: Delivery) -> bool:
        return self.apply(delivery, delivery) is not delivery

    def apply(self, delivery: Delivery, first_seen: Delivery) -> Delivery:
        """Gives the same object if the action does not apply. `first_seen` is the delivery as the action found it."""
        if not self.selects(delivery):
            return delivery
        try:
            if self.request.action == "replay":
                return delivery if delivery.retries.replays > first_seen.retries.replays else self._replay(delivery)
            if self.request.action == "cancel":
                return changes.cancel(delivery, self.now(), self.request.by, self.began_at)
            return changes.erase(delivery, self.now(), self.request.by)
        except Conflict:
            return delivery

    def _replay(self, delivery: Delivery) -> Delivery:
        request, selection, name = self.request, self.request.selection, delivery.message.endpoint
        endpoint = self.read_endpoint(name) if name else None
        if selection.undoes_cancels:
            if delivery.blocked and selection.ids is None:
                return delivery  # Someone blocked this very id, so only naming it brings it back.
            # Undoing a cancel never hands a delivery to another endpoint that has taken the name.
            retry = settings_with(delivery, endpoint).retry
            context = RetryContext(now=self.now(), retry=retry, jitter=self.jitter())
            return changes.undo_cancel(delivery, context, request.by, ignore_expiry=request.ignore_expiry)
        was_deleted = delivery.reason == "endpoint_deleted" or (name and not belongs_to(delivery, endpoint))
        # The name of a deleted endpoint may be another customer's by now, so its deliveries go only when asked for.
        if was_deleted and (request.is_from_portal or not _asks_for_deleted_endpoints(selection)):
            return delivery
        replayed = bind(changes.replay(delivery, self.now(), request.by, ignore_expiry=request.ignore_expiry), endpoint)
        return changes.without_urgency(replayed) if request.is_from_portal else replayed


def _asks_for_deleted_endpoints(selection: Selection) -> bool:
    """The endpoint in a cause's selector does not count: a count put it there, and the caller may not have seen it."""
    names_only_the_endpoint = selection.endpoint is not None and selection.reason is None
    return selection.ids is not None or selection.reason == "endpoint_deleted" or names_only_the_endpoint
