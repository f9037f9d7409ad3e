"""What each sweep records about itself, and how far each shard has been armed."""

from dataclasses import dataclass
from typing import Self

from postdate.contract.enums import SweepStatus
from postdate.server.record import Record, replace


@dataclass(frozen=True, kw_only=True)
class Sweep(Record):
    id: str
    window: int
    started_at: int
    status: SweepStatus = "failed"
    duration_ms: int = 0
    armed: int = 0
    repaired: int = 0
    dispatchers_started: int = 0
    continued: int = 0
    """How many shards had more to arm than one page, and go on through the queue."""
    repairs_parked: bool = False
    """A parked item is past its grace although the mark has passed it, so the repair reads parked items too."""
    oldest_overdue_ms: int = 0
    oldest_held_ms: int = 0
    cursor: str | None = None
    """Where the next sweep goes on looking for repairs."""
    held_cursor: str | None = None
    """Where the next sweep goes on reading held deliveries."""
    backlog_cursor: str | None = None
    """The last endpoint whose backlog was checked, if there are more to check."""
    job_cursor: str | None = None
    rearm_until: int | None = None
    """Sending has been off, so the table may be a restored one. No item due by this time is trusted to have a timer."""
    older_release_at: int | None = None
    """When an older release last swept, or 0 if none has. It is None in the older release's own records."""

    @property
    def last_older_sweep_at(self) -> int:
        return self.started_at if self.older_release_at is None else self.older_release_at

    def noting_overdue(self, due_at: int | None) -> Self:
        overdue_ms = 0 if due_at is None else self.started_at - due_at
        return replace(self, oldest_overdue_ms=max(self.oldest_overdue_ms, overdue_ms))


@dataclass(frozen=True, kw_only=True)
class ArmingMark(Record):
    shard: int
    position: str | None = None
    """Every parked item of the shard up to this position has been sent a timer."""
    until: int = 0
    """Until then a chain of timers is arming the shard, and a sweep does not start a second chain."""
    backup_at: int = 0
    """When a timer arms the shard, in case the sweep has stopped."""
