"""Cron expressions as people bring them from other schedulers."""

import re
from itertools import product

import pytest
from cronsim import CronSim

from postdate.contract.cron import for_cronsim, parse_cron, with_steps_in_range
from postdate.contract.errors import Invalid
from postdate.contract.limits import HOUR_MS
from postdate.contract.requests.fields import read
from postdate.contract.requests.schedules import PutSchedule
from postdate.contract.times import to_datetime
from postdate.server.schedules.calendar import Timing
from postdate.server.schedules.requests import new_schedule


def timing(cron, **fields):
    return new_schedule(read(PutSchedule, {"url": "https://a.test/", "cron": cron, **fields}), "job", "root", 0).timing


@pytest.mark.parametrize(
    ("given", "cron", "zone"),
    [
        ("CRON_TZ=Europe/Paris 0 12 * * 5", "0 12 * * 5", "Europe/Paris"),
        ('TZ="europe/paris"\n@daily', "@daily", "Europe/Paris"),
        ("0 9 ? * MON-FRI", "0 9 * * MON-FRI", "UTC"),
        ("0 9 15 * ?", "0 9 15 * *", "UTC"),
        ("*/60 */24 */31 */12 *", "*/60 */24 */31 */12 *", "UTC"),
    ],
)
def test_a_zone_prefix_and_a_question_mark_are_accepted(given, cron, zone):
    assert timing(given) == Timing(cron=cron, timezone=zone)


def test_a_zone_prefix_must_agree_with_timezone():
    assert timing("TZ=Asia/Kolkata @daily", timezone="Asia/Calcutta").timezone == "Asia/Kolkata"
    with pytest.raises(Invalid, match="timezone: is UTC, but `cron` names Europe/Paris"):
        timing("CRON_TZ=Europe/Paris 0 12 * * 5", timezone="UTC")


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ("*/90 * * * *", '"every": "90m"'),
        ("5,0-59/61 * * * *", '"every": "61m"'),
        ("0 */36 * * *", '"every": "36h"'),
        ("0 0 1/45 * *", '"every": "45d"'),
        ("0 0 1 */18 *", '"every": "540d"'),
        ("0 0 * * */14", '"every": "14d"'),
        ("0 */90 * * * *", '"every": "90m"'),
        ("@every 1h30m", '"every": "1h30m"'),
        ("@every 10s", "at most once a minute"),
        ("rate(5 minutes)", '"every": "5 minutes"'),
        ("cron(0 12 * * ? *)", '"cron": "0 12 * * *"'),
        ("cron(15 10 ? * 2-6 *)", '"cron": "15 10 * * 1-5"'),
        ("cron(15 10 ? * 6L 2027)", '"cron": "15 10 * * 5L". There is no field for the year'),
        ("0 8 ? * 2#1 *", '"cron": "0 8 * * 1#1"'),
        ("0 30 9 * * 1-5", '"cron": "30 9 * * 1-5"'),
        (
            "0 30 9 ? * 2",
            '"cron": "30 9 * * 2". If it comes from Quartz, where Sunday is 1, write the weekday as \'1\'',
        ),
        ("0 30 9 ? * 1,7 *", '"cron": "30 9 * * 0,6"'),
        ("*/10 * * * * *", '"cron": "* * * * *". There is no field for seconds'),
        ("TZ=Asia/Tokyo 0 0 9 * * *", '"cron": "0 9 * * *", "timezone": "Asia/Tokyo"'),
        ("0 0 15W * *", "there is no `W`"),
        ("0 0 L-3 * *", "cannot be counted back"),
        ("H/15 * * * *", "no hashed or random values"),
        ("0 9 * * L", "`5L` for the month's last Friday"),
        ("0 2 * * * /usr/bin/backup", "use five fields (minute"),
        ("CRON_TZ=Paris 0 12 * * 5", "not an IANA time zone"),
    ],
)
def test_a_refusal_shows_how_to_write_that_schedule(given, advice):
    with pytest.raises(Invalid) as refusal:
        timing(given)
    assert (refusal.value.field, advice in refusal.value.detail) == ("cron", True), refusal.value.detail


def suggestion(given):
    """The expression that the refusal offers, which has to be accepted in its turn."""
    with pytest.raises(ValueError, match='"cron": ') as refusal:
        parse_cron(given)
    return parse_cron(re.search('"cron": "(.*?)"', str(refusal.value))[1]).expression


@pytest.mark.parametrize(
    ("given", "here"),
    [
        ("0 22-2 * * *", "0 22-23,0-2 * * *"),
        ("0 9 * * FRI-MON", "0 9 * * FRI-SAT,SUN-MON"),
        ("0 9 * * L5", "0 9 * * 5L"),
        ("0 9 * * friL,Lmon,2#L,3#-1", "0 9 * * 5L,1L,2L,3L"),
        ("50-10/5 12,23-1 28-3 nov-feb ?", "50,55,0,5,10 12,23,0-1 28-31,1-3 NOV-DEC,JAN-FEB *"),
        ("0-60/15 * * * *", "0,15,30,45 * * * *"),
        ("30 18-24 * * ?", "30 18-23,0 * * *"),
        ("*/60 */24 * * Friday", "*/60 */24 * * FRI"),
        ("0 24 * * *", "0 0 * * *"),
        ("/5 * last Sept Monday-Thurs", "*/5 * L SEP MON-THU"),
        ("0 9, 17 * * MON\u2013FRI", "0 9,17 * * MON-FRI"),
        ("0 9, 13, 17 * * Mon..Fri", "0 9,13,17 * * MON-FRI"),
        ('"0 9 * * 1 - 5"', "0 9 * * 1-5"),
        ("0 0 22-2 * * *", "0 22-23,0-2 * * *"),
        ("cron(0 22-2 ? * 6-2 *)", "0 22-23,0-2 * * 5-6,0-1"),
    ],
)
def test_another_spelling_is_answered_with_ours(given, here):
    assert suggestion(given) == here


@pytest.mark.parametrize(
    "given",
    [
        "0 24 * * FRI",
        "0 24 1 * *",
        "0 24 * DEC *",
        "0 18-24 * * 1-5",
        "0 6,24-2 * * FRI",
        "60 9 * * *",
        "60 * * * FRI",
        "0-60/15 9-17 * * *",
        "0 0 24 * * FRI",
        "cron(0 24 ? * 6 *)",
    ],
)
def test_hour_24_and_minute_60_are_explained_where_0_would_be_another_time(given):
    with pytest.raises(ValueError, match="would be in the next") as refusal:
        parse_cron(given)
    assert '"cron"' not in str(refusal.value)


@pytest.mark.parametrize(
    ("template", "field", "cycle", "steps"),
    [
        ("0 {} * * *", "hours", range(24), (1, 5)),
        ("0 0 {} * *", "days", range(1, 32), (1,)),
        ("0 0 1 {} *", "months", range(1, 13), (1, 2)),
        ("0 0 * * {}", "weekdays", range(7), (1, 2)),
    ],
)
def test_the_suggestion_for_a_range_that_wraps_has_the_same_values(template, field, cycle, steps):
    values = list(cycle)
    for start, end, step in product(values, values, steps):
        if end < start and (field, end) != ("weekdays", 0):  # A range to Sunday is accepted as it is.
            here = suggestion(template.format(f"{start}-{end}/{step}"))
            meant = (values[values.index(start) :] + values[: values.index(end) + 1])[::step]
            assert getattr(CronSim(for_cronsim(here), to_datetime(0)), field) == set(meant), here


def test_a_stored_expression_with_a_large_step_keeps_its_windows():
    assert Timing(cron="*/90 * * * *").window_after(0) == HOUR_MS


@pytest.mark.parametrize("stored", ["*/90 * * * *", "5/90,*/9 */36 * * *", "0 0 */45 */18 *", "0 0 * * 2/14", "@daily"])
def test_a_stored_expression_can_be_written_as_new_input_with_the_same_windows(stored):
    old, new = Timing(cron=stored), timing(with_steps_in_range(stored))
    window = 0
    for _ in range(30):
        assert new.window_after(window) == (window := old.window_after(window))
