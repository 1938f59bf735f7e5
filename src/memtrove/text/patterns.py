"""Regular expressions that are compiled on first use: a short process needs few of them.

Repeat a group possessively as `(?>…)*+`. Before Python 3.11.5, `(?:…)*+` matches wrongly.
"""

import functools
import re
from typing import Any, cast


def lazy(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`, for a pattern that is used through its own methods."""
    return cast(re.Pattern[str], _Lazy(pattern, flags))


def at_a_word(pattern: str) -> re.Pattern[str]:
    """As `lazy`, for alternatives that each start a word. A search tries them nowhere else."""
    return lazy(rf"\b(?=\w)(?:{pattern})")


class _Lazy:
    def __init__(self, pattern: str, flags: int) -> None:
        self._compiled = functools.partial(re.compile, pattern, flags)

    def __getattr__(self, name: str) -> Any:
        found = vars(self)[name] = getattr(self._compiled(), name)
        return found
