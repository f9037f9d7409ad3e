"""Giving parked deliveries and schedules their timers, half a horizon before they are due.

Arming does not rewrite an item. Each shard has a mark, and every parked item up to the mark has been sent a timer. An
item is parked only if it is a whole horizon ahead, so the index has half a horizon to show it before the mark passes.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from postdate.contract.limits import MINUTE_MS
from postdate.server.aws.clock import Clock
from postdate.server.aws.workers import Workers
from postdate.server.maintenance.sweeps import Sweep
from postdate.server.names import DEFAULT, qualify
from postdate.server.record import Record, service
from postdate.server.store import keys
from postdate.server.store.indexes import IndexEntry, Indexes, IndexRange, Shard
from postdate.server.store.jobs import Job, Jobs
from postdate.server.store.keys import Key, position
from postdate.server.store.records import Store
from postdate.server.store.table import VersionConflict
from postdate.server.store.timer_queue import Timers
from postdate.server.store.timers import ArmTimer, Timer
from postdate.server.timeouts import GRACE_MS

ARMING_PAGE_ROWS = 500  # For each shard. A page of every shard has to fit in one invocation.


@dataclass(frozen=True, kw_only=True)
class ArmingMark(Record):
    shard: Shard
    position: str | None = None
    """Every parked item of the shard up to this position has been sent a timer."""
    backup_at: int = 0
    """When a timer arms the shard, in case the sweep has stopped."""


class ArmingMarkStore(Store[ArmingMark]):
    record_type = ArmingMark
    format_version = 1

    def key(self, record: ArmingMark) -> Key:
        return keys.arming_mark(record.shard)

    def get(self, shard: Shard) -> ArmingMark:
        return self._get(keys.arming_mark(shard)) or ArmingMark(shard=shard)


class _Page(NamedTuple):
    mark: ArmingMark
    entries: list[IndexEntry]
    has_more: bool


class _Result(NamedTuple):
    armed: int
    continues: bool


@service
class Armer:
    marks: ArmingMarkStore
    jobs: Jobs
    indexes: Indexes
    timers: Timers
    horizon_ms: int
    workers: Workers
    clock: Clock

    def arm(self, sweep: Sweep) -> Sweep:
        """Arms one page of each shard. A shard that has more goes on as a job."""
        shards = self.indexes.shards()
        firsts = self.workers.map(lambda shard: self._first_within_horizon(shard, None), shards)
        oldest = {shard: entry for shard, entry in zip(shards, firsts, strict=True) if entry}
        pages = self.workers.map(self._page_of, list(oldest))
        results = self._arm_and_go_on(pages)
        passed = [
            first
            for page, first in zip(pages, oldest.values(), strict=True)
            if first.position <= (page.mark.position or "")
        ]
        sweep = replace(
            sweep,
            armed=sum(result.armed for result in results),
            continued=sum(result.continues for result in results),
            repairs_parked=any(entry.time <= self.clock.now() - GRACE_MS for entry in passed),
        )
        return sweep.noting_overdue(min((entry.time for entry in oldest.values()), default=None))

    def wait_for_sending(self, sweep: Sweep) -> Sweep:
        """In place of `arm` while sending is off. It reports what is overdue, and leaves every timer to the repair."""
        now = self.clock.now()
        oldest, _ = self.indexes.page(self.indexes.lanes_with_schedules("armed", "parked"), 1, until=now)
        sweep = replace(sweep, rearm_until=now + self.horizon_ms, cursors=replace(sweep.cursors, repair=None))
        return sweep.noting_overdue(oldest[0].time if oldest else None)

    def on_backup_timer(self, timer: Timer) -> None:
        self._arm_and_go_on([self._page_of(_shard_named(timer.id))])

    def step(self, job: Job) -> str | None:
        """The job needs no cursor, because the mark says where to go on."""
        (result,) = self._arm_pages([self._page_of(_shard_named(job.subject[0]))])
        return "more" if result.continues else None

    def _page_of(self, shard: Shard) -> _Page:
        mark, until = self._mark_of(shard), self.clock.now() + arming_lead_ms(self.horizon_ms)
        entries, cursor = self.indexes.page([_parked(shard)], ARMING_PAGE_ROWS, after=mark.position, until=until)
        return _Page(mark, entries, has_more=cursor is not None)

    def _arm_and_go_on(self, pages: list[_Page]) -> list[_Result]:
        results = self._arm_pages(pages)
        unfinished = [str(page.mark.shard) for page, result in zip(pages, results, strict=True) if result.continues]
        self.workers.map(partial(self.jobs.start, "arm"), unfinished)  # Each replaces any job whose timer was lost.
        return results

    def _arm_pages(self, pages: list[_Page]) -> list[_Result]:
        """Their timers are sent together, so that those for one second share messages whatever their shards."""
        refused = self._send([entry for page in pages for entry in page.entries])
        return self.workers.map(partial(self._move_mark, refused), pages)

    def _move_mark(self, refused: set[Timer], page: _Page) -> _Result:
        """Timers go first, and the mark never passes one that SQS refused."""
        mark, armed = page.mark, list(takewhile(lambda entry: entry.timer() not in refused, page.entries))
        continues = page.has_more and len(armed) == len(page.entries)
        moved = replace(mark, position=armed[-1].position) if armed else mark
        if not continues and mark.backup_at <= self.clock.now():
            moved = replace(moved, backup_at=self._backup_time(moved))
        if moved != mark:
            with suppress(VersionConflict):  # Another worker has armed the same page.
                self.marks.save(moved)
                if moved.backup_at > mark.backup_at:
                    self.timers.arm([ArmTimer(qualify(DEFAULT, str(mark.shard)), moved.backup_at)])
        return _Result(len(armed), continues)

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

    def _mark_of(self, shard: Shard) -> ArmingMark:
        """A mark that is too far ahead was made under a longer horizon. New items are parked behind it."""
        mark = self.marks.get(shard)
        farthest = position(self.clock.now() + arming_lead_ms(self.horizon_ms) + MINUTE_MS)
        return replace(mark, position=None, backup_at=0) if (mark.position or "") > farthest else mark

    def _first_within_horizon(self, shard: Shard, after: str | None) -> IndexEntry | None:
        entries, _ = self.indexes.page([_parked(shard)], 1, after=after, until=self.clock.now() + self.horizon_ms)
        return entries[0] if entries else None


def arming_lead_ms(horizon_ms: int) -> int:
    """By default it is 15 minutes, which is one trip through the queue."""
    return horizon_ms // 2


def _parked(shard: Shard) -> IndexRange:
    return IndexRange("lanes", keys.lane("parked", shard))


def _shard_named(name: str) -> Shard:
    return int(name) if name.isdigit() else name
