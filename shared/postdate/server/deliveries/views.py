"""Deliveries as the API shows them, with credentials masked according to the reader's scope."""

import base64
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from postdate.contract import jsontext
from postdate.contract.enums import Scope, WaitingFor
from postdate.contract.limits import DEFAULT_TIMEOUT_MS
from postdate.contract.masking import mask_headers, mask_url
from postdate.contract.paths import mask_path
from postdate.contract.requests.send_hours import WEEKDAYS, format_minute
from postdate.contract.times import to_datetime
from postdate.contract.views.base import optional_datetime, optional_seconds
from postdate.contract.views.deliveries import (
    AttemptView,
    DeliveryView,
    ExplanationView,
    HistoryView,
    ReceiptView,
    SendHoursView,
)
from postdate.server.credentials.scopes import covers
from postdate.server.deliveries import history
from postdate.server.deliveries.message import Message
from postdate.server.deliveries.record import Attempt, Delivery, HistoryEvent
from postdate.server.deliveries.send_hours import SendHours
from postdate.server.endpoints.retry import retry_policy, retry_view
from postdate.server.names import bare, tenant_name


@dataclass(frozen=True)
class Wait:
    """What a delivery waits for. Its own record does not say: limits/waiting.py does."""

    reason: WaitingFor
    explanation: ExplanationView
    blocked_by: str | None = None
    queue_front: str | None = None


def delivery_view(delivery: Delivery, scope: Scope, wait: Wait | None) -> DeliveryView:
    message = replace(
        delivery.message, precise=delivery.message.is_precise, priority=delivery.message.priority or "normal"
    )
    return DeliveryView(
        id=bare(delivery.id),
        tenant=tenant_name(delivery.tenant),
        state=delivery.state,
        reason=delivery.reason,
        waiting_for=wait.reason if wait else None,
        explanation=wait.explanation if wait else None,
        blocked_by=wait.blocked_by if wait else None,
        queue_front=wait.queue_front if wait else None,
        due_at=to_datetime(delivery.due_at),
        next_attempt_at=to_datetime(delivery.next_at) if delivery.is_waiting else None,
        created_at=to_datetime(delivery.created_at),
        created_by=delivery.created_by,
        finished_at=optional_datetime(delivery.finished_at),
        expires_at=optional_datetime(delivery.expires_at),
        receipt_due_at=_receipt_due_at(delivery),
        cancel_requested=delivery.cancel_requested,
        erased=delivery.erased,
        order_key=delivery.message.order_key,
        topic=delivery.copy_of.topic if delivery.copy_of else None,
        event_id=delivery.copy_of.event_id if delivery.copy_of else None,
        schedule=bare(delivery.batch.schedule) if delivery.batch else None,
        run=delivery.batch.run if delivery.batch else None,
        attempts=[_attempt_view(attempt, delivery.message, scope) for attempt in delivery.attempts],
        history=[_history_view(event) for event in history.history_of(delivery)],
        **message_fields(message, scope),
    )


def receipt_view(delivery: Delivery) -> ReceiptView:
    return ReceiptView(id=bare(delivery.id), state=delivery.state, receipt_due_at=_receipt_due_at(delivery))


def message_fields(message: Message, scope: Scope) -> dict[str, Any]:
    """The fields that a delivery's view and a schedule's have in common."""

    def shown(url: str | None) -> str | None:
        return url and mask_url(url, shows_path=covers(scope, "write"))

    inherits = message.endpoint is not None
    return {
        "url": shown(message.url),
        "endpoint": bare(message.endpoint),
        "path": message.path and mask_path(message.path, shows_path=covers(scope, "write")),
        "tag": next(iter(message.tags), None),
        "tags": list(message.tags),
        "method": message.method,
        "headers": mask_headers(message.headers),
        "timeout": optional_seconds(message.timeout_ms or (None if inherits else DEFAULT_TIMEOUT_MS)),
        "retry": retry_view(message.retry if inherits else retry_policy(message.retry)),
        "expires_after": optional_seconds(message.expires_after_ms),
        "precise": message.precise,
        "priority": message.priority or (None if inherits else "normal"),
        "spread": optional_seconds(message.spread_ms or None),
        "send_hours": _send_hours_view(message.send_hours) if message.send_hours else None,
        "receipt_timeout": optional_seconds(message.receipt_timeout_ms),
        "check_url": shown(message.check_url),
        "callback_url": shown(message.callback_url),
        "callback_on": list(message.callback_on),
    }


def with_body(document: bytes, message: Message) -> bytes:
    """A view's JSON with the message's body added. A payload goes in as stored, so that it keeps every digit."""
    if message.body_kind is None:
        return document
    value = message.body
    if message.body_kind == "body":
        value = jsontext.dumps(value.decode())
    elif message.body_kind == "body_base64":
        value = b'"%b"' % base64.b64encode(value)
    return jsontext.with_member(document, message.body_kind, value)


def _send_hours_view(hours: SendHours) -> SendHoursView:
    times = {"from": format_minute(hours.opens), "to": format_minute(hours.closes)}
    return SendHoursView(**times, timezone=hours.timezone, days=None if hours.days == WEEKDAYS else list(hours.days))


def _history_view(event: HistoryEvent) -> HistoryView:
    details: dict[str, Any] = {"reason": event.reason} if event.reason else {}
    if event.action == "moved":
        details = {"from": optional_datetime(event.moved_from), "to": optional_datetime(event.moved_to)}
    return HistoryView(at=to_datetime(event.at), action=event.action, by=event.by, **details)


def _attempt_view(attempt: Attempt, message: Message, scope: Scope) -> AttemptView:
    could_set_the_url = covers(scope, "admin" if message.endpoint else "write")
    # A `write` key chooses a delivery's path and its check's, and must not read what an endpoint's credentials can
    # fetch there.
    is_from_chosen_path = attempt.had_path or attempt.check == "unanswered"
    sees_the_response = could_set_the_url if is_from_chosen_path else covers(scope, "write")
    shown = {
        "started_at": to_datetime(attempt.started_at),
        "url": attempt.url and mask_url(attempt.url, shows_path=could_set_the_url),
        "response": attempt.response if sees_the_response else None,
        "location": attempt.location and mask_url(attempt.location, shows_path=could_set_the_url),
    }
    return AttemptView(**{**vars(attempt), **shown})


def _receipt_due_at(delivery: Delivery) -> datetime | None:
    return to_datetime(delivery.next_at) if delivery.state == "awaiting_receipt" else None
