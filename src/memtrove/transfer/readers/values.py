"""Names and numbers as people write them."""

import contextlib
import re

from memtrove.errors import InvalidInput
from memtrove.model.checks import shown
from memtrove.model.unicode import normalized


def composed(text: str) -> str:
    """Join accents to their letters, which some systems save apart."""
    return normalized("NFC", text)


def folded(text: str) -> str:
    """Drop differences of case, spacing and Unicode form."""
    return " ".join(normalized("NFKC", text).casefold().split())


def words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", folded(text)))


def identifier(text: str) -> str:
    """Spell a column's or a type's name one way: "Occurred At " gives "occurred_at"."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return "_".join(re.findall(r"[^\W_]+", folded(words)))


def split_names(value: object) -> list[str]:
    """Read topics from a list, or from text with commas, semicolons, bars or #tags."""
    if isinstance(value, str):
        value = [name.strip(" []'\"") for name in re.split(r"[,;|\n]|\s(?=#)", value)]
    if not isinstance(value, list):
        return []
    names = (name.strip().removeprefix("#") for name in value if isinstance(name, str))
    return [name for name in names if name]


def parse_confidence(text: str) -> float:
    spelled = folded(text).replace(",", ".")
    with contextlib.suppress(ValueError):
        value = float(spelled.removesuffix("%")) / (100 if spelled.endswith("%") else 1)
        if 0 <= value <= 1:
            return value
    raise InvalidInput(f"confidence {shown(text)} is not a number from 0 to 1: write 0.9 or 90%.")


def parse_flag(field: str, text: str) -> bool:
    word = folded(text)
    if word in {"true", "yes", "y", "1", "x", "wahr", "vrai", "verdadero"}:
        return True
    if word in {"false", "no", "n", "0", "falsch", "faux", "falso"}:
        return False
    raise InvalidInput(f"{field} {shown(text)} is neither true nor false: write one of those.")
