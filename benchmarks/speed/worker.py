"""One phase for one subject, in a process of its own. Prints its figures as JSON."""

import functools
import json
import re
import statistics
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks import spliced, timing
from benchmarks.speed import ours, peers

SUBJECTS = {
    "memtrove": ours.Memtrove,
    "facts": ours.Facts,
    "model": ours.WithModel,
    "deferring": ours.Deferring,
    "no-model": ours.WithoutModel,
    "reopening": ours.Reopening,
    "graph": ours.WithGraph,
    "lancedb": peers.LanceDB,
    "chroma": peers.Chroma,
    "langgraph": peers.LangGraph,
    "mem0": peers.Mem0,
}

YOUR_TURN = "your turn"
"""Printed before each `_TURN` searches, which begin when a line is sent back."""

_TURN = 20
_WARM_UP = 30
"""The first calls count only for the slowest, since a store may load its index during them."""
_COMPARED = 100
"""The questions over which agreement with exact search is measured."""
_AS_GOOD = 0.005
"""A peer's agreement may be this much lower than ours."""


def load(subject, folder, corpus, size):
    """The time includes making the corpus, which is the same for all."""
    store = subject(folder, corpus)
    seconds = timing.seconds(lambda: store.load(corpus.memories(size)))
    store.close()
    disk = sum(file.stat().st_size for file in _files(folder)) / 1e6
    return {"load_seconds": seconds, "load_peak": _megabytes("VmHWM"), "disk": disk}


def agree(subject, folder, corpus):
    return {"agreement": ours.agreement(folder, corpus.queries()[:_COMPARED])}


def tune(subject, folder, corpus, size, wanted):
    """A peer's quickest effort that agrees with exact search as well as *wanted*, or its best."""
    memories, queries = list(corpus.memories(size)), corpus.queries()[:_COMPARED]
    cosines = np.array([q.vector for q in queries]) @ np.array([m.vector for m in memories]).T
    same_tag = np.equal.outer([q.tag for q in queries], [m.tag for m in memories])
    store, figures = subject(folder, corpus), {"agreement": {}, "efforts": {}}

    def attempt(effort, tags, tenths):
        store.effort, times, near_enough = effort, [], []
        for query, tag, tenth in zip(queries, tags, tenths, strict=True):
            started, texts = time.perf_counter(), store.nearest(query, tag)
            times.append(time.perf_counter() - started)
            found = corpus.embed(texts, purpose="document") @ query.vector
            near_enough.append(np.count_nonzero(found >= tenth - ours.TIE) / 10)
        return statistics.mean(near_enough), statistics.median(times), effort

    for kind, tags, allowed in (
        ("search", [None] * len(queries), cosines),
        ("filtered", [query.tag for query in queries], np.where(same_tag, cosines, -1)),
    ):
        tenths = np.partition(allowed, -10)[:, -10]
        tried = [attempt(effort, tags, tenths) for effort in subject.efforts]
        enough = min(wanted[kind], max(share for share, _, _ in tried)) - _AS_GOOD
        best = min((each for each in tried if each[0] >= enough), key=lambda each: each[1])
        figures["agreement"][kind], _, figures["efforts"][kind] = best
    store.close()
    return figures


def search(subject, folder, corpus, count, efforts):
    """No query that counts for the median was asked before, so no cache of results could help."""
    first, *queries = corpus.queries()[: 2 * (count + _WARM_UP) + 1]
    started, store = time.perf_counter(), subject(folder, corpus)
    store.effort = efforts.get("search")
    store.search(first)
    figures = {"open_seconds": time.perf_counter() - started}

    def ask(query, *, filtered):
        assert len(store.search(query, query.tag if filtered else None)) == 10

    for kind, asked in (("search", queries[::2]), ("filtered", queries[1::2])):
        store.effort, call = efforts.get(kind), functools.partial(ask, filtered=kind == "filtered")
        early = timing.each(call, asked[:_WARM_UP])
        store.wait_until_warm()
        figures.setdefault("warm_seconds", time.perf_counter() - started)
        times = []
        for batch in peers.batches(asked[_WARM_UP:], _TURN):
            print(YOUR_TURN, flush=True)
            sys.stdin.readline()
            times += timing.each(call, batch)
        figures[kind] = timing.summary(times) | {"slowest": max(early + times)}
    figures |= {"peak": _megabytes("VmHWM"), "own": _megabytes("RssAnon")}
    store.close()
    return figures


def add(subject, folder, corpus, size, count):
    """The mean includes the work that the adds put off."""
    first, *memories = corpus.memories(count + 1, start=size)
    store = subject(folder, corpus)
    store.add(first)
    figures = timing.summary(timing.each(store.add, memories))
    figures["mean"] += timing.seconds(store.settle) * 1000 / count
    store.close()
    return {"add": figures}


def _files(folder):
    """Each once, however many names it has."""
    return {path.stat().st_ino: path for path in folder.rglob("*") if path.is_file()}.values()


def _warm(folder):
    """Bring the files into the page cache, from which the other subjects may have pushed them."""
    for path in _files(folder):
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass


def _megabytes(field):
    """Linux gives the peak with mapped files as `VmHWM`, and the rest, now, as `RssAnon`."""
    status = Path("/proc/self/status")
    found = status.exists() and re.search(rf"{field}:\s*(\d+)", status.read_text())
    return int(found[1]) * 1024 / 1e6 if found else float("nan")


if __name__ == "__main__":
    name, phase, folder, prepared, arguments = sys.argv[1:]
    run = {each.__name__: each for each in (load, agree, tune, search, add)}[phase]
    _warm(Path(folder))
    given = SUBJECTS[name], Path(folder), spliced.Corpus(prepared)
    print(json.dumps(run(*given, **json.loads(arguments))))
