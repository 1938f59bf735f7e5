"""A short process does one small step of an index's upkeep, and the next goes on from there."""

import shutil

import numpy as np
import pytest

from memtrove.backends.indexes import graphs
from tests.reliability.helpers import eventually, fill, found

QUERY = "subject3 and matter5"


def names(folder, index):
    return [path.name for path in folder.glob(f"{index}/[0-9]*")]


def links(folder):
    (path,) = folder.rglob("graph.npz")
    return graphs.Links.load(path)


@pytest.fixture
def unindexed(folder, open_store):
    """A store that has seen so many changes that both indexes are due, and has neither."""
    with open_store(folder) as store:
        memories = fill(store, 2_100)
    for index in folder.glob("*-index"):
        shutil.rmtree(index)
    return memories


def test_short_processes_build_both_indexes_between_them(folder, open_store, unindexed, tuning):
    def answers():
        with open_store(folder) as store:
            modes = "keyword", "semantic"
            return [found(store, f"Entry {n}", mode=m)[0] for m in modes for n in (7, 1_000, 2_099)]

    tuning["first_step"] = 300
    partial = []
    for n in range(8):
        with open_store(folder) as store:
            store.add(f"A later note, number n{n}")
        partial.append(["partial" in names(folder, f"{x}-index")[0] for x in ("text", "vector")])
        if n == 0:
            copy = shutil.copytree(folder, folder.with_name("copy"))
    assert (partial[0], partial[-1]) == ([True, True], [False, False])
    expected = 2 * [unindexed[n].content for n in (7, 1_000, 2_099)]
    assert answers() == expected
    folder = copy
    assert answers() == expected


def test_a_purge_leaves_no_backlog_that_could_hide_a_vector(folder, open_store, tuning):
    with open_store(folder) as store:
        *_, last = fill(store, 20)
        store.flush()
    tuning.update(first_step=1, text_tail=2)
    with open_store(folder) as store:
        store.add_many({"content": f"Note {n}"} for n in range(50))
    with open_store(folder) as store:
        assert store.purge(last.id).complete
    assert not any("partial" in name for name in names(folder, "*-index"))
    (columns,) = folder.glob("vector-index/*/columns.npy")
    assert np.load(columns).shape[1] == 69


def test_only_a_process_that_stays_works_on_the_graph(folder, open_store, tuning):
    pytest.importorskip("hnswlib")
    tuning.update(graph_from=10, graph_after=0, rows_per_step=1, brief_seconds=3_600)
    with open_store(folder) as store:
        first, *_ = fill(store, 300)
        store.flush()
        (*_, last) = fill(store, 30, start=300)
        store.purge(first.id)
        assert len(links(folder)) == 299
        assert found(store, last.content, mode="semantic")[0] == last.content
    before = names(folder, "vector-index")
    tuning["brief_seconds"] = 0
    with open_store(folder) as store:
        store.search(QUERY)
        eventually(lambda: names(folder, "vector-index") != before)
    assert len(links(folder)) == 329


def test_a_graph_is_resumed_where_it_stopped_and_forgets_the_rows_cut_out(tmp_path):
    pytest.importorskip("hnswlib")
    matrix = np.random.default_rng(0).standard_normal((1_200, 16), np.float32)
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)

    def read(start, end):
        return matrix[start:end]

    made, sizes = graphs.Links(), []
    while len(made) < len(matrix):
        made = graphs.extend(made, read, matrix.shape, tmp_path, lambda: False)
        sizes.append(len(made))
    assert len(sizes) > 1

    kept = np.arange(len(matrix)) % 8 != 0
    kept[made.levels.argmax()] = False  # where every search starts
    made, matrix = made.only(kept), matrix[kept]
    graph = graphs.restore(made, read, 16, len(matrix), tmp_path)
    assert np.array_equal(graph.get_items(range(len(matrix))), matrix)
    assert made.ground[:, 1:].max() < len(matrix)
    rows, _ = graph.knn_query(matrix, k=32)
    assert np.mean(rows[:, 0] == np.arange(len(matrix))) > 0.99
    assert list(tmp_path.iterdir()) == []
