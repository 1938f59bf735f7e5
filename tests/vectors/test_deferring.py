"""Writes that do not wait for their vectors."""

import asyncio
import queue
import subprocess
import sys
import threading
import time

import pytest

from memtrove import AsyncMemoryStore, MemoryStore
from memtrove.engine.core import Core
from memtrove.errors import InvalidInput, MemtroveWarning
from memtrove.system import background
from memtrove.testing import HashEmbedder
from tests.looking import ids


class Held(HashEmbedder):
    """Embeds no document until it is let go."""

    def __init__(self):
        super().__init__()
        self.asked, self.go = threading.Event(), threading.Event()

    def embed(self, texts, *, purpose):
        if purpose == "document":
            self.asked.set()
            assert self.go.wait(60)
        return super().embed(texts, purpose=purpose)


def lacking(store):
    findings = store.archivist.audit()
    return {id for each in findings if each.kind == "missing_vector" for id in each.memory_ids}


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def documents(embedder):
    return [text for purpose, texts in embedder.calls if purpose == "document" for text in texts]


def test_an_add_is_found_by_keywords_at_once_and_its_vector_follows_unasked(location, open_store):
    store = open_store(location, embedder=(embedder := Held()), defer_embedding=True)
    apple = store.add("apple").memory
    pear = store.for_user("ann").add("pear").memory
    assert ids(store.search("apple", mode="keyword")) == [apple.id]
    assert lacking(store) == {apple.id}
    embedder.go.set()
    eventually(lambda: not lacking(store) and not lacking(store.for_user("ann")))
    assert ids(store.for_user("ann").search("pear", mode="semantic")) == [pear.id]
    assert (store.get(apple.id), len(store.history(apple.id))) == (apple, 1)


def test_an_edit_or_a_purge_during_embedding_wins(location, open_store):
    store = open_store(location, embedder=(embedder := Held()), defer_embedding=True)
    apple, pear = (
        each.data.memory for each in store.add_many([{"content": "apple"}, {"content": "pear"}])
    )
    assert embedder.asked.wait(60)
    store.edit(apple.id, content="plum")
    store.purge(pear.id)
    embedder.go.set()
    eventually(lambda: not lacking(store))
    assert [memory.content for memory in store.list()] == ["plum"]
    assert documents(embedder)[-1] == "plum"


def test_close_does_not_wait_and_the_next_process_makes_the_vector(shared_location, open_store):
    store = open_store(shared_location, embedder=(embedder := Held()), defer_embedding=True)
    apple = store.add("apple").memory
    assert embedder.asked.wait(60)
    store.close()
    embedder.go.set()
    assert ids(open_store(shared_location).search("apple", mode="semantic")) == [apple.id]


def test_a_program_that_ends_without_closing_embeds_nothing(folder_location):
    code = f"""
import memtrove, memtrove.testing, threading
class Endless(memtrove.testing.HashEmbedder):
    def embed(self, texts, *, purpose):
        threading.Event().wait()
memtrove.MemoryStore.open({folder_location!r}, embedder=Endless(), defer_embedding=True).add("a")
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
    with MemoryStore.open(folder_location, embedder=None) as store:
        assert [memory.content for memory in store.list()] == ["a"]


def test_a_text_that_is_rejected_holds_up_no_other(open_store):
    class Picky(HashEmbedder):
        def embed(self, texts, *, purpose):
            if "bad" in texts:
                raise ValueError("no")
            return super().embed(texts, purpose=purpose)

    store = open_store("memory://", embedder=Picky(), defer_embedding=True)

    def add_and_wait():
        *_, bad = store.add_many({"content": text} for text in [*map(str, range(70)), "bad"])
        eventually(lambda: lacking(store) == {bad.data.memory.id})

    with pytest.warns(MemtroveWarning):
        add_and_wait()


def test_a_text_that_timed_out_once_still_gets_its_vector(open_store):
    failures = [TimeoutError("timed out")]

    class Flaky(HashEmbedder):
        def embed(self, texts, *, purpose):
            if "tea" in texts and failures:
                raise failures.pop()
            return super().embed(texts, purpose=purpose)

    store = open_store("memory://", embedder=Flaky(), defer_embedding=True)

    def add_and_wait():
        store.add("tea")
        eventually(lambda: not lacking(store))

    with pytest.warns(MemtroveWarning):
        add_and_wait()


def test_each_short_process_that_searches_takes_a_step(folder_location, open_store, monkeypatch):
    monkeypatch.setattr(background, "_PAUSE_SECONDS", 5)
    bare, left = open_store(folder_location, embedder=None), []
    bare.add_many({"content": f"{n} " + "word " * 2_000} for n in range(3))
    for _ in range(3):
        with open_store(folder_location) as store:
            store.search("word")
        left.append(bare.stats().without_vectors)
    assert left == [2, 1, 0]


def test_a_process_with_a_model_works_off_a_backlog_unasked(shared_location, open_store):
    bare = open_store(shared_location, embedder=None)
    bare.add_many({"content": f"Entry {n}"} for n in range(150))
    open_store(shared_location)
    eventually(lambda: not bare.stats().without_vectors)


def test_a_search_finds_what_was_just_added_and_commits_nothing(location, open_store, monkeypatch):
    store, committers = open_store(location, defer_embedding=True), set()
    apple = store.for_user("ann").add("apple").memory
    store.add_many({"content": f"Someone else's entry {n}"} for n in range(150))
    commit = Core.commit
    monkeypatch.setattr(
        Core, "commit", lambda *args: committers.add(threading.current_thread()) or commit(*args)
    )
    assert ids(store.for_user("ann").search("apple", mode="semantic")) == [apple.id]
    assert threading.current_thread() not in committers


def test_a_search_or_a_flush_during_a_step_embeds_nothing_twice(open_store):
    store = open_store("memory://", embedder=(embedder := Held()), defer_embedding=True)
    apple = store.add("apple").memory
    assert embedder.asked.wait(60)
    assert ids(store.search("apple")) == [apple.id]
    threading.Timer(0.1, embedder.go.set).start()
    store.flush()
    assert documents(embedder) == ["apple"]


def test_an_asynchronous_embedder_is_awaited_on_its_loop():
    class Awaited(HashEmbedder):
        async def embed(self, texts, *, purpose):
            return super().embed(texts, purpose=purpose)

    async def main(embedder):
        opening = AsyncMemoryStore.open("memory://", embedder=embedder, defer_embedding=True)
        async with opening as store:
            await store.add("apple")
            await asyncio.to_thread(eventually, lambda: documents(embedder))

    asyncio.run(main(embedder := Awaited()))
    assert documents(embedder) == ["apple"]


def test_the_option_is_true_or_false():
    with pytest.raises(InvalidInput, match="defer_embedding"):
        MemoryStore.open("memory://", defer_embedding="no")


@pytest.mark.parametrize(("nudged_pauses", "expected"), [(0, 1), (3, 4), (100, 8)])
def test_a_step_waits_for_a_burst_of_writes_but_not_for_ever(monkeypatch, nudged_pauses, expected):
    pauses, steps = [], queue.SimpleQueue()

    def pause(condition, seconds):
        pauses.append(seconds)
        if len(pauses) <= nudged_pauses:
            later.nudge()

    later = background.Background(lambda: steps.put(len(pauses)))
    monkeypatch.setattr(later._changed, "wait_for", pause)
    later.nudge()
    assert steps.get(timeout=30) == expected
