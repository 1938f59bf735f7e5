"""memtrove through its public API and default backend, behind the peers' interface."""

import itertools
from datetime import UTC, datetime, timedelta

from benchmarks import corpus
from benchmarks.speed.peers import Subject

_TURNS_A_THREAD = 25
_FIRST_DAY = datetime(2024, 1, 1, tzinfo=UTC)


class Memtrove(Subject):
    def __init__(self, folder, vectors):
        from memtrove import MemoryStore

        self.store = MemoryStore.open(folder, embedder=self._embedder(vectors))

    def load(self, memories):
        outcomes = self.store.add_many(map(self._arguments, memories))
        assert all(outcome.ok for outcome in outcomes)
        self.store.flush()

    def add(self, memory):
        self.store.add(**self._arguments(memory))

    def settle(self):
        self.store.flush()

    def search(self, query, tag=None):
        return self.store.search(query.text, topics=tag).hits

    def close(self):
        self.store.close()

    def _embedder(self, vectors):
        embedder = corpus.LookupEmbedder()
        embedder.vectors = vectors
        return embedder

    def _arguments(self, memory):
        return {"content": memory.text, "type": "fact", "topics": memory.tag}


class Threaded(Memtrove):
    """Every memory is a turn in a conversation between two."""

    turns = itertools.count()

    def _arguments(self, memory):
        thread, turn = divmod(next(self.turns), _TURNS_A_THREAD)
        return super()._arguments(memory) | {
            "type": "message",
            "thread": f"chat-{thread}",
            "author": ("user", "assistant")[turn % 2],
            "occurred_at": _FIRST_DAY + timedelta(hours=thread),
        }


class WithModel(Memtrove):
    """End to end: the default model embeds every memory and query."""

    def _embedder(self, vectors):
        return "auto"


def graph_agreement(folder, queries):
    """The share of the exact top ten that the graph finds too, without and with the filter."""
    from memtrove.backends.folder import open_backend
    from memtrove.backends.indexes import ExactIndex
    from memtrove.engine import labels
    from memtrove.protocols import Filter, Space

    backend = open_backend(str(folder))
    indexes = backend.vector_index, ExactIndex(backend.storage)

    def share(query, tags):
        groups = [labels.group(["default"], labels.By.TOPIC, tag) for tag in tags]
        where = Filter(spaces=[Space("default")], labels=groups)
        graph, exact = ({n for n, _ in each.nearest(query.vector, where, 10)} for each in indexes)
        return len(graph & exact) / len(exact)

    shares = {
        "plain": sum(share(query, []) for query in queries) / len(queries),
        "filtered": sum(share(query, [query.tag]) for query in queries) / len(queries),
    }
    backend.close()
    return shares
