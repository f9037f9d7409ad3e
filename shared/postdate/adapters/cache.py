"""What one worker remembers between invocations."""

from collections.abc import Callable
from typing import Any, TypeVar

from postdate.adapters.clock import Clock
from postdate.model.limits import RECORD_CACHE_MS

ValueT = TypeVar("ValueT")


class Cache:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._entries: dict[str, tuple[float, Any]] = {}

    def get(self, name: str, load: Callable[[], ValueT], keep_ms: float = RECORD_CACHE_MS) -> ValueT:
        """None is never remembered, so something new is found at once."""
        asked_at = self._clock.monotonic()
        expires_at, remembered = self._entries.get(name, (asked_at, None))
        value: ValueT = remembered if asked_at < expires_at else load()
        if asked_at >= expires_at and value is not None:
            self._entries[name] = (asked_at + keep_ms / 1000, value)
        return value

    def forget(self, name: str) -> None:
        self._entries.pop(name, None)

    def outlast(self, name: str) -> None:
        """Returns once no worker anywhere can still hold what was stored before the call."""
        self.forget(name)
        self._clock.pause(RECORD_CACHE_MS / 1000)
