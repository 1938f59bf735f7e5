"""Thousands of like texts, such as "thanks" or a log's lines, hide no other memory."""

import contextlib
import threading

import attrs
import numpy as np
import pytest

from memtrove.backends import crowds
from memtrove.backends import folder as folder_backend
from memtrove.backends.indexes import HnswIndex
from memtrove.backends.indexes.tuning import Tuning
from memtrove.backends.postgres import graphs
from memtrove.store.opening import open_backend
from memtrove.testing.contract.samples import HERE, numbered, put, unit
from tests.reliability.helpers import eventually

EARLY = Tuning(sketches_from=10, graph_after=0)


def scattered(count, noise):
    """Vectors around one point."""
    normal = np.random.default_rng(count).normal
    return unit(*normal(size=(1, 64)) + normal(0, noise, (count, 64)))


def stored(backend, vectors, name):
    writes = [put(f"{name}{n}", vectors=each[None]) for n, each in enumerate(vectors)]
    backend.storage.commit(writes)
    for part in backend.parts:
        part.flush()
    return numbered(backend.storage, writes)


def share_found(backend, writes):
    """Of the memories, each asked for by its own vector."""
    nearest = backend.vector_index.nearest
    nearest(scattered(1, 0)[0], HERE, 10)
    eventually(lambda: all(each.name != "memtrove-index" for each in threading.enumerate()))
    return np.mean([n in dict(nearest(each.vectors[0], HERE, 10)) for n, each in writes.items()])


@pytest.fixture
def in_a_folder(folder_location):
    with contextlib.closing(folder_backend.open_backend(folder_location, EARLY)) as backend:
        yield backend


@pytest.fixture
def with_hnswlib(in_a_folder, folder):
    pytest.importorskip("hnswlib")
    index = HnswIndex(in_a_folder.storage, folder / "graphed-index", tuning=EARLY)
    with contextlib.closing(index):
        yield attrs.evolve(in_a_folder, vector_index=index)


@pytest.fixture
def in_postgres(postgres_location, monkeypatch):
    monkeypatch.setattr(graphs, "SMALLEST", 100)
    with contextlib.closing(open_backend(postgres_location)) as backend:
        yield backend


@pytest.mark.parametrize("where", ["in_a_folder", "with_hnswlib", "in_postgres"])
def test_other_memories_are_found_beside_a_crowd(request, where):
    """Like "ok", it is nearer to each of them than they are to each other."""
    backend, crowd = request.getfixturevalue(where), scattered(2_000, 0.05)
    facts = stored(backend, unit(*crowd[0] + scattered(300, 100)), "fact")
    stored(backend, crowd, "crowd")
    assert share_found(backend, facts) == 1


@pytest.mark.parametrize("where", ["in_a_folder", "with_hnswlib"])
def test_a_store_may_begin_with_a_crowd(request, where):
    backend = request.getfixturevalue(where)
    stored(backend, scattered(2_000, 0), "crowd")
    assert share_found(backend, stored(backend, scattered(200, 100), "fact")) == 1


@pytest.mark.parametrize("where", ["in_a_folder", "with_hnswlib"])
def test_each_of_a_crowd_is_found_all_the_same(request, where):
    backend = request.getfixturevalue(where)
    stored(backend, scattered(1_000, 100), "fact")
    assert share_found(backend, stored(backend, scattered(600, 0.2), "crowd")) == 1


@pytest.mark.parametrize("shared", [0, 3])
def test_only_a_crowd_traps_a_walk_whatever_the_models_scale(shared):
    """With some models, all vectors have most of their length in common."""
    common, ordinary = shared * scattered(1, 0), scattered(crowds.RIM + 1, 100)
    query, *rim = unit(*common + ordinary)
    assert not crowds.is_trapped(np.array(rim), query)
    assert crowds.is_trapped(unit(*common + scattered(crowds.RIM, 0.3)), query)
