"""Ctrl-C, and signal handlers that use the store, at every point where Python could run them."""

import contextlib
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.trials.processes import Child
from memtrove.errors import BackendError
from memtrove.system import waiting
from tests.reliability.helpers import contents, eventually, fill, found

PLUMBING = ("backends", "waiting.py", "forks.py", "contextlib.py", "_pipeline")


@contextlib.contextmanager
def at_a_new_point(seen, handler):
    """Call *handler* at the first point that is not in *seen*, as a signal would.

    Python handles signals as a function starts and after a call into C. Yields a list that says
    whether there was such a point.
    """
    reached = []

    def watch(frame, event, _):
        name = frame.f_code.co_filename
        point = name, frame.f_lineno, event
        is_new = event in ("call", "c_return") and point not in seen
        if is_new and not reached and any(part in name for part in PLUMBING):
            seen.add(point)
            reached.append(point)
            handler()

    sys.setprofile(watch)
    try:
        yield reached
    finally:
        sys.setprofile(None)


def interrupt():
    raise KeyboardInterrupt


def in_a_child(work):
    """A fault here would leave locks held and threads stuck."""
    with Child(work) as child:
        return child.result(300)


def test_after_ctrl_c_a_write_is_whole_or_absent_and_the_store_goes_on(location, open_store):
    def work():
        store, seen, kept = open_store(location), set(), []
        id = store.add("Revision r0", topics="r0").memory.id

        def check():
            memory = store.get(id)
            assert memory.content == f"Revision {memory.topics[0]}"
            assert len(store.history(id)) == memory.version
            assert found(store, memory.topics[0], mode="keyword") == [memory.content]
            store.edit(id, confidence=1 / (1 + memory.version))

        with ThreadPoolExecutor(1) as other:
            reached = True
            while reached:
                n = len(seen) + 1
                try:
                    with at_a_new_point(seen, interrupt) as reached:
                        store.edit(id, content=f"Revision r{n}", topics=f"r{n}")
                        store.search("revision")
                except KeyboardInterrupt as error:
                    kept.append(error)  # A notebook, too, keeps the frames alive.
                other.submit(waiting.at_most, 20, check).result()
            other.submit(store.close).result()
        return len(kept)

    assert in_a_child(work) > 50


def test_a_signal_handler_can_close_the_store_during_any_call(folder, open_store):
    def work():
        seen, acknowledged, reached = set(), [], True
        while reached:
            store = open_store(folder, embedder=None)
            with contextlib.suppress(BackendError), at_a_new_point(seen, store.close) as reached:
                acknowledged.append(store.add(f"Entry {len(seen)}").memory.content)
                store.search("entry", limit=1)
            store.close()
        assert contents(open_store(folder)) == sorted(acknowledged)
        return len(seen)

    assert in_a_child(work) > 50


def test_a_signal_handler_does_not_wait_for_a_build_that_waits_for_its_search(folder, open_store):
    def work():
        store = open_store(folder, embedder=None)
        fill(store, 600)
        store.close()
        for index in folder.glob("text-index/*"):
            index.rename(index.with_name("out-of-the-way"))
        store, before = open_store(folder, embedder=None), threading.active_count()

        def close_once_the_build_has_begun(frame, *_):
            if threading.active_count() > before and frame.f_code.co_name == "apply":
                sys.setprofile(None)
                eventually(lambda: any(folder.glob("text-index/[0-9]*")))
                store.close()

        sys.setprofile(close_once_the_build_has_begun)
        with pytest.raises(BackendError, match="closed"):
            store.search("entry")

    in_a_child(work)


@pytest.mark.parametrize("backend", ["memory", "folder"])
def test_a_signal_handler_that_writes_is_refused_or_served(request, backend, open_store):
    def work():
        store, seen = open_store(request.getfixturevalue(f"{backend}_location")), set()
        acknowledged, refusals = [], set()

        def write():
            try:
                acknowledged.append(store.add(f"Entry {len(acknowledged)}").memory.content)
            except BackendError as error:
                refusals.add(str(error).partition(" is held by ")[2])

        while True:
            with at_a_new_point(seen, write) as reached:
                store.add("Again")
            if not reached:
                assert contents(store) == sorted(["Again", *acknowledged])
                return refusals

    (refusal,) = in_a_child(work)
    assert "in a signal handler" in refusal
