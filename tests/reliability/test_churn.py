"""Erasure from a store whose rows have been through everything, checked in every byte of it."""

import contextlib
import random
import re
import shutil
import sqlite3
import zlib

import attrs
import numpy as np
import pytest
import tantivy

from benchmarks.trials.processes import Child, Event, files
from memtrove.backends import blinding
from memtrove.backends.indexes import TantivyIndex, card_files, catalogue_files
from memtrove.backends.sqlite import SqliteStorage, cells
from memtrove.backends.sqlite.labels import Labels
from memtrove.engine.labels import of as labels_of
from memtrove.model import precision
from memtrove.model.filters import Filter, is_store_wide
from memtrove.store import handle_of
from tests.reliability.helpers import space_keys

pytestmark = pytest.mark.filterwarnings("ignore::memtrove.errors.MemtroveWarning")

USERS = 14
MARK = re.compile(rb"zq\d+qz")


def unanswering(messages, related):
    raise TimeoutError("No answer")


@attrs.define
class Held:
    """A memory, and the marks in all of its versions."""

    id: str
    marks: set[str]
    thread: str | None = None
    sources: tuple[str, ...] = ()
    is_hidden: bool = False


class Churn:
    """Every text, name and value is a mark of its own, which says whose it is."""

    def __init__(self, folder, store, seed):
        self.folder, self.store, self.chance = folder, store, random.Random(seed)
        self.serials = iter(range(10**6))
        self.memories, self.others = {}, {}
        self.erased = set()
        for _ in range(USERS):
            self.join()

    def join(self):
        name = self.mark(marks := set())
        self.memories[name], self.others[name] = [], marks

    def mark(self, marks):
        marks.add(mark := f"zq{next(self.serials)}qz")
        return mark

    def text(self, marks):
        words = self.chance.choice([1, 3, 10, 40, 40, 150, 900])
        return " ".join([f"{self.mark(marks)} word"] * self.chance.randint(1, words))

    def add(self, name, user):
        marks = set()
        given = {field: self.mark(marks) for field in ("author", "key", "topics", "domain")}
        visibility = self.chance.choice(["project", "project", "agent"])
        metadata = {self.mark(marks): self.mark(marks)}
        added = user.add(self.text(marks), metadata=metadata, visibility=visibility, **given)
        self.memories[name].append(Held(added.memory.id, marks))

    def talk(self, name, user):
        thread, marks = self.mark(self.others[name]), [set(), set(), set()]
        user.add_messages([("user", self.text(each)) for each in marks], thread=thread)
        for memory in user.list(thread=thread):
            own = {memory.content.split()[0]}
            self.memories[name].append(Held(memory.id, own, thread))

    def change(self, name, user):
        held = self.chance.choice(self.memories[name])
        if held.is_hidden or self.chance.random() < 0.2:
            (user.restore if held.is_hidden else user.forget)(held.id)
            held.is_hidden ^= True
        elif self.chance.random() < 0.8 or user.get(held.id).visibility == "agent":
            user.edit(held.id, content=self.text(held.marks))
        else:
            user.edit(held.id, signal=self.mark(self.others[name]))

    def summarise(self, name, user):
        held = self.chance.choice(self.memories[name])
        if not held.is_hidden:
            summary = user.archivist.consolidate([held.id], self.text(marks := set()))
            self.memories[name].append(Held(summary.id, marks, sources=(held.id,)))

    def note(self, name, user):
        user.working_state.write(self.text(self.others[name])[:19_000])
        user.sessions.activate(self.text(self.others[name])[:2_000])

    def run(self, steps):
        verbs = 4 * [self.add] + 6 * [self.change] + [self.talk, self.summarise, self.note]
        for step in range(steps):
            name = self.chance.choice(list(self.memories))
            verb = self.chance.choice(verbs) if self.memories[name] else self.add
            verb(name, self.store.for_user(name))
            if step % 60 == 30:  # The store's own flush would insist on the pending extractions.
                for part in handle_of(self.store).core.backend.parts:
                    part.flush()

    def erase(self, how):
        """Erase a user, a thread or some memories, and return what is left of them."""
        talkers = [n for n, held in self.memories.items() if any(h.thread for h in held)]
        name = self.chance.choice(talkers)
        user, held = self.store.for_user(name), self.memories[name]
        keys, before = space_keys(self.folder), self.derived()
        if how == "user":
            purged, gone = self.store.purge_user(name), self.memories.pop(name)
            self.erased |= self.others.pop(name)
            self.join()
        else:
            thread = next(each.thread for each in held if each.thread)
            gone = [each for each in held if each.thread == thread]
            if how == "thread":
                purged = user.purge_thread(thread)
            else:
                gone = self.chance.sample(held, len(held) // 3 + 1)
                purged = user.purge(*(each.id for each in gone))
            for each in held:
                if each not in gone and any(source.id in each.sources for source in gone):
                    gone.append(each)
            held[:] = [each for each in held if each not in gone]
        assert purged.complete
        assert {*purged.erased, *purged.derived} == {each.id for each in gone}
        marks = set().union(*(each.marks for each in gone))
        self.erased |= marks
        return self.remains(
            marks, keys, *(a - b for a, b in zip(before, self.derived(), strict=True))
        )

    def derived(self):
        """The labels of all memories, and the bytes of their vectors."""
        storage = handle_of(self.store).storage
        records = storage.records(Filter(spaces=None, hidden=None))
        labels = {x for record in records for x in labels_of(record) if not is_store_wide(x)}
        vectors = storage.vectors(Filter(spaces=None, hidden=None)).values()
        return labels, {precision.packed(each) or each.tobytes() for each in vectors}

    def remains(self, marks, keys, labels, vectors):
        """What the files still tell: in plain bytes, as a hash, or as a hash with its key."""
        held, left = files(self.folder), set()
        everything = b"".join(held.values())
        keys = [key for key in keys.values() if key in everything]
        database = held["memtrove.db"] + held.get("memtrove.db-wal", b"")
        blinded = {blinding.label(key, label) for key in keys for label in labels}
        if self.erased & {mark.decode() for mark in MARK.findall(everything)}:
            left.add("text")
        if any(vector in database for vector in vectors):
            left.add("vectors")
        if holds_any(database, "<i8", labels) or holds_any(database, ">i8", blinded):
            left.add("labels")
        for name, data in held.items():
            if re.fullmatch(r"card-index/.*/labels.npy", name) and holds_any(data, "<i8", labels):
                left.add("cards")
            codes = np.frombuffer(data, np.uint32) if name.endswith("terms.u32") else []
            if np.isin([zlib.crc32(mark.encode()) for mark in marks], codes).any():
                left.add("cards")
        copy = self.folder.with_name("copy")  # tantivy compresses its terms, so it is asked.
        for name in (name for name in held if name.startswith("text-index/")):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            (copy / name).write_bytes(held[name])
        for meta in copy.glob("text-index/*/meta.json"):
            searcher = tantivy.Index.open(str(meta.parent)).searcher()
            terms = [*marks, *(blinding.term(key, mark) for key in keys for mark in marks)]
            if any(searcher.doc_freq("terms", term) for term in terms):
                left.add("terms")
        shutil.rmtree(copy, ignore_errors=True)
        return left

    def check_the_rest(self):
        for name, held in self.memories.items():
            user = self.store.for_user(name)
            for each in (each for each in held if not each.is_hidden):
                memory = user.get(each.id)
                mark = memory.content.split()[0]
                assert mark in each.marks
                hits = user.search(mark, mode="keyword", topics=memory.topics or None).hits
                assert each.id in [hit.memory.id for hit in hits]


def holds_any(data, dtype, numbers):
    """Whether one of the 64-bit *numbers* is in *data*, at any offset."""
    wanted, is_ending = np.array(list(numbers), np.int64), np.zeros(2**20, bool)
    is_ending[wanted % len(is_ending)] = True
    shifted = (np.frombuffer(data, dtype, (len(data) - at) // 8, at) for at in range(8))
    return any(np.isin(each[is_ending[each % len(is_ending)]], wanted).any() for each in shifted)


def rounds(churn):
    """What each erasure leaves. In the end one user has so much that the store is rewritten."""
    churn.run(300)
    for how in ("user", "memories", "thread", "user"):
        churn.run(60)
        yield churn.erase(how)
    name, rest = next(iter(churn.memories)), churn.memories
    churn.memories = {name: rest[name]}
    churn.run(200)
    yield churn.erase("memories")
    churn.memories |= rest
    churn.run(60)
    yield churn.erase("user")


@pytest.fixture
def churn(folder, open_store):
    options = {"extractor": unanswering, "defer_extraction": True}
    return lambda seed: Churn(folder, open_store(folder, **options), seed)


@contextlib.contextmanager
def a_reader(folder, open_store):
    ready, done = Event(), Event()

    def read():
        store = open_store(folder)
        while not done.wait(0.05):
            for project in store.projects(whole_store=True)[:3]:
                store.view(project=project.name).search("word")
            ready.set()

    with Child(read) as child:
        assert ready.wait(60)
        yield
        done.set()
        child.result()


@pytest.mark.parametrize("seed", [1, 2], ids=["alone", "beside another process"])
def test_nothing_is_left_of_what_was_erased_and_all_of_the_rest(folder, open_store, churn, seed):
    with a_reader(folder, open_store) if seed == 2 else contextlib.nullcontext():
        churn = churn(seed)
        assert list(rounds(churn)) == 6 * [set()]
        churn.check_the_rest()


def delete_cells(heap, *doomed):
    """As any other table would, with `secure_delete`."""
    heap._db.executemany("DELETE FROM cells WHERE cell = ?", [(cell,) for cell in doomed])


@pytest.mark.parametrize("is_weakened", [False, True], ids=["overwritten", "deleted"])
def test_no_copy_of_a_cell_stays_however_many_come_and_go(folder, monkeypatch, is_weakened):
    if is_weakened:
        monkeypatch.setattr(cells.Cells, "free", delete_cells)
    SqliteStorage(folder).close()
    chance, held, file = random.Random(0), [], folder / "memtrove.db"
    with contextlib.closing(sqlite3.connect(file)) as db:
        db.execute("PRAGMA secure_delete = ON")
        heap = cells.Cells(db)
        for step in range(30_000):
            mark = f"zq{step}qz"
            data = cells.padded(mark * int(chance.lognormvariate(3, 1.4) + 1))
            if len(held) < 50 or chance.random() < 0.5:
                held.append((heap.add(data), mark))
            else:
                cell, _ = held.pop(chance.randrange(len(held)))
                if chance.random() < 0.5:
                    held.append((heap.replace(cell, data), mark))
                else:
                    heap.free(cell)
            if step == 10_000:
                cells.drop_free(db)
                db.commit()
                db.execute("VACUUM")
        db.commit()
    left = {mark.decode() for mark in MARK.findall(file.read_bytes())}
    assert bool(left - {mark for _, mark in held}) == is_weakened


WEAKENINGS = {
    "cells are not zeroed": (cells.Cells, "free", lambda *_: None, "vectors"),
    "the log stays": (SqliteStorage, "_empty_log", lambda *_: None, "text"),
    "keys stay": (Labels, "change_key", lambda *_: [], "terms"),
    "labels are not blinded": (blinding, "label", lambda key, label: label, "labels"),
    "the keyword index stays": (TantivyIndex, "_renew_if", lambda *_: None, "terms"),
    "cards stay": (card_files, "patches", lambda *_: {}, "cards"),
    "cards' labels stay": (catalogue_files, "patches", lambda *_: {}, "cards"),
}


@pytest.mark.parametrize("weakening", WEAKENINGS)
def test_the_check_notices_weaker_scrubbing(churn, monkeypatch, weakening):
    *change, expected = WEAKENINGS[weakening]
    monkeypatch.setattr(*change)
    assert any(expected in left for left in rounds(churn(1)))
