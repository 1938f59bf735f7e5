"""A clock and an embedder that make tests quick and repeatable."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from memtrove.errors import InvalidInput

_START = datetime(2025, 1, 1, tzinfo=UTC)
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")


class FakeClock:
    """A clock that moves only when told to. Call it to read the time.

    Args:
        start: An aware datetime. By default, the start of 1 January 2025, UTC.

    Raises:
        InvalidInput: *start* is not an aware datetime.
    """

    def __init__(self, start: datetime | None = None) -> None:
        self._now = _START if start is None else _in_utc("start", start)

    def __call__(self) -> datetime:
        return self._now

    def __repr__(self) -> str:
        return f"FakeClock({self._now!r})"

    def advance(self, delta: timedelta = timedelta(), /, **units: float) -> None:
        """Move the clock on.

        Args:
            delta: How far.
            **units: Arguments of `timedelta`, which are added to that: `clock.advance(days=45)`.

        Raises:
            TypeError: `timedelta` has no such unit.
        """
        self._now += delta + timedelta(**units)

    def set(self, moment: datetime) -> None:
        """Move the clock forwards or back.

        Args:
            moment: The new time.

        Raises:
            InvalidInput: *moment* is not an aware datetime.
        """
        self._now = _in_utc("moment", moment)


class HashEmbedder:
    """A hashed bag of words: texts are close when they share words, in every process alike.

    `calls` holds the `(purpose, texts)` of each call, for tests that count embeddings.

    Args:
        dimensions: The length of a vector.

    Raises:
        InvalidInput: *dimensions* is not a whole number above 0.
    """

    cosine_range = (0.1, 0.5)
    """Unrelated texts share words such as "the", and related ones about half of theirs."""

    def __init__(self, dimensions: int = 256) -> None:
        if isinstance(dimensions, bool) or not isinstance(dimensions, int) or dimensions < 1:
            raise InvalidInput(f"dimensions must be a whole number above 0, not {dimensions!r}.")
        self.id = f"memtrove-hash-{dimensions}"
        self.dimensions = dimensions
        self.calls: list[tuple[str, list[str]]] = []

    def __repr__(self) -> str:
        return f"HashEmbedder(dimensions={self.dimensions})"

    def embed(self, texts: Sequence[str], *, purpose: str) -> NDArray[np.float32]:
        """Embed some texts, and note the call in `calls`.

        Args:
            texts: The texts to embed.
            purpose: `"document"` or `"query"`. Both give the same vectors.

        Returns:
            An array with a unit vector for each text.
        """
        self.calls.append((purpose, list(texts)))
        rows = np.zeros((len(texts), self.dimensions), dtype=np.float32)
        for row, text in zip(rows, texts, strict=True):
            for word in _WORD.findall(text.casefold()) or [text]:
                for slot, sign in self._slots(word):
                    row[slot] += sign
            if not row.any():  # The signs cancelled out.
                row[0] = 1
            row /= np.linalg.norm(row)
        return rows

    def _slots(self, word: str) -> list[tuple[int, int]]:
        """Four signed slots a word, so that one collision does not make two words the same."""
        digest = hashlib.blake2b(word.encode(errors="surrogatepass"), digest_size=16).digest()
        numbers = (int.from_bytes(digest[at : at + 4]) for at in range(0, 16, 4))
        return [(number // 2 % self.dimensions, 1 if number % 2 else -1) for number in numbers]


def _in_utc(name: str, moment: datetime) -> datetime:
    if not isinstance(moment, datetime) or moment.utcoffset() is None:
        raise InvalidInput(f"{name} must be an aware datetime; give it one with tzinfo=UTC.")
    return moment.astimezone(UTC)
