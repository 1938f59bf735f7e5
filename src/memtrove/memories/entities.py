"""Counting what memories name. It is read from their text each time, so nothing outlives them."""

import collections
from collections.abc import Iterable

from memtrove.model.memory import Memory
from memtrove.screening import secrets
from memtrove.text import entities
from memtrove.text.entities import Certainty, Key, Name


def count(memories: Iterable[Memory]) -> dict[str, int]:
    """Each name in its commonest spelling, with the number of *memories* that `entity=` keeps."""
    counts: collections.Counter[Key] = collections.Counter()
    spellings: collections.Counter[Name] = collections.Counter()
    vocabulary: set[str] = set()
    for memory in memories:
        text = secrets.masked(memory.content)
        added = without_secrets(entities.given(memory), memory.content)
        names = {*entities.find(text), *map(Name, added)}
        spellings.update(names)
        counts.update(set().union(*(entities.parts(entities.key(name.text)) for name in names)))
        vocabulary.update(text.split())
    lower_case = {word.strip(".,;:!?") for word in vocabulary}
    shown: dict[Key, str] = {}
    for name in sorted(spellings, key=lambda name: (-spellings[name], name)):
        is_a_name = name.certainty == Certainty.SUBJECT and name.text.lower() not in lower_case
        if (is_a_name or name.certainty == Certainty.SURE) and (key := entities.key(name.text)):
            shown.setdefault(key, name.text)
    return {shown[key]: counts[key] for key in sorted(shown, key=lambda key: (-counts[key], key))}


def without_secrets(names: Iterable[str], text: str) -> list[str]:
    """The *names* that are no secret, either by their shape or by what *text* says of them."""
    return [
        name
        for name in names
        if not secrets.find(name)
        and all(name.lower() not in text[at.start : at.end].lower() for at in secrets.find(text))
    ]
