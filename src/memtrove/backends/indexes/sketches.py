"""Vector search that compares a query with only a few hundred rows of a large table.

A sketch says on which side of some random planes a vector lies, and near vectors agree on most of
them. A coarse sketch of every row picks a few in a hundred, their fine sketches pick a shortlist,
and that is compared exactly. Nothing is trained or linked, so a row costs the same to add to any
table, no row can hide another, and the files are used where they lie.
"""

import functools
import math
from collections.abc import Callable

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.backends.indexes.catalogue import NUMBER, Rows
from memtrove.backends.indexes.exact import Table
from memtrove.model.filters import Filter
from memtrove.model.records import Scored, Vectors

Words = NDArray[np.uint64]
Distances = NDArray[np.uint16]

_COARSE, _FINE = 4, 12
"""The words of 64 bits in each sketch."""
_BITS = 64 * (_COARSE + _FINE)
_SHORTEST_WAVE = 64
_TELLING = 0.55
"""The share of the planes that count. The query lies so close to the rest that they add noise."""
_SHORTLIST = 3
"""Rows compared exactly for each one that is asked for, at the least."""
_EDGE = 10
"""The hits that matter most."""
_MARGIN = 1.4
"""Standard deviations, by which a row may seem farther than those that only just made the best."""
_SEEN_MARGIN, _SLACK = 2, 1.5
"""The same, by the deviation that those rows show, and some bits beyond it. Where vectors are so
alike that most sketches are too, the best rows are spread over all distances that were tried."""
_WORTH_SIFTING = 24
"""Rows for each one that is asked for. Fewer are compared exactly in less time."""
_DRIFT = 0.15
_STRAYS = 0.003
"""The share of vectors that may point another way than all the rest, and not move the centre."""
_SPOT_CHECKS = 64
"""Rows that are measured however far they seem, lest strays far from the centre fill the list."""
_WORDS_AT_ONCE = 16_384
_SAMPLE = 2_048


@attrs.frozen(eq=False)
class Planes:
    """Waves with random *signs*, so that no matrix of them has to be read."""

    centre: Vectors
    """Where they meet. With some models all vectors point much one way, away from the origin."""
    signs: Vectors
    order: Rows
    """Shuffles the dimensions. Over a short stretch, as of a padded vector, the waves are alike."""

    def fit(self, sample: Vectors) -> bool:
        """Whether they would still cut through the midst of these vectors."""
        return bool(np.linalg.norm(_centre_of(sample) - self.centre) < _DRIFT)

    def heights(self, vectors: Vectors) -> Vectors:
        """How far each vector lies above each plane."""
        scrambled = (vectors - self.centre).take(self.order, -1)[..., None, :] * self.signs
        waves = np.fft.rfft(scrambled, max(len(self.centre), _SHORTEST_WAVE))[..., 1:-1]
        heights: Vectors = waves.reshape(*vectors.shape[:-1], -1).view(waves.real.dtype)
        return heights[..., :_BITS]

    def sketch(self, vectors: Vectors) -> tuple[Words, Words]:
        words = _packed(self.heights(vectors) > 0)
        return words[:, :_COARSE], words[:, _COARSE:]


def planes_for(sample: Vectors) -> Planes:
    """They meet at the origin where that will do, and then tell nothing of the *sample*."""
    dimensions = sample.shape[1]
    waves = math.ceil(_BITS / (2 * (max(dimensions, _SHORTEST_WAVE) // 2 - 1)))
    random = np.random.default_rng(0)
    signs = random.choice(np.array([-1, 1], np.float32), (waves, dimensions))
    plain = Planes(np.zeros(dimensions, np.float32), signs, random.permutation(dimensions))
    return plain if plain.fit(sample) else attrs.evolve(plain, centre=_centre_of(sample))


def _centre_of(sample: Vectors) -> Vectors:
    """Short of the mean, since a vector that lay at the centre would have a random sketch.

    Rows near it seem farther from a query than others, so it goes only as far as nearly all do.
    """
    mean: Vectors = sample.mean(axis=0)
    return mean * max(float(np.quantile(np.vecdot(sample, mean), _STRAYS)), 0)


@attrs.frozen(eq=False)
class SketchedTable(Table):
    """A table with both sketches of each row."""

    planes: Planes
    coarse: Words
    fine: Words

    def nearest(self, vector: Vectors, where: Filter, limit: int) -> Scored:
        """Passes over the rows that are unlikely to be among the best."""
        rows = None if self.catalogue.keeps_most(where) else self.catalogue.rows(where)
        wanted = limit  # Rows. It takes more of them if memories have several.
        while _WORTH_SIFTING * wanted < len(self.catalogue if rows is None else rows):
            hits = self.best(*self._shortlist(vector, where, rows, wanted), limit)
            if len(hits) == limit:
                return hits
            wanted *= 4
        return self.scan(vector, self.catalogue.rows(where) if rows is None else rows, limit)

    def _shortlist(
        self, vector: Vectors, where: Filter, rows: Rows | None, wanted: int
    ) -> tuple[Rows, Vectors]:
        """Some of *rows*, or of all rows that pass, with their cosines."""
        heights, edge = self.planes.heights(vector), min(max(_EDGE, wanted // 5), wanted)
        own, sizes = _packed(heights > 0), np.abs(heights)
        telling = _packed(sizes >= np.sort(sizes)[-int(_TELLING * _BITS)])

        def exactly(some: Rows) -> tuple[Rows, Vectors]:
            return some, self.cosines(vector, some)

        def finely(some: Rows) -> tuple[Rows, Vectors]:
            if rows is None:
                some = some[self.catalogue.passing(some, where)]
            distances = _distances(self.fine, some, own[_COARSE:], telling[_COARSE:])
            return self._sift(some, distances, _SHORTLIST * wanted, edge, exactly)

        distances = _distances(self.coarse, rows, own[:_COARSE], telling[:_COARSE])
        first = math.isqrt(wanted * len(distances))
        return self._sift(rows, distances, first, edge, finely)

    def _sift(
        self,
        rows: Rows | None,
        distances: Distances,
        first: int,
        edge: int,
        measure: Callable[[Rows], tuple[Rows, Vectors]],
    ) -> tuple[Rows, Vectors]:
        """Have about the *first* nearest rows measured, then all that might be as good as the best.

        The memories around rank *edge* show how far away such a row can seem. So the less the best
        stand out, the fewer rows are passed over, down to none.
        """
        found, cosines = np.empty(0, np.int64), np.empty(0, np.float32)
        step = len(distances) // _SAMPLE + 1
        sample = np.sort(distances[::step], kind="stable")
        seen, reach = -1, int(sample[min(first // step, len(sample) - 1)]) if len(sample) else -1
        while seen < reach:
            is_next = (distances > seen) & (distances <= reach)
            if seen < 0 and self.planes.centre.any():
                is_next[:: len(distances) // _SPOT_CHECKS + 1] = True
            (places,) = is_next.nonzero()
            more, theirs = measure(places if rows is None else rows.take(places))
            found, cosines, seen = np.append(found, more), np.append(cosines, theirs), reach
            ranked = found.take(cosines.argsort()[::-1])
            _, bests = np.unique(self.catalogue.columns[NUMBER].take(ranked), return_index=True)
            if len(around := ranked.take(np.sort(bests)[edge // 2 : 3 * edge // 2 + 1])):
                usual = distances.take(around if rows is None else rows.searchsorted(around))
                mean = usual.mean()
                reach = int(mean + max(_MARGIN * mean**0.5, _SEEN_MARGIN * usual.std() + _SLACK))
        return found, cosines


def _distances(sketches: Words, rows: Rows | None, own: Words, telling: Words) -> Distances:
    """In parts that fit the processor's cache, and flat: numpy is slow along short rows."""
    count, at_once = len(sketches if rows is None else rows), _WORDS_AT_ONCE // len(own)
    own, telling = (each[None].repeat(min(count, at_once), axis=0) for each in (own, telling))
    scratch, bits = np.empty_like(own), np.empty((count, own.shape[1]), np.uint8)
    for first in range(0, count, at_once):
        part = slice(first, first + at_once)
        some = sketches[part] if rows is None else sketches.take(rows[part], axis=0)
        differing = np.bitwise_xor(some, own[: len(some)], out=scratch[: len(some)])
        differing &= telling[: len(some)]
        np.bitwise_count(differing, out=bits[part])
    sums = bits.view(np.uint32)
    sums *= 0x01010101  # The product has the sum of four bytes in its highest one.
    sums >>= 24
    return functools.reduce(np.add, sums.T).astype(np.uint16)


def _packed(bits: NDArray[np.bool_]) -> Words:
    return np.packbits(bits, axis=-1).view(np.uint64)
