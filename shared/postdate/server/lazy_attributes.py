"""Attributes that are built when they are first read."""

from collections.abc import Callable
from threading import RLock
from typing import Any

_Builder = Callable[[Any], None]


class LazyAttributes:
    """Records which method of a class sets each lazy attribute, and runs that method when it is needed."""

    def __init__(self) -> None:
        self.builders: dict[str, _Builder] = {}
        self._building = RLock()  # One builder may read what another one sets.

    def provides(self, *names: str) -> Callable[[_Builder], _Builder]:
        """Marks a method that runs when one of these attributes is first read, and sets them all."""

        def register(method: _Builder) -> _Builder:
            self.builders.update(dict.fromkeys(names, method))
            return method

        return register

    def get(self, owner: object, name: str) -> object:
        """For the class's `__getattr__`."""
        if name not in self.builders:
            raise AttributeError(name)
        with self._building:
            if name not in vars(owner):
                self.builders[name](owner)
        return vars(owner)[name]
