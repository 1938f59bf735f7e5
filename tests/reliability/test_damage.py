"""Damaged, missing and foreign files."""

import contextlib
import random
import shutil
import sqlite3
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks.trials.processes import files
from memtrove import MemoryStore
from memtrove.backends.indexes import snapshots
from memtrove.backends.indexes.snapshots import Snapshots, is_content
from memtrove.errors import BackendError, MemtroveError
from memtrove.protocols import Mark
from memtrove.testing import FakeClock, HashEmbedder
from tests.reliability.helpers import contents, fill, found, tuned


def opened(folder):
    return MemoryStore.open(folder, embedder=HashEmbedder(32), clock=FakeClock())


def answers(store):
    return [
        found(store, query, mode=mode, topics=topics)
        for query, topics in (("subject3 matter5", None), ("entry 17 subject3", "t2"))
        for mode in ("keyword", "semantic", "hybrid")
    ]


def index_files(folder, index="*"):
    return filter(Path.is_file, folder.glob(f"{index}-index/**/*"))


def is_whole(index):
    """Whether the folder holds one snapshot, and that matches its own manifest."""
    (snapshot,) = index.iterdir()
    layouts = (Snapshots(index, layout) for layout in range(1, 20))
    return snapshot.is_dir() and any(each.is_intact(each.newest()) for each in layouts)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A closed store with sketches among its indexes, and its answers."""
    folder = tmp_path_factory.mktemp("original")
    with tuned(
        folder, {"sketches_from": 10}, embedder=HashEmbedder(32), clock=FakeClock()
    ) as store:
        fill(store, 60)
        store.flush()
        return folder, answers(store)


@pytest.fixture
def expected(original, folder):
    """Copies that store to *folder*."""
    shutil.copytree(original[0], folder)
    return original[1]


def truncate(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def garble(file):
    data = bytearray(file.read_bytes())
    for at in random.Random(0).sample(range(len(data)), len(data) // 20 + 1):
        data[at] ^= 0xA5
    file.write_bytes(data)


def remove(file):
    file.unlink()


@pytest.mark.parametrize("harm", [truncate, garble, remove])
def test_any_damaged_index_file_is_noticed_and_made_anew(original, tmp_path, harm):
    source, expected = original
    text, vector = (
        sorted(f for f in index_files(source, index) if f.suffix != ".lock")
        for index in ("text", "vector")
    )
    assert len(text) > 5
    assert len(vector) > 3
    for n in range(max(len(text), len(vector))):  # one file of each index at a time
        folder = shutil.copytree(source, tmp_path / str(n))
        for file in (text[n % len(text)], vector[n % len(vector)]):
            harm(folder / file.relative_to(source))
        with opened(folder) as store:
            assert answers(store) == expected
        assert is_whole(folder / "text-index")
        assert is_whole(folder / "vector-index")


def test_a_check_holds_until_a_file_is_touched_or_the_machine_restarts(tmp_path, monkeypatch):
    index, checksum, read = Snapshots(tmp_path / "index", 1), snapshots._checksum, []
    snapshot = index.publish(Mark(1, 1, 1), lambda to: (to / "file").write_bytes(bytes(10**7)), [])
    monkeypatch.setattr(snapshots, "_checksum", lambda file: read.append(file) or checksum(file))
    now = time.time()

    def check(*, after, uptime):
        """Whether it seems intact, and whether it was read."""
        clock = SimpleNamespace(time=lambda: now + after, monotonic=lambda: uptime)
        monkeypatch.setattr(snapshots, "time", clock)
        read.clear()
        return index.seems_intact(snapshot), bool(read)

    assert [check(after=0, uptime=100) for _ in range(2)] == [(True, True), (True, True)]
    assert check(after=10, uptime=110) == (True, True)
    assert check(after=20, uptime=120) == (True, False)
    assert check(after=90, uptime=10) == (True, True)
    assert check(after=95, uptime=15) == (True, False)
    garble(snapshot.path / "file")
    assert [check(after=99, uptime=19) for _ in range(2)] == [(False, True), (False, True)]


def test_a_flush_does_not_build_on_a_damaged_snapshot(folder, expected):
    for file in filter(is_content, index_files(folder)):
        garble(file)
    with opened(folder) as store:
        store.forget(store.add("Passing through").memory.id)
        store.flush()
        assert answers(store) == expected


def test_without_index_folders_searches_give_the_same(folder, expected):
    for index in folder.glob("*-index"):
        shutil.rmtree(index)
    with opened(folder) as store:
        assert answers(store) == expected
        store.flush()
        assert answers(store) == expected


def test_index_folders_may_be_deleted_while_the_store_is_open(folder, expected):
    with opened(folder) as store:
        assert answers(store) == expected
        for index in folder.glob("*-index"):
            shutil.rmtree(index)
        store.forget(store.add("Passing through").memory.id)
        assert answers(store) == expected
        store.flush()
        assert answers(store) == expected


@pytest.mark.parametrize("written_since", [0, 3, 9])
def test_an_index_that_is_newer_than_a_restored_database(folder, expected, tmp_path, written_since):
    """With three writes the database reaches the index's mark again, and with nine passes it."""
    with opened(folder) as store:
        store.backup(tmp_path / "copy")
        for n in range(3):
            store.add(f"Undone {n}")
        store.flush()
    shutil.copy(tmp_path / "copy" / "memtrove.db", folder)
    with opened(folder) as store:
        redone = [store.add(f"Redone {n}").memory.content for n in range(written_since)]
        assert found(store, "undone", mode="keyword") == []
        assert sorted(found(store, "redone", mode="keyword")) == redone
        assert sorted(found(store, "redone", mode="semantic")[:written_since]) == redone
    assert not any(b"undon" in data.lower() for data in files(folder).values())


def test_the_indexes_of_another_store_are_not_used(folder, expected, tmp_path):
    with opened(tmp_path / "other") as other:
        fill(other, 60, start=500)
        other.flush()
    for index in ("text-index", "vector-index"):
        shutil.rmtree(folder / index)
        shutil.copytree(tmp_path / "other" / index, folder / index)
    with opened(folder) as store:
        assert answers(store) == expected


def overwrite(start, length):
    def harm(file):
        with file.open("r+b") as database:
            database.seek(start)
            database.write(random.Random(0).randbytes(length))

    return harm


def run(statement):
    def harm(file):
        with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as db:
            db.execute(statement)

    return harm


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (truncate, "damaged"),
        (lambda file: file.write_bytes(b""), "damaged"),
        (overwrite(0, 100), "damaged"),
        (overwrite(100, 3_996), "damaged"),
        (overwrite(20 * 4_096, 4_096), "damaged"),
        (run("PRAGMA application_id = 7"), "not a memtrove database"),
        (run("PRAGMA user_version = 99"), "format 99.*upgrade memtrove"),
        (run("DROP TABLE item_cells"), "damaged"),
        (run("UPDATE cells SET data = x'5b31'"), "damaged"),
    ],
)
def test_a_database_that_we_cannot_use_is_refused_and_left_alone(folder, expected, harm, message):
    harm(folder / "memtrove.db")
    before = files(folder)
    with pytest.raises(BackendError, match=message):
        opened(folder)
    assert files(folder) == before


def test_the_log_of_an_emptied_database_is_kept(folder, expected):
    (folder / "memtrove.db").write_bytes(b"")
    (folder / "memtrove.db-wal").write_bytes(b"The last commits")
    with pytest.raises(BackendError, match="damaged"):
        opened(folder)
    assert (folder / "memtrove.db-wal").read_bytes() == b"The last commits"


def garbled(column, data):
    return (
        f"UPDATE cells SET data = x'{data.hex()}' WHERE cell IN (SELECT {column} FROM memory_rows)"
    )


@pytest.mark.parametrize(
    "statement",
    [
        garbled("record", b'{"memory": "top secret"}'),
        garbled("record", b"[]"),
        garbled("record", b"top secret\xff"),
        garbled("entry", b'[null,"fact",null," secret "]\n\0'),
        garbled("vectors", b"\0"),
        "DELETE FROM cells WHERE cell IN (SELECT record FROM memory_rows)",
        "DELETE FROM log",
    ],
)
def test_a_garbled_row_is_a_clear_error_that_quotes_nothing(folder, expected, statement):
    run(statement)(folder / "memtrove.db")
    for index in folder.glob("*-index"):
        shutil.rmtree(index)
    with opened(folder) as store, pytest.raises(BackendError, match="damaged") as caught:
        answers(store)
    assert "secret" not in str(caught.value)


def test_any_garbled_page_gives_the_right_answers_or_our_error(original, tmp_path):
    source, expected = original
    for page in range((source / "memtrove.db").stat().st_size // 4_096):
        folder = shutil.copytree(source, tmp_path / str(page))
        overwrite(page * 4_096, 4_096)(folder / "memtrove.db")
        with contextlib.suppress(MemtroveError), opened(folder) as store:
            assert answers(store) == expected


def test_making_a_store_leaves_other_files_in_its_folder_alone(folder):
    folder.mkdir()
    for name in ("memtrove.db-saved", "memtrove.newsletter"):
        (folder / name).write_text("Mine")
    with opened(folder) as store:
        assert contents(store) == []
    assert (folder / "memtrove.db-saved").exists()
    assert (folder / "memtrove.newsletter").exists()
