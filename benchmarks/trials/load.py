"""Many writers, many opens and many operations."""

import ctypes
import gc
import os
import random
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.trials.processes import Barrier, Event, together
from memtrove import MemoryStore
from memtrove.testing import HashEmbedder

_KEYS = 500


class Footprint(NamedTuple):
    """What this process holds. Needs Linux's /proc."""

    threads: int
    descriptors: int
    mapped_files: int
    objects: int
    megabytes: float

    @classmethod
    def now(cls):
        gc.collect()
        time.sleep(0.6)  # tantivy's watcher threads look twice a second whether to end
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)  # or memory that is free, and that glibc keeps at hand, would count
        process = Path("/proc/self")
        pages = int((process / "statm").read_text().split()[1])
        return cls(
            threads=len(list((process / "task").iterdir())),
            descriptors=len(list((process / "fd").iterdir())),
            mapped_files=(process / "maps").read_text().count("-index/"),
            objects=len(gc.get_objects()),
            megabytes=round(pages * os.sysconf("SC_PAGE_SIZE") / 2**20, 1),
        )

    def excess_over(self, earlier):
        """What has grown by more than caches and the number of index segments account for."""
        slack = Footprint(threads=0, descriptors=6, mapped_files=100, objects=500, megabytes=40)
        return [
            f"{name} grew from {then} to {now}"
            for name, now, then, allowed in zip(self._fields, self, earlier, slack, strict=True)
            if now > then + allowed
        ]


class Forgetful(HashEmbedder):
    """Keeps no list of its calls, which would look like a leak."""

    def embed(self, texts, *, purpose):
        self.calls.clear()
        return super().embed(texts, purpose=purpose)


def _open(location):
    return MemoryStore.open(location, embedder=Forgetful(64))


def opens(location, count):
    """The footprints before and after *count* rounds of open, add, search and close."""

    def rounds(count):
        for n in range(count):
            with _open(location) as store:
                store.add(f"Opened {n} times", key="opens")
                assert store.search("opened").hits

    with _open(location) as store:
        store.add_many({"content": f"Memory {n}"} for n in range(100))
        store.flush()
    rounds(max(count // 10, 5))
    before = Footprint.now()
    rounds(count)
    return before, Footprint.now()


def operations(location, count, seed):
    """The footprints before and after *count* operations on a store whose size stays the same."""
    chance = random.Random(seed)

    def words():
        return " ".join(f"word{chance.randrange(300)}" for _ in range(6))

    def run(count):
        for verb in chance.choices(("get", "add", "edit", "search"), (80, 10, 4, 6), k=count):
            n = chance.randrange(_KEYS)
            match verb:
                case "get":
                    store.view(agent=f"agent{n}").get(ids[n])
                case "add":
                    store.add(words(), key=str(n))
                case "edit":
                    store.edit(ids[n], topics=f"topic{chance.randrange(9)}")
                case "search":
                    store.search(words(), limit=3)
        store.flush()
        store.search(words())
        return Footprint.now()

    with _open(location) as store:
        added = store.add_many({"content": words(), "key": str(n)} for n in range(_KEYS))
        ids = [outcome.data.memory.id for outcome in added]
        return run(max(count // 10, 200)), run(count)


class Share(NamedTuple):
    writes: int
    longest_wait: float
    """Seconds."""


def fairness(location, *, writes, processes=4):
    """Each process writes without a pause, until one of them has made *writes*."""
    _open(location).close()
    ready, finished = Barrier(processes), Event()

    def write(index):
        waits = []
        with _open(location) as store:
            store.add(f"Writer {index} is ready")
            ready.wait()
            while len(waits) < writes and not finished.is_set():
                started = time.perf_counter()
                store.add(f"Write {len(waits)} of writer {index}")
                waits.append(time.perf_counter() - started)
            finished.set()
        return Share(len(waits), max(waits, default=0))

    return together(write, processes)
