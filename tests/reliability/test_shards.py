"""The keyword index is kept in shards, so that its upkeep touches only a part of it."""

import random
import shutil

import pytest

from memtrove.backends.indexes import PostingsIndex, shards
from memtrove.model.filters import Filter, Space
from memtrove.store.memory_store import handle_of
from tests.reliability.helpers import fill, found


def by_shard(folder, read):
    return {shard.name: read(shard) for shard in folder.glob("text-index/*/*") if shard.is_dir()}


def segment_names(shard):
    return {file.stem for file in shard.glob("*.term")}


def segments(folder):
    return list(by_shard(folder, shards.count_segments).values())


def load_in_batches(store, batches, start=0):
    for batch in range(batches):
        fill(store, 10, start + 10 * batch)
        handle_of(store).core.backend.text_index.flush()


def test_erasing_a_user_leaves_the_other_shards_as_they_are(folder, open_store, tuning):
    tuning["shard_batch"] = 1
    store = open_store(folder, agent=None)
    leaver, *_ = users = [store.for_user(n) for n in range(8)]
    for user in users:
        fill(user, 3)
    store.flush()
    before = by_shard(folder, segment_names)
    assert leaver.purge_project(leaver.project).complete
    after = by_shard(folder, segment_names)
    assert len(before) > 3
    assert [name for name in before if after.get(name) != before[name]] == [
        shards.shard_of(Space(leaver.project).code)
    ]


def test_small_batches_wait_in_one_shard_until_it_is_full(folder, open_store, tuning):
    tuning["shard_batch"] = 2
    store, counts = open_store(folder), []
    for round in range(16):
        for user in range(8):
            fill(store.for_user(user), 1, start=round)
        store.flush()
        counts.append(len(segments(folder)))
    (snapshot,) = folder.glob("text-index/*")
    assert counts[0] < counts[-1]
    assert len(shards.read_numbers(snapshot).get(shards.RECENT, ())) < 2 * shards.COUNT + 8


@pytest.mark.parametrize("shard_batch", [1, 2])
def test_the_shards_agree_with_one_index_in_memory(folder, open_store, tuning, shard_batch):
    tuning["shard_batch"] = shard_batch
    store, chance, words = open_store(folder), random.Random(0), ["ant", "bee", "cat", "dog"]
    users, held = [store.for_user(n) for n in range(5)], []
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
def test_a_shard_that_is_gone_before_its_first_search(folder, open_store, tuning, fate):
    tuning["shard_batch"] = 1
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
