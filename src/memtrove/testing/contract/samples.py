"""Writes that are short to spell, and a collection that tells every condition apart."""

import random
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import attrs
import numpy as np

from memtrove.model.filters import digest
from memtrove.model.memory import Event, EventKind, Memory, Visibility
from memtrove.model.times import NEVER
from memtrove.protocols import Entry, Filter, Log, Put, Record, Space, Storage, Vectors
from memtrove.text import bm25

NOW = datetime(2025, 1, 1, tzinfo=UTC)
SHARED, PRIVATE, ELSEWHERE = Space("atlas"), Space("atlas", "planner"), Space("borealis")
HERE = Filter(spaces=[SHARED])
EVERYTHING = Filter(spaces=None, hidden=None)
NO_VECTORS: Vectors = np.empty((0, 0), np.float32)
WORDS = ("apple", "Apple", "apples", "birch", "c++", "it's", "猫", "%", "a\\b", '"{x,y}"', "NULL")


def label(name: str, space: Space = SHARED) -> int:
    return digest(space.project, "label", name)


def thread_code(name: str, space: Space = SHARED) -> int:
    return digest(space.project, space.owner, name)


def unit(*rows: Sequence[float]) -> Vectors:
    matrix = np.array(rows, np.float32)
    scaled: Vectors = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    return scaled


def put(
    id: str,
    text: str = "some text",
    *,
    space: Space = SHARED,
    version: int = 1,
    labels: Iterable[str] = (),
    happened: int = 0,
    expires: int = NEVER,
    thread: str | None = None,
    hidden: bool = False,
    vectors: Vectors | None = None,
    **fields: Any,
) -> Put:
    """Stores *version* of a memory over the version before. Its terms are the words of *text*."""
    memory = Memory(
        id=id,
        content=text,
        type="fact",
        project=space.project,
        agent=space.owner or None,
        visibility=Visibility.AGENT if space.owner else Visibility.PROJECT,
        thread=thread,
        version=version,
        created_at=NOW,
        updated_at=NOW,
        confirmed_at=NOW,
    )
    entry = Entry(
        space=space.code,
        labels=sorted(label(name, space) for name in labels),
        happened=happened,
        expires=expires,
        terms=bm25.join(text.split()),
        length=len(text.split()),
        traits=0,
        thread=None if thread is None else thread_code(thread, space),
        fold=None,
    )
    record = Record(attrs.evolve(memory, **fields), EventKind.FORGOTTEN if hidden else None)
    return Put(record, entry, expected=version - 1, vectors=vectors)


def log(write: Put, id: str = "event") -> Log:
    return Log(Event(id=id, kind=EventKind.EDITED, at=NOW, memory=write.record.memory))


def ids(storage: Storage, where: Filter = EVERYTHING) -> list[str]:
    return [record.memory.id for record in storage.records(where)]


def stored(storage: Storage, id: str, space: Space = SHARED) -> Record:
    (record,) = storage.records(Filter(spaces=[space], ids=[id], hidden=None))
    return record


def varied(count: int, *, seed: int = 0, version: int = 1) -> list[Put]:
    """Memories `m0` and onwards. Each keeps its space and thread, whatever the seed."""
    dice, normal = random.Random(seed), np.random.default_rng(seed).normal
    return [
        put(
            f"m{i}",
            " ".join(dice.choices(WORDS, k=dice.randint(1, 8))),
            space=(SHARED, PRIVATE, SHARED, ELSEWHERE)[i % 4],
            version=version,
            labels=dice.sample(("red", "green", "blue"), dice.randint(0, 3)),
            happened=dice.randint(-5, 5),
            expires=dice.choice((10, 11, NEVER)),
            thread=(None, "talk", "chat")[i % 3],
            hidden=dice.random() < 0.2,
            vectors=unit(*normal(size=(n, 8)).tolist())
            if (n := dice.randint(0, 3))
            else NO_VECTORS,
        )
        for i in range(count)
    ]


def index_filters() -> list[Filter]:
    """Each condition that an index is given, alone and with others."""
    red, green, blue = map(label, ("red", "green", "blue"))
    conditions: list[dict[str, Any]] = [
        {},
        {"labels": [[red]]},
        {"labels": [[red, green, red, label("red", ELSEWHERE)]]},
        {"labels": [{red}, {green, blue}]},
        {"labels": [[]]},
        {"labels": [[red], [label("unused")]]},
        {"since": 0},
        {"until": 0},
        {"since": -2, "until": -2},
        {"live_at": 10},
        {"labels": [[blue]], "since": -3, "until": 3, "live_at": 10},
    ]
    reaches = [[SHARED], [PRIVATE], [SHARED, PRIVATE, ELSEWHERE], [Space("unused")], []]
    return [Filter(spaces=spaces, **each) for spaces in reaches for each in conditions]


def numbered(storage: Storage, puts: Iterable[Put]) -> dict[int, Put]:
    """*puts*, whose ids differ, by the numbers that the storage gave them."""
    numbers = {record.memory.id: record.number for record in storage.records(EVERYTHING)}
    return {numbers[write.record.memory.id]: write for write in puts}
