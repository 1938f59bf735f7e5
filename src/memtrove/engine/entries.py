"""Derives from a record what the indexes are given."""

import unicodedata

from memtrove import checklist
from memtrove.engine import labels
from memtrove.model import times
from memtrove.model.filters import Space, digest
from memtrove.model.memory import Memory, happened
from memtrove.model.records import Entry, Record
from memtrove.text import bm25, sameness
from memtrove.text.analysis import Analyzer
from memtrove.text.chunks import chunks
from memtrove.text.traits import traits

_LONGEST_PREFIX = 300
"""Topics take at most this much of a chunk, so that the model still reads the content."""


def passage(memory: Memory) -> tuple[str, str]:
    """The topics and the text that are indexed. Ticking a box changes neither."""
    return ", ".join(memory.macro_topics + memory.topics), checklist.unchecked(memory.content)


def is_wordless(text: str) -> bool:
    """Whether it is all punctuation and space. An emoji is a word."""
    return all(each.isspace() or unicodedata.category(each)[0] == "P" for each in text)


def says_something(memory: Memory) -> bool:
    """The vector of bare punctuation means nothing, yet it is near something."""
    return bool(memory.topics or memory.macro_topics) or not is_wordless(memory.content)


def texts_to_embed(memory: Memory) -> list[str]:
    topics, text = passage(memory)
    prefix = f"{topics[:_LONGEST_PREFIX]}: " if topics else ""
    return [prefix + chunk for chunk in chunks(text)]


def fold(memory: Memory) -> int | None:
    """Equal for memories that a search shows as one. Thread members stand alone."""
    return digest(sameness.collapsing_form(memory.content)) if memory.thread is None else None


def entry(record: Record, analyzer: Analyzer) -> Entry:
    memory = record.memory
    space = Space.of(memory)
    terms = analyzer.terms("\n".join(passage(memory)))
    return Entry(
        space=space.code,
        labels=labels.of(record),
        happened=times.micros(happened(memory)),
        expires=times.micros(memory.expires_at) if memory.expires_at else times.NEVER,
        terms=bm25.join(terms),
        length=len(terms),
        traits=traits(memory.content, dated=bool(memory.occurred_at or memory.thread)),
        thread=digest(space.project, space.owner, memory.thread) if memory.thread else None,
        fold=fold(memory),
    )
