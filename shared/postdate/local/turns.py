"""Starting invocations no faster than one process can run them.

An attempt's deadline runs while it waits for the processor, so a burst that started all at once would time out.
"""

from collections import deque
from collections.abc import Callable
from threading import Condition
from time import process_time

AT_ONCE = 2
MOST_LOOKS = 10  # The processor may be busy with the API, while the turns are held by slow receivers.


class Turns:
    def __init__(self, look_seconds: float = 0.05, cpu_seconds: Callable[[], float] = process_time) -> None:
        self._look_seconds, self._cpu_seconds = look_seconds, cpu_seconds
        self._held: deque[object] = deque(maxlen=AT_ONCE)
        self._given_back = Condition()

    def take(self) -> object:
        """Waits while the holders are working. If they are only waiting themselves, it takes the oldest one's turn."""
        with self._given_back:
            for _ in range(MOST_LOOKS):
                began = self._cpu_seconds()
                is_free = self._given_back.wait_for(lambda: len(self._held) < AT_ONCE, self._look_seconds)
                if is_free or self._cpu_seconds() - began < self._look_seconds / 2:
                    break
            self._held.append(turn := object())
        return turn

    def give_back(self, turn: object) -> None:
        with self._given_back:
            if turn in self._held:
                self._held.remove(turn)
                self._given_back.notify()
