"""Local mode holds a burst back, and does not hold anything back for a slow receiver."""

import pytest

from postdate.local.turns import AT_ONCE, MOST_LOOKS, Turns


class Processor:
    def __init__(self, *, is_busy):
        self.readings, self._is_busy = 0, is_busy

    def seconds(self):
        self.readings += 1
        return self.readings if self._is_busy else 0


def waits_to_take(turns, processor):
    """A wait that ends with no turn free has read the processor twice."""
    processor.readings = 0
    return turns.take(), processor.readings // 2


@pytest.mark.parametrize(("is_busy", "waits"), [(True, MOST_LOOKS), (False, 1)])
def test_it_waits_on_only_while_the_processor_is_busy(is_busy, waits):
    processor = Processor(is_busy=is_busy)
    turns = Turns(1e-6, processor.seconds)
    assert [waits_to_take(turns, processor)[1] for _ in range(AT_ONCE + 1)] == [0] * AT_ONCE + [waits]


def test_a_slow_holder_is_waited_for_once_and_has_nothing_to_give_back():
    processor = Processor(is_busy=False)
    turns = Turns(1e-6, processor.seconds)
    slowest, *_ = (turns.take() for _ in range(AT_ONCE))
    turns.give_back(turns.take())
    assert waits_to_take(turns, processor)[1] == 0
    turns.give_back(slowest)
    assert waits_to_take(turns, processor)[1] == 1
