"""Labels: everything that a memory can be looked up by, as 64-bit numbers.

A backend thus implements one kind of condition, and its indexes hold no names or values.
Each label is salted with the project, so a look-up never wades through other tenants.
"""

import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from typing import Any

from memtrove.model import times
from memtrove.model.filters import digest, store_wide
from memtrove.model.records import Record
from memtrove.profile import shelves
from memtrove.text import entities, sameness

MAX_METADATA_LABELS = 64
"""A memory with more values than this is a candidate for every metadata filter."""
MAX_ENTITY_LABELS = 64
"""One whose names have more words than this is a candidate for every entity."""


class By(StrEnum):
    """What a label stands for."""

    TYPE = "type"
    TOPIC = "topic"
    AUTHOR = "author"
    THREAD = "thread"
    DOMAIN = "domain"
    SEGMENT = "segment"
    PINNED = "pinned"
    METADATA = "metadata"
    KEY = "key"
    IDENTITY = "identity"
    SAID = "said"
    SUPERSEDES = "supersedes"
    SOURCE = "source"
    SHELF = "shelf"
    STATEMENT = "statement"
    ENTITY = "entity"
    """A word of a name in it: see `text/entities.py`."""
    TELLS = "tells"
    """It tells when something happened: see `text/told.py`."""
    LAST_DAY = "last_day"
    """It expires at the end of a calendar day."""


MUCH_METADATA = MANY_ENTITIES = ""


def group(projects: Iterable[str], by: By, *values: str) -> list[int]:
    """The labels that stand for any of *values* in any of *projects*."""
    return [digest(project, by, value) for project in projects for value in values]


def of(record: Record) -> list[int]:
    project = record.memory.project
    own = {digest(project, by, value) for by, value in _facets(record)}
    if record.memory.type == "summary":
        own.update(summaries_of(record.memory.sources))
    return sorted(own)


def summaries_of(ids: Iterable[str]) -> list[int]:
    """The only labels that all projects share, since a summary may quote another one's memory."""
    return [store_wide(By.SOURCE, id) for id in ids]


def segments(domain: str) -> list[str]:
    return domain.casefold().split("/")


def leaves(metadata: Mapping[str, Any], path: tuple[str, ...] = ()) -> Iterator[str]:
    """Each value that is not an object, with its path, in a form that is equal for equals."""
    for key, value in metadata.items():
        if isinstance(value, dict):
            yield from leaves(value, (*path, key))
        else:
            yield json.dumps([path, key, _whole_numbers(value)], sort_keys=True)


def _whole_numbers(value: Any) -> Any:
    if isinstance(value, list):
        return [_whole_numbers(item) for item in value]
    if isinstance(value, dict):
        return {key: _whole_numbers(item) for key, item in value.items()}
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _facets(record: Record) -> Iterator[tuple[By, str]]:
    memory = record.memory
    yield By.TYPE, memory.type
    yield from ((By.TOPIC, topic) for topic in memory.topics + memory.macro_topics)
    yield from ((By.SUPERSEDES, older) for older in record.supersedes)
    yield from ((By.SOURCE, source) for source in memory.sources)
    if record.statements:
        for statement in record.statements:
            yield from (
                (By.SHELF, s) for s in (shelves.of(statement), *shelves.by_subject(statement))
            )
        keys = shelves.keys(record)
        yield from ((By.STATEMENT, key) for key in (*keys, shelves.signature(keys)))
    for by, value in (
        (By.AUTHOR, memory.author),
        (By.THREAD, memory.thread),
        (By.KEY, memory.key),
        (By.IDENTITY, sameness.identity(memory)),
        (By.SAID, memory.content if memory.type == "message" else None),
        (By.PINNED, "" if memory.pinned else None),
        (By.LAST_DAY, "" if times.is_day(memory.expires_at) else None),
    ):
        if value is not None:
            yield by, value
    if memory.domain:
        path = segments(memory.domain)
        yield from ((By.SEGMENT, segment) for segment in path)
        yield from ((By.DOMAIN, "/".join(path[:end])) for end in range(1, len(path) + 1))
    values = list(itertools.islice(leaves(memory.metadata), MAX_METADATA_LABELS + 1))
    if len(values) > MAX_METADATA_LABELS:
        values = [MUCH_METADATA]
    yield from ((By.METADATA, value) for value in values)
    named: set[str] = set()
    for key in entities.keys(memory):
        named.update(key)
        if len(named) > MAX_ENTITY_LABELS:
            named = {MANY_ENTITIES}
            break
    yield from ((By.ENTITY, word) for word in named)
