"""How the stack is doing."""

from dataclasses import dataclass

from postdate.contract.limits import MAX_DEAD_LETTERS_COUNTED
from postdate.server.aws.clock import Clock
from postdate.server.aws.indexes import Indexes
from postdate.server.migration.migrator import Migrator
from postdate.server.migration.record import Migration
from postdate.server.service import service
from postdate.server.sweep.record import Sweep
from postdate.server.sweep.store import SweepStore

_SWEEPS_SHOWN = 10


@dataclass(frozen=True, kw_only=True)
class Status:
    now: int
    sending: bool
    oldest_overdue_ms: int
    oldest_held_ms: int
    held_alarm_ms: int
    dead_letters: int
    sweeps: list[Sweep]
    migration: Migration | None


@service
class StatusReader:
    sweeps: SweepStore
    migrator: Migrator
    indexes: Indexes
    held_alarm_ms: int
    sending: bool
    clock: Clock

    def read(self) -> Status:
        now, indexes = self.clock.now(), self.indexes
        overdue, _ = indexes.page(indexes.lanes("armed", "parked"), 1, until=now)
        held, _ = indexes.page(indexes.lanes("held"), 1, until=now)
        dead, _ = indexes.page(indexes.lanes("dead"), MAX_DEAD_LETTERS_COUNTED)
        return Status(
            now=now,
            sending=self.sending,
            oldest_overdue_ms=now - overdue[0].time if overdue else 0,
            oldest_held_ms=now - held[0].time if held else 0,
            held_alarm_ms=self.held_alarm_ms,
            dead_letters=min(len(dead), MAX_DEAD_LETTERS_COUNTED),
            sweeps=self.sweeps.latest(_SWEEPS_SHOWN),
            migration=self.migrator.current(),
        )
