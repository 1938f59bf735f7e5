"""How work grows with the size of an input or a store.

A case is given a store and a size, makes its preparations, and returns the call to measure.
"""

import cProfile
import random
import time
import tracemalloc
from typing import NamedTuple

from benchmarks.trials.load import Forgetful
from memtrove import MemoryStore
from memtrove.model.limits import Limits
from memtrove.testing import FakeClock

STEP = 4
"""The larger size over the smaller. Linear work grows by this much, quadratic by its square."""
MOST = 1.5 * STEP


class Cost(NamedTuple):
    calls: float
    """Of functions, in Python or not. Unlike time, this is the same on a busy machine."""
    memory: float
    seconds: float


def cost(location, case, size):
    """Each measure has a project of its own, as measuring one disturbs the others."""
    with MemoryStore.open(location, embedder=Forgetful(64), clock=FakeClock()) as store:
        views = (store.view(project=f"{case.__name__} {size} {n}") for n in range(3))
        timed, counted, weighed = [case(view, size) for view in views]
        store.flush()
        store.search("warm")
        started = time.process_time()
        timed()
        seconds = time.process_time() - started
        with cProfile.Profile() as profile:
            counted()
        tracemalloc.start()
        try:
            weighed()
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    return Cost(sum(entry.callcount for entry in profile.getstats()), peak, seconds)


def growth(location, case, size):
    """The cost at *size*, and its ratio to the cost at a quarter of that."""
    small, large = (cost(location, case, each) for each in (size // STEP, size))
    return large, Cost(*(a / max(b, 1e-9) for a, b in zip(large, small, strict=True)))


def _prose(size, seed=0):
    chance = random.Random(seed)
    words = ("".join(chance.choices("bdgklmnaeiou", k=6)) for _ in range(size // 7 + 1))
    return " ".join(words)[:size]


def _repeated(piece, size):
    return piece * (size // len(piece))


def _fill(store, size):
    types = "memory", "fact", "task", "directive", "note"
    store.add_many(
        {"content": _prose(50, n // 2) + "." * (n % 2), "type": types[n // 2 % len(types)]}
        for n in range(size)
    )


def _chain(store, size):
    last = store.add("The first version").memory
    for n in range(1, size):
        last = store.add(f"Version {n}", supersedes=last.id).memory


def checklist(store, size):
    def call():
        task = store.add(_repeated("- [ ] a step\n", size - 20), type="task").memory
        store.edit(task.id, toggle=range(1, len(task.steps), 2), remove_steps=[0], add_steps="more")

    return call


def markdown(store, size):
    content = _repeated("## Head\n\n> - *a [b](c `d\n>   - e\n\n```\nf\n```\n\n", size)
    return lambda: (store.add(content, type="task"), store.search("head"))


def prose(store, size):
    content = _prose(size)
    return lambda: (store.add(content), store.search(content[-20:]))


def one_word(store, size):
    return lambda: (store.add(word := _repeated("aB_9", size)), store.search(word[:100]))


def domain(store, size):
    path = _repeated("a/", size)[:-1]
    return lambda: (store.add("Deep", domain=f"b{path}"), store.search("deep", domain=path[2:]))


def query(store, size):
    text = _prose(size)
    store.add_many({"content": text[at : at + 100]} for at in range(0, 1_000, 100))
    return lambda: store.search(text)


def metadata(store, size):
    values = {f"{n:08}": "x" * 200 for n in range(size // 220)}
    return lambda: store.get(store.add("Much metadata", metadata=values).memory.id)


def context(store, size):
    _fill(store, size)
    return lambda: store.context(_prose(50), budget=30 * size)


def audit(store, size):
    _fill(store, size)
    return store.archivist.audit


def archivist(store, size):
    _fill(store, size)
    return store.archivist.run


def chain_search(store, size):
    _chain(store, size)
    return lambda: store.context("first version")


def chain_list(store, size):
    _chain(store, size)
    return lambda: list(store.list())


_LIMITS = Limits()

INPUTS = {
    checklist: _LIMITS.content,
    markdown: _LIMITS.content,
    prose: _LIMITS.content,
    one_word: _LIMITS.content,
    domain: _LIMITS.name_length,
    query: _LIMITS.query,
    metadata: _LIMITS.metadata_bytes,
}
"""The cases whose size is a length, each with its limit."""

STORES = (context, audit, archivist, chain_search, chain_list)
"""The cases whose size is a number of memories."""
