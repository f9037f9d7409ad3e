"""Sending a new timer for an index entry, and marking its item so that the next sweep does not send another."""

from contextlib import suppress

from postdate.contract.limits import MINUTE_MS
from postdate.server.aws.clock import Clock
from postdate.server.aws.index_entries import IndexEntry
from postdate.server.aws.queue import Timers
from postdate.server.aws.table import Table, VersionConflict
from postdate.server.aws.workers import Workers
from postdate.server.service import service
from postdate.server.timeouts import GRACE_MS

MAX_GRACE_MS = 15 * MINUTE_MS


def grace_after(repairs: int) -> int:
    """It doubles with each repair, so that timers do not pile up while the consumer is down."""
    return min(GRACE_MS << min(repairs, 10), MAX_GRACE_MS)


@service
class EntryTimers:
    table: Table
    timers: Timers
    workers: Workers
    clock: Clock

    def repair(self, overdue: list[IndexEntry]) -> int:
        """Gives the number of timers that SQS took."""
        # Timers go first. An item that was marked and got no timer would be left alone for its grace, and be late.
        failed = self.timers.arm(entry.timer() for entry in overdue)
        sent = [entry for entry in overdue if entry.timer() not in failed]
        self.workers.map(self._mark, sent)
        return len(sent)

    def _mark(self, entry: IndexEntry) -> None:
        """Only if the item is still where the index showed it. Whoever moved it has sent it a timer."""
        repairs = entry.repairs + 1
        with suppress(VersionConflict):
            self.table.update(
                entry.key,
                "SET repairs = :repairs, repair_after = :repair_after",
                "lane = :was_in AND lane_at = :was_at",
                {
                    ":was_in": entry.partition,
                    ":was_at": entry.position,
                    ":repairs": repairs,
                    ":repair_after": self.clock.now() + grace_after(repairs),
                },
            )
