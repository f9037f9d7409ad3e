"""Answers about the stack itself."""

from typing import Literal

from pydantic import Field

from postdate.contract.enums import MigrationState, Scope, SweepStatus
from postdate.contract.views.base import Instant, Seconds, View


class SweepView(View):
    window: Instant
    started_at: Instant
    duration_ms: int
    status: SweepStatus
    armed: int
    repaired: int
    pacers_started: int
    continued: int
    oldest_overdue_seconds: Seconds
    cursor: str | None


class MigrationView(View):
    format_version: int
    state: MigrationState = Field(description="Until it is `complete`, an action on a group scans the table.")
    starts_at: Instant | None
    finished_at: Instant | None
    items_read: int


class StatusView(View):
    """A key with a `tenant` gets null, or no sweeps, for what is about the whole stack."""

    now: Instant
    scope: Scope = Field(description="Of the key that asked.")
    tenant: str | None = Field(description="Of the key that asked. Null if it covers the stack.")
    sending: bool = Field(description="False while the stack is deployed with Sending=false, and sends nothing.")
    oldest_overdue_seconds: Seconds | None
    oldest_held_seconds: Seconds | None
    held_alarm_seconds: Seconds = Field(description="The stack's HeldAlarmHours.")
    dead_letters: int | None = Field(description="Counted up to 1,000: those of the tenant, if one is named.")
    sweeps: list[SweepView]
    migration: MigrationView | None


class HealthView(View):
    status: Literal["ok"]
    version: str
