"""An embedder that fails, dawdles or lies harms nothing."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from memtrove.errors import BackendError, MemtroveWarning
from memtrove.testing import HashEmbedder
from memtrove.vectors import embedding
from tests.reliability.helpers import contents, fill, found
from tests.vectors.test_deferring import eventually


class Unreliable(HashEmbedder):
    """Passes its rows through `fault`, for calls in which some text contains `trigger`."""

    fault, trigger = None, ""

    def embed(self, texts, *, purpose):
        rows = super().embed(texts, purpose=purpose)
        return self.fault(rows) if self.fault and any(self.trigger in t for t in texts) else rows


@pytest.fixture
def embedder():
    return Unreliable()


@pytest.fixture(autouse=True)
def watch(monkeypatch):
    """Time passes only in `sleep`, and at once. On a busy machine any real failure is slow."""
    watch = SimpleNamespace(now=0.0, monotonic=lambda: watch.now)
    watch.sleep = lambda seconds: setattr(watch, "now", watch.now + seconds)
    monkeypatch.setattr(embedding, "time", watch)
    return watch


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
    assert len(warnings) == 1
    for upkeep in (store.flush, store.reindex):
        with pytest.raises(BackendError, match="embedder"):
            upkeep()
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


@pytest.mark.parametrize("upkeep", ["flush", "reindex"])
def test_upkeep_does_not_wait_out_the_rest_after_a_slow_failure(store, embedder, watch, upkeep):
    embedder.fault = lambda rows: watch.sleep(10) or crash(rows)
    with pytest.warns(MemtroveWarning):
        store.add("Written in the dark")
    embedder.fault = None
    store.add("Written during the rest")
    assert store.stats().without_vectors == 2
    getattr(store, upkeep)()
    assert store.stats().without_vectors == 0


def refusal(kind=Exception, message="No", **attributes):
    error = kind(message)
    vars(error).update(attributes)
    return error


def refusing(error, times):
    """A fault for that many batches. Single texts get through, as under a limit on tokens."""
    left = [error] * times

    def fault(rows):
        if left and len(rows) > 1:
            raise left.pop()
        return rows

    return fault


@pytest.mark.parametrize(
    "error",
    [
        refusal(status_code=429),
        refusal(response=SimpleNamespace(status_code=503)),
        refusal(type("RateLimitError", (Exception,), {})),
        refusal(RuntimeError, "429"),
        refusal(message="Error code: 429 - slow down"),
    ],
)
def test_a_throttled_service_is_left_alone_for_a_while(open_store, embedder, watch, error):
    store, embedder.fault = open_store("memory://"), refusing(error, 1)
    with pytest.warns(MemtroveWarning):
        fill(store, 300)
    assert found(store, "entry 17")[0].startswith("Entry 17 ")
    assert len(embedder.calls) == 1
    watch.sleep(60)
    store.add("Written once the service answers again")
    eventually(lambda: store.stats().without_vectors < 300)


def test_a_flush_waits_as_long_as_the_service_asks(store, embedder, watch):
    response = SimpleNamespace(status_code=429, headers={"Retry-After": "7"})
    embedder.fault = refusing(refusal(response=response), 3)
    with pytest.warns(MemtroveWarning):
        fill(store, 20)
    store.flush()
    assert (watch.now, len(embedder.calls), store.stats().without_vectors) == (14, 4, 0)


def test_a_flush_gives_up_on_a_service_that_stays_throttled(store, embedder):
    embedder.fault = refusing(refusal(message="Slow down", status_code=429), 1_000)
    with pytest.warns(MemtroveWarning):
        fill(store, 20)
    with pytest.raises(BackendError, match="Slow down"):
        store.flush()
    assert len(embedder.calls) < 10


def test_a_bad_request_is_halved_whatever_its_message_quotes(store, embedder):
    error = refusal(message="Cannot read 'rate limit'", status_code=400)
    embedder.fault, embedder.trigger = refusing(error, 1_000), "Entry 7 "
    with pytest.warns(MemtroveWarning):
        fill(store, 20)
    assert store.stats().without_vectors == 0


def test_halving_stops_when_nothing_gets_through(open_store, embedder):
    embedder.fault, embedder.trigger = crash, "Entry"
    with pytest.warns(MemtroveWarning):
        fill(open_store("memory://"), 500)
    assert len(embedder.calls) < 32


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
    store.search("older")
    eventually(lambda: store.stats().without_vectors == 70)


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
