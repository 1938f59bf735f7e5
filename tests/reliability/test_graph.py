"""The graph against exact search, on vectors that cluster like a model's."""

import contextlib
import sys
from types import SimpleNamespace

import attrs
import numpy as np
import pytest

from benchmarks import corpus
from memtrove import MemoryStore
from memtrove.backends import folder as folder_backend
from memtrove.backends.indexes import ExactIndex, HnswIndex, graphs
from memtrove.backends.indexes.tuning import Tuning
from memtrove.engine import labels
from memtrove.model.filters import Filter, Space
from tests.reliability.helpers import fill, found, tuned


def agreement(index, exact, queries, tags):
    """The share of the exact top ten that the index finds, among memories with one of *tags*."""
    groups = [labels.group(["default"], labels.By.TOPIC, *tags)] if tags else []
    where, shares = Filter(spaces=[Space("default")], labels=groups), []
    for query in queries:
        ours, right = (dict(each.nearest(query.vector, where, 10)) for each in (index, exact))
        assert len(ours) == len(right) == 10
        shares.append(len(ours.keys() & right.keys()) / 10)
    return np.mean(shares)


def test_the_graph_finds_what_exact_search_does(folder_location, monkeypatch):
    hnswlib, walks = pytest.importorskip("hnswlib"), []
    walk = hnswlib.Index.knn_query
    monkeypatch.setattr(
        hnswlib.Index, "knn_query", lambda *a, **k: walks.append(1) or walk(*a, **k)
    )
    size = Tuning().graph_from
    texts, queries = corpus.memories(size + 60), corpus.queries(30)
    usual = Tuning(graph_from=size // 2, graph_after=0)  # The graph has to outlast the purges.
    backend = folder_backend.open_backend(folder_location, usual)
    index, exact = backend.vector_index, ExactIndex(backend.storage)

    def check():
        """With the index's own choice of a way, and then with a walk wherever one is possible."""
        always = attrs.evolve(usual, rows_per_step=1)
        walker = HnswIndex(backend.storage, backend.folder / "vector-index", tuning=always)
        with contextlib.closing(walker):
            for each in (index, walker):
                walks.clear()
                for tags in ([], ["tag0"], [f"tag{n}" for n in range(5)]):
                    assert agreement(each, exact, queries, tags) >= 0.95
        assert len(walks) >= 3 * len(queries)

    with MemoryStore(backend.storage, backend.text_index, index, corpus.LookupEmbedder(texts)) as s:
        added = s.add_many({"content": t.text, "topics": t.tag} for t in texts[:size])
        ids = [outcome.data.memory.id for outcome in added]
        check()
        for id, text in zip(ids, texts[size:], strict=False):
            s.edit(id, content=text.text)
        check()
        for doomed in (ids[100:220], ids[220:800]):  # Few are cut out; many call for a new graph.
            s.purge(*doomed)
            s.flush()
            check()


@pytest.mark.parametrize("steps", [1, 10])
def test_the_last_memories_on_a_subject_are_found_when_the_others_are_gone(folder, steps):
    pytest.importorskip("hnswlib")
    random = np.random.default_rng(0)
    vectors = random.standard_normal((3_000, 32))
    vectors[:140] = 2 * vectors[0] + random.standard_normal((140, 32))
    texts = {f"n{n}": vector for n, vector in enumerate(vectors)}
    left = list(texts)[133:140]
    tuning = {"graph_from": 10, "graph_after": 0, "rows_per_step": 1, "brief_seconds": 3_600}

    def check():
        for text in left:
            assert sorted(found(store, text, mode="semantic", limit=7)) == left
        (links,) = map(graphs.Links.load, folder.rglob("graph.npz"))
        assert links.lost == 133  # so it was not begun again
        return links.loose

    def embed(asked, purpose):
        return [texts[text] for text in asked]

    embedder = SimpleNamespace(id="lookup", dimensions=32, cosine_range=(0, 0.5), embed=embed)
    with tuned(folder, tuning, embedder=embedder) as store:
        added = store.add_many({"content": text} for text in texts)
        store.flush()
        for ids in np.array_split([outcome.data.memory.id for outcome in added[:133]], steps):
            store.purge(*ids.tolist())
        assert len(check())
        store.flush()
        assert not len(check())


def test_a_large_index_is_rewritten_for_a_bulk_load_alone(folder, open_store, tuning):
    tuning.update(large_from=0, tail_share=100)
    store = open_store(folder)

    def flushed():
        store.flush()
        return list((folder / "vector-index").iterdir())

    fill(store, 10)
    first = flushed()
    store.add("A single write about herons")
    assert flushed() == first
    assert found(store, "single herons", mode="semantic")[0] == "A single write about herons"
    fill(store, 200, start=10)
    assert flushed() != first


def test_a_store_moves_between_machines_with_and_without_hnswlib(
    folder, open_store, tuning, monkeypatch
):
    pytest.importorskip("hnswlib")
    tuning["graph_from"] = 10

    def use(start):
        with open_store(folder) as store:
            first, *others = fill(store, 30, start)
            store.purge(first.id)
            for memory in others[::7]:
                assert found(store, memory.content, mode="semantic")[0] == memory.content
        return bool(list(folder.rglob("graph.npz")))

    assert use(0)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "hnswlib", None)
        assert not use(100)
    assert use(200)


@pytest.mark.parametrize("flushed", [False, True])
def test_without_hnswlib_search_is_exact(folder, open_store, tuning, monkeypatch, flushed):
    monkeypatch.setitem(sys.modules, "hnswlib", None)
    tuning["graph_from"] = 10
    store, reference = open_store(folder), open_store("memory://")
    for each in (store, reference):
        fill(each, 200)
        if flushed:
            each.flush()
    query = "subject3 and matter5"
    assert found(store, query, mode="semantic") == found(reference, query, mode="semantic")
