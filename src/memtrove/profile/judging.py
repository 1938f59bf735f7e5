"""Which of a user's sentences will matter later, by a linear model of English cues.

`python -m benchmarks.fit_profile` fits the weights.
"""

import functools
import json
import math
from collections.abc import Iterable, Iterator
from itertools import repeat
from pathlib import Path
from typing import Literal

import attrs

from memtrove.profile import features, voice
from memtrove.text import patterns

Kind = Literal["safety", "instruction", "fact"]
KINDS: tuple[Kind, ...] = ("safety", "instruction", "fact")
WEIGHTS = Path(__file__).with_name("weights.json")
LEAST_SCORE = 0.2

_LONGEST, _LONGEST_NEIGHBOUR = 400, 160
_LEANS = patterns.lazy(
    r"(?:\w+ ){0,2}?(?:he|she|they|hes|shes|that|those|it|both)\b|.*\b(?:he|she|they)\b"
    r"|(?!.*\b(?:i|im|my|we|our)\b)(?:\S+\s+){0,3}\S+$"
)
"""A sentence that refers to something before it, or a few words that name nobody."""


@attrs.frozen
class Statement:
    """Something that a user said, and that will matter later."""

    text: str
    """A sentence of the message, verbatim, with the one before it if it leans on that."""
    start: int
    """Where `text` begins in the message."""
    kind: Kind
    score: float
    """From 0 to 1: how sure it is that this will matter."""
    question: str = ""
    """The assistant's question, verbatim, if `text` is a short answer to it."""


def statements(
    turns: Iterable[tuple[str | None, str]], least: float = LEAST_SCORE
) -> list[list[Statement]]:
    """For each turn of a conversation, an author and a text, what it says that will last.

    Only the user's turns have any. What a turn gives depends on no later turn.
    """
    turns = list(turns)
    spoken = zip(turns, voice.own_sentences(turns), strict=True)
    return [list(_judged(text, sentences, least)) for (_, text), sentences in spoken]


def _judged(text: str, sentences: list[voice.Sentence], least: float) -> Iterator[Statement]:
    free = None  # the sentence before, unless it is a statement itself
    for sentence in sentences:
        start, end, question = sentence
        said = text[start:end]
        clauses = features.clauses(said, question) if len(said) <= _LONGEST else []
        merits = [merit(_weights()["lasting"], clause) for clause in clauses]
        score = 1 / (1 + math.exp(-max(-30, *merits))) if merits else 0
        if not merits or score < least:
            free = sentence
            continue
        whole = set().union(*clauses)
        kind = max(KINDS, key=lambda each: merit(_weights()[each], whole))
        if (
            free
            and start - free.start <= _LONGEST_NEIGHBOUR
            and text[free.end : start].isspace()
            and _LEANS.match(said.lower())
        ):
            start = free.start
        free = None
        yield Statement(text[start:end], start, kind, score, question)


def merit(weights: dict[str, int], clause: set[str]) -> float:
    """The log odds that *weights* give a clause."""
    return sum(map(weights.get, clause, repeat(0))) * features.scale(clause) / 100


@functools.cache
def _weights() -> dict[str, dict[str, int]]:
    """In hundredths, for "lasting" and for each kind."""
    weights: dict[str, dict[str, int]] = json.loads(WEIGHTS.read_bytes())
    return weights
