"""Work that depends on one word alone is done once: most words of a text have been seen before."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

LONGEST_WORD = 64
MOST_WORDS = 50_000


def by_word(function: Callable[[str], T]) -> Callable[[str], T]:
    """Like `lru_cache`, but a look-up costs half as much, and nothing longer than a word is kept.

    When it is full, it starts afresh.
    """
    return _Memo(function).__getitem__


class _Memo(dict[str, T]):
    def __init__(self, function: Callable[[str], T]) -> None:
        self._function = function

    def __missing__(self, word: str) -> T:
        result = self._function(word)
        if len(self) >= MOST_WORDS:
            self.clear()
        if len(word) <= LONGEST_WORD:
            self[word] = result
        return result
