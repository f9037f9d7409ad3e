"""Doing several things at once within one invocation."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import copy_context
from threading import Lock
from typing import TypeVar

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

THREADS = 10  # One for each timer of a batch.


class Workers:
    def __init__(self) -> None:
        self._locks: dict[str, Lock] = {}

    def each(self, work: Callable[[ItemT], ResultT], items: Sequence[ItemT]) -> list[ResultT]:
        """Results in order. Nothing is still running when it returns or raises."""
        if len(items) < 2:
            return [work(item) for item in items]
        with ThreadPoolExecutor(min(len(items), THREADS)) as pool:
            futures = [pool.submit(copy_context().run, work, item) for item in items]
        return [future.result() for future in futures]

    def in_turn(self, name: str) -> AbstractContextManager[object]:
        """Keeps this process's threads from racing each other for one item. Only ever saves calls."""
        return self._locks.setdefault(name, Lock())
