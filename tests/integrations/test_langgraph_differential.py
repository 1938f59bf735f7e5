"""The same random operations on our store and on LangGraph's `InMemoryStore`."""

import collections
import random

import pytest
from langgraph.store.memory import InMemoryStore

from memtrove.integrations.langgraph import MemtroveStore

LABELS = ["a", "A", "ab", "a/b"]
KEYS = ["k", "K", "k ", ""]
NUMBERS = [0, 1, 1.0, 2.5, -3, True, "10"]
ANYTHING = [*NUMBERS, None, "", "tea", "Tea", [], [1, "tea"], [{"x": 1, "y": 2}], {}]
EVERYTHING = 1_000


def namespace(rng, least=1, labels=LABELS):
    return tuple(rng.choices(labels, k=rng.randint(least, 2 + least)))


def value(rng):
    """`n` is always a number, as the reference raises when it cannot order a field."""
    fields = {"n": rng.choice(NUMBERS), "text": rng.choice(["tea", "green tea"])}
    for name in rng.sample(["x", "y"], rng.randint(0, 2)):
        fields[name] = rng.choice([rng.choice(ANYTHING), {"x": rng.choice(ANYTHING), "y": 2}])
    if rng.random() < 0.1:
        fields |= {f"wide{n}": n for n in range(70)}
    return fields


def filter(rng):
    name, anything = rng.choice("xy"), rng.choice(ANYTHING)
    order = {op: rng.choice(NUMBERS) for op in rng.sample(["$gt", "$gte", "$lt", "$lte"], 2)}
    options = [
        {},
        {"text": "tea"},
        {"n": rng.choice(NUMBERS)},
        {"n": order},
        {name: anything},
        {name: {rng.choice(["$eq", "$ne"]): anything}},
        {name: {"y": 2.0}},
        {name: {"x": {"$ne": anything}}},
        {name: [{"x": 1}]},
    ]
    return rng.choice(options) | rng.choice([{}, {}, rng.choice(options)])


def contents(items):
    return sorted((item.namespace, item.key, repr(item.value)) for item in items if item)


def without_empty_namespaces(reference):
    """The reference goes on listing a namespace that was emptied, or merely read."""
    fresh = InMemoryStore()
    for item in reference.search((), limit=EVERYTHING):
        fresh.put(item.namespace, item.key, item.value)
    return fresh


@pytest.mark.parametrize("seed", range(3))
def test_random_operations(store, seed):
    rng, ours, theirs = random.Random(seed), MemtroveStore(store), InMemoryStore()
    used, found = [], collections.Counter()
    for _ in range(300):
        verb = rng.choice(["put", "put", "put", "delete", "get", "search", "query", "namespaces"])
        fresh = namespace(rng), rng.choice(KEYS)
        address = rng.choice(used) if used and rng.random() < 0.5 else fresh
        if verb == "put":
            used.append(address)
            given = value(rng)
            ours.put(*address, given)
            theirs.put(*address, given)
        elif verb == "delete":
            ours.delete(*address)
            theirs.delete(*address)
        elif verb == "get":
            expected = contents([theirs.get(*address)])
            assert contents([ours.get(*address)]) == expected
            found[verb] += bool(expected)
        elif verb == "namespaces":
            options = {
                "prefix": namespace(rng, 0, [*LABELS, "*"]),
                "suffix": namespace(rng, 0, [*LABELS, "*"])[:1],
                "max_depth": rng.choice([None, 1, 2]),
                "limit": rng.choice([2, 100]),
                "offset": rng.choice([0, 0, 1]),
            }
            expected = without_empty_namespaces(theirs).list_namespaces(**options)
            assert ours.list_namespaces(**options) == expected, options
            found[verb] += bool(expected)
        else:
            prefix, options = namespace(rng, 0), {"filter": filter(rng), "limit": EVERYTHING}
            query = "tea" if verb == "query" else None  # which every item has
            expected = contents(theirs.search(prefix, **options))
            assert contents(ours.search(prefix, query=query, **options)) == expected, options
            found[verb] += bool(expected)
    assert min(found.values()) >= 5
    assert contents(ours.search((), limit=EVERYTHING)) == contents(
        theirs.search((), limit=EVERYTHING)
    )
