"""A shortlist for filters that keep too few rows for the graph, and too many to scan.

A sketch says on which side of 512 random planes a vector lies. Two sketches differ in each bit
with a chance of their vectors' angle over π, so 64 bytes estimate a cosine with a known error.
"""

import math

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.backends.indexes.catalogue import Rows
from memtrove.backends.indexes.exact import Table
from memtrove.model.records import Vectors

BITS = 512
WORDS = BITS // 64

_SHORTLIST = 5
"""Rows compared exactly for each one that is asked for, at the least."""
_MARGIN = 2.0
"""Standard deviations: a row that only just belongs among the best is kept 49 times in 50."""
_ONES = np.ones(WORDS, np.float32)


def random_planes(dimensions: int) -> Vectors:
    return np.random.default_rng(0).standard_normal((dimensions, BITS), np.float32)


def sketch(vectors: Vectors, planes: Vectors) -> NDArray[np.uint64]:
    return np.packbits(vectors @ planes > 0, axis=-1).view(np.uint64)


@attrs.frozen(eq=False)
class Sketches:
    """A sketch for each row of a table."""

    planes: Vectors
    words: NDArray[np.uint64]

    def scan(
        self, table: Table, vector: Vectors, rows: Rows, limit: int
    ) -> list[tuple[int, float]]:
        """As `Table.scan`, passing over the rows that are unlikely to be among the best.

        The less the best stand out, the fewer are passed over, down to none.
        """
        if len(rows) <= 4 * (least := _SHORTLIST * limit):
            return table.scan(vector, rows, limit)
        differing = self.words.take(rows, axis=0)
        differing ^= sketch(vector, self.planes)
        distances = np.bitwise_count(differing) @ _ONES
        near = np.partition(distances, least)[least]
        hits = table.scan(vector, rows[distances <= near], limit)
        if len(hits) < limit:
            return table.scan(vector, rows, limit)
        _, cosine = hits[min(max(10, limit // 5), limit) - 1]
        chance = math.acos(max(-1, min(cosine, 1))) / math.pi
        reach = BITS * chance + _MARGIN * math.sqrt(BITS * chance * (1 - chance))
        return table.scan(vector, rows[distances <= reach], limit) if reach > near else hits
