"""Every field of a `Filter`, through every way of reading, against a plain definition."""

import collections
import itertools
from collections.abc import Iterator
from typing import Any

import attrs

from memtrove.protocols import Backend, Filter, Item, Put, PutItem, Space
from memtrove.testing.contract import samples
from memtrove.testing.contract.samples import (
    ELSEWHERE,
    HERE,
    PRIVATE,
    SHARED,
    ids,
    label,
    put,
    thread_code,
)


def _filters(numbers: list[int]) -> Iterator[Filter]:
    yield from samples.index_filters()
    talk, chat, red = thread_code("talk"), thread_code("chat", PRIVATE), label("red")
    conditions: list[dict[str, Any]] = [
        {},
        {"numbers": [*numbers[::3], numbers[0], 2**62]},
        {"numbers": set()},
        {"ids": ["m0", "m1", "m2", "m3", "m3", "m4", "absent"]},
        {"ids": ()},
        {"id_prefix": "m1"},
        {"id_prefix": ""},
        {"spans": [(talk, -2, 2), (talk, 1, 4), (chat, 2, 1_000), (1, 0, 5)]},
        {"spans": []},
        {"unembedded": True},
        {"project": "atlas"},
        {"project": "borealis", "labels": [[red, label("red", ELSEWHERE)]]},
        {"labels": [[red, label("blue"), label("blue", ELSEWHERE)]]},
        {"labels": [[red]], "unembedded": True, "live_at": 10},
        {"labels": [[red]], "numbers": numbers[::2], "since": -3},
        {"numbers": numbers[::2], "ids": [f"m{i}" for i in range(30)], "id_prefix": "m2"},
        {"spans": [(talk, 0, 9)], "numbers": numbers[:40], "until": 2},
    ]
    reaches = None, [SHARED], [PRIVATE, ELSEWHERE]
    for spaces, each, hidden in itertools.product(reaches, conditions, (False, True, None)):
        yield Filter(spaces=spaces, hidden=hidden, **each)


def _selected(puts: dict[int, Put], where: Filter) -> list[int]:
    """The numbers that match, highest first."""
    found = []
    positions: dict[int | None, Iterator[int]] = collections.defaultdict(itertools.count)
    for number, write in sorted(puts.items()):
        id, thread = write.record.memory.id, write.entry.thread
        position = next(positions[thread])
        within = (t == thread and first <= position <= last for t, first, last in where.spans or ())
        if (
            write.entry.passes(where)
            and where.hidden in (None, write.record.hidden is not None)
            and where.project in (None, write.record.memory.project)
            and (where.numbers is None or number in where.numbers)
            and (where.ids is None or id in where.ids)
            and id.startswith(where.id_prefix or "")
            and (where.spans is None or any(within))
            and not (where.unembedded and _has_vectors(write))
        ):
            found.append(number)
    return found[::-1]


def _has_vectors(write: Put) -> bool:
    return write.vectors is not None and len(write.vectors) > 0


class Reads:
    def test_a_new_backend_is_empty(self, backend: Backend) -> None:
        storage, everything = backend.storage, samples.EVERYTHING
        assert storage.records(everything) == storage.records(HERE, limit=5) == []
        assert (storage.cards(HERE), storage.vectors(HERE), storage.count(HERE)) == ([], {}, 0)
        assert storage.items("") == []

    def test_every_read_obeys_every_filter(self, backend: Backend) -> None:
        storage, writes = backend.storage, samples.varied(80)
        storage.commit(writes)
        puts = samples.numbered(storage, writes)
        for where in _filters(sorted(puts)):
            expected = _selected(puts, where)
            assert [record.number for record in storage.records(where)] == expected, where
            assert sorted(card.number for card in storage.cards(where)) == expected[::-1], where
            assert storage.count(where) == len(expected), where
            assert storage.vectors(where).keys() == {n for n in expected if _has_vectors(puts[n])}

    def test_pages_are_full_and_newest_first(self, backend: Backend) -> None:
        storage, writes = backend.storage, samples.varied(80)
        storage.commit(writes)
        puts = samples.numbered(storage, writes)
        middle = sorted(puts)[40]
        for where in _filters(sorted(puts)):
            for before, limit in ((None, 3), (middle, 4), (middle, None), (None, 0)):
                expected = [n for n in _selected(puts, where) if before is None or n < before]
                page = storage.records(where, before=before, limit=limit)
                assert [record.number for record in page] == expected[:limit], where

    def test_names_are_compared_exactly(self, backend: Backend) -> None:
        names = ["ab", "aB", "a b", "ab ", "a%", "a_", "a\\", "a'\"{,}", "aé", "ae\u0301", "a🦉"]
        names += ["NULL", "".join(chr(0x1F300 + i) for i in range(256))]
        storage = backend.storage
        storage.commit([put(name) for name in names])
        storage.commit([put("x", name, space=Space(name)) for name in names])
        storage.commit([PutItem(Item(name, "kind", name, {})) for name in names])
        for name in [*names, "a", "ae"]:
            starting = [other for other in reversed(names) if other.startswith(name)]
            assert ids(storage, attrs.evolve(HERE, id_prefix=name)) == starting
        for name in names:
            assert ids(storage, attrs.evolve(HERE, ids=[name])) == [name]
            records = storage.records(Filter(spaces=[Space(name)], ids=["x"]))
            assert [record.memory.content for record in records] == [name]
            assert [item.key for item in storage.items(name)] == [name]

    def test_items_are_found_by_project_kind_and_key(self, backend: Backend) -> None:
        addresses = list(itertools.product(("", "atlas"), ("a", "ab"), ("", "k", "K")))
        backend.storage.commit([PutItem(Item(*each, {"at": list(each)})) for each in addresses])
        for asked in [("",), ("atlas",), ("x",), ("atlas", "a"), ("", "x"), *addresses]:
            found = backend.storage.items(*asked)
            expected = [each for each in addresses if each[: len(asked)] == asked]
            assert sorted((i.project, i.kind, i.key) for i in found) == sorted(expected)
            assert all(i.data == {"at": [i.project, i.kind, i.key]} for i in found)
        everyones = sorted((i.project, i.kind, i.key) for i in backend.storage.items(None, "a"))
        assert everyones == sorted(each for each in addresses if each[1] == "a")

    def test_items_are_found_by_the_start_of_their_project(self, backend: Backend) -> None:
        names = "", "a", "ab", "a/users", "a/users/", "a/users/1", "a/users/1/users/2", "b/users/1"
        backend.storage.commit([PutItem(Item(n, kind, "", {})) for n in names for kind in "xy"])
        for prefix in ("a/", "a/users/", "a/users/1/", "a/us/", "c/"):
            found = sorted((i.project, i.kind) for i in backend.storage.items_under(prefix, "x"))
            assert found == sorted((name, "x") for name in names if name.startswith(prefix))
