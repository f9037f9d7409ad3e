"""Building the signed requests that a receiver gets."""

from postdate.contract.headers import merged_headers
from postdate.contract.times import format_time
from postdate.server.credentials.signing import signature_headers
from postdate.server.deliveries.record import Delivery
from postdate.server.endpoints.effective_settings import EffectiveSettings
from postdate.server.names import DEFAULT, bare, public_id, tenant_name
from postdate.server.sending.transports.exchange import Request
from postdate.version import __version__

_CONTENT_TYPES = {
    "payload": "application/json",
    "body": "text/plain; charset=utf-8",
    "body_base64": "application/octet-stream",
}
DEFAULT_HEADERS = {"User-Agent": f"Postdate/{__version__}", "Accept-Encoding": "identity"}


def webhook_request(
    delivery: Delivery, settings: EffectiveSettings, keys: list[bytes], unix_seconds: int, receipt_url: str | None
) -> Request:
    message = delivery.message
    ours = {
        **_own_headers(delivery, settings),
        **signature_headers(keys, public_id(delivery.id), unix_seconds, message.body),
    }
    if receipt_url:
        ours["Postdate-Receipt-Url"] = receipt_url
    content_type = {"Content-Type": _CONTENT_TYPES[message.body_kind]} if message.body_kind else {}
    headers = merged_headers(DEFAULT_HEADERS, content_type, settings.headers, ours)
    return Request(method=message.method, url=settings.url, headers=headers, body=message.body)


def check_request(
    delivery: Delivery, settings: EffectiveSettings, keys: list[bytes], unix_seconds: int, url: str
) -> Request:
    """Asks the receiver whether an earlier request arrived."""
    ours = {**_own_headers(delivery, settings), **signature_headers(keys, public_id(delivery.id), unix_seconds, b"")}
    headers = merged_headers(DEFAULT_HEADERS, settings.headers, ours)
    return Request(method="GET", url=url, headers=headers, body=b"", is_check=True, needs_body=True)


def _own_headers(delivery: Delivery, settings: EffectiveSettings) -> dict[str, str]:
    is_extra = delivery.claim is not None and delivery.claim.at < (delivery.retries.planned_at or 0)
    attempts_left = max(0, settings.retry.max_attempts - delivery.attempts_used + is_extra)
    headers = {
        "Idempotency-Key": public_id(delivery.id),
        "Postdate-Attempt": str(delivery.attempt_count),
        "Postdate-Max-Attempts": str(delivery.attempt_count + attempts_left),
        "Postdate-Due-At": format_time(delivery.due_at),
    }
    if delivery.tenant != DEFAULT:
        headers["Postdate-Tenant"] = tenant_name(delivery.tenant)
    if delivery.copy_of:
        headers["Postdate-Topic"] = delivery.copy_of.topic
    if batch := delivery.batch:
        headers["Postdate-Schedule"] = bare(batch.schedule)
        headers["Postdate-Run"] = batch.run
        headers["Postdate-Window"] = format_time(batch.window)
        if batch.cursor:
            headers["Postdate-Cursor"] = batch.cursor
    return headers
