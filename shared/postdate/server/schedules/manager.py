"""Creating, changing, pausing and deleting schedules."""

from dataclasses import fields, replace
from functools import partial
from itertools import islice, pairwise

from postdate.contract.errors import Conflict, Invalid, Unavailable, quoted
from postdate.contract.limits import DEFAULT_TIMEOUT_MS, SECOND_MS
from postdate.server.aws.clock import Clock
from postdate.server.bodies.store import BodyStore
from postdate.server.deliveries.destinations import Destinations
from postdate.server.deliveries.message import Message
from postdate.server.deliveries.openings import require_an_opening
from postdate.server.endpoints.retry import without_defaults
from postdate.server.names import Qualified, bare
from postdate.server.record import service
from postdate.server.schedules.planner import Planner
from postdate.server.schedules.record import Schedule, ScheduleTransaction
from postdate.server.schedules.runs import largest_message
from postdate.server.schedules.store import ScheduleStore, existing
from postdate.server.schedules.writer import ScheduleWriter
from postdate.server.store import keys
from postdate.server.store.groups import Group
from postdate.server.store.pointers import PointerStore

_SCHEDULES_NAMED = 20
_STRETCHES_CHECKED = 8
_WINDOWS_COMPARED = 400  # For a daily schedule, they include both changes of the clocks.


@service
class ScheduleManager:
    schedules: ScheduleStore
    writer: ScheduleWriter
    planner: Planner
    bodies: BodyStore
    pointers: PointerStore
    destinations: Destinations
    clock: Clock

    def put(self, wanted: Schedule) -> Schedule:
        """`wanted` is the schedule as it would be if it were new."""
        fresh = self._checked(wanted)
        # If a schedule of this name is being deleted, one round finishes that, and the next creates the new one.
        for _ in range(3):
            if (current := self.schedules.get(wanted.name)) is None:
                self.pointers.note_name(wanted.name)
            if current and current.message.body_digest == wanted.message.body_digest:
                schedule = self._put_keeping_body(wanted, current)
            else:
                with self.bodies.sharing(wanted.message, keys.schedule(wanted.name)) as message:
                    plan = partial(self._plan_put, replace(wanted, message=message))
                    schedule = self.writer.commit_all(current or replace(fresh, message=message), plan)
            if schedule:
                return schedule
        raise Unavailable("The schedule is being changed or deleted; send the same request again shortly.")

    def compare(self, wanted: Schedule) -> list[str] | None:
        """Refuses what `put` would refuse. Gives the fields that it would change, or None if it would create."""
        self._checked(wanted)
        current = self.schedules.get(wanted.name)
        return None if current is None or current.state == "deleted" else _changed_fields(current, wanted)

    def pause(self, name: Qualified, by: str) -> Schedule:
        def plan(schedule: Schedule) -> ScheduleTransaction | None:
            if schedule.state != "active":
                return None
            now = self.clock.now()
            return ScheduleTransaction(replace(schedule, state="paused", paused_at=now, updated_at=now, updated_by=by))

        return existing(self.writer.commit_all(self.schedules.find(name), plan), name)

    def resume(self, name: Qualified, by: str) -> Schedule:
        def plan(schedule: Schedule) -> ScheduleTransaction | None:
            now = self.clock.now()
            if schedule.state == "paused":
                resumed = replace(
                    schedule, state="active", resumed_at=now, pause_ended_at=now, updated_at=now, updated_by=by
                )
                return ScheduleTransaction(resumed)
            # The windows of the pause get their records before we answer, so that the caller can list them.
            return self.planner.record_windows(schedule, now - schedule.offset) if schedule.state == "active" else None

        return existing(self.writer.commit_all(self.schedules.find(name), plan), name)

    def delete(self, name: Qualified) -> Schedule:
        def mark_deleted(schedule: Schedule) -> ScheduleTransaction | None:
            return None if schedule.state == "deleted" else ScheduleTransaction(replace(schedule, state="deleted"))

        def end_its_runs(schedule: Schedule) -> ScheduleTransaction | None:
            return self.planner.next_transaction(schedule) if schedule.state == "deleted" else None

        found = self.schedules.find(name)
        # Two plans, so that the second leaves alone a new schedule that has taken the name meanwhile.
        self.writer.commit_all(self.writer.commit_all(found, mark_deleted), end_its_runs)
        return found

    def require_unused(self, endpoint: Qualified) -> None:
        """Call it before the endpoint is deleted."""
        if users := [bare(schedule.name) for schedule in self.schedules.in_group(Group("endpoint", endpoint))]:
            more = f" and {len(users) - _SCHEDULES_NAMED} more" if len(users) > _SCHEDULES_NAMED else ""
            names = ", ".join(users[:_SCHEDULES_NAMED]) + more
            fix = "delete them or give them another destination first"
            raise Conflict(
                f"Endpoint {bare(endpoint)} is used by these schedules: {names}; {fix}.", code="endpoint_in_use"
            )

    def _put_keeping_body(self, wanted: Schedule, current: Schedule) -> Schedule | None:
        """None if another request has changed the body meanwhile, and so may have deleted its object."""
        kept = replace(wanted, message=wanted.message.with_body_of(current.message))

        def has_body(schedule: Schedule) -> bool:
            return kept.message.body_key in (None, schedule.message.body_key)

        schedule = self.writer.commit_all(current, lambda seen: self._plan_put(kept, seen) if has_body(seen) else None)
        return schedule if schedule and has_body(schedule) else None

    def _checked(self, wanted: Schedule) -> Schedule:
        """Gives the schedule with its first window."""
        fresh = replace(wanted, next_window=wanted.timing.window_after(wanted.created_at))
        if fresh.next_window is None:
            skipped = f"names only times that clocks skip in {wanted.timing.timezone}"
            raise Invalid(f"{quoted(wanted.timing.cron)} {skipped}; pick another hour", field="cron")
        _require_room_for_spread(wanted)
        _require_openings(wanted)
        # Keep this last: `postdate apply` takes `unknown_endpoint` to mean that nothing else is wrong.
        self.destinations.check(wanted.tenant, largest_message(wanted), self.destinations.named_by(wanted.message))
        return fresh

    def _plan_put(self, wanted: Schedule, schedule: Schedule) -> ScheduleTransaction | None:
        if not schedule.version:
            return ScheduleTransaction(schedule)
        if schedule.state == "deleted":
            return self.planner.next_transaction(schedule)
        now = self.clock.now()
        old, new = schedule.message, wanted.message
        has_same_receiver = (old.url, old.endpoint) == (new.url, new.endpoint)
        changed = replace(
            schedule,
            uses_cursors=schedule.uses_cursors and has_same_receiver,
            message=wanted.message,
            catch_up=wanted.catch_up,
            overlap=wanted.overlap,
            stale_after_ms=wanted.stale_after_ms,
            managed_by=wanted.managed_by or schedule.managed_by,
            timing=replace(wanted.timing, anchor=schedule.timing.anchor),
        )
        has_new_timing = not schedule.timing.same_windows_as(wanted.timing)
        if has_new_timing or old.spread_ms != new.spread_ms:
            # Windows whose time has passed get their records first. One that is waiting out its spread comes now.
            as_of_now = replace(schedule, spread_ended_at=now) if schedule.offset else schedule
            if overdue := self.planner.record_windows(as_of_now, now - as_of_now.offset):
                return overdue
        if has_new_timing:
            first = wanted.timing.window_after(max(now, schedule.last_window))
            changed = replace(changed, timing=wanted.timing, next_window=first)
        return (
            None
            if changed == schedule
            else ScheduleTransaction(replace(changed, updated_at=now, updated_by=wanted.updated_by))
        )


def _require_room_for_spread(schedule: Schedule) -> None:
    if spread_ms := schedule.message.spread_ms:
        windows = islice(schedule.timing.windows_after(schedule.created_at), _WINDOWS_COMPARED)
        gap_ms = min((later - earlier for earlier, later in pairwise(windows)), default=None)
        if gap_ms is not None and spread_ms >= gap_ms:
            raise Invalid(f"must be shorter than the gap between two windows, {gap_ms // SECOND_MS} s", field="spread")


def _require_openings(schedule: Schedule) -> None:
    """Checks the windows that would wait the longest: the next, and the first after each closing for a week."""
    if (hours := schedule.message.send_hours) is None:
        return
    time = schedule.created_at
    for _ in range(_STRETCHES_CHECKED):
        if window := schedule.timing.window_after(time - schedule.offset - 1):
            require_an_opening(schedule.message, window + schedule.offset, None, schedule.created_at)
            time = hours.stretch_from(window + schedule.offset).closes_at


def _changed_fields(current: Schedule, wanted: Schedule) -> list[str]:
    """By their names in the API. Only names come out, so that no secret does."""
    before, after = _by_api_name(current), _by_api_name(wanted)
    changes = [name for name in {**before, **after} if before.get(name) != after.get(name)]
    return changes if wanted.managed_by in (None, current.managed_by) else [*changes, "managed_by"]


def _by_api_name(schedule: Schedule) -> dict[str, object]:
    message = schedule.message
    if message.endpoint is None:  # Spelling out a default is no change, unless it overrides an endpoint's setting.
        timeout_ms = message.timeout_ms or DEFAULT_TIMEOUT_MS
        message = replace(message, timeout_ms=timeout_ms, retry=without_defaults(message.retry))
    settings: dict[str, object] = {
        "cron": schedule.timing.cron,
        "every": schedule.timing.every_ms,
        "timezone": schedule.timing.timezone,
        "catch_up": schedule.catch_up,
        "overlap": schedule.overlap,
        "stale_after": schedule.stale_after_ms,
    }
    for field in fields(Message):
        if field.name not in ("headers", "body", "stored_body", "body_kind"):
            settings[field.name.removesuffix("_ms")] = getattr(message, field.name)
    if message.body_kind:
        settings[message.body_kind] = message.body_digest
    return settings | {f"headers.{name}": value for name, value in message.headers.items()}
