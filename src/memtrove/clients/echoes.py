"""Captured messages that repeat a memory, and so must not outlast it."""

import functools
from collections.abc import Collection, Iterable

from memtrove.model.memory import Memory, happened
from memtrove.store import MemoryStore
from memtrove.text import small_talk
from memtrove.text.analysis import Analyzer
from memtrove.text.patterns import lazy

KEY = "repeats"
"""The entry of a message's metadata that lists the memories which it took its words from."""

_MOST = 0.6
_FEWEST_TERMS = 3
_SENTENCE_END = lazy(r"[.!?]\s|(?<!:)\n(?!\s*```)|[\u3002\uff01\uff1f]")


def repeats(text: str, content: str) -> bool:
    """Whether a sentence of *text* has most words of one of *content*'s, with a name or number."""
    claims = _sentences(content)
    claims = [terms for terms in claims if len(terms) >= _FEWEST_TERMS] or claims
    for claim in claims:
        exact = {term for term in claim if not term.isalpha()}
        for said in _sentences(text):
            if len(claim & said) >= _MOST * len(claim) and (exact & said or not exact):
                return True
    return False


def withdrawn(store: MemoryStore, messages: Collection[Memory]) -> set[str]:
    """The ids of the *messages* that repeat what *store* has since forgotten, lost or corrected."""
    if not messages:
        return set()
    links = {message.id: _links(message) for message in messages}
    linked = store.list(ids={id for ids in links.values() for id in ids})
    current = {memory.id: memory.content for memory in linked if not memory.superseded_by}
    forgotten = list(store.list(forgotten=True))
    return {
        message.id
        for message in messages
        if not all(repeats(message.content, current.get(id, "")) for id in links[message.id])
        or repeats_any(message.content, forgotten, happened(message).timestamp())
    }


def repeats_any(text: str, forgotten: Iterable[Memory], said_at: float) -> bool:
    """What is said after a memory was forgotten is said anew, and often corrects it."""
    later = (each for each in forgotten if each.updated_at.timestamp() >= said_at)
    return any(repeats(text, memory.content) for memory in later)


def _links(message: Memory) -> list[str]:
    ids = message.metadata.get(KEY)
    return [id for id in ids if isinstance(id, str) and id] if isinstance(ids, list) else []


@functools.lru_cache(maxsize=4096)
def _sentences(text: str) -> list[frozenset[str]]:
    analyzer = Analyzer()
    terms = (frozenset(analyzer.content_terms(each)) for each in _SENTENCE_END.split(text))
    return [each - small_talk.terms() for each in terms if each - small_talk.terms()]
