"""A store of each format that was ever released opens whole, and takes writes."""

import contextlib
import itertools
import json
import os
import shutil
import signal
from datetime import datetime

import pytest

from benchmarks.trials.processes import Child, files
from memtrove.backends.folder import open_backend
from memtrove.backends.sqlite import SqliteStorage, moving, schema
from memtrove.model.memory import EventKind
from memtrove.protocols import Filter, Space
from memtrove.testing import FakeClock
from tests.formats import make


@pytest.fixture(params=range(1, len(schema.MIGRATIONS) + 1))
def sample(request, tmp_path):
    return shutil.copytree(make.HERE / f"format-{request.param}", tmp_path / "sample")


@pytest.fixture
def expected(sample):
    return json.loads((sample / "expected.json").read_bytes())


@pytest.fixture
def store(sample, expected):
    with make.opened(sample / "store", FakeClock(datetime.fromisoformat(expected["now"]))) as store:
        yield store


def as_far_as(actual, known):
    """*actual* without the fields that were added after *known* was written."""
    if isinstance(actual, dict) and isinstance(known, dict):
        return {key: as_far_as(actual[key], known[key]) for key in known if key in actual}
    if isinstance(actual, list) and isinstance(known, list) and len(actual) == len(known):
        return list(map(as_far_as, actual, known))
    return actual


def test_everything_reads_back(store, expected):
    actual = make.read_back(store, expected["sessions"])
    assert as_far_as(actual, expected["holds"]) == expected["holds"]


@pytest.mark.parametrize("sample", [1, 3, 4], indirect=True)
def test_a_migration_ends_though_each_process_is_killed_in_its_second_step(sample, expected):
    def migrate():
        step, steps = moving.step, itertools.count()

        def dying(db):
            step(db)
            if next(steps):
                os.kill(os.getpid(), signal.SIGKILL)

        moving.step, moving._AT_ONCE = dying, 6
        SqliteStorage(sample / "store").close()
        (sample / "done").touch()

    for kills in range(30):  # noqa: B007
        with Child(migrate) as child, contextlib.suppress(EOFError):
            child.result()
        if (sample / "done").exists():
            break
    assert 3 < kills < 29
    with make.opened(sample / "store", FakeClock(datetime.fromisoformat(expected["now"]))) as store:
        test_everything_reads_back(store, expected)


@pytest.mark.parametrize("mode", ["keyword", "semantic"])
def test_every_memory_is_found(store, mode):
    for project, agent in make.HANDLES:
        view = store.view(project=project, agent=agent)
        for memory in view.list():
            filters = {"types": memory.type, "topics": memory.topics, "domain": memory.domain}
            hits = view.search(memory.content, mode=mode, limit=50, **filters).hits
            assert memory.id in [hit.memory.id for hit in hits]


@pytest.mark.parametrize("sample", [1, 3], indirect=True)
def test_a_database_that_is_put_back_and_migrated_again_is_searched_right(sample):
    """The keyword index beside it was hashed with the keys of the first migration."""
    file = sample / "store" / "memtrove.db"
    old = file.read_bytes()
    for _ in range(2):
        file.write_bytes(old)
        with contextlib.closing(open_backend(str(file.parent))) as backend:
            backend.text_index.flush()
            assert backend.text_index.match({"port": 1}, Filter(spaces=[Space("atlas")]), 5)


def test_it_takes_writes(store, expected):
    assert store.add("Forgotten and restored").disposition == "matched"
    assert store.add("The port is 5435", key="port").memory.version == 3
    (task,) = store.list(types="task", topics="auth")
    assert [step.done for step in store.edit(task.id, toggle=[1]).memory.steps] == [True, True]
    assert store.sessions.get(expected["sessions"][1]).commit("failure", steps="Guess")
    added = store.add("Stir the quince", type="recipe", thread="chat").memory
    assert store.purge(task.id).complete
    assert store.search("quince").hits[0].memory == added
    assert "index_drift" not in [finding.kind for finding in store.archivist.audit()]


def test_a_purge_leaves_nothing_where_the_old_format_had_it(store, sample):
    texts = [each.content.encode() for each in store.list() if len(each.content.split()) > 2]
    assert any(text in files(sample / "store")["memtrove.db"] for text in texts)
    kept = json.dumps([each.content for each in store.view(project="beacon").list()]).encode()
    assert store.view(agent=None).purge_project("atlas", users=True).complete
    left = b"".join(files(sample / "store").values())
    assert [text for text in texts if text in left and text not in kept] == []


def test_the_next_sample_will_have_every_kind_of_event(tmp_path):
    make.make(tmp_path / "sample")
    holds = json.loads((tmp_path / "sample" / "expected.json").read_bytes())["holds"]
    histories = holds["atlas planner"]["history"]
    assert {event["kind"] for history in histories for event in history} == set(EventKind)
