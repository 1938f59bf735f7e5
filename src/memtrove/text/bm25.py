"""The one BM25, and the form in which terms are stored. The constants are also tantivy's."""

import math
from collections.abc import Sequence

from memtrove.model.records import Statistics

K1 = 1.2
B = 0.75


def join(terms: Sequence[str]) -> str:
    """Each term between spaces of its own, so that `text.count(f" {term} ")` is exact."""
    return f" {'  '.join(terms)} "


def idf(frequency: int, documents: int) -> float:
    """The weight of a term that *frequency* out of *documents* hold."""
    return math.log(1 + (max(documents - frequency, 0) + 0.5) / (frequency + 0.5))


def weights(statistics: Statistics) -> dict[str, float]:
    """The weight of each term that occurs at all."""
    frequencies = statistics.frequencies.items()
    return {term: idf(count, statistics.documents) for term, count in frequencies if count}


def saturation(count: int, length: int, mean_length: float) -> float:
    """What *count* occurrences in a text of *length* terms are worth."""
    return count * (K1 + 1) / (count + K1 * (1 - B + B * length / mean_length))
