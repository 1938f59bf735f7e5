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
from memtrove.model.records import Scored, Vectors

BITS = 512
WORDS = BITS // 64

_SHORTLIST = 5
"""Rows compared exactly for each one that is asked for, at the least."""
_MARGIN = 2.0
"""Standard deviations: a row that only just belongs among the best is kept 49 times in 50."""
_FEW = 128
"""Rows. So few are compared exactly in the time that making a sketch takes."""
_ROUNDING = 1e-5
_ONES = np.ones(WORDS, np.float32)
_COMPARED_AT_ONCE = 2_048


def random_signs(dimensions: int) -> Vectors:
    """Rows of them, so many that their Fourier transform has `BITS` numbers to spare."""
    shape = (BITS + 2) // dimensions + 1, dimensions
    return np.random.default_rng(0).choice(np.array([-1, 1], np.float32), shape)


def sketch(vectors: Vectors, signs: Vectors) -> NDArray[np.uint64]:
    """The planes are waves with random signs, so that no matrix of them has to be read."""
    scrambled = (vectors[..., None, :] * signs).reshape(*vectors.shape[:-1], signs.size)
    waves = np.fft.rfft(scrambled)[..., 1 : BITS // 2 + 1]
    return np.packbits(waves.view(waves.real.dtype) > 0, axis=-1).view(np.uint64)


def _reach(cosine: float) -> float:
    """The most bits in which two sketches are likely to differ, at this *cosine*."""
    chance = math.acos(max(-1, min(cosine, 1))) / math.pi
    return BITS * chance + _MARGIN * math.sqrt(BITS * chance * (1 - chance))


@attrs.frozen(eq=False)
class Sketches:
    """A sketch for each row of a table."""

    signs: Vectors
    words: NDArray[np.uint64]

    def scan(self, table: Table, vector: Vectors, rows: Rows, limit: int) -> Scored:
        """As `Table.scan`, passing over the rows that are unlikely to be among the best.

        The less the best stand out, the fewer are passed over, down to none.
        """
        if len(rows) <= 4 * (least := _SHORTLIST * limit):
            return table.scan(vector, rows, limit)
        distances = self._distances(sketch(vector, self.signs), rows)
        near = np.partition(distances, least)[least]
        cosines = table.cosines(vector, nearest := rows[distances <= near])
        reach = _reach(np.sort(cosines)[-min(max(10, limit // 5), limit)])
        if reach > near:
            more = rows[(distances > near) & (distances <= reach)]
            nearest = np.concatenate([nearest, more])
            cosines = np.concatenate([cosines, table.cosines(vector, more)])
        hits = table.best(nearest, cosines, limit)
        return hits if len(hits) == limit else table.scan(vector, rows, limit)

    def within(self, table: Table, vector: Vectors, rows: Rows, cosine: float) -> Rows:
        """Those of *rows* that may reach this *cosine*."""
        if len(rows) <= _FEW:
            return rows[table.cosines(vector, rows) >= cosine - _ROUNDING]
        return rows[self._distances(sketch(vector, self.signs), rows) <= _reach(cosine)]

    def _distances(self, own: NDArray[np.uint64], rows: Rows) -> Vectors:
        """In parts that fit the processor's cache, and whole: numpy is slow along short rows."""
        repeated, parts = own[None].repeat(min(len(rows), _COMPARED_AT_ONCE), axis=0), []
        for first in range(0, len(rows), _COMPARED_AT_ONCE):
            differing = self.words.take(rows[first : first + _COMPARED_AT_ONCE], axis=0)
            differing ^= repeated[: len(differing)]
            parts.append(np.bitwise_count(differing).astype(np.float32) @ _ONES)
        return np.concatenate(parts)
