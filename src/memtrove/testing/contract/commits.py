"""Each kind of write, and what a commit promises of a list of them."""

import contextlib
from pathlib import Path

import attrs
import numpy as np
import pytest

from memtrove.errors import BackendError, Conflict, InvalidInput
from memtrove.model.times import micros
from memtrove.protocols import (
    Backend,
    Card,
    DropVectors,
    Erase,
    EraseItem,
    Expect,
    ExpectItem,
    Filter,
    Item,
    PutItem,
    Write,
)
from memtrove.store.opening import open_backend
from memtrove.testing.contract.samples import (
    ELSEWHERE,
    EVERYTHING,
    HERE,
    NO_VECTORS,
    NOW,
    PRIVATE,
    SHARED,
    ids,
    label,
    log,
    put,
    stored,
    unit,
)

_ITEM = Item("atlas", "note", "key", {"n": 1})
_AWKWARD = {"z": "nul \0 \\u0000 ' \" %s 猫 🦉", "a": [1.0, 1, 1e300, 2**70, None, {"": True}]}

_CONFLICTS: dict[str, Write] = {
    "put over a stored one": put("old"),
    "put over another version": put("old", version=4),
    "put over none": put("absent", version=2),
    "put twice": put("new"),
    "log for none": log(put("absent")),
    "log in another project": log(put("old", space=ELSEWHERE)),
    "erase another version": Erase(put("old").record),
    "erase none": Erase(put("absent").record),
    "expect none": Expect(HERE, frozenset()),
    "expect an absent one": Expect(attrs.evolve(HERE, ids=["absent"]), frozenset({(1, 1)})),
    "expect another item": ExpectItem(_ITEM),
    "put another item": PutItem(attrs.evolve(_ITEM, version=1)),
    "erase another item": EraseItem(attrs.evolve(_ITEM, version=3)),
    "expect an absent item": ExpectItem(attrs.evolve(_ITEM, key="absent", version=1)),
}


def _contents(backend: Backend) -> object:
    storage = backend.storage
    records = storage.records(EVERYTHING)
    return (
        [(record.number, record, storage.history(record)) for record in records],
        sorted(storage.cards(EVERYTHING)),
        {number: matrix.tolist() for number, matrix in storage.vectors(EVERYTHING).items()},
        ids(storage, attrs.evolve(HERE, labels=[[label("red")]])),
        storage.items("atlas"),
        backend.text_index.statistics(["text", "changed"], [SHARED]),
        backend.vector_index.nearest(unit([1, 0])[0], HERE, 10),
    )


class Commits:
    def test_a_record_comes_back_as_it_was_put(self, backend: Backend) -> None:
        write = put("a", "naïve 猫 " * 5_000, metadata=_AWKWARD, topics=("x",), confidence=0.1)
        record = attrs.evolve(write.record, supersedes=("b",), used_by=("c",), uses=2)
        backend.storage.commit([attrs.evolve(write, record=record), log(write)])
        found = stored(backend.storage, "a")
        assert found == record
        assert repr(found.memory.metadata) == repr(_AWKWARD)
        assert backend.storage.history(found) == [log(write).event]

    def test_a_card_holds_the_entry_and_the_memorys_standing(self, backend: Backend) -> None:
        write = put("a", happened=-(2**60), thread="t", author="Åsa", confidence=0.1, pinned=True)
        entry = write.entry._replace(traits=5, fold=-(2**63))
        backend.storage.commit([attrs.evolve(write, entry=entry)])
        assert backend.storage.cards(HERE) == [
            Card(
                number=stored(backend.storage, "a").number,
                thread=entry.thread,
                position=0,
                author="Åsa",
                happened=-(2**60),
                terms=" some  text ",
                length=2,
                traits=5,
                fold=-(2**63),
                type="fact",
                confidence=0.1,
                confirmed=micros(NOW),
                pinned=True,
            )
        ]

    def test_numbers_follow_write_order_and_are_never_reused(self, backend: Backend) -> None:
        storage = backend.storage
        storage.commit([put("c"), put("a", space=ELSEWHERE), put("b")])
        first, last = stored(storage, "c"), stored(storage, "b")
        storage.commit([put("c", version=2), Erase(last)])
        storage.commit([put("b")])
        assert ids(storage) == ["b", "a", "c"]
        assert 1 <= stored(storage, "c").number == first.number
        assert stored(storage, "b").number > last.number

    def test_an_id_belongs_to_its_project(self, backend: Backend) -> None:
        storage = backend.storage
        storage.commit([put("a", "here"), put("a", "there", space=ELSEWHERE)])
        with pytest.raises(Conflict):
            storage.commit([put("a", space=PRIVATE)])
        storage.commit([Erase(stored(storage, "a"))])
        assert [record.memory.content for record in storage.records(EVERYTHING)] == ["there"]

    def test_a_put_replaces_the_entry_even_at_the_same_version(self, backend: Backend) -> None:
        storage, again = backend.storage, put("a", labels=["green", "blue"], space=PRIVATE)
        storage.commit([put("a", labels=["red", "green"], vectors=unit([1, 0])), log(again)])
        storage.commit([attrs.evolve(again, expected=1)])
        for name, expected in (("red", []), ("green", ["a"]), ("blue", ["a"])):
            assert ids(storage, Filter(spaces=[PRIVATE], labels=[[label(name)]])) == expected
        assert ids(storage, HERE) == []
        assert len(storage.vectors(Filter(spaces=[PRIVATE]))) == 1
        assert storage.history(stored(storage, "a", PRIVATE)) == [log(again).event]

    def test_a_memory_enters_a_thread_after_its_last(self, backend: Backend) -> None:
        storage = backend.storage
        storage.commit([put(id, thread="t") for id in "abc"] + [put("d"), put("e", thread="u")])
        storage.commit(
            [put("a", thread="t", version=2), put("c", thread="t", version=2, hidden=True)]
        )
        storage.commit([Erase(stored(storage, "b")), put("d", thread="t", version=2)])
        storage.commit([put("e", version=2), put("f", thread="v")])
        positions = [card.position for card in sorted(storage.cards(EVERYTHING))]
        assert positions == [0, 2, 3, None, 0]

    def test_vectors_are_kept_replaced_or_removed(self, backend: Backend) -> None:
        storage, first, second = backend.storage, unit([1, 2], [3, -4], [0, 1]), unit([5, 1e-9])
        steps = [(None, None), (first, first), (None, first), (second, second), (NO_VECTORS, None)]
        for version, (given, expected) in enumerate(steps, 1):
            storage.commit([put("a", version=version, vectors=given)])
            found = list(storage.vectors(HERE).values())
            assert [m.tolist() for m in found] == ([] if expected is None else [expected.tolist()])
            assert all(matrix.dtype == np.float32 for matrix in found)
            assert storage.count(attrs.evolve(HERE, unembedded=True)) == (expected is None)

    def test_dropping_vectors_reaches_the_whole_store(self, backend: Backend) -> None:
        storage, old = backend.storage, unit([1, 0])
        storage.commit([put("a", vectors=old), put("b", space=ELSEWHERE, hidden=True, vectors=old)])
        storage.commit([DropVectors(), put("c", vectors=unit([0, 0, 1]))])
        assert [matrix.shape for matrix in storage.vectors(EVERYTHING).values()] == [(1, 3)]
        assert ids(storage, attrs.evolve(EVERYTHING, unembedded=True)) == ["b", "a"]

    def test_history_is_in_write_order_and_goes_with_its_memory(self, backend: Backend) -> None:
        storage, a, b = backend.storage, put("a", labels=["red"], vectors=unit([1, 0])), put("b")
        storage.commit([a, b, log(a, "3"), log(b, "0"), log(a, "1")])
        storage.commit([put("a", version=2, labels=["red"]), log(a, "2")])
        record = stored(storage, "a")
        assert [event.id for event in storage.history(record)] == ["3", "1", "2"]
        storage.commit([Erase(record), put("a")])
        storage.scrub()
        assert storage.history(record) == storage.history(stored(storage, "a")) == []
        assert storage.vectors(EVERYTHING) == {}
        assert storage.count(attrs.evolve(HERE, labels=[[label("red")]])) == 0
        assert storage.history(stored(storage, "b")) == [log(b, "0").event]

    def test_items_count_their_versions(self, backend: Backend) -> None:
        storage = backend.storage
        storage.commit([ExpectItem(_ITEM), PutItem(_ITEM)])
        storage.commit([PutItem(attrs.evolve(_ITEM, data=_AWKWARD, version=1))])
        (item,) = storage.items("atlas")
        assert (repr(dict(item.data)), item.version) == (repr(_AWKWARD), 2)
        storage.commit([ExpectItem(item), EraseItem(item)])
        assert storage.items("atlas") == []
        storage.commit([EraseItem(_ITEM), PutItem(_ITEM)])
        assert storage.items("atlas") == [attrs.evolve(_ITEM, version=1)]

    def test_each_write_sees_those_before_it(self, backend: Backend) -> None:
        storage, second = backend.storage, put("a", "second", version=2)
        storage.commit([])
        storage.commit(
            [
                Expect(HERE, frozenset()),
                put("b", vectors=unit([1, 0])),
                Erase(put("b").record),
                Expect(EVERYTHING, frozenset()),
                put("a", "first", vectors=unit([0, 1])),
                second,
                log(second),
                PutItem(_ITEM),
                ExpectItem(attrs.evolve(_ITEM, version=1)),
            ]
        )
        assert storage.records(EVERYTHING) == [second.record]
        assert [matrix.tolist() for matrix in storage.vectors(HERE).values()] == [[[0, 1]]]
        statistics = backend.text_index.statistics(["first", "second"], [SHARED])
        assert (statistics.documents, statistics.frequencies) == (1, {"first": 0, "second": 1})

    def test_expect_wants_exactly_those_versions(self, backend: Backend) -> None:
        storage = backend.storage
        storage.commit([put("a"), put("b"), put("c", hidden=True), put("d", space=PRIVATE)])
        a, b = (stored(storage, id).number for id in "ab")
        for wrong in ({(a, 1)}, {(a, 1), (b, 2)}, {(a, 1), (b, 1), (b + 1, 1)}):
            with pytest.raises(Conflict):
                storage.commit([Expect(HERE, frozenset(wrong)), put("e")])
        storage.commit([Expect(HERE, frozenset({(a, 1), (b, 1)})), put("e")])
        assert ids(storage, HERE) == ["e", "b", "a"]

    def test_a_conflict_applies_nothing(self, backend: Backend) -> None:
        storage, doomed = backend.storage, put("doomed", labels=["red"], vectors=unit([1, 1]))
        storage.commit([put("old", vectors=unit([1, 0])), doomed, log(doomed), PutItem(_ITEM)])
        before = _contents(backend)
        changed = put("old", "changed", version=2, labels=["red"], thread="t")
        others: list[Write] = [
            DropVectors(),
            changed,
            log(changed),
            put("new", vectors=unit([0, 1, 0])),
            Erase(doomed.record),
            PutItem(attrs.evolve(_ITEM, version=1)),
        ]
        for name, conflicting in _CONFLICTS.items():
            with pytest.raises(Conflict):
                storage.commit([*others, conflicting])
            assert _contents(backend) == before, name
        storage.commit(others)
        assert ids(storage) == ["new", "old"]

    def test_a_large_commit_keeps_its_order(self, backend: Backend) -> None:
        puts = [put(f"m{i}", thread="t", vectors=unit([1, i])) for i in range(600)]
        backend.storage.commit([*puts, *map(log, puts)])
        assert backend.storage.records(HERE) == [write.record for write in reversed(puts)]
        assert [card.position for card in sorted(backend.storage.cards(HERE))] == [*range(600)]
        matrices = [matrix for _, matrix in sorted(backend.storage.vectors(HERE).items())]
        assert np.array_equal(matrices, [unit([1, i]) for i in range(600)])

    def test_callers_cannot_reach_into_the_store(self, backend: Backend) -> None:
        storage, metadata, matrix = backend.storage, {"list": [1]}, unit([1, 0])
        item = attrs.evolve(_ITEM, data=metadata)
        storage.commit([put("a", metadata=metadata, vectors=matrix), PutItem(item)])
        matrix[:] = 0
        for data in (
            metadata,
            stored(storage, "a").memory.metadata,
            storage.items("atlas")[0].data,
        ):
            data["list"].append(2)
        assert stored(storage, "a").memory.metadata == {"list": [1]}
        assert storage.items("atlas")[0].data == {"list": [1]}
        assert [found.tolist() for found in storage.vectors(HERE).values()] == [[[1, 0]]]

    def test_a_copy_opens_as_the_same_store(self, backend: Backend, tmp_path: Path) -> None:
        write = put("a", labels=["red"], vectors=unit([1, 0]))
        backend.storage.commit([write, log(write), PutItem(_ITEM)])
        (folder := tmp_path / "contract-copy").mkdir()
        try:
            backend.storage.copy_to(folder)
        except InvalidInput:  # It makes no copies.
            assert not any(folder.iterdir())
        else:
            with contextlib.closing(open_backend(folder)) as copy:
                assert _contents(copy) == _contents(backend)

    def test_closing_twice_is_harmless(self, backend: Backend) -> None:
        backend.storage.commit([put("a")])
        backend.close()
        backend.close()
        with contextlib.suppress(BackendError):  # it may refuse, but in no other way
            assert ids(backend.storage) == ["a"]
