"""Crowds of like vectors, such as "thanks" or a log's lines, and what they do to a vector graph.

A walk keeps only so many rows, and a crowd can fill them all. Its members link to each other
alone, so the walk ends there, however much nearer other rows are. Distances are one less the
cosine, and are only compared with each other, since each model has its own scale.
"""

from memtrove.model.records import Vectors

RIM = 16
"""How many of a walk's farthest rows tell where it ended."""

_TIGHT = 0.6
"""Among ordinary texts, they are about as far from each other as from the query."""


def spread(vectors: Vectors) -> float:
    """The mean distance between two of these unit vectors."""
    count, total = len(vectors), vectors.sum(axis=0)
    return 1 - (float(total @ total) - count) / max(count * (count - 1), 1)


def is_trapped(rim: Vectors, query: Vectors) -> bool:
    """Whether the rows of the *rim* are much nearer to each other than to the *query*."""
    return len(rim) == RIM and spread(rim) < _TIGHT * (1 - float(rim[0] @ query))
