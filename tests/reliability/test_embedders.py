"""An embedder that fails, dawdles or lies harms nothing."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from memtrove.engine import embedding
from memtrove.errors import BackendError, MemtroveWarning
from memtrove.testing import HashEmbedder
from tests.reliability.helpers import contents, fill, found


class Unreliable(HashEmbedder):
    """Passes its rows through `fault`, for calls in which some text contains `trigger`."""

    fault, trigger = None, ""

    def embed(self, texts, *, purpose):
        rows = super().embed(texts, purpose=purpose)
        return self.fault(rows) if self.fault and any(self.trigger in t for t in texts) else rows


@pytest.fixture
def embedder(monkeypatch):
    monkeypatch.setattr(embedding, "_REST_FACTOR", 0)  # on a busy machine any failure is slow
    return Unreliable()


def crash(rows):
    raise ConnectionError("no answer")


FAULTS = {
    "exception": crash,
    "NaN": lambda rows: rows * np.nan,
    "infinity": lambda rows: rows + np.inf,
    "too narrow": lambda rows: rows[:, 1:],
    "too few": lambda rows: rows[1:],
    "flat": lambda rows: rows.ravel(),
    "nothing": lambda rows: None,
    "text": lambda rows: [["a"] * len(row) for row in rows],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_writes_and_searches_go_on_and_vectors_come_later(store, embedder, fault):
    edited = store.add("Old wording").memory
    embedder.fault = FAULTS[fault]
    with pytest.warns(MemtroveWarning, match="keywords alone") as warnings:  # noqa: PT031
        store.add("Written in the dark")
        store.edit(edited.id, content="New phrasing")
        assert found(store, "dark") == ["Written in the dark"]
        store.flush()
    assert len(warnings) == 1
    assert store.stats().without_vectors == 2
    with pytest.raises(BackendError, match="embedder"):
        store.search("dark", mode="semantic")
    embedder.fault = None
    assert found(store, "new phrasing", mode="semantic")[0] == "New phrasing"
    assert store.stats().without_vectors == 0


def test_an_embedder_that_is_down_is_not_asked_about_each_text(store, embedder):
    embedder.fault = crash
    with pytest.warns(MemtroveWarning):
        fill(store, 300)
    assert len(embedder.calls) == 2


@pytest.mark.parametrize("fault", ["exception", "NaN"])
def test_one_bad_text_costs_the_others_nothing(store, embedder, fault):
    embedder.fault, embedder.trigger = FAULTS[fault], "Entry 17 "
    with pytest.warns(MemtroveWarning):
        fill(store, 40)
    assert store.stats().without_vectors == 1

    store.search("entry")
    embedder.calls.clear()
    store.search("subject")
    assert embedder.calls == [("query", ["subject"])]

    embedder.fault = None
    store.flush()
    assert store.stats().without_vectors == 0


def test_many_bad_texts_do_not_keep_older_memories_from_their_vectors(store, embedder):
    embedder.fault = crash
    with pytest.warns(MemtroveWarning):
        store.add("An older one")
    embedder.trigger = "Entry"
    fill(store, 70)
    for _ in range(2):
        store.search("older")
    assert store.stats().without_vectors == 70


def test_a_model_that_changes_its_size_is_not_believed(store, embedder):
    store.search(store.add("The first").memory.content)
    embedder.dimensions = 64
    with pytest.warns(MemtroveWarning):
        store.add("The second")
    embedder.dimensions = 256
    assert sorted(found(store, "first second", mode="semantic")) == ["The first", "The second"]


def test_a_model_that_cannot_tell_its_size_stops_no_write(shared_location, open_store, embedder):
    class Unloadable:
        id = embedder.id
        dimensions = property(crash)

        def embed(self, texts, *, purpose):
            crash(texts)

    open_store(shared_location).add("The first")
    store = open_store(shared_location, embedder=Unloadable())
    with pytest.warns(MemtroveWarning):
        store.add("The second")
    assert contents(store) == ["The first", "The second"]


def test_reindexing_with_a_broken_model_keeps_the_old_vectors(store):
    store.add("The first")
    broken = Unreliable(64)
    broken.fault = crash
    with pytest.raises(BackendError, match="no answer"):
        store.reindex(embedder=broken)
    assert (store.stats().embedder, store.stats().without_vectors) == ("memtrove-hash-256", 0)


@pytest.mark.parametrize("verb", ["add", "edit", "search"])
def test_a_slow_embedder_holds_up_nobody(store, embedder, verb):
    id = store.add("The first").memory.id
    entered, released = threading.Event(), threading.Event()

    def dawdle(rows):
        entered.set()
        assert released.wait(60)
        return rows

    embedder.fault, embedder.trigger = dawdle, "Slow"
    call = (lambda text: store.edit(id, content=text)) if verb == "edit" else getattr(store, verb)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(call, "Slow")
        assert entered.wait(60)
        store.add("Quick")
        assert found(store, "quick")[0] == "Quick"
        store.flush()
        assert not slow.done()
        released.set()
        slow.result()


def test_a_vector_of_the_old_model_never_lands_after_a_change_of_model(store, embedder):
    store.add("The first")

    def change_model(rows):
        embedder.fault = None
        store.reindex(embedder=HashEmbedder(64))
        return rows

    embedder.fault = change_model
    store.add("The second")
    assert sorted(found(store, "first second", mode="semantic")) == ["The first", "The second"]
