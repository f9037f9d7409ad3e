"""The job that deletes the objects to which nothing refers any more, and plans the next check of the others.

An object is first checked an hour or two after it was stored, when no create can still be running. After that it is
checked when its record could first have aged out. So most objects cost two reads, and no change to a delivery has to
keep a check up to date.
"""

from collections import defaultdict
from dataclasses import dataclass

from postdate.contract.limits import DAY_MS
from postdate.server.aws import deadline
from postdate.server.aws.bucket import Bucket
from postdate.server.aws.clock import Clock
from postdate.server.aws.workers import Workers
from postdate.server.deliveries.body_checks import BodyCheck, BodyChecks, round_up
from postdate.server.deliveries.body_references import BodyReferences
from postdate.server.deliveries.stored_body import is_shared, key_prefix
from postdate.server.jobs.record import Job
from postdate.server.service import service

OBJECTS_PER_STEP = 200
POINTERS_PER_PAGE = 100
_PAGES_PER_OBJECT = 200  # Twice the pointers of the largest event.
_SPARE_SECONDS = 35  # For the step's other objects, its deletes and its writes.
_LONGEST_WAIT_MS = 30 * DAY_MS  # It keeps the parked jobs few, and lets a lower RetentionDays take effect.
_LISTED = "listed"


@dataclass(frozen=True)
class _NextCheck:
    due_at: int
    unused_through: str = ""


@service
class BodyCleaner:
    bucket: Bucket
    checks: BodyChecks
    references: BodyReferences
    workers: Workers
    clock: Clock

    def step(self, job: Job) -> str | None:
        """First the objects whose keys name the job's hour, then those that earlier checks have planned for it."""
        due_at = int(job.subject[0])
        if job.cursor != _LISTED:
            keys, has_more = self.bucket.page(key_prefix(due_at), job.cursor, OBJECTS_PER_STEP)
            self._check(dict.fromkeys(keys, ""))
            return (keys[-1] if keys else job.cursor or key_prefix(due_at)) if has_more else _LISTED
        taken: list[BodyCheck] = []
        objects: dict[str, str] = {}
        for planned in self.checks.first(due_at, limit=20):
            if taken and len(objects) + len(planned.objects) > OBJECTS_PER_STEP:
                break
            taken.append(planned)
            objects |= planned.objects
        self._check(objects)
        self.workers.map(self.checks.delete, taken)
        return _LISTED if taken else None

    def _check(self, objects: dict[str, str]) -> None:
        keys = list(objects)
        by_owner = dict(zip(keys, self.references.by_owners(keys), strict=True))

        def check_one(key: str) -> _NextCheck | None:
            if needed_until := by_owner[key]:
                return _NextCheck(self._due_at(needed_until))
            if is_shared(key) and (next_check := self._check_sharers(key, objects[key])):
                return next_check
            self.bucket.delete(key)
            return None

        later: dict[int, dict[str, str]] = defaultdict(dict)
        for key, next_check in zip(keys, self.workers.map(check_one, keys), strict=True):
            if next_check:
                later[next_check.due_at][key] = next_check.unused_through
        for due_at, kept in later.items():
            self.checks.plan(due_at, kept)

    def _check_sharers(self, key: str, unused_through: str) -> _NextCheck | None:
        """None if no delivery refers to the object. No new one can, so a pointer of no use is never read again."""
        for _ in range(_PAGES_PER_OBJECT):
            sharers = self.references.by_sharers(key, unused_through or None, POINTERS_PER_PAGE)
            unused_through = sharers.unused_through or ""
            if sharers.needed_until:
                return _NextCheck(self._due_at(sharers.needed_until), unused_through)
            if not sharers.has_more:
                return None
            if deadline.seconds_left() < _SPARE_SECONDS:
                break
        return _NextCheck(self.checks.earliest(), unused_through)

    def _due_at(self, needed_until: int) -> int:
        """Whole days, so that many objects share an item and a job."""
        latest = self.clock.now() + _LONGEST_WAIT_MS + DAY_MS
        return round_up(max(min(needed_until, latest), self.checks.earliest()), DAY_MS)
