"""Cards as a `Deck`. Each memory's row holds the codes of its terms, so a search works none out."""

from collections.abc import Sequence

import numpy as np

from memtrove.backends.postgres.wire import Row
from memtrove.model.deck import CARD, Deck, codes

_CODE = "<u4"
_NUMBERS = {
    "number": "m.number",
    "thread": "coalesce(m.thread, 0)",
    "position": "coalesce(m.position, 0)",
    "fold": "coalesce(m.fold, 0)",
    "happened": "m.happened",
    "confirmed": "m.confirmed",
    "confidence": "m.confidence",
    "traits": "m.traits",
    "pinned": "m.pinned",
}
COLUMNS = ", ".join(
    [*_NUMBERS.values(), "m.author, m.type, m.codes, CASE WHEN m.codes IS NULL THEN m.terms END"]
)
"""A row that was last written before format 3 has only its terms."""


def coded(terms: str) -> bytes:
    """What the column `codes` holds for these terms."""
    return codes(terms.split()).astype(_CODE).tobytes()


def deck(rows: Sequence[Row]) -> Deck:
    """From rows of `COLUMNS`."""
    if not rows:
        return Deck.of([])
    *numbers, authors, types, stored, terms = zip(*rows, strict=True)
    held = [coded(text) if each is None else each for each, text in zip(stored, terms, strict=True)]
    names = list(dict.fromkeys(authors + types))
    places = {name: place for place, name in enumerate(names)}
    cards = np.empty(len(rows), CARD)
    for field, column in zip(_NUMBERS, numbers, strict=True):
        cards[field] = column
    cards["author"] = [places[author] for author in authors]
    cards["type"] = [places[type] for type in types]
    cards["length"] = [len(each) // 4 for each in held]
    cards["start"] = cards["length"].cumsum() - cards["length"]
    return Deck(cards, np.frombuffer(b"".join(held), _CODE), names)
