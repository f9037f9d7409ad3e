"""The fixed sets of words that requests and answers use."""

from typing import Literal

# Deliveries. docs/design.md draws the transitions between the states.
State = Literal["scheduled", "sending", "awaiting_receipt", "held", "delivered", "dead", "cancelled"]
PENDING: tuple[State, ...] = ("scheduled", "sending", "awaiting_receipt", "held")
StateFilter = Literal[
    "pending", "scheduled", "retrying", "sending", "awaiting_receipt", "held", "delivered", "dead", "cancelled", "any"
]
"""What a list or a bulk action can ask for: one state, all pending states, or any state.

`retrying` is those that are `scheduled` after a failed attempt.
"""
Reason = Literal[
    "rejected",
    "forbidden_address",
    "attempts_exhausted",
    "unknown_outcome",
    "expired",
    "endpoint_deleted",
    "endpoint_disabled",
    "path_not_allowed",
    "superseded",
]
Outcome = Literal["accepted", "transient", "unknown", "permanent"]
CheckResult = Literal["received", "not_received", "unanswered"]
ReceiptStatus = Literal["done", "failed", "working"]
HistoryAction = Literal["moved", "replaced", "cancelled", "dead", "replayed", "restored"]
BodyKind = Literal["payload", "body", "body_base64"]
Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
CallbackEvent = Literal["dead", "delivered"]

# Endpoints and keys.
EndpointState = Literal["active", "paused", "disabled"]
DisabledReason = Literal["gone", "kept_failing"]
"""It answered 410, or it is a portal endpoint that has failed for five days."""
Scope = Literal["read", "write", "admin"]
TenantState = Literal["active", "deleting"]

# The topics of Postdate's own events.
EndpointEventType = Literal["postdate.endpoint.failing", "postdate.endpoint.recovered", "postdate.endpoint.disabled"]
RunEventType = Literal["postdate.run.failed", "postdate.run.missed"]

# Schedules and the sweep.
CatchUp = Literal["latest", "all", "none"]
Overlap = Literal["skip", "queue", "allow"]
RunStatus = Literal["waiting", "running", "succeeded", "failed", "missed", "skipped"]
RunOrigin = Literal["schedule", "catch_up", "backfill", "trigger"]
WindowFate = Literal["run", "wait", "skip"]
MigrationState = Literal["waiting", "running", "complete"]
SweepStatus = Literal["complete", "partial", "failed"]

# Why something waits. server/limits/waiting.py decides these, and puts them into words.
HoldReason = Literal["paused", "backoff", "failing"]
"""Each leads to the same `held` state, and to the same backlog."""
WaitingFor = Literal["due_time", "retry", "receipt", "send_hours", HoldReason, "limit", "order"]
EndpointCondition = Literal["failing", "disabled", "backing_off", "paused", "last_attempt_failed", "active"]
BlockReason = Literal[
    "endpoint_deleted",
    "endpoint_disabled",
    "endpoint_paused",
    "endpoint_failing",
    "endpoint_backing_off",
    "run_retrying",
    "run_stale",
]

HealthStatus = Literal["healthy", "failing", "unknown"]
ListOrder = Literal["due", "created"]
Priority = Literal["high", "normal", "low"]
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
