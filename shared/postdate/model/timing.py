"""When a schedule's windows fall."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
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
        for moment in CronSim(_fields(self.cron or ""), to_datetime(time).astimezone(ZoneInfo(self.timezone))):
            # Started inside a repeated hour, cronsim can answer a time that has passed.
            if (window := to_millis(moment)) > time:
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
        next(CronSim(_fields(expression), datetime(2000, 1, 1, tzinfo=UTC)))
    except (CronSimError, ValueError) as error:
        raise ValueError(f"{quoted(expression)} can never run ({str(error).lower()}); {_FORM}") from None
    except StopIteration:
        raise ValueError(f"{quoted(expression)} names a day that never comes; check its day and month") from None
    return expression


def _fields(expression: str) -> str:
    return _NICKNAMES.get(expression.lower(), expression)
