import contextlib
import random
from datetime import timedelta

import pytest

from memtrove.errors import InvalidInput, NotFound

WORDS = ["tea", "coffee", "milk", "juice", "water", "cocoa"]


def found(store, query, **options):
    return [hit.memory for hit in store.search(query, **options).hits]


def change_something(store, dice, ids):
    def fields():
        content = f"{' '.join(dice.sample(WORDS, 2))} {dice.random()}"
        return {"content": content, "topics": dice.choice("ab"), "metadata": {"n": dice.random()}}

    id, soon = dice.choice(ids), store.now() + timedelta(hours=5)
    with contextlib.suppress(NotFound, InvalidInput):  # it is forgotten, or that would be a cycle
        dice.choice(
            [
                lambda: ids.append(
                    store.add(**fields(), thread=dice.choice([None, "t"])).memory.id
                ),
                lambda: ids.append(store.add(**fields(), key=dice.choice("kl")).memory.id),
                lambda: ids.append(store.add(**fields(), key="k", supersedes=id).memory.id),
                lambda: ids.append(store.add(**fields(), supersedes=id).memory.id),
                lambda: store.edit(id, **fields()),
                lambda: store.edit(id, supersedes=dice.choice(ids)),
                lambda: store.edit(id, expires_at=soon, pinned=dice.random() < 0.5),
                lambda: store.feedback(id, "used"),
                lambda: store.forget(id),
                lambda: store.restore(id),
                lambda: store.archivist.run(),
            ]
        )()


def readings(store, **options):
    def hits(query, **more):
        return sorted(found(store, query, limit=100, **more, **options), key=lambda m: m.id)

    return [
        list(store.list(**options)),
        list(store.list(forgotten=True, **options)),
        list(store.list(expired=True, order="oldest", topics="a", **options)),
        hits("tea", mode="semantic", where={"n": {"$gt": 0.5}}),
        hits("milk", mode="keyword", topics="b"),
        store.context("", **options).text,
    ]


@pytest.mark.parametrize("seed", range(2))
def test_it_gives_what_each_call_gave_at_the_time(store, clock, seed):
    dice, ids, seen = random.Random(seed), [store.add("tea", key="k").memory.id], {}
    for step in range(70):
        change_something(store, dice, ids)
        if step % 7 == 0:
            seen[clock()] = readings(store)
        clock.advance(timedelta(hours=1))
    for moment, expected in seen.items():
        assert readings(store, as_of=moment) == expected


def test_a_memory_is_found_by_what_it_said_then(store, clock):
    old, then = store.add("The office is in Paris", key="office").memory, clock()
    clock.advance(timedelta(days=1))
    new = store.add("Headquarters moved to Berlin", key="office").memory
    store.add_many({"content": f"The office is in Paris {n}"} for n in range(200))
    for mode in "keyword", "semantic", "hybrid":
        assert found(store, "office Paris", mode=mode, as_of=then) == [old]
    assert found(store, "Berlin", mode="keyword", as_of=then) == []
    assert store.context("office Paris", as_of=then.date()).memories == [old]
    assert found(store, "Berlin", mode="keyword", as_of="2999-01-01") == [new]
    assert list(store.list(as_of=then - timedelta(seconds=1))) == []


def test_a_link_that_was_cut_since_still_holds(store, clock):
    old = store.add("Paris", key="office").memory
    new, then = store.add("Berlin", supersedes=old.id).memory, clock()
    clock.advance(timedelta(days=1))
    store.add("Rome", key="office")
    assert [memory.superseded_by for memory in store.list()] == [None, None]
    assert [memory.superseded_by for memory in store.list(as_of=then)] == [None, new.id]


def test_of_merged_twins_only_the_copy_is_hidden(store, add, clock):
    add("The tea is green"), add("Tea is green.")
    assert store.archivist.run().merged
    (kept,), then = store.list(), clock()
    clock.advance(timedelta(days=1))
    store.edit(kept.id, content="Coffee")
    assert list(store.list(as_of=then)) == [kept]


def test_what_was_purged_or_is_anothers_stays_unseen(store, other, add, clock):
    purged, private = add("Tea"), other.add("Tea", visibility="agent").memory
    store.for_user("ada").add("Tea")
    then = clock()
    clock.advance(timedelta(days=1))
    store.edit(purged.id, content="Coffee")
    other.edit(private.id, content="Coffee")
    assert found(store, "tea", as_of=then) == [purged]
    store.purge(purged.id)
    assert found(store, "tea", as_of=then) == list(store.list(as_of=then)) == []


def test_a_versions_own_time_finds_it_on_a_running_clock(open_store):
    store = open_store("memory://", clock=None)
    first = store.add("Paris").memory
    second = store.add("Berlin", supersedes=first.id).memory
    store.edit(second.id, content="Rome")
    assert list(store.list(as_of=first.updated_at)) == [first]
    berlin, paris = store.list(as_of=second.updated_at)
    assert (berlin, paris.superseded_by) == (second, second.id)
