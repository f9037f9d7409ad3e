"""Points in time: read as people write them, kept as Unix milliseconds, shown as RFC 3339."""

import math
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from postdate.model.errors import Invalid, quoted
from postdate.model.limits import MAX_AHEAD_MS, MAX_PAST_MS

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FORMS = 'use RFC 3339, such as "2027-01-15T09:00:00Z", or Unix seconds or milliseconds'
_STAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:Z|[+-]\d\d(?::?[0-5]\d)?)?", re.ASCII)
_SMALLEST_SECONDS = 10**9
_SMALLEST_MILLIS = 10**11
_YEAR_9000_MS = 221_845_392_000_000


def to_millis(moment: datetime) -> int:
    """Rounded up, so that nothing is sent before the time that was asked for."""
    return -((_EPOCH - moment) // timedelta(milliseconds=1))


def to_datetime(millis: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=millis)


def format_datetime(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def format_time(millis: int) -> str:
    return format_datetime(to_datetime(millis))


def parse_zone(name: str) -> str:
    """The IANA zone's own spelling. Raises ValueError with the fix."""
    zone = _zones().get(name.strip().lower())
    if zone is None:
        raise ValueError(f'{quoted(name)} is not an IANA time zone; use a name such as "Europe/Berlin"')
    return zone


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def parse_time(value: int | float | str, zone: str | None, *, field: str) -> int:
    text = str(value).strip()
    if re.fullmatch(r"-?\d{1,20}(?:\.\d{1,20})?", text, re.ASCII):
        millis = _from_number(Decimal(text), field)
    else:
        millis = _from_stamp(text, zone, field)
    if not 0 <= millis < _YEAR_9000_MS:
        raise Invalid(f"{quoted(value)} is out of range; {_FORMS}", field=field)
    return millis


def _from_number(number: Decimal, field: str) -> int:
    if number < _SMALLEST_SECONDS:
        relative = {"at": "`delay`", "expires_at": "`expires_after`"}.get(field)
        fix = f"for a number of seconds from now use {relative}, and for a date {_FORMS}" if relative else _FORMS
        raise Invalid(f"{number} is too small for a Unix time; {fix}", field=field)
    return math.ceil(number if number >= _SMALLEST_MILLIS else number * 1000)


def _from_stamp(text: str, zone: str | None, field: str) -> int:
    if not _STAMP.fullmatch(stamp := text.upper()):
        raise Invalid(f"{quoted(text)} is not a date with a time of day; {_FORMS}", field=field)
    try:
        moment = datetime.fromisoformat(stamp[:11] + stamp[11:].replace(" ", ""))
    except ValueError as error:
        raise Invalid(f"{quoted(text)} is not a real time: {error}", field=field) from None
    if moment.tzinfo is None:
        if zone is None:
            fix = 'add an offset such as "Z" or "+05:30", or set `timezone`'
            raise Invalid(f"{quoted(text)} has no time zone; {fix}", field=field)
        # With fold 0, a skipped time moves forward and a repeated one takes the first.
        moment = moment.replace(tzinfo=ZoneInfo(zone))
    return to_millis(moment)


def due_time(at: int | None, delay_ms: int | None, now: int) -> int:
    if at is None:
        return now + (delay_ms or 0)
    if at > now + MAX_AHEAD_MS:
        raise Invalid(f"{format_time(at)} is more than 10 years ahead; check the date", field="at")
    if at < now - MAX_PAST_MS:
        fix = "check the date, or leave it out to send now"
        raise Invalid(f"{format_time(at)} is more than 7 days past; {fix}", field="at")
    return max(at, now)
