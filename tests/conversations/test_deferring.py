import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memtrove import MemoryStore
from memtrove.errors import BackendError, InvalidInput, MemtroveWarning
from memtrove.extraction import Fact
from memtrove.system.background import Background


class Extractor:
    """Waits for `go`, and then fails as often as it is told to."""

    def __init__(self):
        self.begun, self.go, self.calls, self.failures = threading.Event(), threading.Event(), [], 0
        self.go.set()

    def __call__(self, messages, related):
        self.calls.append(messages[0].content)
        self.begun.set()
        assert self.go.wait(30)
        if len(self.calls) <= self.failures:
            raise TimeoutError("No answer")
        return [Fact(f"Said {messages[0].content}")]


@pytest.fixture
def extractor():
    return Extractor()


@pytest.fixture
def deferring(open_store, extractor):
    options = {"extractor": extractor, "defer_extraction": True}
    return lambda location, **more: open_store(location, **options | more)


@pytest.fixture
def only_flush(monkeypatch):
    monkeypatch.setattr(Background, "nudge", lambda self, leisurely=False: None)


def say(store, text):
    return store.add_messages([("user", text)], thread="t", append=True)


def facts(store):
    return [memory.content for memory in store.list(types="fact", order="oldest")]


def test_the_call_returns_first_and_flush_waits(location, deferring, extractor):
    store = deferring(location)
    ada = store.for_user("ada")
    extractor.go.clear()
    assert say(ada, "tea").facts == []
    assert extractor.begun.wait(30)
    threading.Timer(0.2, extractor.go.set).start()
    store.flush()
    assert (facts(ada), facts(store), extractor.calls) == (["Said tea"], [], ["tea"])
    assert next(ada.list(types="fact")).agent == "planner"


def test_close_keeps_the_answer_and_the_next_opening_does_the_rest(
    shared_location, deferring, extractor
):
    store = deferring(shared_location)
    extractor.go.clear()
    say(store, "tea"), say(store, "milk")
    assert extractor.begun.wait(30)
    threading.Timer(0.3, extractor.go.set).start()
    store.close()
    extractor.begun.clear()
    store = deferring(shared_location)
    assert extractor.begun.wait(30)
    store.flush()
    assert (facts(store), extractor.calls) == (["Said tea", "Said milk"], ["tea", "milk"])


def test_the_job_of_a_killed_process_is_taken_over(shared_location, deferring, clock):
    program = """
import os, sys, memtrove, memtrove.testing
store = memtrove.MemoryStore.open(
    sys.argv[1], project="atlas", embedder=None, clock=memtrove.testing.FakeClock(),
    extractor=lambda *_: os._exit(9), defer_extraction=True,
)
store.add_messages([("user", "tea")], thread="t")
store.flush()
"""
    assert subprocess.run([sys.executable, "-c", program, shared_location]).returncode == 9
    clock.advance(minutes=3)
    store = deferring(shared_location)
    store.flush()
    assert facts(store) == ["Said tea"]


def test_several_stores_do_each_job_once_and_in_order(shared_location, deferring, extractor):
    stores, texts = [deferring(shared_location) for _ in range(3)], list("abcdefghi")
    for store, text in zip(stores * 3, texts, strict=True):
        say(store, text)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(MemoryStore.flush, stores))
    assert extractor.calls == texts
    assert facts(stores[0]) == [f"Said {text}" for text in texts]


def test_a_slow_job_that_was_taken_over_stores_nothing(
    shared_location, deferring, extractor, clock
):
    slow = deferring(shared_location)
    quick = deferring(shared_location, extractor=lambda *_: [Fact("Drinks tea")])
    extractor.go.clear()
    say(slow, "tea")
    assert extractor.begun.wait(30)
    clock.advance(minutes=3)
    quick.flush()
    extractor.go.set()
    slow.close()
    assert facts(quick) == ["Drinks tea"]


def test_a_failure_is_retried_in_the_background(location, deferring, extractor, clock):
    store, extractor.failures = deferring(location), 1
    say(store, "tea")
    while len(extractor.calls) < 2:
        extractor.begun.clear()
        extractor.begun.wait(0.3)
        clock.advance(seconds=3)
    store.flush()
    assert (facts(store), extractor.calls) == (["Said tea"], ["tea", "tea"])


@pytest.mark.usefixtures("only_flush")
def test_retries_end_and_hold_up_no_other_user(location, deferring, extractor):
    store, extractor.failures = deferring(location), 1
    (message,) = say(store, "tea").messages
    say(store, "milk"), say(store.for_user("bob"), "coffee")
    for _ in range(5):
        with pytest.raises(BackendError, match="No answer"):
            store.flush()
        assert (facts(store), facts(store.for_user("bob"))) == ([], ["Said coffee"])
        extractor.failures = 7
    with pytest.warns(MemtroveWarning, match=message.id), pytest.raises(BackendError):
        store.flush()
    store.flush()
    assert (facts(store), extractor.calls.count("tea")) == (["Said milk"], 6)


@pytest.mark.parametrize("is_under_way", [False, True])
@pytest.mark.parametrize("verb", ["forget_thread", "purge_thread", "purge_user"])
def test_what_is_deleted_gives_no_facts(
    location, deferring, extractor, request, verb, is_under_way
):
    if not is_under_way:
        request.getfixturevalue("only_flush")
    store = deferring(location)
    ada = store.for_user("ada")
    extractor.go.clear()
    say(ada, "tea")
    assert not is_under_way or extractor.begun.wait(30)
    store.purge_user("ada") if verb == "purge_user" else getattr(ada, verb)("t")
    extractor.go.set()
    store.flush()
    assert (list(ada.list()), len(extractor.calls)) == ([], is_under_way)


@pytest.mark.usefixtures("only_flush")
def test_another_programs_extractor_is_shown_nothing(shared_location, deferring, extractor):
    say(deferring(shared_location), "tea")
    deferring(shared_location, project="other").flush()
    assert extractor.calls == []


def test_it_needs_an_extractor(open_store):
    with pytest.raises(InvalidInput, match="needs an extractor"):
        open_store("memory://", defer_extraction=True)
