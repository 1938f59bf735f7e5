"""From places to the hits that a caller gets."""

import collections
from collections.abc import Sequence

import numpy as np

from memtrove.engine import entries
from memtrove.engine.handle import Handle
from memtrove.model.records import Record
from memtrove.model.results import Hit, Page
from memtrove.search.arranging import Order, Place
from memtrove.search.query import Query
from memtrove.search.request import Mode, Request
from memtrove.text.snippets import estimate_tokens, snippet


def page(request: Request, queries: Sequence[Query], order: Order) -> Page:
    """The stretch of *order* that was asked for."""
    collapsed = collections.defaultdict(list)
    for place, twin in order.folded:
        collapsed[place].append(twin.memory.id)
    end = request.offset + request.limit
    hits = [
        _hit(place, _excerpt(request.handle, place.record, queries), collapsed[place])
        for place in order.places[request.offset : end]
    ]
    next_offset = end if len(order.places) > end else None
    tokens = sum(hit.est_tokens for hit in hits)
    return Page(hits, tokens, next_offset, _embedder_failed(request, queries[0]))


def _embedder_failed(request: Request, query: Query) -> bool:
    core = request.handle.core
    lacks_vector = query.mode != Mode.KEYWORD and query.vector is None
    return lacks_vector and core.embedding.choice(request.settings.values.model) is not None


def _hit(place: Place, excerpt: str, collapsed: list[str]) -> Hit:
    memory = place.succession.present(place.record)
    return Hit(
        memory=memory,
        score=place.score,
        relevance=place.relevance,
        snippet=excerpt,
        est_tokens=estimate_tokens(memory.content),
        succeeded_by=tuple(each.memory.id for each in place.succession.successors(memory)),
        collapsed=tuple(collapsed),
        explanation=dict(place.explanation),
    )


def _excerpt(handle: Handle, record: Record, queries: Sequence[Query]) -> str:
    content, query = record.memory.content, queries[min(1, len(queries) - 1)]  # the likeliest
    terms = {term for each in queries for term in each.terms}

    def nearest_chunk() -> str:
        if query.vector is None:
            return ""
        index, numbers = handle.core.backend.vector_index, np.array([record.number])
        matrix = index.chunks(handle.spaces, numbers, len(query.vector)).matrix
        parts = entries.pieces(content, record.memory.author)
        return parts[int((matrix[: len(parts)] @ query.vector).argmax())] if len(matrix) else ""

    return snippet(content, terms, query.analyzer.terms, nearest_chunk)
