"""How statements are filed, so that the best of thousands are found without reading the rest."""

from collections.abc import Iterable

from memtrove.model.records import Record
from memtrove.model.statements import Statement
from memtrove.profile import wording

VITAL = ("safety", "instruction", "preference")
ALL = (*VITAL, "change", "certain", "sure", "likely", "possible")
"""The most important first."""

SUBJECTS = ("home", "work", "partner", "diet", "pet", "study")
"""Each has a shelf too, so that the last word on it is not buried by talk of other things."""

LIKELY = 0.5
"""Below this score, a statement's kind is little more than a guess."""


def of(statement: Statement) -> str:
    """A change lies with what it may outdate, or above that. Shelves are read newest first."""
    if statement.kind in VITAL and statement.score >= LIKELY:
        return statement.kind
    if statement.changes:
        return "safety" if "health" in statement.subjects else "change"
    bars = {"certain": 0.95, "sure": 0.8, "likely": LIKELY}
    return next((name for name, bar in bars.items() if statement.score >= bar), "possible")


def by_subject(statement: Statement) -> list[str]:
    is_worth_it = statement.score >= LIKELY or statement.changes
    return [each for each in statement.subjects if is_worth_it and each in SUBJECTS]


def keys(record: Record) -> list[str]:
    """The key of each of its statements."""
    content = record.memory.content
    return [wording.key(content[each.start : each.end]) for each in record.statements or ()]


def signature(keys: Iterable[str]) -> str:
    """Equal for memories that give a profile the same lines."""
    return "only " + " ".join(sorted(set(keys)))
