"""The directions in which a table's vectors differ most. A graph holds only these.

A model's vectors vary little in half of their dimensions or more. Without those, a graph takes
that much less memory and time, and it only has to find the rows that are then compared exactly.
"""

from collections.abc import Callable

import numpy as np

from memtrove.model.records import Vectors

ReadRows = Callable[[int, int], Vectors]
"""Gives the table's vectors from one row up to another."""

_WANTED, _TOLERATED = 0.91, 0.86
"""Shares of the variance."""
_LEAST_OF_A_QUERY = 0.6
"""The default model's queries keep 0.7 or more, even in another language than the memories."""
_NARROWEST = 192
_STEP = 16
"""hnswlib is quickest with a multiple of this many dimensions."""
_STRETCHES, _STRETCH = 1_024, 8
"""A sample is so many stretches of so many rows."""


def basis(read: ReadRows, size: int) -> Vectors:
    """A column for each direction. One half of a sample finds them, and the other says how many."""
    first, second = sample(read, size)
    directions = np.linalg.eigh(first.T @ first).eigenvectors[:, ::-1]
    enough = int(_shares(second, directions).searchsorted(_WANTED)) + 1
    return np.ascontiguousarray(directions[:, : max(enough + -enough % _STEP, _NARROWEST)])


def still_fits(basis: Vectors, read: ReadRows, size: int) -> bool:
    """Whether later rows, perhaps in another language, have left *basis* good enough."""
    return bool(_shares(sample(read, size)[1], basis)[-1] >= _TOLERATED)


def of_rows(vectors: Vectors, basis: Vectors) -> Vectors:
    """At unit length again. An unusual row loses most, and would be nobody's near neighbour."""
    projected: Vectors = vectors @ basis
    projected /= np.sqrt(np.vecdot(projected, projected)).clip(min=1e-6)[:, None]
    return projected


def of_query(vector: Vectors, basis: Vectors) -> Vectors | None:
    """`None` if too little of it is left. The first direction is what all vectors share."""
    projected: Vectors = vector @ basis
    shared = projected[0] ** 2
    is_enough = projected @ projected - shared >= _LEAST_OF_A_QUERY * (vector @ vector - shared)
    return projected if is_enough else None


def sample(read: ReadRows, size: int) -> tuple[Vectors, Vectors]:
    """Two halves, each from all parts of the table."""
    starts = range(0, size, max(size // _STRETCHES, _STRETCH))
    stretches = [read(start, min(start + _STRETCH, size)) for start in starts]
    return np.concatenate(stretches[::2]), np.concatenate(stretches[1::2] or stretches)


def _shares(rows: Vectors, directions: Vectors) -> Vectors:
    """The share of the variance that lies in the first direction, the first two, and so on."""
    shares: Vectors = (rows @ directions).var(axis=0).cumsum() / (rows.var(axis=0).sum() or 1)
    return shares
