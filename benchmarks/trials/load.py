"""Many writers, many opens and many operations."""

import ctypes
import gc
import random
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.trials.processes import Barrier, Event, together
from memtrove import MemoryStore
from memtrove.testing import HashEmbedder

_KEYS = 500

_mallinfo = getattr(ctypes.CDLL(None), "mallinfo2", None)
CAN_MEASURE = _mallinfo is not None


class _Heap(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def _allocated():
    """Bytes. Resident memory would count freed index buffers too, and swings by 60 MB."""
    _mallinfo.restype = _Heap
    *_, mapped, _, _, in_arenas, _, _ = _mallinfo().counts
    return mapped + in_arenas


class Footprint(NamedTuple):
    """What this process holds. Needs Linux and glibc."""

    threads: int
    descriptors: int
    mapped_files: int
    objects: int
    megabytes: float

    @classmethod
    def now(cls):
        gc.collect()
        time.sleep(0.6)  # tantivy's watcher threads look twice a second whether to end
        process = Path("/proc/self")
        return cls(
            threads=len(list((process / "task").iterdir())),
            descriptors=len(list((process / "fd").iterdir())),
            mapped_files=(process / "maps").read_text().count("-index/"),
            objects=len(gc.get_objects()),
            megabytes=round(_allocated() / 2**20, 1),
        )

    def excess_over(self, earlier, *, cache_megabytes=1):
        """What has grown by more than caches and the number of index segments account for."""
        slack = Footprint(
            0, descriptors=6, mapped_files=100, objects=500, megabytes=cache_megabytes
        )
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
