"""Giving parked deliveries and schedules their timers, half a horizon before they are due.

Arming does not rewrite an item. Each shard has a mark, and every parked item up to the mark has been sent a timer. An
item is parked only if it is a whole horizon ahead, so the index has half a horizon to show it before the mark passes.
"""

from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile

from postdate.contract.limits import MINUTE_MS, SECOND_MS
from postdate.server.aws.clock import Clock
from postdate.server.aws.index_entries import IndexEntry, position
from postdate.server.aws.indexes import Indexes, IndexRange
from postdate.server.aws.queue import Timers
from postdate.server.aws.table import VersionConflict
from postdate.server.aws.timer import Timer
from postdate.server.aws.workers import Workers
from postdate.server.record import replace
from postdate.server.service import service
from postdate.server.sweep.record import ArmingMark, Sweep
from postdate.server.sweep.store import ArmingMarkStore
from postdate.server.timeouts import GRACE_MS

ARMING_PAGE_ROWS = 500  # For each shard. A page of every shard has to fit in one invocation.
SHARD_LEASE_MS = 45 * SECOND_MS  # Under a minute, so that the next sweep restarts a chain that has broken.


@dataclass(frozen=True)
class _ShardResult:
    armed: int = 0
    continues: bool = False
    oldest: int | None = None
    oldest_was_armed: bool = False


@service
class Armer:
    marks: ArmingMarkStore
    indexes: Indexes
    timers: Timers
    horizon_ms: int
    workers: Workers
    clock: Clock

    def arm(self, sweep: Sweep) -> Sweep:
        """Arms one page of each shard. A shard that has more goes on through the queue, a page for each timer."""
        shards = self.workers.map(self._sweep_shard, range(len(self.indexes.lanes("parked"))))
        armed_times = [shard.oldest for shard in shards if shard.oldest is not None and shard.oldest_was_armed]
        sweep = replace(
            sweep,
            armed=sum(shard.armed for shard in shards),
            continued=sum(shard.continues for shard in shards),
            repairs_parked=any(time <= self.clock.now() - GRACE_MS for time in armed_times),
        )
        return sweep.noting_overdue(min((shard.oldest for shard in shards if shard.oldest is not None), default=None))

    def wait_for_sending(self, sweep: Sweep) -> Sweep:
        """In place of `arm` while sending is off. It reports what is overdue, and leaves every timer to the repair."""
        now = self.clock.now()
        oldest, _ = self.indexes.page(self.indexes.lanes("armed", "parked"), 1, until=now)
        sweep = replace(sweep, rearm_until=now + self.horizon_ms, cursor=None)
        return sweep.noting_overdue(oldest[0].time if oldest else None)

    def on_timer(self, timer: Timer) -> None:
        """A chain's timer carries the version of the mark that it goes on from. A backup timer carries none."""
        mark, version = self._mark_of(int(timer.id)), (timer.cursor or "").partition(" ")[0]
        now = self.clock.now()
        if mark.version == version or (not version and mark.until <= now):
            with suppress(VersionConflict):  # Of two copies of this timer, only one takes the lease.
                self._arm_page(self.marks.save(replace(mark, until=now + SHARD_LEASE_MS)))

    def _sweep_shard(self, shard: int) -> _ShardResult:
        oldest = self._first_within_horizon(shard, None)
        if oldest is None:
            return _ShardResult()
        mark = self._mark_of(shard)
        has_a_chain = mark.until > self.clock.now()
        result = _ShardResult(continues=True) if has_a_chain else self._arm_page(mark)
        return replace(result, oldest=oldest.time, oldest_was_armed=oldest.position <= (mark.position or ""))

    def _arm_page(self, mark: ArmingMark) -> _ShardResult:
        until = self.clock.now() + arming_lead_ms(self.horizon_ms)
        entries, cursor = self.indexes.page([_parked(mark.shard)], ARMING_PAGE_ROWS, after=mark.position, until=until)
        # Timers go first, and the mark never passes one that SQS refused.
        refused = self._send(entries)
        armed = list(takewhile(lambda entry: entry.timer() not in refused, entries))
        continues, now = cursor is not None and not refused, self.clock.now()
        moved = replace(
            mark,
            position=armed[-1].position if armed else mark.position,
            until=now + SHARD_LEASE_MS if continues else 0,
        )
        if not continues and mark.backup_at <= now:
            moved = replace(moved, backup_at=self._backup_time(moved))
        if moved != mark:
            with suppress(VersionConflict):  # Another worker has armed the same page, and goes on from it.
                self._follow_up(mark, self.marks.save(moved))
        return _ShardResult(len(armed), continues)

    def _send(self, entries: list[IndexEntry]) -> set[Timer]:
        """Gives the timers that SQS refused. It tries those again for as long as each try gets some through."""
        unsent = {entry.timer() for entry in entries}
        refused = self.timers.arm(entry.timer() for entry in entries)
        while refused and len(refused) < len(unsent):
            unsent = refused
            refused = self.timers.arm(entry.timer() for entry in entries if entry.timer() in unsent)
        return refused

    def _backup_time(self, mark: ArmingMark) -> int:
        """When to arm the next item if no sweep has. So the sweep can be down for a horizon before anything is late."""
        following = self._first_within_horizon(mark.shard, mark.position)
        if following is None:
            return 0
        return max(following.time - arming_lead_ms(self.horizon_ms) // 2, self.clock.now() + MINUTE_MS)

    def _follow_up(self, before: ArmingMark, saved: ArmingMark) -> None:
        if saved.until:
            self.timers.arm([Timer("arm", str(saved.shard), self.clock.now(), cursor=saved.version)])
        elif saved.backup_at > before.backup_at:
            self.timers.arm([Timer("arm", str(saved.shard), saved.backup_at)])

    def _mark_of(self, shard: int) -> ArmingMark:
        """A mark that is too far ahead was made under a longer horizon. New items are parked behind it."""
        mark = self.marks.get(shard)
        farthest = position(self.clock.now() + arming_lead_ms(self.horizon_ms) + MINUTE_MS)
        return replace(mark, position=None, backup_at=0) if (mark.position or "") > farthest else mark

    def _first_within_horizon(self, shard: int, after: str | None) -> IndexEntry | None:
        entries, _ = self.indexes.page([_parked(shard)], 1, after=after, until=self.clock.now() + self.horizon_ms)
        return entries[0] if entries else None


def arming_lead_ms(horizon_ms: int) -> int:
    """By default it is 15 minutes, which is one trip through the queue."""
    return horizon_ms // 2


def _parked(shard: int) -> IndexRange:
    return IndexRange("lanes", f"parked#{shard}")
