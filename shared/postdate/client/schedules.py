"""Calls on recurring schedules and their runs."""

from typing import Unpack

from postdate.client.calling import Call, Caller, Plan, key_for
from postdate.client.encoding import encode, path, time_text
from postdate.client.options import NO_PAYLOAD, ScheduleOptions, Time, Zone
from postdate.client.running import Pages, listing, operation
from postdate.model.wire.views import BackfillView, RunPage, RunView, SchedulePage, ScheduleView

_ONE = "/v1/schedules/{name}"


class ScheduleCalls(Caller):
    @operation
    def put_schedule(
        self, name: str, url: str | None = None, payload: object = NO_PAYLOAD, **options: Unpack[ScheduleOptions]
    ) -> Plan[ScheduleView]:
        """Create a schedule, by `cron` or `every`, or replace all its settings. Safe to call on every deploy."""
        body = encode({"url": url, "payload": payload, **options})
        return self._call(ScheduleView, Call("PUT", path(_ONE, name=name), body))

    @operation
    def get_schedule(self, name: str) -> Plan[ScheduleView]:
        """Read a schedule, with its next runs."""
        return self._call(ScheduleView, Call("GET", path(_ONE, name=name)))

    @listing
    def list_schedules(self, *, page_size: int | None = None) -> Pages[ScheduleView]:
        """Every schedule, by name."""
        return Pages(SchedulePage, "/v1/schedules", page_size)

    @operation
    def delete_schedule(self, name: str) -> Plan[None]:
        """Delete a schedule, and cancel its unfinished runs."""
        return self._delete(path(_ONE, name=name))

    @operation
    def pause_schedule(self, name: str) -> Plan[ScheduleView]:
        """Start no more runs. One that is going finishes."""
        return self._call(ScheduleView, Call("POST", path(f"{_ONE}/pause", name=name)))

    @operation
    def resume_schedule(self, name: str) -> Plan[ScheduleView]:
        """Go on, dealing with the windows that have passed as `catch_up` says."""
        return self._call(ScheduleView, Call("POST", path(f"{_ONE}/resume", name=name)))

    @operation
    def trigger_schedule(self, name: str, *, idempotency_key: str | None = None) -> Plan[RunView]:
        """Start an extra run now."""
        call = Call("POST", path(f"{_ONE}/trigger", name=name), idempotency_key=key_for(idempotency_key))
        return self._call(RunView, call)

    @operation
    def backfill_schedule(self, name: str, *, since: Time, until: Time, timezone: Zone | None = None) -> Plan[int]:
        """Run the windows in a range that are missed, skipped, failed or have no run. Gives their number."""
        span = {"since": time_text("since", since, timezone), "until": time_text("until", until, timezone)}
        call = Call("POST", path(f"{_ONE}/backfill", name=name), encode(span))
        return (yield from self._call(BackfillView, call)).count

    @listing
    def list_runs(self, name: str, *, page_size: int | None = None) -> Pages[RunView]:
        """Every run of a schedule, newest first."""
        return Pages(RunPage, path(f"{_ONE}/runs", name=name), page_size)

    @operation
    def retry_run(self, name: str, id: str) -> Plan[RunView]:
        """Go on with a failed run from its cursor."""
        place = path(f"{_ONE}/runs/{{id}}/retry", name=name, id=id)
        return self._call(RunView, Call("POST", place, if_unsure="list the runs to see whether it is still failed"))
