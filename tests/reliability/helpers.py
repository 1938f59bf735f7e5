import contextlib
import sqlite3
import time

from memtrove import MemoryStore
from memtrove.backends.folder import open_backend
from memtrove.backends.indexes.tuning import Tuning
from memtrove.backends.sqlite import spaces


def tuned(folder, tuning, **options):
    """A folder store whose indexes have these fields of `Tuning`."""
    backend = open_backend(str(folder), Tuning(**tuning))
    parts = backend.storage, backend.text_index, backend.vector_index
    return MemoryStore(*parts, folder=backend.folder, **options)


def space_keys(folder):
    """The secret key of each space, by its code."""
    with contextlib.closing(sqlite3.connect(folder / "memtrove.db")) as db:
        return dict(db.execute(spaces.KEYS))


def eventually(condition):
    """Wait for what another thread or process is about to bring about."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "It did not happen."
        time.sleep(0.005)


def found(store, query, **options):
    """The contents of a search's hits."""
    return [hit.memory.content for hit in store.search(query, **options).hits]


def contents(store, **filters):
    return sorted(memory.content for memory in store.list(**filters))


def fill(store, count, start=0):
    outcomes = store.add_many(
        {"content": f"Entry {n} about subject{n % 7} and matter{n % 11}", "topics": f"t{n % 3}"}
        for n in range(start, start + count)
    )
    return [outcome.data.memory for outcome in outcomes]
