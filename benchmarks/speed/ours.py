"""memtrove through its public API and default backend, behind the peers' interface."""

import functools
import itertools
import threading
import time
from datetime import UTC, datetime, timedelta

from benchmarks.speed.peers import Subject, batches
from benchmarks.spliced import TURNS

_FIRST_DAY = datetime(2023, 1, 1, tzinfo=UTC)
_BATCH = 100_000
TIE = 1e-4
"""Cosines that lie this close are equally good answers."""


def turn(memory, number):
    """The arguments that store *memory* as a turn of a conversation between two."""
    thread, place = divmod(number, TURNS)
    return {
        "content": memory.text,
        "topics": memory.tag,
        "type": "message",
        "thread": f"chat-{thread}",
        "author": ("user", "assistant")[place % 2],
        "occurred_at": _FIRST_DAY + timedelta(hours=thread),
    }


class Memtrove(Subject):
    """Every memory is a turn in a thread, which is the most work for a search."""

    def __init__(self, folder, corpus):
        from memtrove import MemoryStore

        self._open = functools.partial(MemoryStore.open, folder, **self._options(corpus))
        self.store = self._open()
        self._numbers = itertools.count()

    def load(self, memories):
        for batch in batches(map(self._arguments, memories), _BATCH):
            assert all(outcome.ok for outcome in self.store.add_many(batch))
        self.store.flush()

    def add(self, memory):
        self.store.add(**self._arguments(memory))

    def settle(self):
        self.store.flush()

    def search(self, query, tag=None):
        return self.store.search(query.text, topics=tag).hits

    def close(self):
        self.store.close()

    def _options(self, corpus):
        return {"embedder": corpus}

    def _arguments(self, memory):
        return turn(memory, next(self._numbers))


class Facts(Memtrove):
    """Every memory stands alone."""

    def _arguments(self, memory):
        return {"content": memory.text, "topics": memory.tag, "type": "fact"}


class WithModel(Memtrove):
    """The default model embeds each query and each memory."""

    def _options(self, corpus):
        return {"embedder": corpus.id}


class Deferring(Memtrove):
    """The default model embeds each memory after its add has returned."""

    def _options(self, corpus):
        return {"embedder": corpus.id, "defer_embedding": True}


class WithoutModel(Memtrove):
    def _options(self, corpus):
        return {"embedder": None}


class Reopening(Memtrove):
    """Each add opens and closes the store, as a command or a hook does."""

    def add(self, memory):
        self.store.close()
        self.store = self._open()
        super().add(memory)


class WithGraph(Memtrove):
    """The plug-in for hnswlib takes the place of the default vector index."""

    def __init__(self, folder, corpus):
        from memtrove import MemoryStore
        from memtrove.backends.indexes import HnswIndex, TantivyIndex
        from memtrove.backends.sqlite import SqliteStorage

        storage = SqliteStorage(folder)
        text_index = TantivyIndex(storage, folder / "text-index")
        self.store = MemoryStore(
            storage, text_index, HnswIndex(storage, folder / "vector-index"), corpus
        )

    def wait_until_warm(self):
        while any(thread.name == "memtrove-index" for thread in threading.enumerate()):
            time.sleep(0.1)


def agreement(folder, queries):
    """The share of the exact top ten that the index finds too, without and with the filter.

    The index is asked for as many as a search asks it for.
    """
    from memtrove.backends.folder import open_backend
    from memtrove.backends.indexes import ExactIndex
    from memtrove.engine import labels
    from memtrove.protocols import Filter, Space
    from memtrove.search.pipeline import DEPTH

    backend = open_backend(str(folder))
    indexes = backend.vector_index, ExactIndex(backend.storage)

    def share(query, tags):
        groups = [labels.group(["default"], labels.By.TOPIC, tag) for tag in tags]
        where = Filter(spaces=[Space("default")], labels=groups)
        found, exact = (index.nearest(query.vector, where, DEPTH)[:10] for index in indexes)
        return sum(cosine >= exact[-1][1] - TIE for _, cosine in found) / len(exact)

    shares = {
        "search": sum(share(query, []) for query in queries) / len(queries),
        "filtered": sum(share(query, [query.tag]) for query in queries) / len(queries),
    }
    backend.close()
    return shares
