"""Processes, threads, forks and closing."""

import contextlib
import sqlite3
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.trials import load
from benchmarks.trials.processes import Child, Event, elsewhere, together
from memtrove.backends.sqlite import commit
from memtrove.errors import BackendError
from tests.reliability.helpers import contents, eventually, fill, found

linux = pytest.mark.skipif(not load.CAN_MEASURE, reason="needs /proc and glibc")


@pytest.fixture
def frequent_flushes(tuning):
    tuning["text_tail"] = 8


def test_four_processes_create_and_fill_one_store(shared_location, open_store, frequent_flushes):
    def write(index):
        with open_store(shared_location) as store:
            store.add("Said by all")
            return [store.add(f"Entry {n} of {index}").memory.content for n in range(25)]

    written = sorted(content for each in together(write, 4) for content in each)
    store = open_store(shared_location)
    assert contents(store) == [*written, "Said by all"]
    assert sorted(found(store, "entry", mode="keyword", limit=200)) == written


def test_edits_from_four_processes_all_take_effect(shared_location, open_store):
    task = open_store(shared_location).add("Plan", type="task").memory

    def edit(index):
        with open_store(shared_location) as store:
            for n in range(10):
                store.edit(task.id, add_steps=f"step {n} of {index}")

    together(edit, 4)
    assert len({step.text for step in open_store(shared_location).get(task.id).steps}) == 40


@pytest.mark.parametrize("mode", ["keyword", "semantic"])
def test_an_idle_process_blocks_no_write_and_sees_each_at_once(shared_location, open_store, mode):
    store = open_store(shared_location)
    edited, hidden, purged, *_ = fill(store, 300)
    store.flush()
    store.search("entry")
    next(half_read := store.list())
    ready = Event()

    def change():
        ready.wait(60)
        with open_store(shared_location) as other:
            other.add("Fresh zebra")
            other.edit(edited.id, content="Edited zebra")
            other.forget(hidden.id)
            assert other.purge(purged.id).complete

    with Child(change) as child:
        store.search("entry")  # the fork closed our connections, so open one again
        ready.set()
        child.result()
    assert sorted(found(store, "zebra", mode=mode)[:2]) == ["Edited zebra", "Fresh zebra"]
    for gone in (edited, hidden, purged):
        assert gone.content not in found(store, gone.content, mode=mode)
    assert len(list(half_read)) == 297


def test_no_writer_is_starved(shared_location):
    assert min(share.writes for share in load.fairness(shared_location, writes=100)) >= 10


def test_sixteen_threads_on_one_handle(frequent_flushes, store):
    task = store.add("Plan", type="task").memory

    def work(index):
        store.edit(task.id, add_steps=f"step of {index}")
        store.add("Said by all")
        for n in range(4):
            memory = store.add(f"Entry thread{index}x{n}").memory
            assert memory.content in found(store, memory.content)
            if n % 2:
                store.forget(memory.id)
                assert memory.content not in found(store, memory.content)
        if index % 8 == 0:
            store.purge(memory.id)

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(work, range(16)))
    assert len(store.get(task.id).steps) == 16
    assert len(contents(store)) == 2 + 16 * 2
    assert len(found(store, "entry", mode="keyword", limit=100)) == 16 * 2


def test_parent_and_child_go_on_with_a_handle_after_a_fork(shared_location, open_store):
    store = open_store(shared_location)
    store.add("Entry before")
    store.flush()
    store.search("entry")

    def child():
        store.add("Entry of the child")
        store.flush()
        assert len(found(store, "entry")) == 2
        store.close()

    elsewhere(child)
    store.add("Entry after")
    store.flush()
    assert len(found(store, "entry")) == 3


def test_forking_while_other_threads_write_search_and_flush(frequent_flushes, store):
    stop = threading.Event()

    def work(index):
        while not stop.is_set():
            store.search(store.add(f"Entry of {index}", key=str(index)).memory.content)

    def child(n):
        store.add(f"Child {n}")
        store.flush()
        return found(store, f"child {n}")[0]

    with ThreadPoolExecutor(2) as pool:
        working = [pool.submit(work, index) for index in range(2)]
        try:
            assert [elsewhere(child, n) for n in range(4)] == [f"Child {n}" for n in range(4)]
        finally:
            stop.set()
        for each in working:
            each.result()


def test_a_fork_waits_for_a_build(folder, open_store, frequent_flushes):
    """Or the child would hold the build's files and locks for as long as it lives."""
    fill(open_store(folder), 200)
    eventually(lambda: any(folder.glob("text-index/*")))
    (name,) = elsewhere(lambda: [path.name for path in folder.glob("text-index/*")])
    assert not name.startswith("draft")


def test_every_verb_refuses_after_close(store, tmp_path):
    id, view, listing = store.add("Entry").memory.id, store.view(agent="other"), store.list()
    session = store.sessions.activate("A task")
    store.close()
    store.close()
    by_id = ("get", "history", "strength", "similar", "forget", "restore", "purge", "edit")
    calls = [
        *(lambda verb=verb: getattr(store, verb)(id) for verb in by_id),
        *(lambda verb=verb: getattr(view, verb)("Entry") for verb in ("add", "search", "context")),
        *(store.list, store.stats, store.flush, store.reindex, store.view, store.__enter__),
        lambda: store.add_many([{"content": "Entry"}]),
        lambda: store.backup(tmp_path / "copy"),
        lambda: store.inbox.list(),
        lambda: store.working_state.read(),
        lambda: store.archivist.run(),
        lambda: session.commit("success"),
        lambda: next(listing),
    ]
    for call in calls:
        with pytest.raises(BackendError, match="closed"):
            call()


def test_closing_under_running_calls(shared_location, open_store, frequent_flushes):
    store, acknowledged, enough = open_store(shared_location), [], threading.Event()
    threads = set(threading.enumerate())

    def work(index):
        for n in range(100_000):
            if index == 0:
                store.flush()
            elif index % 2:
                acknowledged.append(store.add(f"Entry {n} of {index}").memory.content)
            else:
                store.search("entry")
            if len(acknowledged) > 30:
                enough.set()

    with ThreadPoolExecutor(6) as pool, warnings.catch_warnings(action="error"):
        working = [pool.submit(work, index) for index in range(6)]
        enough.wait(60)
        store.close()
        for each in working:
            with pytest.raises(BackendError, match="closed"):
                each.result()
    assert set(threading.enumerate()) <= threads
    assert contents(open_store(shared_location)) == sorted(acknowledged)


@linux
def test_opening_again_and_again_leaks_nothing(shared_location):
    before, after = elsewhere(load.opens, shared_location, 20)
    assert after.excess_over(before) == []


@linux
def test_a_long_life_leaks_nothing(location):
    before, after = elsewhere(load.operations, location, 1_000, 1)
    assert after.excess_over(before, cache_megabytes=6) == []


@pytest.mark.parametrize("limit", ["LOG_LENGTH", "LOG_CHANGES"])
def test_the_log_and_old_snapshots_are_pruned(folder, open_store, monkeypatch, limit):
    monkeypatch.setattr(commit, limit, 10)
    sleeper, store = open_store(folder), open_store(folder)
    sleeper.search("entry")
    for n in range(260):
        store.add(f"Entry {n}")
        if n % 100 == 0:
            store.flush()
    with contextlib.closing(sqlite3.connect(folder / "memtrove.db")) as db:
        assert db.execute("SELECT count(*) FROM log").fetchone()[0] < 20
    assert len(found(sleeper, "entry", limit=300)) == 260  # from further back than the log goes
    store.flush()
    assert len(list(folder.glob("*-index/*"))) == 3
