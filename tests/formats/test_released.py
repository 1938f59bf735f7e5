"""This version beside the code of each release, on one store."""

import contextlib
import io
import itertools
import json
import os
import signal
import subprocess
import sys
import tarfile
from datetime import datetime, timedelta

import pytest

from benchmarks.trials.processes import Child
from memtrove import MemoryStore
from memtrove.engine.core import Core
from memtrove.maintenance import upkeep
from memtrove.testing import FakeClock
from memtrove.transfer import import_memories
from tests.formats import make
from tests.formats.test_formats import as_far_as

RELEASES = ("9e329a6", "57522c0")

OLD_PROGRAM = """
import json, sys
from memtrove.errors import BackendError
from memtrove.testing import FakeClock
from memtrove.transfer import export_memories
from tests.formats import make

clock = FakeClock()
store = make.opened(sys.argv[1], clock, types={"recipe": 10})
sessions = make.populate(store, clock)
export_memories(store, "export.jsonl")
id = next(store.list()).id
print(json.dumps([clock().isoformat(), sessions, make.read_back(store, sessions)]), flush=True)
input()
for write in (
    lambda: store.add("Written by the old version"),
    lambda: store.feedback(id, "irrelevant"),
    lambda: store.working_state.write("Written by the old version"),
    lambda: store.purge(id),
    lambda: make.opened(sys.argv[1], clock),
):
    try:
        write()
        print("It wrote.")
    except BackendError as error:
        print(error)
"""


@pytest.fixture(params=RELEASES)
def release(request, tmp_path):
    command = ["git", "archive", request.param, "src", "tests/formats/make.py"]
    try:
        archive = subprocess.run(command, cwd=make.HERE.parents[1], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs a clone with the project's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        for member in filter(tarfile.TarInfo.isfile, files):
            (target := tmp_path / "release" / member.name).parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(files.extractfile(member).read())
    return tmp_path / "release"


def test_its_store_and_its_export_open_whole_and_it_stops_writing(shared_location, release):
    with subprocess.Popen(
        [sys.executable, "-c", OLD_PROGRAM, shared_location],
        cwd=release,
        env=os.environ | {"PYTHONPATH": str(release / "src")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as old:
        now, sessions, holds = json.loads(old.stdout.readline())
        clock = FakeClock(datetime.fromisoformat(now))
        with make.opened(shared_location, clock) as store:
            refusals = old.communicate("\n")[0].splitlines()
            assert ["upgrade memtrove" in line for line in refusals] == [True] * 5, refusals
            assert as_far_as(make.read_back(store, sessions), holds) == holds
            with make.opened("memory://", clock) as imported:
                assert not import_memories(imported, release / "export.jsonl").problems
                for forgotten in (False, True):
                    copies = set(imported.list(forgotten=forgotten))
                    assert copies == set(store.list(forgotten=forgotten))
                    assert all(imported.history(m.id) == store.history(m.id) for m in copies)


OLD_DATES = """
from memtrove import MemoryStore
from memtrove.testing import FakeClock
from memtrove.transfer import import_memories
import datetime, sys

clock = FakeClock(datetime.datetime(2025, 5, 12, 12, tzinfo=datetime.UTC))
with MemoryStore.open(sys.argv[1], embedder=None, clock=clock) as store:
    store.add("The regatta", occurred_at="2025-03-01")
    store.add("A ferry pass", key="pass", expires_at="2025-06-01")
    store.add("I flew to Oslo last week", thread="talk", author="user")
    import_memories(store, "rows.csv")
"""


def test_its_dates_are_the_same_days_in_another_zone(shared_location, release):
    rows = "content,date,thread\nA late call,2024-03-01 23:30,\nA turn,2024-03-02 08:00,old\n"
    for name in "rows.csv", "copy.csv":
        (release / name).write_text(rows)
    environment = os.environ | {"PYTHONPATH": str(release / "src")}
    command = [sys.executable, "-c", OLD_DATES, shared_location]
    subprocess.run(command, cwd=release, env=environment, check=True)

    clock = FakeClock(datetime.fromisoformat("2025-06-01T23:59:00-10:00"))
    options = {"embedder": None, "clock": clock, "timezone": "Pacific/Honolulu"}
    with MemoryStore.open(shared_location, **options) as store:
        assert "2025-03-01" in store.context("regatta", since="2025-03-01", until="2025-03-01").text
        assert "Oslo" in store.context("What did I do on 6 May?", standing=False).text
        assert import_memories(store, release / "copy.csv").already_there == 2
        assert store.search("ferry").hits
        clock.set(clock() + timedelta(minutes=1))
        assert not store.search("ferry").hits


OLD_NAMES = """
import sys
from memtrove import MemoryStore

with MemoryStore.open(sys.argv[1], embedder=None) as store:
    store.add_many([{"content": "We met Ann in Oslo"}, {"content": "We met Bo"}])
    store.flush()
"""


def test_its_memories_are_found_by_their_entities(shared_location, release):
    environment = os.environ | {"PYTHONPATH": str(release / "src")}
    subprocess.run([sys.executable, "-c", OLD_NAMES, shared_location], env=environment, check=True)
    with MemoryStore.open(shared_location, embedder=None) as store:
        (hit,) = store.search("met", entity="Oslo").hits
        assert list(store.list(entity="Ann")) == [hit.memory]


OLD_PASSES = """
import sys
from memtrove import MemoryStore

with MemoryStore.open(sys.argv[1], embedder=None) as store:
    for n in range(6):
        text = "Ann has a ferry pass in Oslo." + " It is long." * 20
        store.view(project=f"p{n}").add(text, expires_at="2999-06-01")
"""


@pytest.mark.parametrize(("limit", "value"), [("_PER_NOTE", 1), ("_CHARACTERS_PER_NOTE", 100)])
def test_its_upgrade_ends_though_each_process_is_killed(
    shared_location, release, monkeypatch, limit, value
):
    environment = os.environ | {"PYTHONPATH": str(release / "src")}
    subprocess.run([sys.executable, "-c", OLD_PASSES, shared_location], env=environment, check=True)
    monkeypatch.setattr(upkeep, limit, value)
    options = {"embedder": None, "timezone": "Pacific/Honolulu"}

    def open_briefly():
        commit, commits = Core.commit, iter(range(2))

        def mortal(core, writes):
            if next(commits, None) is None:
                os.kill(os.getpid(), signal.SIGKILL)
            commit(core, writes)

        Core.commit = mortal
        MemoryStore.open(shared_location, **options).close()

    def is_killed():
        with Child(open_briefly) as child, contextlib.suppress(EOFError):
            return child.result()
        return True

    assert 6 <= sum(1 for _ in itertools.takewhile(lambda _: is_killed(), range(30))) < 30
    monkeypatch.setattr(Core, "commit", lambda *_: pytest.fail("There was work left."))
    with MemoryStore.open(shared_location, **options) as store:
        for n in range(6):
            (memory,) = store.view(project=f"p{n}").list(entity="Oslo")
            assert memory.expires_at == datetime.fromisoformat("2999-06-02T00:00-10:00")
