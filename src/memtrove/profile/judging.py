"""Which of a user's sentences will matter later.

English cues pick the candidates, and a model's vector of each has a say if there is one. Other
languages go by a multilingual model's vectors alone.
"""

import itertools
from collections.abc import Iterable, Iterator

import attrs

from memtrove.model.statements import Kind, Statement
from memtrove.profile import features, voice, weighing, wording
from memtrove.profile.weighing import Reader, chance
from memtrove.text import patterns

KINDS: tuple[Kind, ...] = ("safety", "instruction", "fact")
LEAST_SCORE = 0.2
SUBJECTS = {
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

_CANDIDATE = 0.03
"""The score at which a sentence is worth a vector, or is kept in case it outdates a statement."""
_DOUBT = 1.5
"""In log odds, against how someone feels today, and against the illness of "my" somebody."""
_PASSES = patterns.lazy(
    r"(?i)\b(?:(?:till|until) (?:tomorrow|the weekend|\w+day)|some ?day|when i retire"
    r"|(?:for|since) (?:\w+|a few) (?:days|hours))\b"
)
_SIGNS_OF_LASTING = frozenset(
    f"in {kind}" for kind in ("SPAN", "HABIT", "DRUG", "ALLERGY", "ILLNESS", "JOB")
)
_LONGEST, _LONGEST_NEIGHBOUR = 400, 160
_LEANS = patterns.lazy(
    r"(?:\w+ ){0,2}?(?:he|she|they|hes|shes|that|those|it|both)\b|.*\b(?:he|she|they)\b"
    r"|(?!.*\b(?:i|im|my|we|our)\b)(?:\S+\s+){0,3}\S+$"
)
"""A sentence that refers to something before it, or a few words that name nobody."""
_SUBJECT_OF = {f"in {kind}": name for name, kinds in SUBJECTS.items() for kind in kinds.split()}
_SUBJECT_CUES = patterns.at_a_word(
    r"(?:(?P<home>(?:i|we)(?:'ve| have|'re| are|'m| am)?(?: \w+)? (?:mov(?:ed|ing)|live|living)"
    r"|relocat\w+|emigrated|settled in|the move)"
    r"|(?P<work>(?:started|work|working) (?:at|as|for)|joined|resigned|redundant|employer)"
    r"|(?P<contact>mrs?|ms|dr|prof|taken? over|took over|in place of)"
    r"|(?P<partner>broke up|split up|my ex)|(?P<gear>drive|driving)|(?P<diet>eat|eating))\b"
)
_CHANGES = patterns.lazy(
    r"\b(?:(?<!right )(?<!for )(?<!just )(?<!^)(?<!from )now|again|correction|back (?:to|on)"
    r"|(?:came|come|took me|taken me|i'?m|i am) off|replac\w+|any longer)\b"
)


def statements(
    turns: Iterable[tuple[str | None, str]],
    least: float = LEAST_SCORE,
    start: int = 0,
    reader: Reader | None = None,
) -> list[list[Statement]]:
    """For each turn of a conversation, an author and a text, what it says that will last.

    Only the user's turns have any. What a turn gives depends on no later turn. Those before
    *start* are only the background, and get no list. A change is kept at a lower score than
    *least*, for the case that it outdates a statement.
    """
    turns = list(turns)
    spoken = itertools.islice(
        zip(turns, voice.own_sentences(turns, reader), strict=True), start, None
    )
    return [list(_judged(text, sentences, least, reader)) for (_, text), sentences in spoken]


def describe(said: str, cues: set[str]) -> tuple[tuple[str, ...], bool]:
    """The subjects of an English sentence, and whether it tells of a change."""
    lower = said.lower().replace("’", "'")
    subjects = {_SUBJECT_OF[each] for each in cues & _SUBJECT_OF.keys()}
    subjects.update(cue.lastgroup or "" for cue in _SUBJECT_CUES.finditer(lower))
    return tuple(sorted(subjects)), "in CHANGE" in cues or bool(_CHANGES.search(lower))


def _judged(
    text: str, sentences: list[voice.Sentence], least: float, reader: Reader | None
) -> Iterator[Statement]:
    free = None  # the sentence before, unless it is a statement itself
    is_foreign = bool(sentences) and not features.is_english(text)
    for sentence in sentences:
        said = text[sentence.start : sentence.end]
        if len(said) > _LONGEST:
            found = None
        elif reader and is_foreign and reader.is_multilingual:
            found = _by_vector(said, sentence, least, reader)
        else:
            found = _by_cues(said, sentence, least, None if is_foreign else reader)
        if (
            found
            and free
            and found.start - free.start <= _LONGEST_NEIGHBOUR
            and text[free.end : found.start].isspace()
            and not is_foreign
            and _LEANS.match(said.lower())
        ):
            found = attrs.evolve(found, start=free.start)
        free = None if found and found.score >= least else sentence
        if found:
            yield found


def _by_cues(
    said: str, sentence: voice.Sentence, least: float, reader: Reader | None
) -> Statement | None:
    clauses = features.clauses(said, sentence.question)
    odds = max((weighing.odds("lasting", clause) for clause in clauses), default=-30)
    if chance(odds) < _CANDIDATE or features.OF_OTHERS in clauses[0]:
        return None
    if reader and not sentence.question:
        odds = reader.odds(said, "lasting", odds)
    cues = set().union(*clauses)
    is_a_state = "in AILMENT" in cues or ("in MOOD" in cues and "in TODAY" in cues)
    is_for_now = (is_a_state and cues.isdisjoint(_SIGNS_OF_LASTING)) or _PASSES.search(said)
    is_anothers = not cues.isdisjoint({"MY THING: ILLNESS", "MY THING: DIET"})
    score = round(chance(odds - _DOUBT * bool(is_anothers or is_for_now)), 3)
    subjects, changes = describe(said, cues)
    if score < least and not (changes and score >= _CANDIDATE and "in nobody" not in cues):
        return None
    kind = max(KINDS, key=lambda each: weighing.odds(each, cues))
    answers = sentence.question and wording.fingerprint(sentence.question)
    return Statement(sentence.start, sentence.end, kind, score, subjects, changes, answers)


def _by_vector(
    said: str, sentence: voice.Sentence, least: float, reader: Reader
) -> Statement | None:
    if (score := round(chance(reader.odds(said, "lasting") - weighing.CAUTION), 3)) < least:
        return None
    kind = max(KINDS, key=lambda each: reader.odds(said, each))
    subjects = tuple(name for name in sorted(SUBJECTS) if reader.odds(said, name) > 0)
    changes = reader.odds(said, "change") > 0
    return Statement(sentence.start, sentence.end, kind, score, subjects, changes)
