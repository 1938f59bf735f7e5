"""Input over a limit is refused at once, and below it work grows about linearly."""

import itertools
import resource
import sys
import tracemalloc
from pathlib import Path

import pytest

from benchmarks.trials import growth
from benchmarks.trials.processes import elsewhere
from memtrove.errors import InvalidInput
from memtrove.model.limits import Limits

MEGABYTE = 2**20


def endless():
    return (f"name{n}" for n in itertools.count())


def nested(depth, width):
    """Small in memory, as its parts are shared, but of `width ** depth` values."""
    value = "leaf"
    for _ in range(depth):
        value = dict.fromkeys(map(str, range(width)), value)
    return value


def oversized(store, task, huge):
    """By the field that the error must name, the calls that are over its limit."""
    names = ("content", "topics", "macro_topics", "domain", "author", "thread", "key", "type")
    for field in (*names, "supersedes", "occurred_at", "expires_at", "visibility"):
        yield field, lambda field=field: store.add(**{"content": "Text", field: huge})
    for field in ("content", "add_steps", "set_summary", "output", "signal", "ref", "add_topics"):
        yield field, lambda field=field: store.edit(task, **{field: huge})
    for field in ("query", "topics", "domain", "author", "thread", "types", "since", "mode"):
        yield field, lambda field=field: store.search(**{"query": "text", field: huge})
    for field in ("topics", "macro_topics", "supersedes"):
        yield field, lambda field=field: store.add("Text", **{field: endless()})
    for value in ({"a": huge}, {huge: 1}, nested(20, 9), nested(5_000, 1), {"a": [1] * 9**6}):
        yield "metadata", lambda value=value: store.add("Text", metadata=value)
        yield "metadata", lambda value=value: store.search("text", metadata=value)
    yield "toggle", lambda: store.edit(task, toggle=itertools.count())
    yield "limit", lambda: store.search("text", limit=10**12)
    yield "limit", lambda: store.similar(task, limit=10**12)
    yield "id", lambda: store.get(huge)
    yield "ids", lambda: store.archivist.consolidate(endless(), "Text")
    yield "task", lambda: store.sessions.activate(huge)
    yield "content", lambda: store.working_state.write(huge)
    yield "project", lambda: store.view(project=huge)
    yield "also_reads", lambda: store.view(also_reads=endless())


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_oversized_input_is_refused_before_it_is_copied(open_store):
    def work():
        store, faults = open_store("memory://", limits=Limits(metadata_bytes=9_999)), []
        task = store.add("- [ ] step", type="task").memory
        calls = list(oversized(store, task.id, "Ab " * 10 * MEGABYTE))
        mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (mapped + 300 * MEGABYTE,) * 2)
        for field, call in calls:
            tracemalloc.start()
            with pytest.raises(InvalidInput, match=field) as caught:
                call()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            if peak > 20 * MEGABYTE or len(str(caught.value)) > 1_000:
                faults.append((field, peak, len(str(caught.value))))
        assert list(store.list()) == [task]
        return faults

    assert elsewhere(work) == []


@pytest.mark.parametrize("case", [*growth.INPUTS, *growth.STORES], ids=lambda case: case.__name__)
def test_work_grows_about_linearly(case):
    size = max(growth.INPUTS[case] // 40, 1_024) if case in growth.INPUTS else 80
    _, ratio = growth.growth("memory://", case, size)
    assert ratio.calls < growth.MOST
    assert ratio.memory < growth.MOST
