"""How much each signal counts."""

import attrs

from memtrove.errors import InvalidInput
from memtrove.model.checks import shown
from memtrove.model.values import Value

_LARGEST = 1_000


def _weight(_: object, field: "attrs.Attribute[float]", value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= _LARGEST:
        raise InvalidInput(
            f"weights.{field.name} must be a number from 0 to {_LARGEST}, not {shown(value)}. "
            "Use 0 to turn the signal off."
        )


@attrs.frozen(kw_only=True)
class Weights(Value):
    """What each signal, itself between 0 and 1, adds to a hit's score.

    `benchmarks/fit.py` fits the defaults, but for those in its `POLICY`.
    """

    keywords: float = attrs.field(default=1.0, validator=_weight)
    """BM25 of its own text."""
    meaning: float = attrs.field(default=2.8, validator=_weight)
    """How near its vector is to the query's."""
    exact: float = attrs.field(default=5.0, validator=_weight)
    """It alone holds an identifier, number or acronym in the query, or all of a short query."""
    phrase: float = attrs.field(default=1.1, validator=_weight)
    """It has the query's terms side by side, as the query does."""
    window: float = attrs.field(default=1.7, validator=_weight)
    """The query's terms in it and around it in its thread, the nearer the better."""
    reply: float = attrs.field(default=0.8, validator=_weight)
    """It answers someone's question that matches the query."""
    thread_keywords: float = attrs.field(default=1.0, validator=_weight)
    """The query's terms anywhere in its thread."""
    thread_meaning: float = attrs.field(default=4.2, validator=_weight)
    """The best `meaning` in its thread."""
    author: float = attrs.field(default=1.6, validator=_weight)
    """The query names its author or, outside threads, its subject."""
    role: float = attrs.field(default=3.4, validator=_weight)
    """The user said it and not the assistant; or the reverse, if the query asks for that."""
    date: float = attrs.field(default=3.9, validator=_weight)
    """It happened on or near a date in the query."""
    answer: float = attrs.field(default=0.9, validator=_weight)
    """It has what the query asks for: a time, a number or a name."""
    length: float = attrs.field(default=0.3, validator=_weight)
    """A turn is long rather than short."""
    opening: float = attrs.field(default=0.7, validator=_weight)
    """A turn is near the start of its thread."""
    substance: float = attrs.field(default=1.2, validator=_weight)
    """A turn tells rather than asks, in the first person, with names and times."""
    strength: float = attrs.field(default=2.3, validator=_weight)
    """It is trusted and has not faded. This raises its match by a share, and so buries nothing."""
    recency: float = attrs.field(default=12.0, validator=_weight)
    """It gives a later value for the same thing. It gets only as much as it needs to come first."""
    reranker: float = attrs.field(default=5.0, validator=_weight)
    """The reranker, if there is one, puts it high among the best candidates."""
