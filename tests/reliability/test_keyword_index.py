"""The keyword index on disk, among many users and after a load."""

import random
import shutil

import pytest

from memtrove.backends.indexes import PostingsIndex
from memtrove.backends.indexes.segments import segment_sizes
from memtrove.model.filters import Filter, Space
from memtrove.store.memory_store import handle_of
from tests.reliability.helpers import fill, found


def segments(folder):
    return [len(segment_sizes(snapshot)) for snapshot in folder.glob("text-index/*")]


def load_in_batches(store, batches, start=0):
    for batch in range(batches):
        fill(store, 10, start + 10 * batch)
        handle_of(store).core.backend.text_index.flush()


def test_it_agrees_with_an_index_in_memory(folder, open_store):
    store, chance, words = open_store(folder), random.Random(0), ["ant", "bee", "cat", "dog"]
    users, held = [store.for_user(n) for n in range(12)], []
    backend = handle_of(store).core.backend
    indexes = backend.text_index, PostingsIndex(backend.storage)
    for step in range(120):
        text = " ".join([*chance.choices(words, k=3), f"step{step}"])
        if step < 10 or chance.random() < 0.7:
            user, visibility = chance.choice(users), chance.choice(["project", "agent"])
            held.append((user, user.add(text, visibility=visibility).memory.id))
        elif chance.random() < 0.7:
            user, id = chance.choice(held)
            user.edit(id, content=text)
        else:
            user, id = held.pop(chance.randrange(len(held)))
            chance.choice([user.forget, user.purge])(id)
        if step % 12 == 0:
            store.flush()
        spaces = [Space(user.project), Space(user.project, "planner")]
        ours, theirs = (index.statistics(words, spaces) for index in indexes)
        assert ours == theirs
        ours, theirs = (index.match({"ant": 1.0}, Filter(spaces=spaces), 200) for index in indexes)
        assert sorted(number for number, _ in ours) == sorted(number for number, _ in theirs)


@pytest.mark.parametrize("fate", ["replaced", "deleted"])
def test_a_snapshot_that_is_gone_between_two_searches(folder, open_store, fate):
    writer = open_store(folder)
    for user in range(4):
        fill(writer.for_user(user), 3)
    writer.flush()
    reader = open_store(folder)
    assert found(reader.for_user(0), "entry", mode="keyword")
    if fate == "replaced":
        writer.add("Later")
        writer.flush()
    else:
        shutil.rmtree(folder / "text-index")
    assert [len(found(reader.for_user(n), "entry", mode="keyword")) for n in range(4)] == 4 * [3]


def test_a_flush_after_a_load_leaves_one_segment(folder, open_store):
    store = open_store(folder)
    load_in_batches(store, 5)
    assert segments(folder) == [5]
    store.flush()
    assert segments(folder) == [1]
    assert len(found(store, "entry", mode="keyword", limit=100)) == 50


@pytest.mark.parametrize("loader", ["this process", "another"])
def test_a_few_writes_do_not_pay_for_compacting(folder, open_store, loader):
    store = open_store(folder)
    fill(store, 100, start=1_000)
    load_in_batches(store, 3)
    if loader == "another":
        store = open_store(folder)
    else:
        store.flush()
    (before,) = segments(folder)
    load_in_batches(store, 3, start=100)
    store.flush()
    assert segments(folder) == [before + 3]
