"""What other code does to an open folder store: copying it, replacing it, holding its locks."""

import contextlib
import os
import shutil
import subprocess
import sys

import filelock
import pytest

from memtrove.errors import BackendError, MemtroveWarning
from memtrove.integrations.langgraph import MemtroveStore
from memtrove.system import waiting
from tests.reliability.helpers import contents, fill, found

OPEN_AND_CLOSE = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1])
print(db.execute("SELECT count(*) FROM memory_rows").fetchone()[0])
db.close()
"""

UNDER_A_LIMIT = """
import os, resource, sys

def leave(megabytes):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + megabytes * 2**20, resource.RLIM_INFINITY))

def attempt(work):
    try:
        work()
        print("done")
    except Exception as error:
        print(error)

leave(60)
attempt(lambda: __import__("memtrove"))
leave(10_000)
from memtrove import MemoryStore
store = MemoryStore.open(sys.argv[1], embedder=None)
store.add("Stored")
for megabytes in (20, 260):
    leave(megabytes)
    attempt(store.flush)
"""

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def counted_by_another_process(folder):
    """Not a fork, which would close our connections first."""
    command = [sys.executable, "-I", "-S", "-c", OPEN_AND_CLOSE, folder / "memtrove.db"]
    return int(subprocess.check_output(command))


@pytest.mark.parametrize("twin", [False, True])
def test_copying_the_folder_in_the_same_process_loses_no_write(folder, open_store, tmp_path, twin):
    store = open_store(folder)
    store.add("Before")
    shutil.copytree(folder, tmp_path / "copy")
    if twin:
        open_store(folder).close()
    assert counted_by_another_process(folder) == 1
    store.add("After")
    assert counted_by_another_process(folder) == 2


def test_a_store_that_was_closed_and_moved_is_as_safe_from_a_copy(folder, open_store, tmp_path):
    """A new store may likewise get the inode of one that was deleted."""
    with open_store(tmp_path / "earlier") as earlier:
        earlier.add("Before")
    (tmp_path / "earlier").rename(folder)
    store = open_store(folder)
    shutil.copytree(folder, tmp_path / "copy")
    assert counted_by_another_process(folder) == 1
    store.add("After")
    assert counted_by_another_process(folder) == 2


def test_a_closed_store_is_whole_in_its_one_file(folder, open_store, tmp_path):
    with open_store(folder) as store, open_store(folder):
        store.add("Stored")
        shutil.copytree(folder, tmp_path / "copy")
    assert [file.name for file in folder.glob("memtrove.db*")] == ["memtrove.db"]
    assert counted_by_another_process(folder) == 1


def delete(folder, backup):
    shutil.rmtree(folder)


def move(folder, backup):
    folder.rename(folder.with_name("moved"))


def restore(folder, backup):
    shutil.rmtree(folder)
    shutil.copytree(backup, folder)


def swap_the_database(folder, backup):
    for file in folder.glob("memtrove.db*"):
        file.unlink()
    shutil.copy(backup / "memtrove.db", folder)


@pytest.mark.parametrize("change", [delete, move, restore, swap_the_database])
def test_a_store_that_was_replaced_refuses_and_leaves_the_new_one_alone(
    folder, open_store, tmp_path, change
):
    store = open_store(folder)
    store.add("In the backup")
    backup = store.backup(tmp_path / "backup")
    store.add("After the backup")
    change(folder, backup)
    fresh = open_store(folder)
    expected = sorted([*contents(fresh), fresh.add("In the new store").memory.content])
    for call in (store.add, store.search, store.working_state.write):
        with pytest.raises(BackendError, match="deleted, moved or replaced"):
            call("Backup")
    store.close()
    assert counted_by_another_process(folder) == len(expected)
    assert contents(open_store(folder)) == expected


def test_no_write_is_acknowledged_into_a_deleted_log(folder, open_store):
    store = open_store(folder)
    store.add("Before")
    (folder / "memtrove.db-wal").unlink()
    with pytest.raises(BackendError, match="deleted, moved or replaced"):
        store.add("After")


@contextlib.contextmanager
def every_lock(folder):
    """As processes that are suspended at the worst moments hold them."""
    names = ("write.lock", "write.next", "text-index.lock", "vector-index.lock")
    snapshots = (each / ".tantivy-meta.lock" for each in folder.glob("text-index/*/"))
    with contextlib.ExitStack() as stack:
        for path in (*(folder / name for name in names), *snapshots):
            stack.enter_context(filelock.FileLock(path))
        yield


def test_opening_and_reading_go_on_while_every_lock_is_held(folder, open_store):
    store = open_store(folder)
    doomed, kept, *_ = fill(store, 5)
    session = store.sessions.activate("A task")
    store.flush()
    store.working_state.path.write_text("Edited by hand")
    open_store(folder, embedder=None).add("Without a vector")
    with filelock.FileLock(folder / "text-index.lock"), pytest.warns(MemtroveWarning):
        waiting.at_most(0, lambda: store.purge(doomed.id))
    with pytest.raises(ZeroDivisionError):
        store.reindex(language="german", progress=lambda *_: 1 / 0)

    with every_lock(folder):
        reader = open_store(folder)
        assert found(reader, "vector")[0] == "Without a vector"
        assert reader.context("subject1").memories[0] == reader.get(kept.id)
        assert reader.similar(kept.id)
        assert reader.stats().memories == 5
        assert reader.working_state.read().content == "Edited by hand"
        assert reader.sessions.get(session.id).task == "A task"
        assert "missing_vector" in [finding.kind for finding in reader.archivist.audit()]


def test_a_read_that_would_refresh_a_ttl_goes_on_too(folder, open_store, clock):
    items = MemtroveStore(open_store(folder), ttl={"default_ttl": 60})
    items.put(("notes",), "tea", {"text": "Green"})
    clock.advance(minutes=30)
    with every_lock(folder):
        assert items.get(("notes",), "tea").value == {"text": "Green"}


def test_a_wait_that_runs_out_names_the_lock(folder, open_store):
    store = open_store(folder)
    store.add("Before")
    with every_lock(folder):
        with pytest.raises(BackendError, match=r"write lock \(.*write\.lock\).*suspended"):
            waiting.at_most(0.01, lambda: store.add("During"))
        with pytest.raises(BackendError, match=r"building an index \(.*text-index\.lock\)"):
            waiting.at_most(0.01, store.flush)
    store.add("After")
    assert contents(store) == ["After", "Before"]


@linux
def test_a_limit_on_address_space_gives_an_error_that_names_it(folder):
    command = [sys.executable, "-c", UNDER_A_LIMIT, os.fspath(folder)]
    importing, cramped, roomy = subprocess.check_output(command, text=True).splitlines()
    assert "numpy" in importing
    assert "ulimit -v" in importing
    assert "ulimit -v" in cramped
    assert roomy == "done"
