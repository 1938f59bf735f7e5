"""Work in portions."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Lists of up to *size* items, read lazily. Python 3.11 lacks `itertools.batched`."""
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, size)):
        yield batch


def by_weight(items: Iterable[T], weight: Callable[[T], int], most: int) -> Iterator[list[T]]:
    """Lists that weigh up to *most*. An item that is heavier than that has a list of its own."""
    batch: list[T] = []
    total = 0
    for item in items:
        own = weight(item)
        if batch and total + own > most:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += own
    if batch:
        yield batch
