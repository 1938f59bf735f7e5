"""What a folder store does to save room loses nothing."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memtrove.model import precision
from memtrove.store import handle_of
from memtrove.testing import FakeClock
from tests.formats import make

AWKWARD = 'It says ,"memory":{"id":1}} and \\ ends in a comma,'


@given(st.lists(st.integers(-2_048, 2_047), min_size=1, max_size=40))
def test_packed_numbers_come_back_exactly(steps):
    numbers = np.array([steps], np.float32) / 2_048
    assert precision.unpacked(precision.packed(numbers)).tolist() == numbers[0].tolist()


@pytest.mark.parametrize("number", [1, -1.5, 0.1, np.nan, np.inf])
def test_what_does_not_fit_is_not_packed(number):
    assert precision.packed(np.array([[0, number]], np.float32)) is None


@pytest.mark.parametrize("dimensions", [16, 384, 3_072])
def test_rounding_hardly_moves_a_cosine(dimensions):
    vectors = np.random.default_rng(0).standard_normal((200, dimensions), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    errors = (precision.rounded(vectors) - vectors) @ vectors.T
    assert errors.std() == pytest.approx(0.00014, rel=0.05)


def test_a_memory_that_never_changed_is_stored_once(folder_location, open_store):
    with open_store(folder_location) as store:
        memory = store.add("A Heron Stood There").memory
        store.reindex()
        assert [event.memory for event in store.history(memory.id)] == [memory]
        handle_of(store).storage.scrub()
    assert Path(folder_location, "memtrove.db").read_bytes().count(b"A Heron Stood There") == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda store, id: store.edit(id, content="Other words", metadata={}),
        lambda store, id: store.add("Other words", key="k"),
        lambda store, id: store.feedback(id, "irrelevant"),
        lambda store, id: store.feedback(id, "used"),
        lambda store, id: store.edit(id, signal=AWKWARD),
        lambda store, id: store.add("A successor", supersedes=id),
        lambda store, id: store.restore(store.forget(id).id),
    ],
)
def test_the_first_event_outlasts_every_change(store, clock, change):
    store = store.view(agent=AWKWARD)
    memory = store.add(AWKWARD, key="k", metadata={"memory": {"x": 0.1, "n": 2**70}}).memory
    history = store.history(memory.id)
    assert [event.memory for event in history] == [memory]
    for step in (change, lambda store, id: store.edit(id, topics="later")):
        clock.advance(days=1)
        step(store, memory.id)
        before, history = history, store.history(memory.id)
        assert history[: len(before)] == before
    assert history[-1].memory.topics == ("later",)


def test_an_edit_and_a_purge_reach_the_vectors_of_format_1(tmp_path):
    folder = shutil.copytree(make.HERE / "format-1" / "store", tmp_path / "store")

    def counts():
        with closing(sqlite3.connect(folder / "memtrove.db")) as db:
            query = "SELECT total(NOT is_packed), total(is_packed) FROM memory_rows WHERE chunks"
            return np.array(db.execute(query).fetchone())

    with make.opened(folder, FakeClock()) as store:
        before, id = counts(), store.get(key="port").id
        history = store.history(id)
        store.edit(id, content="A heron stood in the reeds")
        assert store.history(id)[:-1] == history
        assert (counts() - before).tolist() == [-1, 1]
        store.purge(id, store.get(key="thought").id)
        assert (counts() - before).tolist() == [-2, 0]
