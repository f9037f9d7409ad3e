"""An endpoint's attempts, counted by the hour.

A worker adds its counts to the table at the end of each invocation, because Lambda may then freeze it for good.
"""

from contextlib import suppress
from itertools import chain
from threading import Lock
from typing import NamedTuple

from postdate.contract.errors import Unavailable
from postdate.contract.limits import DAY_MS, HOUR_MS, SECOND_MS
from postdate.server.aws.workers import Workers
from postdate.server.endpoints.record import Endpoint
from postdate.server.names import Qualified
from postdate.server.store import keys
from postdate.server.store.items import Item, key_of, value_of
from postdate.server.store.jobs import Job
from postdate.server.store.keys import name_of
from postdate.server.store.records import Attributes
from postdate.server.store.table import Table, VersionConflict

KEPT_MS = 7 * DAY_MS

_SHARDS = 4  # One partition takes 1,000 writes a second.
_FORMAT_VERSION = 2
_ADD = "ADD accepted :accepted, failed :failed, duration_ms :duration SET stamp = :stamp, expiry = :expiry, v = :format"
_IS_NOT_A_REPEAT = "attribute_not_exists(stamp) OR stamp <> :stamp"


class _Hour(NamedTuple):
    endpoint: Qualified
    endpoint_created_at: int
    start: int


class Counts(NamedTuple):
    accepted: int = 0
    failed: int = 0
    duration_ms: int = 0
    """Of all those attempts together."""

    def plus(self, other: "Counts") -> "Counts":
        return Counts(self.accepted + other.accepted, self.failed + other.failed, self.duration_ms + other.duration_ms)


class Stats:
    def __init__(self, table: Table, workers: Workers) -> None:
        self._table, self._workers = table, workers
        self._lock = Lock()
        self._counts: dict[_Hour, Counts] = {}

    def count(self, endpoint: Endpoint, started_at: int, counts: Counts) -> None:
        hour = _Hour(endpoint.name, endpoint.created_at, started_at - started_at % HOUR_MS)
        with self._lock:
            self._counts[hour] = self._counts.get(hour, Counts()).plus(counts)

    def flush(self) -> None:
        """If AWS is in trouble, it logs that and the counts are lost."""
        with self._lock:
            counts, self._counts = self._counts, {}
        self._workers.map(lambda hour: self._add(hour, counts[hour]), list(counts))

    def add_queued_counts(self, job: Job) -> None:
        """See NewJobTimer."""
        created_at, start, *counts = map(int, job.subject[1:])
        self._add(_Hour(job.name, created_at, start), Counts(*counts))

    def read(self, endpoint: Endpoint) -> list[tuple[int, Counts]]:
        """The hours of the last week that had attempts, oldest first, each by its start."""
        now = self._table.clock.now()

        def read_shard(shard: int) -> list[Item]:
            first, last = (
                keys.statistics(endpoint.name, shard, endpoint.created_at, time)
                for time in (now - KEPT_MS + 1, now + HOUR_MS)
            )
            return list(self._table.query_all(first.pk, (first.sk, last.sk)))

        totals: dict[int, Counts] = {}
        for item in chain.from_iterable(self._workers.map(read_shard, range(_SHARDS))):
            start, counts = int(name_of(key_of(item).sk)), Counts(*(value_of(item, name) for name in Counts._fields))
            totals[start] = totals.get(start, Counts()).plus(counts)
        return sorted(totals.items())

    def _add(self, hour: _Hour, counts: Counts) -> None:
        random = self._table.random
        key = keys.statistics(hour.endpoint, int(random.fraction() * _SHARDS), hour.endpoint_created_at, hour.start)
        values: Attributes = {
            ":accepted": counts.accepted,
            ":failed": counts.failed,
            ":duration": counts.duration_ms,
            ":stamp": random.token(),
            ":expiry": (hour.start + KEPT_MS + HOUR_MS) // SECOND_MS,
            ":format": _FORMAT_VERSION,
        }
        try:
            with suppress(VersionConflict):  # boto3 has repeated a write that had landed.
                self._table.update(key, _ADD, _IS_NOT_A_REPEAT, values)
        except Unavailable as error:
            self._table.telemetry.log_error("stats_lost", error, endpoint=hour.endpoint)
