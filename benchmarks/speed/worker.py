"""One phase for one subject, in a process of its own. Prints its figures as JSON."""

import json
import re
import sys
from pathlib import Path

from benchmarks import corpus, timing
from benchmarks.speed import ours, peers

SUBJECTS = {
    "memtrove": ours.Memtrove,
    "memtrove-threads": ours.Threaded,
    "memtrove-model": ours.WithModel,
    "floor": peers.Floor,
    "lancedb": peers.LanceDB,
    "lancedb-plain": peers.PlainLanceDB,
    "chroma": peers.Chroma,
    "langgraph": peers.LangGraph,
    "mem0": peers.Mem0,
}

_WARM_UP = 10


def load(subject, folder, size):
    memories = corpus.memories(size)
    store = subject(folder, _vectors(memories))
    seconds = timing.seconds(lambda: store.load(memories))
    store.close()
    return {"load_seconds": seconds}


def search(subject, folder, size, count):
    """No query is asked twice, so no cache of results could help."""
    queries = corpus.queries(2 * (count + _WARM_UP))
    store, figures = subject(folder, _vectors(queries)), {}

    def ask(query, tag=None):
        assert len(store.search(query, tag)) == 10

    for name, call, asked in (
        ("search", ask, queries[::2]),
        ("filtered", lambda query: ask(query, query.tag), queries[1::2]),
    ):
        figures[name] = timing.summary(timing.each(call, asked)[_WARM_UP:])
    figures["search_megabytes"] = _peak_megabytes()
    store.close()
    return figures


def add(subject, folder, size, count, pairs):
    """The mean includes the indexing that the adds put off."""
    memories, queries = corpus.memories(count + pairs, start=size), corpus.queries(pairs + 1, 1)
    store = subject(folder, _vectors(memories, queries))
    store.search(queries.pop())
    figures = {"add": timing.summary(timing.each(store.add, memories[:count]))}
    figures["add"]["mean"] += timing.seconds(store.settle) * 1000 / count
    if pairs:
        both = zip(memories[count:], queries, strict=True)
        times = timing.each(lambda pair: (store.add(pair[0]), store.search(pair[1])), both)
        figures["alternating"] = timing.summary(times)
    store.close()
    return figures | {"add_megabytes": _peak_megabytes()}


def sustain(subject, folder, size, count):
    """So many adds that the graph is rewritten on the way, which 2,000 need not cause."""
    figures = add(subject, folder, 2 * size, count, 0)
    return {"sustained": figures["add"], "sustained_megabytes": figures["add_megabytes"]}


def agree(subject, folder, size, count):
    return {"agreement": ours.graph_agreement(folder, corpus.queries(count))}


def _warm(folder):
    """Bring the files into the page cache, from which the other subjects may have pushed them."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass


def _vectors(*collections):
    return corpus.LookupEmbedder(*collections).vectors


def _peak_megabytes():
    """The most that was resident at any time, mapped files included. Linux only."""
    status = Path("/proc/self/status")
    found = status.exists() and re.search(r"VmHWM:\s*(\d+)", status.read_text())
    return int(found[1]) * 1024 / 1e6 if found else float("nan")


if __name__ == "__main__":
    name, phase, folder, *numbers = sys.argv[1:]
    run = {"load": load, "search": search, "add": add, "agree": agree, "sustain": sustain}[phase]
    _warm(Path(folder))
    print(json.dumps(run(SUBJECTS[name], Path(folder), *map(int, numbers))))
