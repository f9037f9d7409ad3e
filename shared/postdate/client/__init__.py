"""The Python client. The `postdate` package exports the same names, and imports them on first use."""

from postdate.client.bulk import BulkCount
from postdate.client.clients import AsyncClient, Client
from postdate.client.errors import (
    ApiError,
    BulkError,
    Conflict,
    Forbidden,
    InvalidArgument,
    InvalidRequest,
    InvalidSignature,
    NotConfigured,
    NotFound,
    PostdateError,
    Unauthorized,
    Unavailable,
    UnknownTenant,
    Unreachable,
)
from postdate.client.operations import Page
from postdate.client.options import NewDelivery, Retry, SendHours
from postdate.client.receipts import AsyncReceipt, Receipt
from postdate.client.schedules import DroppedCount
from postdate.client.topics import Published
from postdate.client.webhooks import Webhook, verify
from postdate.contract.views.credentials import KeyView
from postdate.contract.views.deliveries import AttemptView, CountsView, DeliveryView, HistoryView
from postdate.contract.views.endpoints import EndpointView, StatsView
from postdate.contract.views.events import EndpointEvent, RunEvent
from postdate.contract.views.portal import PortalLinkView
from postdate.contract.views.schedules import RunView, ScheduleView
from postdate.contract.views.status import StatusView
from postdate.contract.views.tenants import TenantView

__all__ = [
    "ApiError",
    "AsyncClient",
    "AsyncReceipt",
    "AttemptView",
    "BulkCount",
    "BulkError",
    "Client",
    "Conflict",
    "CountsView",
    "DeliveryView",
    "DroppedCount",
    "EndpointEvent",
    "EndpointView",
    "Forbidden",
    "HistoryView",
    "InvalidArgument",
    "InvalidRequest",
    "InvalidSignature",
    "KeyView",
    "NewDelivery",
    "NotConfigured",
    "NotFound",
    "Page",
    "PortalLinkView",
    "PostdateError",
    "Published",
    "Receipt",
    "Retry",
    "RunEvent",
    "RunView",
    "ScheduleView",
    "SendHours",
    "StatsView",
    "StatusView",
    "TenantView",
    "Unauthorized",
    "Unavailable",
    "UnknownTenant",
    "Unreachable",
    "Webhook",
    "verify",
]
