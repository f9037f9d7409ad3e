"""Splitting deliveries into batches that each fit in one bulk create."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from postdate.contract.limits import MAX_BULK_CREATES, MIB

ItemT = TypeVar("ItemT")

# A Lambda event is at most 6 MB, and holds the request as an escaped JSON string, which can double its size.
# A delivery that is larger than this goes in a batch of its own.
_MAX_BATCH_BYTES = 2 * MIB


def in_batches(items: Iterable[ItemT], size_of: Callable[[ItemT], int]) -> Iterator[list[ItemT]]:
    """Keeps their order, and holds one batch at a time."""
    batch: list[ItemT] = []
    size = 0
    for item in items:
        if batch and (len(batch) == MAX_BULK_CREATES or size + size_of(item) > _MAX_BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += size_of(item)
    if batch:
        yield batch
