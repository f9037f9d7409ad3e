"""A built-in receiver that verifies what it is sent."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from standardwebhooks import Webhook, WebhookVerificationError

from postdate.contract.errors import Conflict, Invalid, NotFound
from postdate.contract.names import NAME_PATTERN
from postdate.contract.tenants import DEFAULT_TENANT
from postdate.server.app import App
from postdate.server.names import qualify


@dataclass(frozen=True)
class Arrival:
    id: str
    is_verified: bool
    body: bytes
    status: int
    """The HTTP status that the inbox answers with."""
    aws_destination: str | None = None
    """The queue, function or bus that it was meant for. These get no signature."""


def receive(app: App, headers: Mapping[str, str], body: bytes, status: str | None) -> Arrival:
    if status is not None and not re.fullmatch(r"[2-5][0-9][0-9]", status):
        raise Invalid("must be an HTTP status from 200 to 599", field="status")
    delivery_id = headers.get("webhook-id", "")
    is_verified = _verifies(app, delivery_id, headers, body)
    return Arrival(delivery_id, is_verified, body, int(status or 200) if is_verified else 401)


def _verifies(app: App, webhook_id: str, headers: Mapping[str, str], body: bytes) -> bool:
    parts = re.fullmatch(rf"(?:({NAME_PATTERN})/)?({NAME_PATTERN})", webhook_id)
    if parts is None:
        return False
    try:
        tenant = app.tenants.id_of(parts[1] or DEFAULT_TENANT)
        delivery = app.deliveries.get(qualify(tenant, parts[2]))
        endpoint = delivery.message.endpoint if delivery else None
        secret = app.endpoint_secrets.read(endpoint) if endpoint else app.tenant_secrets.read(tenant)
        Webhook(secret).verify(body, dict(headers), json_parse=False)
    except (WebhookVerificationError, NotFound, Conflict):
        return False
    return True
