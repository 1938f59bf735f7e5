"""Processes that write, and are killed, interrupted and suspended at random moments.

Each keeps a journal of what it is about to do and of what was acknowledged. Afterwards a memory
must be in the last acknowledged state, or in the one that its writer was stopped on the way to.
The writers also copy the store's files now and then, as a program that zips its folder would.
"""

import collections
import contextlib
import itertools
import json
import random
import re
import signal
import sqlite3
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path
from unittest import mock

import attrs

from benchmarks.trials.processes import Child, Event, files
from memtrove import MemoryStore
from memtrove.backends.sqlite import schema
from memtrove.errors import BackendError
from memtrove.testing import HashEmbedder

_ODDS = {
    "add": 40,
    "edit": 24,
    "search": 12,
    "forget": 4,
    "copy": 8,
    "flush": 2,
    "purge": 1,
    "reindex": 1,
}
_ABSENT = (0, "absent")
_FILLER_ROWS = 60_000
_MOST_BYTES_BETWEEN_FAULTS = 200
"""Faults are spaced by the journals' growth, not by time, so a busy machine does the same work."""
_HANG_SECONDS = 100
_READER_IN_THE_WAY = "keeps its write-ahead log in use"
"""A worker that is suspended within a read rightly puts off the scrubbing after a purge."""


@attrs.frozen
class Verdict:
    counts: collections.Counter
    """Of acknowledged writes, copies, interrupts and suspensions."""
    killed_during: collections.Counter
    faults: list[str]


def run(location, journals, *, kills, seed, processes=4, odds=_ODDS):
    """Before every second kill a writer is interrupted, and before every fourth one suspended."""
    chance, names = random.Random(seed), (f"w{_spelled(n)}x" for n in itertools.count())
    _warm_up()
    _open(location).close()
    with contextlib.ExitStack() as running:
        workers, suspensions = {}, 0

        def victim():
            """After some more work, a writer that has begun. Often it is one at its upkeep."""
            _await_growth(workers, chance.randrange(1, _MOST_BYTES_BETWEEN_FAULTS))
            time.sleep(chance.uniform(0, 0.005))
            begun = [journal for journal in workers if journal.stat().st_size]
            aimed_at = [journal for journal in begun if _is_at_upkeep(journal)]
            return chance.choice(aimed_at if aimed_at and chance.random() < 0.25 else begun)

        for count in range(kills):
            while len(workers) < processes:
                journal = journals / next(names)
                journal.touch()
                worker = Child(_work, location, journal, chance.random(), odds)
                workers[journal] = running.enter_context(worker)
            if count % 2 == 0:
                workers[victim()].send(signal.SIGINT)
            if count % 4 == 1:
                _read_while_suspended(workers[victim()], location)
                suspensions += 1
            _kill(workers.pop(victim()))
        for worker in workers.values():
            _kill(worker)
    verdict = _judge(location, journals)
    verdict.counts["suspensions"] = suspensions
    return verdict


def _warm_up():
    """Import everything before forking, so that the workers spend their short lives writing."""
    with tempfile.TemporaryDirectory() as folder, _open(folder) as store:
        store.add("Warm", type="task")
        store.flush()
        store.search("warm")


def _await_growth(workers, amount):
    def size():
        return sum(journal.stat().st_size for journal in workers)

    goal, deadline = size() + amount, time.monotonic() + _HANG_SECONDS
    while size() < goal:
        if time.monotonic() > deadline:
            for worker in workers.values():
                _kill(worker)
            raise TimeoutError("The writers hang.")
        time.sleep(0.005)


def _read_while_suspended(worker, location):
    def read():
        with _open(location) as store:
            store.search("note")
            store.stats()
            store.working_state.read()

    worker.send(signal.SIGSTOP)
    with Child(read) as reader:
        reader.result(_HANG_SECONDS)
    worker.send(signal.SIGCONT)


def _is_at_upkeep(journal):
    last_line = journal.read_bytes().rstrip().rpartition(b"\n")[2]
    return last_line.startswith((b'["flush"', b'["purge"', b'["reindex"'))


def _kill(worker):
    if worker.has_ended():
        worker.result()  # This raises what ended it.
    worker.kill()


def _open(location):
    return MemoryStore.open(location, embedder=HashEmbedder(64))


def _spelled(number):
    """In consonants, so that a name is one term that no stemmer shortens."""
    return str(number).translate(str.maketrans("0123456789", "bcfghjmnpq"))


def _fields(key, revision):
    """All of these change in one edit, so any mixture shows an edit that was half applied."""
    word = f"{key}r{_spelled(revision)}"
    return {"content": f"Note {key} says {word}", "topics": (word,), "metadata": {"at": revision}}


class _Journal:
    """Runs calls, and writes down each one's start and end. SIGINT interrupts only the calls."""

    def __init__(self, lines):
        self._lines, self._is_in_a_call, self._interrupts = lines, False, []
        signal.signal(signal.SIGINT, self._interrupt)

    def _interrupt(self, *_):
        if self._is_in_a_call:
            self._is_in_a_call = False
            raise KeyboardInterrupt

    def run(self, call, verb, key=None, state=None):
        """The result of *call*, or `None` if it was interrupted."""
        self._lines.write(json.dumps([verb, key, state]).encode() + b"\n")
        try:
            self._is_in_a_call = True
            result = call()
            self._is_in_a_call = False
        except KeyboardInterrupt as interrupt:
            self._interrupts.append(interrupt)  # A notebook, too, keeps its frames alive.
            self._lines.write(b'"interrupted"\n')
            return None
        self._lines.write(b'"done"\n')
        return result


def _work(location, path, seed, odds):
    warnings.filterwarnings("ignore", f".*{_READER_IN_THE_WAY}")
    chance, live, store = random.Random(seed), {}, None
    with path.open("ab", buffering=0) as lines:
        journal = _Journal(lines)
        while store is None:
            store = journal.run(partial(_open, location), "open")
        for count in itertools.count():
            (verb,) = chance.choices(list(odds), odds.values()) if live else ["add"]
            key = f"{path.name}{_spelled(count)}k" if verb == "add" else chance.choice(list(live))
            id, revision = live.get(key, (None, 0))
            match verb:
                case "add":
                    add = partial(store.add, key=key, type="task", **_fields(key, 0))
                    if added := journal.run(add, verb, key, (0, "live")):
                        live[key] = added.memory.id, 0
                case "edit":
                    del live[key]  # After an interrupt its revision is unknown.
                    fields = _fields(key, revision + 1)
                    edit = partial(store.edit, id, output=f"Found {key} {count}", **fields)
                    if journal.run(edit, verb, key, (revision + 1, "live")):
                        live[key] = id, revision + 1
                case "forget" | "purge":
                    state = (revision, "forgotten") if verb == "forget" else _ABSENT
                    journal.run(partial(getattr(store, verb), live.pop(key)[0]), verb, key, state)
                case "search":
                    search = partial(_found, store, _fields(key, revision)["content"])
                    hits = journal.run(search, verb)
                    assert hits is None or id in hits
                case "copy":
                    journal.run(partial(_read_files, location), verb)
                case _:
                    journal.run(partial(_upkeep, getattr(store, verb)), verb)


def _upkeep(call):
    try:
        call()
    except BackendError as error:
        if _READER_IN_THE_WAY not in str(error):
            raise


def _read_files(location):
    for file in Path(location).glob("memtrove.db*"):
        with contextlib.suppress(FileNotFoundError):
            file.read_bytes()


def _found(store, query):
    return [hit.memory.id for hit in store.search(query, types="task").hits]


def _judge(location, journals):
    allowed, counts, killed_during = {}, collections.Counter(), collections.Counter()
    for journal in journals.iterdir():
        lines = [json.loads(line) for line in journal.read_bytes().split(b"\n")[:-1]]
        for (verb, key, state), end in itertools.zip_longest(lines[::2], lines[1::2]):
            done = end == "done"
            killed_during[verb] += end is None
            counts["interrupts"] += end == "interrupted"
            counts["copies"] += done and verb == "copy"
            if key:
                counts["acknowledged writes"] += done
                allowed[key] = {tuple(state)} | (set() if done else allowed.get(key, {_ABSENT}))
    with _open(location) as store:
        faults = list(_faults(store, allowed))
        if Path(location).is_dir():
            faults += _traces(store, location, allowed)
        added = store.add("It takes writes", type="task").memory
        if added.id not in _found(store, added.content):
            faults.append("a new memory is not found")
    return Verdict(counts, +killed_during, faults)


def _faults(store, allowed):
    stored = {
        memory.key: (memory, status)
        for status in ("live", "forgotten")
        for memory in store.list(types="task", forgotten=status == "forgotten")
    }
    outputs = collections.Counter(fact.sources[0] for fact in store.list(types="fact"))
    for key in allowed.keys() | stored.keys():
        memory, status = stored.get(key, (None, "absent"))
        revision = memory.metadata["at"] if memory else 0
        if (revision, status) not in allowed.get(key, ()):
            yield f"{key} is {status} at revision {revision}, not one of {allowed.get(key)}"
        expected = [memory.id] if status == "live" else []
        hits = store.search(key, mode="keyword", types="task").hits
        if [hit.memory.id for hit in hits if hit.memory.key == key] != expected:
            yield f"a keyword search disagrees about {key}"
        if memory is None:
            continue
        fields, edits = _fields(key, revision), [e.kind for e in store.history(memory.id)]
        if {name: getattr(memory, name) for name in fields} != fields or not (
            revision == outputs[memory.id] == edits.count("edited")
        ):
            yield f"an edit of {key} is half applied"
        hits = store.search(memory.content, mode="semantic", types="task", topics=memory.topics)
        if [hit.memory.id for hit in hits.hits] != expected:
            yield f"a semantic search disagrees about {key}"


def _traces(store, folder, allowed):
    """Opening has finished the purges that were cut short."""
    store.flush()
    purged = {key.encode() for key, states in allowed.items() if states == {_ABSENT}}
    return [
        f"{name} holds {key}"
        for name, data in files(folder).items()
        for key in purged.intersection(re.findall(rb"Note (\w+) says", data))
    ]


def migrations(count):
    """Pretends that there are *count* later formats, each of which takes a while to reach."""
    later = (
        (
            f"CREATE TABLE filler{step} (n INTEGER)",
            f"INSERT INTO filler{step} WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 "
            f"FROM c WHERE n < {_FILLER_ROWS}) SELECT n FROM c",
            "UPDATE memory_rows SET traits = traits",
        )
        for step in range(count)
    )
    return mock.patch.object(schema, "MIGRATIONS", (*schema.MIGRATIONS, *later))


def run_migrations(folder, *, kills, seed):
    """Kill a process in the middle of a chain of migrations, again and again, then finish it."""
    chance, faults, first = random.Random(seed), [], len(schema.MIGRATIONS)
    with _open(folder) as store:
        store.add_many({"content": f"Memory {n}"} for n in range(50))
        before = list(store.list())

    def migrate(started):
        original = schema.migrate
        with mock.patch.object(schema, "migrate", lambda db: started.set() or original(db)):
            _open(folder)

    for _ in range(kills):
        with migrations(10_000), Child(migrate, started := Event()) as child:
            started.wait(30)
            time.sleep(chance.uniform(0, 0.1))
            _kill(child)
        with contextlib.closing(sqlite3.connect(folder / "memtrove.db")) as db:
            steps = db.execute("PRAGMA user_version").fetchone()[0] - first
            tables = db.execute("SELECT name FROM sqlite_master WHERE name LIKE 'filler%'")
            sizes = [db.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for (t,) in list(tables)]
        if sizes != [_FILLER_ROWS] * steps:
            faults.append(f"after {steps} migrations their tables hold {sizes} rows")
    with migrations(steps + 1), _open(folder) as store:
        if list(store.list()) != before:
            faults.append("migrating changed the memories")
        store.add("It takes writes")
    return Verdict(collections.Counter(), collections.Counter(migration=kills), faults)
