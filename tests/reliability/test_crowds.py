"""Thousands of like texts, such as "thanks" or a log's lines, hide no other memory from a graph."""

import contextlib

import numpy as np
import pytest

from memtrove.backends import crowds
from memtrove.backends import folder as folder_backend
from memtrove.backends.indexes.links import Links
from memtrove.backends.indexes.tuning import Tuning
from memtrove.backends.postgres import graphs
from memtrove.protocols import Erase
from memtrove.store.opening import open_backend
from memtrove.testing.contract.samples import HERE, numbered, put, unit

WALKING = Tuning(graph_from=10, graph_after=0, rows_per_step=1)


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
    return np.mean([n in dict(nearest(each.vectors[0], HERE, 10)) for n, each in writes.items()])


@pytest.fixture
def in_a_folder(folder_location):
    pytest.importorskip("hnswlib")
    with contextlib.closing(folder_backend.open_backend(folder_location, WALKING)) as backend:
        yield backend


@pytest.fixture
def in_postgres(postgres_location, monkeypatch):
    monkeypatch.setattr(graphs, "SMALLEST", 100)
    with contextlib.closing(open_backend(postgres_location)) as backend:
        yield backend


@pytest.mark.parametrize("where", ["in_a_folder", "in_postgres"])
def test_other_memories_are_found_beside_a_crowd(request, where):
    """Like "ok", it is nearer to each of them than they are to each other."""
    backend, crowd = request.getfixturevalue(where), scattered(2_000, 0.05)
    facts = stored(backend, unit(*crowd[0] + scattered(300, 100)), "fact")
    stored(backend, crowd, "crowd")
    assert share_found(backend, facts) == 1


def test_a_store_may_begin_with_a_crowd(in_a_folder, folder):
    stored(in_a_folder, scattered(2_000, 0), "crowd")
    assert share_found(in_a_folder, stored(in_a_folder, scattered(200, 100), "fact")) == 1
    (links,) = map(Links.load, folder.rglob("graph.npz"))
    assert links.crowded.sum() > 1_900


def test_a_crowd_stays_out_of_the_graph_and_is_found_all_the_same(in_a_folder, folder):
    stored(in_a_folder, scattered(1_000, 100), "fact")
    crowd = stored(in_a_folder, scattered(600, 0.2), "crowd")
    assert share_found(in_a_folder, crowd) == 1

    in_a_folder.storage.commit([Erase(crowd.pop(number).record) for number in sorted(crowd)[:40]])
    in_a_folder.vector_index.flush()
    (links,) = map(Links.load, folder.rglob("graph.npz"))
    assert links.crowded.tolist() == [False] * 1_000 + [True] * 560
    assert share_found(in_a_folder, crowd) == 1


@pytest.mark.parametrize("shared", [0, 3])
def test_only_a_crowd_traps_a_walk_whatever_the_models_scale(shared):
    """With some models, all vectors have most of their length in common."""
    common, ordinary = shared * scattered(1, 0), scattered(crowds.RIM + 1, 100)
    query, *rim = unit(*common + ordinary)
    assert not crowds.is_trapped(np.array(rim), query)
    assert crowds.is_trapped(unit(*common + scattered(crowds.RIM, 0.3)), query)
