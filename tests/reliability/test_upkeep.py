"""A short process does one small step of an index's upkeep, and the next goes on from there."""

import shutil

import pytest

from memtrove.backends.indexes import PostingsIndex, SketchIndex, table_files
from memtrove.protocols import Space
from memtrove.store import handle_of
from tests.reliability.helpers import fill, found

QUERY = "subject3 and matter5"


def names(folder, index):
    return [path.name for path in folder.glob(f"{index}/[0-9]*")]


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
    monkeypatch.setattr(SketchIndex, "_is_leaving", lambda index: True)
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
        fill(store, 19)
        (last,) = fill(store.for_user("leaver"), 1)
        store.flush()
    tuning.update(first_step=1, text_tail=2)
    with open_store(folder) as store:
        store.add_many({"content": f"Note {n}"} for n in range(50))
    with open_store(folder) as store:
        assert store.for_user("leaver").purge(last.id).complete
    assert not any("partial" in name for name in names(folder, "*-index"))
    (snapshot,) = folder.glob("vector-index/*")
    assert table_files.load(snapshot).matrix.any(axis=1).tolist() == [True] * 19 + [False]


def test_a_bulk_load_copies_a_table_less_often_as_it_grows(folder, open_store, monkeypatch):
    store, due = open_store(folder, embedder=None), []
    index = handle_of(store).core.backend.vector_index
    monkeypatch.setattr(index, "_longest_tail", lambda changes: 50)
    fill(store, 1_400)
    index.flush()
    monkeypatch.setattr(index, "_work_in_background", lambda: due.append(True))
    fill(store, 100, start=2_000)
    assert not due
    fill(store, 200, start=3_000)
    assert due.pop()
    index.flush()
    fill(store, 100, start=4_000)
    assert not due
    store.add("A single write")
    assert due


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


def test_other_tenants_short_notes_do_not_bury_a_long_memory(folder, open_store):
    def long(start, n):
        return {"content": " ".join([start, *(f"w{n}x{k}" for k in range(60))])}

    store = open_store(folder, embedder=None)
    big, small = (store.view(project=name) for name in "ab")
    big.add_many({"content": f"Note {n}"} for n in range(300))
    store.add_many(long(["invoice", "refund", ""][n % 3], n) for n in range(150))
    small.add_many({"content": f"Tea {n}"} for n in range(90))
    wanted = store.add(**long("invoice refund", 999)).memory.content
    assert found(store, "invoice refund")[0] == wanted
    store.flush()
    assert found(store, "invoice refund")[0] == wanted
