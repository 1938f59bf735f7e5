"""What kind of thing a text says, noted once when it is written."""

import re
from enum import IntFlag


class Trait(IntFlag):
    """The bits of `traits`. They are stored: changing one means a new ``analysis.VERSION``."""

    QUESTION = 1
    TIME = 2


_TIME = re.compile(r"\b(?:yesterday|today|tomorrow|ago|(?:last|next) (?:week|month|year))\b")


def traits(content: str) -> int:
    """Return the `Trait` bits of *content*."""
    found = Trait(0)
    if content.rstrip().endswith("?"):
        found |= Trait.QUESTION
    if _TIME.search(content.lower()):
        found |= Trait.TIME
    return int(found)
