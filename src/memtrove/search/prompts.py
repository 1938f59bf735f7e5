"""What a context is asked for: the user's last words, and the turns that they lean on."""

import itertools
from collections.abc import Sequence
from typing import Self

import attrs

from memtrove.text import cues, roles

_MOST_TURNS = 3
"""Of the user's earlier ones. Each counts only if the one after it leans on it."""
_START = 300
"""Characters of an earlier turn."""


@attrs.frozen
class Prompt:
    """The text to search for, as it was typed."""

    text: str
    subjects: tuple[str, ...] = ()
    """What its "it" or "mine" may stand for: the user's earlier words, and the last answer."""
    given: frozenset[int] = frozenset()
    """The numbers of the stored messages that came with it."""

    @classmethod
    def of(cls, messages: Sequence[tuple[str, str]]) -> Self:
        """From each message's author and text. The user's last messages in a row ask."""
        runs = itertools.groupby(messages, lambda message: message[0] == roles.USER)
        turns = [(is_user, "\n".join(text for _, text in run)) for is_user, run in runs]
        asked = [at for at, (is_user, _) in enumerate(turns) if is_user]
        if not asked:
            return cls("")
        *before, text = (said for _, said in turns[: asked[-1] + 1])
        if not cues.leans_on_earlier_turns(text):
            return cls(text)
        earlier = []
        for said in before[-2::-2][:_MOST_TURNS]:
            earlier.append(said[:_START])
            if not cues.leans_on_earlier_turns(said):
                break
        subjects = " ".join(reversed(earlier)), *(answer[:_START] for answer in before[-1:])
        return cls(text, tuple(filter(None, subjects)))
