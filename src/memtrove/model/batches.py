"""Work in portions."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Lists of up to *size* items, read lazily. Python 3.11 lacks `itertools.batched`."""
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, size)):
        yield batch
