"""Properties of reading times and durations."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from postdate.model.durations import parse_duration
from postdate.model.errors import Invalid
from postdate.model.limits import DAY_MS, MAX_AHEAD_MS, MAX_PAST_MS
from postdate.model.times import due_time, format_time, parse_time, to_datetime

seeded = settings(derandomize=True, database=None, deadline=None)
instants = st.integers(10**12, 4 * 10**12)
anything = st.one_of(st.text(), st.integers(), st.floats(), st.text("0123456789.,:+-eEPTZYMWDHSsmhdw ", max_size=30))


def read(value, zone=None):
    return parse_time(value, zone, field="at")


@seeded
@given(instants, st.integers(-1439, 1439), st.sampled_from("T t"))
def test_every_spelling_of_an_instant_is_that_instant(millis, offset_minutes, separator):
    local = to_datetime(millis).astimezone(timezone(timedelta(minutes=offset_minutes)))
    spellings = [millis, str(millis), millis / 1000, format_time(millis).lower(), local.isoformat(separator)]
    assert [read(spelling, "Asia/Tokyo") for spelling in spellings] == [millis] * 5


@seeded
@given(instants, st.integers(1, 999))
def test_a_fraction_of_a_millisecond_is_rounded_up(millis, micros):
    assert read(f"{millis}.{micros:03}") == read(f"{format_time(millis)[:-1]}{micros:03}Z") == millis + 1


@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("America/New_York", "2027-03-14"),
        ("America/New_York", "2027-11-07"),
        ("Australia/Lord_Howe", "2027-04-04"),
        ("Australia/Lord_Howe", "2027-10-03"),
    ],
)
@seeded
@given(minutes=st.integers(0, 240))
def test_when_clocks_change_a_local_time_is_its_first_showing_or_later(zone, day, minutes):
    asked = datetime.fromisoformat(day) + timedelta(minutes=minutes)
    moment = to_datetime(read(asked.isoformat(), zone))

    def shown(at):
        return at.astimezone(ZoneInfo(zone)).replace(tzinfo=None)

    assert asked <= shown(moment) <= asked + timedelta(hours=1)
    assert asked not in [shown(moment - timedelta(minutes=back)) for back in (30, 60)]


@seeded
@given(anything)
def test_any_value_is_a_time_that_can_be_shown_or_a_refusal(value):
    with suppress(Invalid):
        assert datetime.fromisoformat(format_time(read(value, "UTC"))).tzinfo == UTC


@seeded
@given(instants, st.one_of(st.integers(-9 * DAY_MS, DAY_MS), st.integers(MAX_AHEAD_MS - 2, MAX_AHEAD_MS + 2)))
def test_a_due_time_is_never_before_now_or_what_was_asked(now, ahead):
    if -MAX_PAST_MS <= ahead <= MAX_AHEAD_MS:
        assert due_time(now + ahead, None, now) == now + max(ahead, 0)
    else:
        with pytest.raises(Invalid):
            due_time(now + ahead, None, now)


@seeded
@given(st.integers(0, 400), st.integers(0, 99), st.integers(0, 99), st.integers(0, 99), st.integers(0, 99_999))
def test_every_spelling_of_a_duration_is_that_duration(weeks, days, hours, minutes, millis):
    total = (((weeks * 7 + days) * 24 + hours) * 60 + minutes) * 60_000 + millis
    seconds = f"{millis // 1000}.{millis % 1000:03}"
    spellings = [
        total / 1000,
        f" {total / 1000} ",
        f"{total}ms",
        f"{weeks}w{days}d{hours}h{minutes}m{seconds}s",
        f"{weeks} weeks {days} Days {hours} hr {minutes} min {seconds} seconds",
        f"P{weeks * 7 + days}DT{hours}H{minutes}M{seconds}S",
    ]
    assert [parse_duration(spelling) for spelling in spellings] == [total] * 6


@seeded
@given(anything)
def test_any_value_is_a_duration_in_range_or_a_refusal(value):
    with suppress(ValueError):
        assert 0 <= parse_duration(value) <= MAX_AHEAD_MS


@pytest.mark.parametrize(
    "value",
    ["1M", "2mo", "1 month", "1y", "P1Y", "P1M2D", "-PT1S", "PT-1S", "1h-30m", "1,5h", "1:30", "", "P", "5 5", True],
)
def test_an_ambiguous_or_negative_duration_is_refused(value):
    with pytest.raises(ValueError, match=r"duration|months"):
        parse_duration(value)


def test_a_refusal_quotes_the_time_as_it_was_typed():
    with pytest.raises(Invalid, match="tomorrow"):
        read("tomorrow")
