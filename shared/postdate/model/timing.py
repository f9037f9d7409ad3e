"""When a schedule's windows fall."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from postdate.model.errors import quoted
from postdate.model.times import to_datetime, to_millis

_NICKNAMES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_FORM = 'use five fields (minute, hour, day, month, weekday), such as "30 2 * * *", or a name such as "@daily"'
_UP_TO_SUNDAY = re.compile(r"\b([1-6]|mon|tue|wed|thu|fri|sat)-(?:0|sun)\b", re.IGNORECASE)
_MAX_YEARS_SKIPPED = 50  # As far as cronsim looks for a reading.


@dataclass(frozen=True, kw_only=True)
class Timing:
    cron: str | None = None
    every_ms: int | None = None
    timezone: str = "UTC"
    anchor: int = 0
    """`every` counts from here, forwards and backwards."""

    def windows_after(self, time: int) -> Iterator[int]:
        if self.every_ms:
            yield from count(time + self.every_ms - (time - self.anchor) % self.every_ms, self.every_ms)
            return
        for window in _cron_times(_fields(self.cron or ""), ZoneInfo(self.timezone), time):
            if window > time:
                time = window
                yield window

    def window_after(self, time: int) -> int | None:
        return next(self.windows_after(time), None)

    def same_windows_as(self, other: "Timing") -> bool:
        if self.every_ms:
            return self.every_ms == other.every_ms
        return (self.cron, self.timezone) == (other.cron, other.timezone)


def check_cron(text: str) -> str:
    """The expression, with single spaces. Raises ValueError with the fix."""
    expression = " ".join(text.split())
    if len(expression) > 500 or len(_fields(expression).split()) != 5 or not expression.isascii():
        raise ValueError(f"{quoted(expression)} is not a cron expression; {_FORM}")
    try:
        next(CronSim(_fields(expression), to_datetime(0)))
    except (CronSimError, ValueError) as error:
        raise ValueError(f"{quoted(expression)} is not a valid schedule ({str(error).lower()}); {_FORM}") from None
    except StopIteration:
        raise ValueError(f"{quoted(expression)} names a day that never comes; check its day and month") from None
    return expression


def _cron_times(expression: str, zone: ZoneInfo, start: int) -> Iterator[int]:
    """In order, from a little before `start`, and possibly with repeats.

    cronsim is asked only for readings of the wall clock. Given a zone, it steps over windows when clocks move by
    half an hour, and which ones depends on where it started.
    """
    is_fixed_time = not any(field.startswith("*") for field in expression.split()[:2])
    local = to_datetime(start).astimezone(zone)
    about_to_repeat = _instants(local, zone)[1] - start
    second_pass: deque[int] = deque()
    last_year = local.year
    for reading in CronSim(expression, local.replace(tzinfo=None) - timedelta(milliseconds=about_to_repeat)):
        first, second = _instants(reading, zone)
        while is_fixed_time and first > second:  # Skipped, so it runs as the clocks jump.
            reading += timedelta(minutes=1)
            first, second = _instants(reading, zone)
        if first > second:
            if reading.year > last_year + _MAX_YEARS_SKIPPED:
                break
            continue
        last_year = reading.year
        while second_pass and second_pass[0] < first:
            yield second_pass.popleft()
        yield first
        if first < second and not is_fixed_time:
            second_pass.append(second)
    yield from second_pass


def _instants(reading: datetime, zone: ZoneInfo) -> tuple[int, int]:
    """The same twice on most days, in order for a repeated reading, and in reverse for a skipped one."""
    return to_millis(reading.replace(tzinfo=zone, fold=0)), to_millis(reading.replace(tzinfo=zone, fold=1))


def _fields(expression: str) -> str:
    """As cronsim takes them. To it Sunday is 0, so a range such as SAT-SUN would run backwards."""
    others, space, weekday = _NICKNAMES.get(expression.lower(), expression).rpartition(" ")
    return others + space + _UP_TO_SUNDAY.sub(r"\1-7", weekday)
