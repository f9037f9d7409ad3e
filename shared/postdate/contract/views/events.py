"""The payloads of Postdate's own events. They hold no URL, and no text that a caller or a receiver wrote."""

from pydantic import Field

from postdate.contract.enums import DisabledReason, EndpointEventType, EndpointState, RunEventType, RunStatus
from postdate.contract.views.base import Instant, View


class EndpointEventData(View):
    name: str
    state: EndpointState
    portal: bool
    disabled_reason: DisabledReason | None
    failing_since: Instant | None = Field(description="With `recovered`, the start of the failing that has ended.")
    last_success_at: Instant | None
    last_failure_at: Instant | None
    last_status: int | None = Field(description="Of the last attempt that failed. Null if it got no answer.")


class EndpointEvent(View):
    """An endpoint has begun to fail, has been disabled, or is neither any longer."""

    type: EndpointEventType
    at: Instant
    tenant: str
    data: EndpointEventData


class RunEventData(View):
    name: str = Field(description="Of its schedule.")
    run: str
    state: RunStatus
    reason: str | None
    window: Instant
    until: Instant | None = Field(description="The last of many missed windows that share this record.")
    started_at: Instant | None
    finished_at: Instant | None
    last_status: int | None = Field(description="Of its failed batch's last attempt.")


class RunEvent(View):
    """A schedule's run has failed, or its window was missed."""

    type: RunEventType
    at: Instant
    tenant: str
    data: RunEventData
