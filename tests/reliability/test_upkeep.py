"""A short process does one small step of an index's upkeep, and the next goes on from there."""

import shutil
import threading

import numpy as np
import pytest

from memtrove.backends.indexes import HnswIndex, PostingsIndex, graphs, projection, shards
from memtrove.protocols import Space
from memtrove.store import handle_of
from tests.reliability.helpers import eventually, fill, found

QUERY = "subject3 and matter5"


def names(folder, index):
    return [path.name for path in folder.glob(f"{index}/[0-9]*")]


def shard(project):
    return shards.shard_of(Space(project).code)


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


def test_short_processes_build_both_indexes_between_them(
    folder, open_store, unindexed, tuning, monkeypatch
):
    def answers():
        with open_store(folder) as store:
            modes = "keyword", "semantic"
            return [found(store, f"Entry {n}", mode=m)[0] for m in modes for n in (7, 1_000, 2_099)]

    tuning["first_step"] = 300
    # Or it would go on with more steps while `close` waits for the keyword index.
    monkeypatch.setattr(HnswIndex, "_is_leaving", lambda index: True)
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


def test_what_changed_since_a_snapshot_is_left_out_of_its_statistics(folder, open_store):
    store, terms = open_store(folder), [first + last for first in "qxz" for last in "bcdfghjklmnp"]
    ids = [store.add(" ".join(terms[n :: n % 5 + 1])).memory.id for n in range(30)]
    store.flush()
    backend, spaces = handle_of(store).core.backend, [Space("atlas")]
    for n, id in enumerate(ids[::2] + ids[:3]):
        store.edit(id, content=f"{terms[n]} {terms[-n]}")
        expected = PostingsIndex(backend.storage).statistics(terms, spaces)
        assert backend.text_index.statistics(terms, spaces) == expected
    assert expected.frequencies[terms[-1]] > 1


def test_other_tenants_short_notes_do_not_bury_a_long_memory(folder, open_store, tuning):
    def long(start, n):
        return {"content": " ".join([start, *(f"w{n}x{k}" for k in range(60))])}

    tuning["shard_batch"] = 100
    store = open_store(folder, embedder=None)
    apart = {shard(name): name for name in "abcdef" if shard(name) != shard("atlas")}
    big, small, *_ = (store.view(project=name) for name in apart.values())
    big.add_many({"content": f"Note {n}"} for n in range(300))
    store.add_many(long(["invoice", "refund", ""][n % 3], n) for n in range(150))
    small.add_many({"content": f"Tea {n}"} for n in range(90))
    wanted = store.add(**long("invoice refund", 999)).memory.content
    assert found(store, "invoice refund")[0] == wanted
    store.flush()
    assert found(store, "invoice refund")[0] == wanted


def test_shards_that_vanish_while_they_are_listed_are_an_error(folder, open_store, monkeypatch):
    fill(store := open_store(folder), 3)
    store.flush()
    (snapshot,) = folder.glob("text-index/*")
    listed = list(snapshot.iterdir())
    snapshot.rename(folder / "replaced")
    with monkeypatch.context() as patch:
        patch.setattr(type(snapshot), "iterdir", lambda _: iter(listed))
        with pytest.raises(FileNotFoundError):
            shards.read_numbers(snapshot)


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
        made = graphs.extend(made, read, len(matrix), tmp_path, lambda: False)
        sizes.append(len(made))
    assert len(sizes) > 1

    kept = np.arange(len(matrix)) % 8 != 0
    kept[made.levels.argmax()] = False  # where every search starts
    made, matrix = made.only(kept), matrix[kept]
    graph = graphs.restore(made, read, tmp_path)
    assert made.ground[:, 1:].max() < len(matrix)
    assert np.mean([graph.near(each, 32)[0] == row for row, each in enumerate(matrix)]) > 0.99
    assert list(tmp_path.iterdir()) == []


def test_a_graph_holds_only_the_directions_in_use_and_follows_when_they_change(tmp_path):
    pytest.importorskip("hnswlib")
    matrix = np.zeros((3_000, 400), np.float32)
    used = np.random.default_rng(0).standard_normal((3_000, 100)) / 10
    matrix[:1_500, :100], matrix[1_500:, 200:300] = used[:1_500], used[1_500:]

    def extended(links, size):
        return graphs.extend(links, lambda a, b: matrix[a:b], size, tmp_path, lambda: True)

    first = extended(graphs.Links(), 1_000)
    assert first.basis.shape == (400, 192)
    same = extended(first, 1_500)
    assert same.basis is first.basis
    early = graphs.restore(same, lambda a, b: matrix[a:b], tmp_path)
    assert [len(early.near(matrix[row], 32)) for row in (0, 2_000)] == [32, 0]
    extended(same, 3_000).save(tmp_path / "graph.npz")
    last = graphs.Links.load(tmp_path / "graph.npz")
    assert last.first_size == len(last) == 3_000
    graph = graphs.restore(last, lambda a, b: matrix[a:b], tmp_path)
    assert np.mean([row in graph.near(matrix[row], 32) for row in range(0, 3_000, 10)]) > 0.95


def test_a_row_that_lies_mostly_outside_the_basis_keeps_its_length():
    rows = projection.of_rows(np.array([[0.3, 0, 0.95], [0, 0, 1]]), np.eye(3)[:, :2])
    assert rows.tolist() == [[1, 0], [0, 0]]


def test_no_search_waits_for_a_large_graph(folder, open_store, tuning, monkeypatch):
    pytest.importorskip("hnswlib")
    tuning.update(graph_from=10, graph_after=0, rows_per_step=1, large_from=10)
    store, may_load, walks = open_store(folder), threading.Event(), []
    last = fill(store, 300)[-1].content
    store.flush()
    restore, near = graphs.restore, graphs.Graph.near
    monkeypatch.setattr(graphs, "restore", lambda *args: may_load.wait(30) and restore(*args))
    monkeypatch.setattr(graphs.Graph, "near", lambda *args: walks.append(1) or near(*args))
    assert (found(store, last, mode="semantic")[0], walks) == (last, [])
    may_load.set()
    eventually(lambda: found(store, last, mode="semantic")[0] == last and walks)
