"""SIGKILL at random moments, and at chosen ones."""

import contextlib
import os
import signal
import sqlite3
import zlib
from pathlib import Path

import pytest

from benchmarks.trials import kills
from benchmarks.trials.processes import Child, files, together
from memtrove.backends.sqlite import SqliteStorage, schema
from memtrove.errors import BackendError
from tests.reliability.helpers import contents, fill, found


def die_in(owner, name, work):
    """Do *work* in a process that is killed when it calls that function."""

    def doomed():
        setattr(owner, name, lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
        work()

    with Child(doomed) as child, pytest.raises(EOFError):
        child.result()


def test_kills_interrupts_suspensions_and_copies_lose_nothing(shared_location, tmp_path):
    (journals := tmp_path / "journals").mkdir()
    odds = {"add": 20, "edit": 15, "search": 6, "forget": 3, "flush": 1, "purge": 1, "reindex": 1}
    if Path(shared_location).is_absolute():
        odds["copy"] = 6
    verdict = kills.run(shared_location, journals, kills=10, seed=1, odds=odds)
    assert verdict.faults == []
    assert verdict.counts["acknowledged writes"]


def test_a_kill_while_the_store_is_made(folder, open_store):
    die_in(schema, "publish", lambda: open_store(folder))
    store = open_store(folder)
    store.add("First")
    assert contents(store) == ["First"]
    assert not list(folder.glob("*.new*"))


def test_drafts_of_killed_flushes_do_not_pile_up(folder, open_store):
    store = open_store(folder)
    fill(store, 5)
    for _ in range(3):
        die_in(zlib, "crc32", store.flush)
    assert len(list(folder.glob("text-index/draft-*"))) == 1
    store.flush()
    assert len(list(folder.glob("*-index/*"))) == 3
    assert len(found(store, "entry", mode="keyword")) == 5


@pytest.mark.parametrize(("owner", "step"), [(zlib, "crc32"), (SqliteStorage, "scrub")])
def test_a_killed_purge_is_finished_by_the_next_open(folder, open_store, owner, step):
    store = open_store(folder)
    secret = store.add("The password is xyzzyplugh").memory
    store.flush()
    die_in(owner, step, lambda: store.purge(secret.id))
    assert any(b"xyzzyplugh" in data for data in files(folder).values())
    assert contents(open_store(folder)) == []
    assert not any(b"xyzzyplugh" in data for data in files(folder).values())


def test_a_killed_project_purge_leaves_no_working_state(folder, open_store):
    store = open_store(folder, agent=None)
    store.add("Anything")
    store.working_state.write("The password is xyzzyplugh")
    die_in(zlib, "crc32", lambda: store.purge_project("atlas"))
    open_store(folder)
    assert not any(b"xyzzyplugh" in data for data in files(folder).values())


def test_a_killed_change_of_language_is_finished_by_the_next_open(shared_location, open_store):
    store = open_store(shared_location)
    store.add("Die Katzen schlafen")
    fill(store, 300)

    def reindex():
        store.reindex(language="german", progress=lambda *_: os.kill(os.getpid(), signal.SIGKILL))

    with Child(reindex) as child, pytest.raises(EOFError):
        child.result()
    assert found(open_store(shared_location), "Katze", mode="keyword") == ["Die Katzen schlafen"]


def test_a_killed_plain_reindex_leaves_the_next_open_nothing_to_do(folder, open_store, monkeypatch):
    store = open_store(folder)
    fill(store, 5)
    die_in(SqliteStorage, "commit", store.reindex)
    monkeypatch.setattr(SqliteStorage, "commit", lambda *_: pytest.fail("opening wrote"))
    assert len(found(open_store(folder), "entry")) == 5


def test_a_killed_backup_does_not_pass_for_an_empty_store(folder, open_store, tmp_path):
    store = open_store(folder)
    fill(store, 5)
    die_in(schema, "publish", lambda: store.backup(tmp_path / "copy"))
    with pytest.raises(BackendError, match="backup that was not finished"):
        open_store(tmp_path / "copy")


def test_kills_during_migrations_leave_whole_steps(folder):
    assert kills.run_migrations(folder, kills=3, seed=1).faults == []


def test_four_processes_migrate_one_store_once(folder, open_store):
    with open_store(folder) as store:
        store.add("Old")
    with kills.migrations(2):
        together(lambda n: open_store(folder).add(f"New {n}").disposition, 4)
        assert len(contents(open_store(folder))) == 5
    with contextlib.closing(sqlite3.connect(folder / "memtrove.db")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (len(schema.MIGRATIONS) + 2,)


def test_a_migration_that_fails_changes_nothing(folder, open_store, monkeypatch):
    with open_store(folder) as store:
        store.add("Old")
    with monkeypatch.context() as patch:
        failing = ("DELETE FROM memory_rows", "SELECT * FROM nowhere")
        patch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, failing))
        with pytest.raises(BackendError, match="nowhere"):
            open_store(folder)
    assert contents(open_store(folder)) == ["Old"]


def test_an_open_store_stops_writing_once_a_newer_version_has_migrated_it(folder, open_store):
    old = open_store(folder)
    with kills.migrations(1):
        open_store(folder).close()
    with pytest.raises(BackendError, match="upgrade memtrove"):
        old.add("Written in the old format")
