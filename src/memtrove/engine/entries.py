"""Derives from a record what the indexes are given."""

import unicodedata

from memtrove import checklist
from memtrove.engine import labels
from memtrove.model import places, times
from memtrove.model.filters import Space, digest
from memtrove.model.memory import Memory, happened
from memtrove.model.records import Entry, Record
from memtrove.text import bm25, roles, sameness, told
from memtrove.text.analysis import Analyzer
from memtrove.text.chunks import chunks, sentences
from memtrove.text.traits import FOREIGN, traits

_LONGEST_PREFIX = 300
"""Topics take at most this much of a chunk, so that the model still reads the content."""


def passage(memory: Memory) -> tuple[str, str]:
    """The topics and the text that are indexed. Ticking a box changes neither."""
    topics = memory.macro_topics + memory.topics + places.words(memory)
    return ", ".join(topics), checklist.unchecked(memory.content)


def is_wordless(text: str) -> bool:
    """Whether it is all punctuation and space. An emoji is a word."""
    return all(each.isspace() or unicodedata.category(each)[0] == "P" for each in text)


def says_something(memory: Memory) -> bool:
    """Whether *memory* has words. The vector of bare punctuation would match at random."""
    return bool(memory.topics or memory.macro_topics) or not is_wordless(memory.content)


def texts_to_embed(memory: Memory) -> list[str]:
    topics, text = passage(memory)
    prefix = f"{topics[:_LONGEST_PREFIX]}: " if topics else ""
    return [prefix + piece for piece in pieces(text, memory.author)]


def pieces(text: str, author: str | None) -> list[str]:
    """The parts of *text* that get a vector each: its chunks, and then its sentences.

    An assistant's turns are most of a chat's text, and seldom hold a fact in passing. So their
    chunks have to do.
    """
    whole = chunks(text)
    if roles.role_of(author) == roles.ASSISTANT:
        return whole
    return whole + [each for each in dict.fromkeys(sentences(text)) if each not in whole]


def fold(memory: Memory) -> int | None:
    """Equal for memories that a search may show as one. Thread members stand alone."""
    if memory.thread is not None:
        return None
    form = sameness.collapsing_form(memory.content)
    return digest(form, str(memory.occurred_at), *places.of(memory.metadata))


def entry(record: Record, analyzer: Analyzer) -> Entry:
    memory = record.memory
    space = Space.of(memory)
    guess = analyzer.guess(memory.content)
    terms = analyzer.stored_terms("\n".join(passage(memory)), guess)
    tells = 0 if roles.role_of(memory.author) == roles.ASSISTANT else told.traits(memory.content)
    telling = labels.group([memory.project], labels.By.TELLS, "") if tells else []
    return Entry(
        space=space.code,
        labels=sorted([*labels.of(record), *telling]),
        happened=times.micros(happened(memory)),
        expires=times.micros(memory.expires_at) if memory.expires_at else times.NEVER,
        terms=bm25.join(terms),
        length=len(terms),
        traits=tells
        | told.CALENDAR_DAY * times.is_day(memory.occurred_at)
        | traits(
            memory.content,
            dated=bool(memory.occurred_at or memory.thread),
            by_agent=memory.author == memory.agent is not None,
        )
        | FOREIGN * guess.is_foreign,
        thread=digest(space.project, space.owner, memory.thread) if memory.thread else None,
        fold=fold(memory),
    )
