"""Erasing one user from a small store and from a large one: `python -m benchmarks.erasure FILE…`.

Every user has as many messages. Those who will be erased write theirs one at a time, evenly over
the store's whole life, so that they lie in every part of each file. Each of them is erased from
both stores in turn. The texts are spliced from the chats in the files, or else made up, and their
vectors are precomputed.
"""

import argparse
import collections
import contextlib
import json
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks import corpus, spliced, timing, users
from memtrove import MemoryStore
from memtrove.store.memory_store import handle_of

LEAVERS = 5


def load(location, size, each, real):
    """Fill a store with about *size* memories, of which *each* are one user's."""
    texts = list((real or corpus).memories(size + LEAVERS * each))
    unsaid, stayers = (("user", one.text) for one in texts), size // each - LEAVERS
    with MemoryStore.open(location, embedder=real or corpus.LookupEmbedder(texts)) as store:
        for round in range(each):
            for leaver in range(LEAVERS):
                store.for_user(f"leaver {leaver}").add_messages([next(unsaid)], thread="chat")
            for user in range(stayers * round // each, stayers * (round + 1) // each):
                said = [next(unsaid) for _ in range(each)]
                store.for_user(user).add_messages(said, thread="chat")
        store.flush()


def copy_of_store(kept, location, size, each, real):
    """As `load`, from the folder in which an earlier run has *kept* the store."""
    if not (original := kept / f"{size}-{each}{'-real' if real else ''}").exists():
        load(location, size, each, real)
        shutil.copytree(location, original)
    shutil.copytree(original, location, dirs_exist_ok=True)


def erase(store, leaver, each):
    """The seconds that each part of the backend takes to scrub, and those of the whole call."""
    handle, steps = handle_of(store), {}
    parts = handle.core.backend.parts
    for part in parts:  # The card index counts as the storage's time.
        part.scrub = lambda part=part: steps.setdefault(
            type(part).__name__, timing.seconds(lambda: type(part).scrub(part))
        )
    user = store.for_user(f"leaver {leaver}").view(agent=None)
    started, processor = time.perf_counter(), time.process_time()
    purged = user.purge_project(user.project)
    whole, processor = time.perf_counter() - started, time.process_time() - processor
    assert purged.complete
    assert len(purged.erased) == each
    return steps | {"rest": whole - sum(steps.values()), "whole": whole, "processor": processor}


def measure(backend, small, large, each, keep, files):
    with users.locations(backend) as places, contextlib.ExitStack() as stack:
        real = None
        if files:
            prepared = (keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))) / "corpus"
            spliced.prepare(files, prepared)
            real = spliced.Corpus(prepared)
        stores, times = [], [collections.defaultdict(list) for _ in places]
        for place, size in zip(places, (small, large), strict=True):
            if keep and backend == "folder":
                copy_of_store(keep, place, size, each, real)
            else:
                load(place, size, each, real)
            stores.append(stack.enter_context(MemoryStore.open(place, embedder=None)))
            stores[-1].flush()
        for leaver in range(LEAVERS):
            for store, taken in zip(stores, times, strict=True):
                for step, seconds in erase(store, leaver, each).items():
                    taken[step].append(seconds)
    medians = {step: [statistics.median(taken[step]) for taken in times] for step in times[0]}
    return {
        "backend": backend,
        "memories": [small, large],
        "erased": each,
        "seconds": medians,
        "slowest_seconds": [max(taken["whole"]) for taken in times],
        "ratio": medians["whole"][1] / medians["whole"][0],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("files", nargs="*", help="chats: see benchmarks/tracks.py")
    parser.add_argument("--backend", choices=["folder", "postgres"], default="folder")
    parser.add_argument("--small", type=int, default=5_000, help="memories in the small store")
    parser.add_argument("--large", type=int, default=100_000, help="memories in the large store")
    parser.add_argument("--each", type=int, default=50, help="messages of each user")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the stores for later runs")
    print(json.dumps(measure(**vars(parser.parse_args())), indent=2))


if __name__ == "__main__":
    main()
