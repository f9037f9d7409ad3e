"""What one worker remembers between invocations."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from postdate.contract.limits import SECOND_MS
from postdate.server.aws.clock import Clock
from postdate.server.aws.workers import Workers

RECORD_CACHE_MS = 10 * SECOND_MS  # For API keys, the stack's signing salts and the number of shards.
_MOST_ENTRIES = 10_000  # A worker may see any number of tenants and keys.

ValueT = TypeVar("ValueT")


@dataclass(frozen=True)
class _Entry:
    value: Any
    monotonic_expiry: float
    wall_expiry: float


class Cache:
    def __init__(self, clock: Clock, workers: Workers) -> None:
        self._clock, self._workers = clock, workers
        self._entries: dict[str, _Entry] = {}

    def get(self, name: str, load: Callable[[], ValueT], keep_ms: float = RECORD_CACHE_MS) -> ValueT:
        """Threads that miss at the same time share one load. None is never kept, so a new record is found at once."""
        if entry := self._unexpired(name):
            return cast(ValueT, entry.value)
        with self._workers.lock(f"cache {name}"):
            if entry := self._unexpired(name):
                return cast(ValueT, entry.value)
            monotonic_expiry, wall_expiry = self._clock.monotonic() + keep_ms / 1000, self._clock.wall() + keep_ms
            loaded = load()
            if len(self._entries) >= _MOST_ENTRIES:
                self._entries = {
                    each: kept for each, kept in self._entries.copy().items() if kept.wall_expiry == math.inf
                }
            if loaded is not None:
                self._entries[name] = _Entry(loaded, monotonic_expiry, wall_expiry)
            return loaded

    def forget(self, name: str) -> None:
        self._entries.pop(name, None)

    def expire_everywhere(self, name: str) -> None:
        """Returns once no worker anywhere can still hold what was stored before the call."""
        self.forget(name)
        self._clock.pause(RECORD_CACHE_MS / 1000)

    def _unexpired(self, name: str) -> _Entry | None:
        # The monotonic clock may stand still while a function is frozen, and the wall clock can be set back.
        entry = self._entries.get(name)
        if entry and self._clock.monotonic() < entry.monotonic_expiry and self._clock.wall() < entry.wall_expiry:
            return entry
        return None
