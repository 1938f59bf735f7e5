"""Full disks, read-only folders, file modes and backups."""

import contextlib
import itertools
import os
import resource
import stat
import tempfile
from pathlib import Path

import pytest

from benchmarks.trials.processes import Child, Event, elsewhere, files
from memtrove.errors import BackendError, InvalidInput, MemtroveWarning
from tests.reliability.helpers import contents, fill, found

NOBODY = 65_534


@contextlib.contextmanager
def room(size):
    """No file can grow beyond *size*. For child processes: it would stop pytest's files too."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def test_a_full_disk_fails_the_write_and_nothing_else(folder, open_store):
    def work():
        store, stored = open_store(folder), []
        with room(600_000):
            with pytest.raises(BackendError, match="disk has room"):  # noqa: PT012
                for n in range(1_000):
                    stored.append(store.add(f"Entry {n} " + "filler " * 1_000).memory.content)
            assert contents(store) == sorted(stored)
            assert found(store, "entry")
            assert not store.add_many([{"content": "More " * 9_000}])[0].ok
        return [*stored, store.add("There is room again").memory.content]

    stored = elsewhere(work)
    assert len(stored) > 2
    assert contents(open_store(folder)) == sorted(stored)


@pytest.mark.parametrize("size", [0, 300, 3_000, 9_000])
def test_a_full_disk_fails_a_flush_and_leaves_no_draft(folder, open_store, tuning, size):
    """The sizes stop tantivy at various points, the table of vectors, and its sketches."""
    tuning["sketches_from"] = 10

    def work():
        store = open_store(folder)
        fill(store, 100)
        expected = found(store, "subject3 matter5")
        with room(size):
            with pytest.raises(BackendError, match="disk has room"):
                store.flush()
            assert found(store, "subject3 matter5") == expected
        assert not list(folder.glob("*-index/draft-*"))
        store.flush()
        assert found(store, "subject3 matter5") == expected

    elsewhere(work)


def test_a_full_disk_fails_a_new_store_a_note_and_a_backup(folder, open_store, tmp_path):
    def work():
        with room(1_000), pytest.raises(BackendError, match="disk has room"):
            open_store(folder)
        store = open_store(folder)
        store.working_state.write("Short")
        with room(1_000):
            with pytest.raises(BackendError, match="working state"):
                store.working_state.write("Long " * 1_000)
            with pytest.raises(BackendError, match=r"copy.*disk has room"):
                store.backup(tmp_path / "copy")
        assert store.working_state.read().content == "Short"
        assert not (tmp_path / "copy").exists()

    elsewhere(work)


def test_a_read_only_folder_fails_cleanly(open_store, tmp_path):
    def work():
        with open_store(tmp_path / "imports") as store:  # the other user may not read our code
            fill(store, 3)
            store.flush()
            store.search("entry")
        if os.geteuid() == 0:
            os.setuid(NOBODY)
            tempfile.tempdir = "/tmp"  # root's own may be closed to other users
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            store = open_store(folder)
            store.add("Before")
            for path in (*folder.iterdir(), folder):
                path.chmod(0o500)
            for write in (lambda: store.add("During"), store.flush):
                with pytest.raises(BackendError, match="writable"):
                    write()
            assert found(store, "before") == ["Before"]
            store.close()
            for location in (folder, folder / "new"):
                with pytest.raises(BackendError, match="writable"), open_store(location) as store:
                    store.add("During")
            for path in (folder, *folder.iterdir()):
                path.chmod(0o700)
            with open_store(folder) as store:
                store.add("After")
                return contents(store)

    assert elsewhere(work) == ["After", "Before"]


@pytest.mark.parametrize("made_by_the_user", [False, True])
def test_only_the_owner_can_read_any_file(folder, open_store, tmp_path, made_by_the_user):
    def work():
        os.umask(0)
        if made_by_the_user:
            folder.mkdir()
        store = open_store(folder)
        first, *_ = fill(store, 5)
        store.working_state.write("A note")
        for step in (store.flush, lambda: store.purge(first.id), lambda: store.search("entry")):
            step()
        copy = store.backup(tmp_path / "copy")
        paths = [copy, *copy.rglob("*"), *folder.rglob("*"), *[folder][made_by_the_user:]]
        return {path.name: stat.S_IMODE(path.stat().st_mode) for path in paths}

    modes = elsewhere(work)
    assert {"memtrove.db-wal", "meta.json", "working-state"} <= modes.keys()
    assert {name: oct(mode) for name, mode in modes.items() if mode & 0o077} == {}


@pytest.mark.parametrize("name", ["a b?c#d%20e", "記憶", "it's"])
def test_any_folder_name_will_do(tmp_path, open_store, name):
    store = open_store(tmp_path / name)
    store.add("Here")
    store.flush()
    assert found(open_store((tmp_path / name).as_uri()), "here") == ["Here"]


def test_a_location_that_cannot_be_a_folder(tmp_path, open_store):
    (tmp_path / "file").write_text("Mine")
    with pytest.raises(BackendError, match="folder"):
        open_store(tmp_path / "file")
    with pytest.raises(InvalidInput, match="NUL"):
        open_store(tmp_path / "a\0b")


def test_a_backup_is_whole_while_another_process_writes(folder, open_store, tmp_path):
    store, started = open_store(folder), Event()
    task = store.add("Count", type="task", metadata={"outputs": 0}).memory
    store.view(project="other").add("Private", visibility="agent")
    store.working_state.write("A note")

    def write():
        for n in itertools.count(1):
            store.edit(task.id, metadata={"outputs": n}, output=f"Finding {n}")
            started.set()

    with Child(write):
        assert started.wait(60)
        copies = [store.backup(tmp_path / f"copy{n}") for n in range(4)]
    for copy in map(open_store, copies):
        assert copy.get(task.id).metadata["outputs"] == len(contents(copy, types="fact")) > 0
        assert found(copy.view(project="other"), "private") == ["Private"]
        assert copy.working_state.read().content == "A note"


def test_a_backup_overwrites_nothing_and_stays_out_of_the_store(folder, open_store, tmp_path):
    store = open_store(folder)
    copy = store.backup(tmp_path / "copy")
    before = files(copy)
    (tmp_path / "link").symlink_to(folder)
    for path in (copy, copy / "memtrove.db", folder / "in", tmp_path / "link" / "in", "", 7):
        with pytest.raises(InvalidInput, match="path"):
            store.backup(path)
    assert files(copy) == before


def test_a_store_without_files_has_no_backup(open_store, tmp_path):
    with pytest.raises(InvalidInput, match="export"):
        open_store("memory://").backup(tmp_path / "copy")


def test_a_bulk_load_whose_flush_fails_still_reports_its_outcomes(folder, open_store):
    store = open_store(folder, embedder=None)
    (folder / "text-index").write_text("In the way")
    with pytest.warns(MemtroveWarning, match="stored, but not indexed"):
        assert len(fill(store, 1_001)) == 1_001
    assert found(store, "entry 1000")[0].startswith("Entry 1000")
