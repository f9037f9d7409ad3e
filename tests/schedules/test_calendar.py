"""Schedules through the API, over days and years."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.schedules.job import Job, at
from tests.support.rig import millis


@pytest.mark.parametrize(
    ("zone", "cron", "first_day", "length"),
    [
        ("Australia/Lord_Howe", "15 2 * * *", "2027-01-01", 365),
        # The timing tests walk the whole year in these zones too.
        ("Europe/Berlin", "30 2 * * *", "2027-03-27", 3),
        ("Europe/Berlin", "30 2 * * *", "2027-10-30", 3),
        ("America/New_York", "30 2 * * *", "2027-03-13", 3),
        ("America/New_York", "30 1 * * *", "2027-11-06", 3),
    ],
)
def test_a_daily_schedule_is_one_run_a_day(make_rig, zone, cron, first_day, length):
    start = datetime.fromisoformat(first_day).replace(tzinfo=ZoneInfo(zone))
    job = Job(make_rig(start=start.isoformat()))
    job.put(cron=cron, timezone=zone)
    job.rig.advance_to((start + timedelta(days=length)).isoformat())
    runs = job.runs()
    days = [(datetime.fromisoformat(run["window"]).astimezone(start.tzinfo) - start).days for run in runs]
    assert days == list(range(length))
    assert {run["status"] for run in runs} == {"succeeded"}
    assert [request.json()["run"] for request in job.requests] == [run["id"] for run in runs]
    assert all(0 <= request.at - millis(request.json()["window"]) <= 1000 for request in job.requests)


@pytest.mark.parametrize(
    ("cron", "start", "expected"),
    [
        ("30 2 * * *", "2027-03-14T00:00Z", "2027-03-14T07:00:00.000Z"),
        ("30 1 * * *", "2027-11-07T00:00Z", "2027-11-07T05:30:00.000Z"),
    ],
)
def test_a_skipped_or_repeated_time_runs_once(make_rig, cron, start, expected):
    job = Job(make_rig(start=start))
    job.put(cron=cron, timezone="America/New_York")
    job.rig.advance("1d")
    assert [request.json()["window"] for request in job.requests] == [expected]


def test_one_made_in_the_repeated_hour_waits_for_the_next_day(make_rig):
    job = Job(make_rig(start="2027-11-07T06:10Z"))
    assert job.put(cron="30 1 * * *", timezone="America/New_York")["next_runs"][0] == "2027-11-08T06:30:00.000Z"
    job.rig.advance("1d")
    assert job.runs() == []


def test_new_years_day_set_on_2_january_fires_a_year_on(make_rig):
    job = Job(make_rig(start="2027-01-02T00:00Z"))
    job.put(cron="0 0 1 1 *")
    job.rig.advance_to("2027-12-31T23:59:58Z")
    assert job.requests == []
    job.rig.advance(3)
    assert job.ending("window", "status") == ("2028-01-01T00:00:00.000Z", "succeeded")


def test_month_ends(job):
    expected = job.put(cron="0 0 L * *")["next_runs"][:3]
    job.rig.advance("80d")
    assert [run["window"] for run in job.runs()] == expected
    assert [window[:10] for window in expected] == ["2027-01-31", "2027-02-28", "2027-03-31"]


def test_three_puts_leave_one_run_a_day_at_the_last_time(job):
    for cron in ("0 9 * * *", "0 9 * * *", "0 10 * * *"):
        job.put(cron=cron)
    job.rig.advance("3d")
    assert [request.json()["window"] for request in job.requests] == [at("10:00", day) for day in (14, 15, 16)]


def test_every_keeps_its_rhythm_through_repeated_puts(job):
    assert job.put(every="90m")["next_runs"][0] == "2027-01-14T10:30:20.000Z"
    for every in ("1h30m", 5400, "PT90M", "90m"):
        job.rig.advance("50m")
        job.put(every=every, payload=every)
    assert job.sent() == ["10:30", "12:00"]


def test_a_new_every_counts_from_the_change(job):
    job.put(every="1h")
    job.rig.advance("70m")
    job.put(every="15m")
    job.rig.advance("31m")
    assert job.sent() == ["10:00", "10:25", "10:40"]
