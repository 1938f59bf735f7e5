"""After a purge, no file holds the text, its terms or its vectors."""

import contextlib
import io
import itertools
import os
import random
import re
import signal
import sqlite3
from pathlib import Path

import numpy as np
import pytest
import tantivy

from benchmarks.trials.processes import Child, Event, files
from memtrove import MemoryStore
from memtrove.backends import blinding
from memtrove.backends.indexes import HnswIndex, TantivyIndex
from memtrove.backends.sqlite import spaces, storage
from memtrove.errors import MemtroveWarning, NotFound
from memtrove.model import arrays, precision
from memtrove.protocols import Filter
from memtrove.store import handle_of
from memtrove.system import waiting
from memtrove.transfer import import_memories
from tests.reliability.helpers import contents, fill, found, space_keys

STEM = "xyzzyplugh"
SECRET = f"The vault opens with {STEM.title()}ing"


class Marking:
    """Gives each text with the secret a vector whose bytes can be looked for."""

    id, dimensions = "marking", 16
    mark = np.array([0.25, -0.25] * 7 + [-0.25, 0.25], np.float32)

    def embed(self, texts, *, purpose):
        others = np.random.default_rng(len(texts)).normal(size=(len(texts), self.dimensions))
        return np.where([[STEM in text.lower()] for text in texts], self.mark, others)


@pytest.fixture
def embedder(tuning):
    tuning["sketches_from"] = 10
    return Marking()


def traces(folder):
    """The files with the secret. The card index has only a checksum of each term."""
    in_the_index = (Marking.mark * 2**14).astype(np.int16).tobytes()
    needles = STEM.encode(), Marking.mark.tobytes(), precision.packed(Marking.mark), in_the_index
    held = {
        name
        for name, data in files(folder).items()
        if any(needle in data or needle in data.lower() for needle in needles)
    }
    for file in folder.glob("card-index/*/terms.u32"):
        if arrays.codes([STEM])[0] in np.fromfile(file, np.uint32):
            held.add(str(file.relative_to(folder)))
    keys = space_keys(folder).values()
    for meta in folder.glob("text-index/*/meta.json"):
        searcher = tantivy.Index.open(str(meta.parent)).searcher()
        if any(searcher.doc_freq("terms", blinding.term(key, STEM)) for key in keys):
            held.add(f"{meta.parent.relative_to(folder)}/terms")
    return held


def with_every_field(store):
    fields = dict.fromkeys(("topics", "domain", "author", "thread", "key"), STEM)
    return store.add(SECRET, metadata={STEM: STEM}, **fields).memory.id


def only_in_history(store):
    id = store.add(SECRET).memory.id
    store.flush()
    store.edit(id, content="Nothing to see")
    return id


def forgotten(store):
    id = store.add(SECRET, visibility="agent").memory.id
    store.flush()
    return store.forget(id).id


def long_and_often_edited(store):
    id = store.add(f"- [ ] {SECRET}\n" * 600, type="task").memory.id
    for n in range(4):
        store.edit(id, toggle=[n], signal="reviewer")
        fill(store, 5, start=1_000 + 5 * n)
    return id


def merged(store):
    kept = store.add(SECRET).memory.id
    for copy in f"{SECRET}.", SECRET.removeprefix("The "):
        store.add(copy)
    store.flush()
    assert len(store.archivist.run().merged[0]) == 3
    return kept


def merged_with_a_twin_that_changed_since(store):
    older, kept = (store.add(text).memory.id for text in ("Older", SECRET))
    store.add(f"{SECRET}.", supersedes=older)
    store.archivist.run()
    store.purge(older)
    return kept


@pytest.mark.parametrize(
    "plant",
    [
        with_every_field,
        only_in_history,
        forgotten,
        long_and_often_edited,
        merged,
        merged_with_a_twin_that_changed_since,
    ],
)
def test_no_file_keeps_a_trace(folder, open_store, plant):
    store = open_store(folder)
    others = fill(store, 40)
    id = plant(store)
    store.flush()
    assert traces(folder)
    assert store.purge(id).complete
    assert traces(folder) == set()
    assert all(store.get(memory.id) == memory for memory in others)


def test_the_search_for_traces_reaches_every_kind_of_file(folder, open_store):
    store = open_store(folder)
    fill(store, 40)
    store.add(SECRET)
    store.flush()
    held = traces(folder)
    places = {Path(name).parts[0] for name in held}
    assert places >= {"memtrove.db-wal", "vector-index", "card-index"}
    assert any(name.endswith("/terms") for name in held)


def test_no_copy_stays_where_sqlite_has_moved_a_row_from(folder, open_store):
    """`secure_delete` leaves those, in the unused middle of a page."""
    store, chance = open_store(folder, embedder=None), random.Random(0)

    def text(n):
        return f"zq{n}qz " + "word " * chance.randrange(80)

    ids = [each.data.memory.id for each in store.add_many({"content": text(n)} for n in range(400))]
    for n in chance.sample(range(400), 300):
        store.edit(ids[n], content=text(n))
    assert store.purge(*ids[::2]).complete
    left = re.findall(rb"zq(\d+)qz", files(folder)["memtrove.db"])
    assert set(map(int, left)) == set(range(1, 400, 2))


def test_vectors_are_erased_by_a_process_without_an_embedder(folder, open_store):
    with open_store(folder) as store:
        fill(store, 40)
        id = store.add(SECRET).memory.id
        store.flush()
    assert open_store(folder, embedder=None).purge(id).complete
    assert traces(folder) == set()


def test_the_card_index_is_scrubbed_behind_a_class_that_wraps_the_storage(folder, open_store):
    class Wrapper:
        def __getattr__(self, name):
            return getattr(inner, name)

    with open_store(folder) as store:
        fill(store, 40)
        id = with_every_field(store)
        store.flush()
    assert any(name.startswith("card-index") for name in traces(folder))
    inner = storage.SqliteStorage(folder)
    indexes = TantivyIndex(inner, folder / "text-index"), HnswIndex(inner, folder / "vector-index")
    with MemoryStore(Wrapper(), *indexes, project="atlas", embedder=None) as store:
        assert store.purge(id).complete
        assert traces(folder) == set()


def test_a_user_is_erased_from_among_others(folder, open_store):
    store = open_store(folder, agent=None)
    leaver, stayers = store.for_user("leaver"), [store.for_user(n) for n in range(4)]
    for count in (5, 1):
        leaver.add_many({"content": f"{SECRET} {count} {n}"} for n in range(count))
        leaver.view(agent="planner").add(f"{SECRET} {count}", visibility="agent")
        for stayer in stayers:
            fill(stayer, 2 * count, start=10 * count)
        store.flush()
    assert leaver.purge_project(leaver.project).complete
    assert traces(folder) == set()
    assert [len(found(stayer, "entry", mode="keyword", limit=20)) for stayer in stayers] == 4 * [12]


@pytest.mark.parametrize("whole", [True, False], ids=["user", "memory"])
def test_erasing_from_a_small_project_rewrites_no_file(folder, open_store, whole):
    def identities():
        paths = [*folder.glob("text-index/*/*"), *folder.glob("card-index/*/*.npy")]
        return {path: path.stat().st_ino for path in paths}, (folder / "memtrove.db").stat().st_size

    store = open_store(folder, agent=None)
    fill(store, 200)
    *kept, _ = fill(user := store.for_user("leaver"), 5)
    id = user.add(SECRET).memory.id
    store.flush()
    handle_of(store).storage.scrub()
    before = identities()
    assert (store.purge_user("leaver") if whole else user.purge(id)).complete
    assert traces(folder) == set()
    assert identities() == before
    for reader in (user, open_store(folder, agent=None).for_user("leaver")):
        for memory in kept:
            hits = found(reader, memory.content, mode="keyword", topics=memory.topics)
            assert (memory.content in hits) != whole
            assert (memory in reader.list(topics=memory.topics)) != whole


@pytest.mark.parametrize("syncs", [0, 1, 2])
def test_a_kill_while_rows_are_overwritten_damages_no_index(folder, open_store, syncs):
    with open_store(folder) as store:
        fill(store, 100)
        with_every_field(store.for_user("leaver"))
        store.flush()
    before = sorted(folder.glob("*-index/*"))

    def purge():
        turns = itertools.count()
        os.fsync = lambda _: next(turns) == 2 * syncs and os.kill(os.getpid(), signal.SIGKILL)
        open_store(folder).purge_user("leaver")

    with Child(purge) as child, pytest.raises(EOFError):
        child.result()
    assert traces(folder)
    assert len(found(open_store(folder), "entry", limit=200)) == 100
    assert traces(folder) == set()
    assert sorted(folder.glob("*-index/*")) == before


def test_erasing_a_user_reads_nothing_of_the_others(folder, open_store, monkeypatch):
    store = open_store(folder)
    import_memories(store, io.StringIO('[{"memory": "Imported"}]'))
    for name in "first", "second", "stayer":
        user = store.for_user(name)
        user.archivist.consolidate([user.add(f"Note of {name}").memory.id], f"Summary of {name}")
        user.sessions.activate(f"Task of {name}")
    store.purge_user("first")
    storage, read = handle_of(store).storage, []

    def spy(method):
        return lambda *args, **kwargs: read.extend(found := method(*args, **kwargs)) or found

    for name in "records", "items":
        monkeypatch.setattr(storage, name, spy(getattr(storage, name)))
    assert len(store.purge_user("second").erased) == 2
    assert "Note of second" in repr(read)
    assert not re.search("stayer|receipts", repr(read))


def test_a_users_own_calls_do_not_walk_the_other_users(folder, open_store, monkeypatch):
    store = open_store(folder)
    for name in "ada", "adam", "bob":
        store.for_user(name).add(f"Note of {name}")
    user, named, read = store.for_user("ada"), spaces.named, set()
    monkeypatch.setattr(spaces, "named", lambda cell: read.add(named(cell).project) or named(cell))
    assert [project.memories for project in user.projects()] == [1]
    user.set_timezone("Asia/Tokyo")
    assert read == {user.project}


def test_only_cells_hold_names(folder, open_store):
    """Any other table may keep a copy of a deleted row."""
    user = open_store(folder, agent=f"{STEM}-writer").for_user(STEM)
    user.edit(with_every_field(user), signal=STEM)
    user.add(SECRET, visibility="agent")
    user.working_state.write(SECRET)
    user.sessions.activate(SECRET)
    with contextlib.closing(sqlite3.connect(folder / "memtrove.db")) as db:
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        rows = {name: db.execute(f"SELECT * FROM {name}").fetchall() for (name,) in tables}
    assert [name for name in rows if STEM in repr(rows[name])] == ["cells"]


def test_a_rewrite_leaves_not_even_a_time_or_the_hash_of_a_thread(folder, open_store):
    store = open_store(folder)
    fill(store, 40)
    id = store.add(SECRET, thread=STEM, occurred_at="2019-03-04T05:06:07.089Z").memory.id
    store.flush()
    (card,) = (c for c in handle_of(store).storage.cards(Filter(spaces=None)) if c.thread)
    numbers = card.thread, card.happened
    needles = [n.to_bytes(8, order, signed=True) for n in numbers for order in ("big", "little")]

    def holders():
        return [name for name, data in files(folder).items() if any(x in data for x in needles)]

    assert holders()
    assert store.purge(id).complete
    assert holders() == []


def test_a_large_erasure_gives_the_room_back(folder, open_store):
    store = open_store(folder, embedder=None)
    store.for_user("leaver").add_many({"content": f"{n} " + "word " * 500} for n in range(200))
    kept = fill(store, 5)
    assert store.purge_user("leaver").complete
    assert (folder / "memtrove.db").stat().st_size < 200_000
    assert set(store.list()) == set(kept)


def test_rewriting_the_same_things_uses_their_room_again(folder, open_store):
    store, sizes = open_store(folder, embedder=None), []
    for _ in range(3):
        for length in range(1, 20):
            store.working_state.write("word " * 100 * length)
        handle_of(store).storage.scrub()
        sizes.append((folder / "memtrove.db").stat().st_size)
    assert sizes[1] == sizes[2]


@pytest.mark.parametrize("busy", [False, True])
def test_while_another_process_has_the_store_open(folder, open_store, busy):
    store = open_store(folder)
    fill(store, 40)
    id = store.add(SECRET).memory.id
    store.flush()
    ready, purged, settled, checked = (Event() for _ in range(4))

    def other():
        theirs = open_store(folder)
        assert found(theirs, STEM)[0] == SECRET
        ready.set()
        while not purged.wait(0 if busy else 60):
            theirs.add("Busy", key="busy")
            theirs.flush()
            theirs.search(STEM)
        settled.set()
        checked.wait(60)
        return found(theirs, STEM)

    with Child(other) as child:
        assert ready.wait(60)
        assert store.purge(id).complete
        purged.set()
        assert settled.wait(60)
        assert traces(folder) == set()
        checked.set()
        assert SECRET not in child.result()


@pytest.mark.parametrize("finish", ["flush", "open"])
def test_a_purge_that_cannot_finish_says_so_and_is_finished_later(folder, open_store, finish):
    store = open_store(folder)
    id = store.add(SECRET).memory.id
    with contextlib.closing(sqlite3.connect(folder / "memtrove.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM memory_rows").fetchall()
        with pytest.warns(MemtroveWarning, match="files may still hold its text"):
            assert not waiting.at_most(0.01, lambda: store.purge(id)).complete
        assert contents(open_store(folder)) == []
        assert traces(folder)
    store.flush() if finish == "flush" else open_store(folder)
    assert traces(folder) == set()


def test_a_project_is_purged_with_its_sessions_signals_and_note(folder, open_store):
    store = open_store(folder)
    kept = store.view(project="other").add("Another tenant's").memory
    store.edit(store.add(SECRET).memory.id, signal=STEM)
    store.add(SECRET, visibility="agent")
    store.sessions.activate(SECRET)
    store.working_state.write(SECRET)
    store.flush()
    assert store.view(agent=None).purge_project("atlas").complete
    assert traces(folder) == set()
    assert list(store.view(project="other").list()) == [kept]


def test_what_was_made_from_it_is_erased_and_listed(store):
    task = store.add(SECRET, type="task").memory
    output = store.edit(task.id, output="A finding").output
    summary = store.archivist.consolidate([output.id], "A summary")
    neighbour = store.view(project="other", also_reads="atlas")
    abroad = neighbour.archivist.consolidate([task.id], "A summary in another project")
    store.view(agent="spy").archivist.consolidate(
        [task.id, store.view(agent="spy").add("Mine", visibility="agent").memory.id], "Private"
    )
    purged = store.view(also_reads="other").purge(task.id)
    assert purged.erased == (task.id,)
    assert set(purged.derived) == {output.id, summary.id, abroad.id}
    assert contents(store.view(agent="spy")) == ["Mine"]
    assert contents(neighbour) == []
    for verb in (store.get, store.history, store.restore, store.purge):
        with pytest.raises(NotFound):
            verb(task.id)


def test_what_has_an_origin_of_its_own_outlives_a_purge(store):
    first, second = (store.add(text, type="task").memory.id for text in ("First", "Second"))
    store.add("Known before", type="fact")
    store.edit(second, output="Found by the second")
    for output in "Known before", "Found by the second", "Merged.":
        store.edit(first, output=output)
    store.add("Merged", type="fact")
    assert store.archivist.run().merged
    assert len(store.purge(first).derived) == 1
    assert set(contents(store)) == {"Second", "Known before", "Found by the second", "Merged"}


def test_one_unknown_id_stops_the_whole_purge(store):
    id = store.add(SECRET).memory.id
    with pytest.raises(NotFound):
        store.purge(id, "unknown")
    assert contents(store) == [SECRET]


def test_what_a_purged_memory_superseded_stays_superseded(store):
    chain = [store.add("Version 0").memory.id]
    for n in range(1, 4):
        chain.append(store.add(f"Version {n}", supersedes=chain[-1]).memory.id)
    store.purge(*chain[1:3])
    assert store.get(chain[0]).superseded_by == chain[3]


def test_opening_during_a_purge_does_not_build_the_indexes_again(folder, open_store, monkeypatch):
    store, snapshots = open_store(folder), []
    id = store.add(SECRET).memory.id
    store.flush()
    scrub = storage.SqliteStorage.scrub

    def open_meanwhile(self):
        monkeypatch.setattr(storage.SqliteStorage, "scrub", scrub)
        store.add("Written meanwhile")
        for step in (lambda: open_store(folder), lambda: scrub(self)):
            snapshots.append([*folder.glob("text-index/*"), *folder.glob("vector-index/*")])
            step()

    monkeypatch.setattr(storage.SqliteStorage, "scrub", open_meanwhile)
    assert store.purge(id).complete
    assert snapshots[0] == snapshots[1]
    assert traces(folder) == set()


def test_a_flush_between_erasing_and_scrubbing_hides_no_trace(folder, open_store, monkeypatch):
    """It moves the snapshot past the erasure, and keeps the text in a segment."""
    store, scrub = open_store(folder), TantivyIndex.scrub
    fill(store, 40)
    id = store.add(SECRET).memory.id
    store.flush()
    monkeypatch.setattr(TantivyIndex, "scrub", lambda index: (index.flush(), scrub(index)))
    assert store.purge(id).complete
    assert traces(folder) == set()


def test_a_purge_does_not_move_its_process_onto_a_damaged_keyword_index(folder, open_store):
    store, other = open_store(folder), open_store(folder)
    store.for_user("leaver").add(SECRET)
    assert not found(store, "entry", mode="keyword")
    fill(other, 40)
    other.flush()
    for file in folder.glob("text-index/*/*.term"):
        file.write_bytes(bytes(file.stat().st_size))
    assert store.purge_user("leaver").complete
    assert len(found(store, "entry", mode="keyword", limit=50)) == 40
