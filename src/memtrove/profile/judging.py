"""Which of a user's sentences will matter later, by a linear model of English cues.

`python -m benchmarks.fit_profile` fits the weights.
"""

import functools
import json
import math
from collections.abc import Iterable, Iterator
from itertools import repeat
from pathlib import Path

from memtrove.model.statements import Kind, Statement
from memtrove.profile import features, voice
from memtrove.text import patterns

KINDS: tuple[Kind, ...] = ("safety", "instruction", "fact")
WEIGHTS = Path(__file__).with_name("weights.json")
LEAST_SCORE = 0.2

_LEAST_FOR_A_CHANGE = 0.03
_LONGEST, _LONGEST_NEIGHBOUR = 400, 160
_LEANS = patterns.lazy(
    r"(?:\w+ ){0,2}?(?:he|she|they|hes|shes|that|those|it|both)\b|.*\b(?:he|she|they)\b"
    r"|(?!.*\b(?:i|im|my|we|our)\b)(?:\S+\s+){0,3}\S+$"
)
"""A sentence that refers to something before it, or a few words that name nobody."""
_SUBJECTS = {
    "health": "DRUG ILLNESS ALLERGY",
    "diet": "DIET FOOD",
    "home": "HOME",
    "work": "JOB WORK",
    "study": "STUDY",
    "partner": "STATUS HOUSEHOLD",
    "pet": "PET",
    "contact": "CONTACT",
    "gear": "GEAR",
    "unit": "UNIT",
    "language": "LANGUAGE",
    "form": "FORM",
}
"""The classes of words that tell what a statement is about."""
_SUBJECT_OF = {f"in {kind}": name for name, kinds in _SUBJECTS.items() for kind in kinds.split()}
_SUBJECT_CUES = patterns.lazy(
    r"\b(?:(?P<home>(?:i|we)(?:'ve| have|'re| are|'m| am)?(?: \w+)? (?:mov(?:ed|ing)|live|living)"
    r"|relocat\w+|emigrated|settled in|the move)"
    r"|(?P<work>(?:started|work|working) (?:at|as|for)|joined|resigned|redundant|employer)"
    r"|(?P<partner>broke up|split up|my ex)|(?P<gear>drive|driving)|(?P<diet>eat|eating))\b"
)
_CHANGES = patterns.lazy(
    r"\b(?:(?<!right )(?<!for )(?<!just )(?<!^)(?<!from )now|again|correction|back (?:to|on)"
    r"|(?:came|come|took me|taken me|i'?m|i am) off|replac\w+|any longer)\b"
)


def statements(
    turns: Iterable[tuple[str | None, str]], least: float = LEAST_SCORE, start: int = 0
) -> list[list[Statement]]:
    """For each turn of a conversation, an author and a text, what it says that will last.

    Only the user's turns have any. What a turn gives depends on no later turn. Those before
    *start* are only the background, and get no list. A change is kept at a lower score than
    *least*, for the case that it outdates a statement.
    """
    turns = list(turns)
    spoken = list(zip(turns, voice.own_sentences(turns), strict=True))[start:]
    return [list(_judged(text, sentences, least)) for (_, text), sentences in spoken]


def _judged(text: str, sentences: list[voice.Sentence], least: float) -> Iterator[Statement]:
    free = None  # the sentence before, unless it is a statement itself
    for sentence in sentences:
        start, end, question = sentence
        said = text[start:end]
        clauses = features.clauses(said, question) if len(said) <= _LONGEST else []
        merits = [merit(_weights()["lasting"], clause) for clause in clauses]
        score = 1 / (1 + math.exp(-max(-30, *merits))) if merits else 0
        whole = set().union(*clauses) if score >= _LEAST_FOR_A_CHANGE else set()
        lower = said.lower().replace("’", "'")
        changes = bool(whole) and ("in CHANGE" in whole or bool(_CHANGES.search(lower)))
        if not whole or (score < least and (not changes or "in nobody" in whole)):
            free = sentence
            continue
        kind = max(KINDS, key=lambda each: merit(_weights()[each], whole))
        subjects = {_SUBJECT_OF[each] for each in whole & _SUBJECT_OF.keys()}
        subjects.update(cue.lastgroup or "" for cue in _SUBJECT_CUES.finditer(lower))
        if (
            free
            and start - free.start <= _LONGEST_NEIGHBOUR
            and text[free.end : start].isspace()
            and _LEANS.match(lower)
        ):
            start = free.start
        free = None
        about = tuple(sorted(subjects))
        yield Statement(start, end, kind, round(score, 3), about, changes, bool(question))


def merit(weights: dict[str, int], clause: set[str]) -> float:
    """The log odds that *weights* give a clause."""
    return sum(map(weights.get, clause, repeat(0))) * features.scale(clause) / 100


@functools.cache
def _weights() -> dict[str, dict[str, int]]:
    """In hundredths, for "lasting" and for each kind."""
    weights: dict[str, dict[str, int]] = json.loads(WEIGHTS.read_bytes())
    return weights
