"""`catch_up`, `overlap` and triggers."""

from dataclasses import replace

import pytest

from postdate.contract.requests.schedules import PutSchedule
from postdate.server.schedules import windows
from postdate.server.schedules.record import WINDOWS_PER_WRITE
from postdate.server.schedules.requests import new_schedule
from tests.schedules.job import Job, at, more
from tests.support.rig import millis

SLOW = {"receipt_timeout": "1d", "stale_after": "1d"}
"""A run goes on until the test sends its receipt."""


@pytest.mark.parametrize("cause", ["outage", "pause"])
@pytest.mark.parametrize(
    ("catch_up", "ran"),
    [(None, ["12:00"]), ("all", ["10:00", "11:00", "12:00"]), ("none", [])],
)
def test_windows_that_passed_run_or_are_missed(job, cause, catch_up, ran):
    job.put(catch_up=catch_up)
    (job.rig.outage if cause == "outage" else job.pause_for)("210m")
    job.rig.advance("30m")
    assert job.sent() == [*ran, "13:00"]
    hours = ["10:00", "11:00", "12:00", "13:00"]
    assert job.history() == [f"{hour} {'succeeded' if hour in job.sent() else 'missed'}" for hour in hours]
    assert job.rig.metric("MissedWindows") == 3 - len(ran) + (cause == "pause")  # A long pause is reported too.


def test_every_minute_through_three_hours_is_one_run_and_one_gap(rig):
    job = Job(rig)
    job.put(cron="* * * * *")
    rig.outage("3h")
    gap, latest = job.runs()
    assert (gap["status"], gap["window"], gap["until"], gap["count"]) == ("missed", at("09:01"), at("11:59"), 179)
    assert (latest["status"], latest["origin"], job.sent()) == ("succeeded", "catch_up", ["12:00"])
    assert rig.metric("MissedWindows") == 179
    rig.advance("2m")
    assert job.sent() == ["12:00", "12:01", "12:02"]


def test_a_gap_too_long_for_one_record_still_counts_each_window(job):
    job.put(every="1m")
    job.pause_for("100d")
    *gaps, latest = job.runs()
    assert (sum(gap["count"] for gap in gaps), latest["status"]) == (100 * 1440 - 1, "succeeded")
    assert [millis(gap["until"]) + 60_000 for gap in gaps] == [millis(run["window"]) for run in [*gaps[1:], latest]]


def test_catching_up_on_all_keeps_order_across_transactions(job):
    job.put(catch_up="all")
    job.rig.outage("1410m")
    assert [request.json()["window"] for request in job.requests] == [run["window"] for run in job.runs()]
    assert len(job.requests) == 23


@pytest.mark.parametrize("overlap", ["skip", "allow"])
def test_catching_up_on_all_takes_a_recent_window_that_is_left_over_from_a_transaction(job, overlap):
    job.put(cron="* * * * *", catch_up="all", overlap=overlap)
    job.rig.outage(f"{WINDOWS_PER_WRITE + 1}m")
    assert job.sent() == [f"09:{minute:02}" for minute in range(1, WINDOWS_PER_WRITE + 2)]


def test_catching_up_on_all_records_as_missed_what_the_queue_cannot_hold():
    start, statuses = millis(at("09:00")), []
    schedule = new_schedule(PutSchedule(url="https://example.test/", every=60, catch_up="all"), "job", "root", start)
    schedule, now = replace(schedule, next_window=start + 60_000), start + 2500 * 60_000
    while move := windows.account(schedule, now, "pd_unused", now, [], retry_is_due=False):
        schedule = move.schedule
        statuses += [run.status for run in move.runs for _ in range(run.gap.windows if run.gap else 1)]
    assert statuses == ["waiting"] * 2000 + ["missed"] * 500


@pytest.mark.parametrize("overlap", ["skip", "queue", "allow"])
@pytest.mark.parametrize("way", ["catch_up", "backfill"])
def test_past_windows_go_one_at_a_time_in_order(job, way, overlap):
    job.put(catch_up="all" if way == "catch_up" else "none", overlap=overlap, **SLOW)
    job.pause_for("190m")
    if way == "backfill":
        assert job.backfill(at("10:00"), at("12:00")) == 3
    for started in (1, 2, 3):
        job.rig.advance("6m")
        assert job.sent() == ["10:00", "11:00", "12:00"][:started]
        job.receipt("done")
    assert job.history() == ["10:00 succeeded", "11:00 succeeded", "12:00 succeeded"]


@pytest.mark.parametrize(
    ("overlap", "during", "after"),
    [
        (None, ["skipped", "skipped"], ["skipped", "skipped"]),
        ("queue", ["waiting", "waiting"], ["running", "waiting"]),
        ("allow", ["running", "running"], ["running", "running"]),
    ],
)
def test_a_window_that_finds_the_last_run_going(job, overlap, during, after):
    job.put(overlap=overlap, **SLOW)
    job.rig.advance("3h")
    assert [run["status"] for run in job.runs()] == ["running", *during]
    assert len(job.requests) == 1 + during.count("running")
    job.receipt("done", request=0)
    assert [run["status"] for run in job.runs()] == ["succeeded", *after]


def test_runs_that_always_overlap_do_not_hold_up_a_backfill(job):
    job.put(overlap="allow", **SLOW)
    job.rig.advance("61m")
    job.backfill(at("07:00"), at("08:00"))
    job.rig.advance()
    assert job.history() == ["07:00 running", "08:00 waiting", "10:00 running"]


def test_a_pause_lets_a_run_finish_and_holds_back_those_waiting(job):
    job.put(more("a"), 200, overlap="queue", **SLOW)
    job.rig.advance("2h")
    assert job.do("pause")["next_runs"] == []
    job.receipt("done")
    job.receipt("done")
    job.rig.advance("1h")
    assert (job.history(), job.read()["unrecorded_since"]) == (["10:00 succeeded", "11:00 waiting"], at("12:00"))


def test_even_a_short_pause_over_a_window_misses_it(job):
    job.put(catch_up="none")
    job.rig.advance("59m")
    job.pause_for("1m")
    assert (job.history(), job.requests) == (["10:00 missed"], [])


def test_a_trigger_is_an_extra_run_even_while_paused(job):
    job.put(catch_up="none")
    job.do("pause")
    run = job.do("trigger")
    job.pause_for("1m")
    job.rig.advance("1h")
    assert (run["origin"], run["window"]) == ("trigger", "2027-01-14T09:00:20.000Z")
    assert (job.requests[0].at, job.history()) == (millis(run["window"]), ["09:00 succeeded", "10:00 succeeded"])


@pytest.mark.parametrize(("overlap", "second"), [("skip", "waiting"), ("queue", "waiting"), ("allow", "running")])
def test_a_trigger_is_never_skipped(job, overlap, second):
    job.put(overlap=overlap)
    assert [job.do("trigger")["status"] for _ in range(2)] == ["running", second]
    job.rig.advance()
    assert job.history() == ["09:00 succeeded"] * 2


def test_a_trigger_repeated_with_its_key_is_one_run(job):
    job.put()
    first = job.do("trigger", headers={"Idempotency-Key": "deploy 7"})
    job.rig.advance("1m")
    assert job.do("trigger", headers={"Idempotency-Key": "deploy 7"})["id"] == first["id"]
    job.rig.advance("1m")
    assert len(job.requests) == 1


def test_waiting_triggers_are_limited(job):
    job.put()
    assert [job.rig.api.post(f"{job.path}/trigger").status_code for _ in range(52)] == [202] * 51 + [409]
