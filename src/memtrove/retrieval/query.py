"""A query, read once."""

from collections.abc import Callable
from datetime import datetime
from typing import Literal

import attrs

from memtrove.model.records import Vectors
from memtrove.retrieval.analysis import Analyzer

Mode = Literal["hybrid", "keyword", "semantic"]


@attrs.frozen(eq=False)
class Query:
    """What a search looks for."""

    mode: Mode
    terms: tuple[str, ...]
    vector: Vectors | None

    @classmethod
    def parse(
        cls,
        text: str,
        *,
        analyzer: Analyzer,
        now: datetime,
        mode: Mode,
        embed: Callable[[str], Vectors | None],
    ) -> "Query":
        vector = None if mode == "keyword" else embed(text)
        return cls(mode, tuple(analyzer.query_terms(text)), vector)
