"""The sketches and the graph against exact search, on vectors that cluster like a model's."""

import contextlib
import sys
import threading

import numpy as np
import pytest

from benchmarks import corpus
from memtrove.backends.indexes import ExactIndex, HnswIndex, SketchIndex, hnsw, sketches
from memtrove.backends.indexes.exact import Table
from memtrove.backends.indexes.tuning import Tuning
from memtrove.backends.sqlite import SqliteStorage
from memtrove.protocols import Erase, Filter, Space
from memtrove.testing.contract.samples import HERE, SHARED, label, numbered, put, unit
from tests.reliability.helpers import eventually, fill, found

EARLY = Tuning(sketches_from=100, graph_after=0)
VECTORS = np.array([each.vector for each in corpus.memories(5_000)])
QUERIES = np.array([each.vector for each in corpus.queries(30)])
ELSEWHERE = Space("elsewhere")


@pytest.fixture
def storage(folder):
    with contextlib.closing(SqliteStorage(folder)) as storage:
        yield storage


@pytest.fixture
def index(request, storage, folder):
    kind = getattr(request, "param", SketchIndex)
    if kind is HnswIndex:
        pytest.importorskip("hnswlib")
    with contextlib.closing(kind(storage, folder / "vector-index", tuning=EARLY)) as index:
        yield index


@pytest.fixture
def compared(monkeypatch):
    """How many rows on disk each exact comparison took."""
    counts, cosines = [], Table.cosines

    def counting(table, vector, rows):
        counts.extend([len(rows)] * (table.unit != 1))
        return cosines(table, vector, rows)

    monkeypatch.setattr(Table, "cosines", counting)
    return counts


def store(storage, index, matrices, name="m", fields=lambda n: {}):
    writes = [
        put(f"{name}{n}", vectors=np.atleast_2d(each), **fields(n))
        for n, each in enumerate(matrices)
    ]
    storage.commit(writes)
    index.flush()
    return numbered(storage, writes)


def settle(index):
    """Wait for the graph, if the index makes one."""
    index.nearest(QUERIES[0], HERE, 1)
    eventually(lambda: all(each.name != "memtrove-index" for each in threading.enumerate()))


def agreement(storage, index, where=HERE, queries=QUERIES):
    """The share of the exact top ten that the index finds."""
    settle(index)
    exact, shares = ExactIndex(storage), []
    for query in queries:
        ours, right = (dict(each.nearest(query, where, 36)) for each in (index, exact))
        allowed = dict(exact.nearest(query, where, 10**6))
        assert len(ours) == len(right)
        assert ours.keys() <= allowed.keys()
        shares.append(np.mean([number in ours for number in list(right)[:10]]))
    return np.mean(shares)


both = pytest.mark.parametrize("index", [SketchIndex, HnswIndex], indirect=True)


@both
def test_it_finds_what_exact_search_does_under_every_filter(storage, index):
    def fields(n):
        space, expires = SHARED if n % 4 else ELSEWHERE, 5 if n % 50 else 50
        return {"space": space, "labels": [f"t{n % 3}"], "happened": n, "expires": expires}

    store(storage, index, VECTORS, fields=fields)
    for where in (
        HERE,
        Filter(spaces=[ELSEWHERE]),
        Filter(spaces=[SHARED], labels=[[label("t1")]]),
        Filter(spaces=[SHARED], since=2_000),
        Filter(spaces=[SHARED], live_at=10),
    ):
        assert agreement(storage, index, where) >= 0.97


@both
def test_it_follows_additions_edits_and_erasures(storage, index):
    first = store(storage, index, VECTORS[:2_500])
    settle(index)
    storage.commit([Erase(first[number].record) for number in sorted(first)[100:700]])
    assert agreement(storage, index) >= 0.97
    store(storage, index, VECTORS[2_500:], "later")
    store(storage, index, QUERIES, fields=lambda n: {"version": 2})
    assert agreement(storage, index) >= 0.97
    assert all(index.nearest(query, HERE, 1)[0][1] > 0.999 for query in QUERIES)


@pytest.mark.parametrize("gone", ["expired", "hidden"])
def test_the_few_rows_that_are_left_of_many_are_all_considered(storage, index, gone):
    store(storage, index, VECTORS, fields=lambda n: {"expires": 5 if n % 50 else 50})
    where = Filter(spaces=[SHARED], live_at=10 if gone == "expired" else None)
    if gone == "hidden":
        index._work_in_background = lambda: None  # They stay in the snapshot.
        storage.commit([put(f"m{n}", version=2, hidden=True) for n in range(5_000) if n % 50])
    exact = ExactIndex(storage)
    for query in QUERIES:
        assert (
            dict(index.nearest(query, where, 5)).keys()
            == dict(exact.nearest(query, where, 5)).keys()
        )


@both
def test_memories_with_many_like_chunks_still_fill_the_list(storage, index):
    noise = np.random.default_rng(0).normal(0, 0.005, (100, 40, corpus.DIMENSIONS))
    store(storage, index, [unit(*each) for each in VECTORS[:100, None] + noise])
    assert agreement(storage, index) >= 0.97


@pytest.mark.parametrize("shared", [0, 2])
def test_few_rows_are_compared_however_much_a_models_vectors_share(
    storage, index, compared, shared
):
    """The planes are first laid through other vectors, and have to move."""
    common = shared * unit(np.ones(corpus.DIMENSIONS))
    early = store(storage, index, VECTORS[:200], "early")
    storage.commit([Erase(early[number].record) for number in sorted(early)[5:]])
    store(storage, index, unit(*VECTORS[200:] + common))
    assert agreement(storage, index, queries=unit(*QUERIES + common)) >= 0.97
    assert 0 < sum(compared) / len(QUERIES) < len(VECTORS) / 8


@pytest.mark.parametrize("dimensions", [2, 7, 384, 3_072])
def test_vectors_without_any_pattern_are_found_too(storage, index, dimensions):
    vectors = unit(*np.random.default_rng(0).normal(size=(2_030, dimensions)))
    store(storage, index, vectors[30:])
    assert agreement(storage, index, queries=vectors[:30]) >= 0.95


def near(vectors, distance):
    noise = unit(*np.random.default_rng(len(vectors)).normal(size=vectors.shape))
    return unit(*vectors + distance * noise)


@both
def test_the_best_of_a_tight_cluster_are_found(storage, index):
    """Most of its sketches are the same."""
    vectors = near(np.tile(VECTORS[:3], (1_010, 1)), 0.3)
    store(storage, index, vectors[30:])
    assert agreement(storage, index, queries=vectors[:30]) >= 0.95


@both
def test_the_chunks_of_the_best_memory_do_not_stand_for_the_next_best(storage, index):
    own = near(np.zeros((1_030, 128)), 1)
    store(storage, index, near(own[30:].repeat(16, axis=0), 0.1).reshape(1_000, 16, -1))
    assert agreement(storage, index, queries=own[:30]) >= 0.97


@both
@pytest.mark.parametrize("others", ["seen", "unseen"])
def test_a_subject_that_fills_the_store_is_found_from_afar(storage, index, monkeypatch, others):
    """Seen from its midst, every other memory seems nearer to the query."""
    if others == "unseen":  # In a large store, hundreds are too few to count.
        monkeypatch.setattr(sketches, "_STRAYS", 0.5)
    store(storage, index, [*near(VECTORS[:1].repeat(3_000, axis=0), 0.1), *VECTORS[1:200]])
    assert agreement(storage, index, queries=near(VECTORS[:1].repeat(30, axis=0), 1)) >= 0.95


@pytest.mark.parametrize("used", [32, 128])
def test_vectors_that_were_padded_with_zeros_are_found(storage, index, used):
    vectors = np.pad(near(np.zeros((8_030, used)), 1), ((0, 0), (0, 768 - used)))
    store(storage, index, vectors[30:])
    assert agreement(storage, index, queries=vectors[:30]) >= 0.97


def test_a_store_that_drifts_to_another_subject_finds_both(storage, index):
    for name, subject, count in ("old", VECTORS[:1], 2_400), ("new", VECTORS[1:2], 800):
        store(storage, index, near(subject.repeat(count, axis=0), 0.4), name)
    assert agreement(storage, index, queries=near(np.zeros_like(QUERIES), 1)) >= 0.95


@pytest.mark.parametrize("index", [HnswIndex], indirect=True)
def test_no_search_waits_for_the_graph_and_no_file_holds_it(
    storage, index, folder, monkeypatch, compared
):
    may_link, add = threading.Event(), hnsw._Graph.add
    monkeypatch.setattr(hnsw._Graph, "add", lambda *args: may_link.wait(30) and add(*args))
    number = min(store(storage, index, VECTORS[:700]))
    files = sorted(folder.glob("vector-index/*/*"))
    assert [index.nearest(VECTORS[0], HERE, 36)[0][0] for _ in range(2)] == [number, number]
    assert compared == [700, 700]
    may_link.set()
    settle(index)
    assert index.nearest(VECTORS[0], HERE, 36)[0][0] == number
    assert compared[-1] < 200
    assert sorted(folder.glob("vector-index/*/*")) == files


def test_without_hnswlib_the_sketches_answer(storage, folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "hnswlib", None)
    with contextlib.closing(HnswIndex(storage, folder / "vector-index", tuning=EARLY)) as index:
        store(storage, index, VECTORS[:2_000])
        assert agreement(storage, index) >= 0.97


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


def apart(n):
    """One memory has a project and a label of its own, so its erasure rewrites nothing."""
    return {"space": ELSEWHERE, "labels": ["secret"]} if n == 7 else {}


def test_an_erasure_clears_a_vector_and_its_sketches_where_they_lie(storage, index, folder):
    stored = store(storage, index, VECTORS[:300], fields=apart)
    (snapshot,) = folder.glob("vector-index/*")
    files = [snapshot / name for name in ("matrix.i16", "coarse.u64", "fine.u64")]

    def used():
        return [np.fromfile(file, np.uint8).reshape(300, -1).any(axis=1).tolist() for file in files]

    assert used() == [[True] * 300] * 3
    storage.commit([Erase(stored[sorted(stored)[7]].record)])
    index.scrub()
    assert used() == [[row != 7 for row in range(300)]] * 3
    assert agreement(storage, index) == 1


def test_an_erasure_clears_the_labels_of_a_vector_of_zeros(storage, index, folder):
    stored = store(storage, index, VECTORS[:50] * (np.arange(50) != 7)[:, None], fields=apart)
    (file,) = folder.glob("vector-index/*/labels.npy")
    erased = stored[sorted(stored)[7]]
    assert np.isin(erased.entry.labels, np.load(file)).all()
    storage.commit([Erase(erased.record)])
    index.scrub()
    assert not np.isin(erased.entry.labels, np.load(file)).any()
