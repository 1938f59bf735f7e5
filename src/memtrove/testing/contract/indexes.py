"""What a search reads, against brute force, in each state of upkeep."""

from collections.abc import Callable, Iterator

import attrs
import numpy as np
import pytest

from memtrove.protocols import (
    Backend,
    Cards,
    DropVectors,
    Erase,
    Filter,
    Put,
    Space,
    Statistics,
    Write,
)
from memtrove.testing.contract import samples
from memtrove.testing.contract.samples import (
    ELSEWHERE,
    HERE,
    SHARED,
    WORDS,
    label,
    put,
    thread_code,
    unit,
)
from memtrove.text import bm25

Commit = Callable[[list[Write]], None]

_TERMS = {"apple": 1.5, "c++": 0.4, "猫": 2.0, "a\\b": 1.0, '"{x,y}"': 0.7, "NULL": 0.2, "no": 3.0}


def _histories(backend: Backend, commit: Commit) -> Iterator[dict[int, Put]]:
    """What is stored, by number: after adding, and after editing, hiding and erasing."""
    first, second = samples.varied(60), samples.varied(40, seed=1, version=2)
    commit([*first])
    yield samples.numbered(backend.storage, first)
    kept = [attrs.evolve(new, vectors=old.vectors) for old, new in zip(first, second, strict=False)]
    commit(
        [
            *(attrs.evolve(write, vectors=None) for write in second[:20]),
            *second[20:],
            *(Erase(write.record) for write in first[50:]),
        ]
    )
    yield samples.numbered(backend.storage, [*kept[:20], *second[20:], *first[40:50]])


def _shown(puts: dict[int, Put], where: Filter) -> dict[int, Put]:
    return {
        number: write
        for number, write in puts.items()
        if write.record.hidden is None and write.entry.passes(where)
    }


def _statistics(puts: dict[int, Put], terms: list[str], where: Filter) -> Statistics:
    texts = [w.entry.terms.split() for w in _shown(puts, Filter(spaces=where.spaces)).values()]
    frequencies = {term: sum(term in text for text in texts) for term in terms}
    return Statistics(len(texts), sum(map(len, texts)), frequencies)


def _numbers(found: list[tuple[int, float]]) -> list[int]:
    return [number for number, _ in found]


def _spelled_out(cards: Cards) -> dict[int, object]:
    """Without the places in `names` and `terms`, which may differ."""
    plain = [
        name for name in cards.rows.dtype.names or () if name not in ("author", "type", "start")
    ]
    return {
        row["number"]: (
            row[plain].item(),
            cards.names[row["author"]],
            cards.names[row["type"]],
            cards.only([place]).own_terms().tolist(),
        )
        for place, row in enumerate(cards.rows)
    }


class Indexes:
    @pytest.fixture(params=["tail", "flushed", "flushed-then-tail", "scrubbed", "rebuilt"])
    def upkeep(self, request: pytest.FixtureRequest) -> str:
        """A backend that keeps no copies saves time by overriding this to return "tail"."""
        return str(request.param)

    @pytest.fixture
    def commit(self, upkeep: str, backend: Backend) -> Commit:
        """Commits, and then brings each part into that state."""
        calls = {
            "tail": [],
            "flushed": ["flush"] * 9,
            "flushed-then-tail": ["flush"],
            "scrubbed": ["flush"] + ["scrub"] * 9,
            "rebuilt": ["flush"] + ["rebuild"] * 9,
        }[upkeep]

        def commit(writes: list[Write]) -> None:
            backend.storage.commit(writes)
            call = calls.pop(0) if calls else "nudge"
            for part in backend.parts:
                getattr(part, call)()
                if upkeep == "flushed":
                    part.compact()

        return commit

    def test_empty_indexes_find_nothing(self, backend: Backend) -> None:
        assert backend.text_index.statistics(["a"], [SHARED]) == Statistics(0, 0, {"a": 0})
        assert backend.text_index.match({"a": 1.0}, HERE, 5) == []
        assert backend.vector_index.nearest(unit([1, 0])[0], HERE, 5) == []

    def test_statistics_are_exact(self, backend: Backend, commit: Commit) -> None:
        for puts in _histories(backend, commit):
            for spaces in {tuple(where.spaces or ()) for where in samples.index_filters()}:
                for terms in ([*WORDS, "absent"], []):
                    expected = _statistics(puts, terms, Filter(spaces=spaces))
                    assert backend.text_index.statistics(terms, spaces) == expected

    def test_match_finds_all_that_pass_the_filter(self, backend: Backend, commit: Commit) -> None:
        for puts in _histories(backend, commit):
            assert backend.text_index.match({}, HERE, 5) == []
            for where in samples.index_filters():
                shown = _shown(puts, where).items()
                expected = [n for n, w in shown if _TERMS.keys() & w.entry.terms.split()]
                found = backend.text_index.match(_TERMS, where, 1_000)
                assert sorted(_numbers(found)) == sorted(expected), where
                assert found == sorted(found, key=lambda each: each[::-1], reverse=True)
                page = backend.text_index.match(_TERMS, where, 3)
                assert _numbers(page) == _numbers(found)[:3], where

    def test_match_scores_by_bm25(self, backend: Backend, commit: Commit) -> None:
        texts = ["a b", "a a a b c", "b", "a c c c c c c c", "c d", "a b"]
        puts = [put(f"m{i}", text) for i, text in enumerate(texts)]
        commit([*puts])
        weights, mean = {"a": 2.0, "b": 0.5}, sum(w.entry.length for w in puts) / len(puts)
        expected = {
            number: sum(
                weight * bm25.saturation(w.entry.terms.count(f" {term} "), w.entry.length, mean)
                for term, weight in weights.items()
            )
            for number, w in samples.numbered(backend.storage, puts[:4] + puts[5:]).items()
        }
        found = backend.text_index.match(weights, HERE, 10)
        assert _numbers(found) == sorted(expected, key=lambda n: (expected[n], n), reverse=True)
        assert dict(found) == pytest.approx(expected, rel=0.2)

    def test_among_equal_matches_the_newest_win(self, backend: Backend, commit: Commit) -> None:
        commit([put(f"old{i}", "same words") for i in range(30)])
        commit([put(f"new{i}", "same words") for i in range(3)])
        newest = [record.number for record in backend.storage.records(HERE, limit=6)]
        assert _numbers(backend.text_index.match({"same": 1.0}, HERE, 6)) == newest

    def test_nearest_scores_each_memory_by_its_best_chunk(
        self, backend: Backend, commit: Commit
    ) -> None:
        query = unit([1, -2, 3, 0, 1, 1, -1, 2])[0]
        for puts in _histories(backend, commit):
            for where in samples.index_filters():
                expected = {
                    number: float(np.max(write.vectors @ query))
                    for number, write in _shown(puts, where).items()
                    if write.vectors is not None and len(write.vectors)
                }
                found = backend.vector_index.nearest(query, where, 1_000)
                assert len(found) == len(expected), where
                assert dict(found) == pytest.approx(expected, abs=1e-3), where
                assert found == sorted(found, key=lambda each: -each[1])
                page = backend.vector_index.nearest(query, where, 3)
                assert _numbers(page) == _numbers(found)[:3], where

    def test_the_index_has_the_stored_vectors(self, backend: Backend, commit: Commit) -> None:
        for puts in _histories(backend, commit):
            for spaces in {tuple(each.spaces or ()) for each in samples.index_filters()}:
                for numbers in ([], sorted(puts)[::2], [*puts, 2**40]):
                    index, asked = backend.vector_index, np.array(numbers[::-1], np.int64)
                    found = index.chunks(spaces, asked, 8)
                    owners = asked[found.owners]
                    assert {n: found.matrix[owners == n] for n in owners.tolist()} == {
                        number: pytest.approx(write.vectors, abs=1e-4)
                        for number, write in _shown(puts, Filter(spaces=spaces)).items()
                        if number in numbers and write.vectors is not None and len(write.vectors)
                    }
                    assert index.chunks(spaces, asked, 9).matrix.shape == (0, 9)

    def test_candidates_are_the_cards(self, backend: Backend, commit: Commit) -> None:
        threads = [
            thread_code(name, space) for name in ("talk", "no") for space in (SHARED, ELSEWHERE)
        ]
        spans = [(thread, *span) for thread in threads for span in ((-3, 1), (3, 3), (5, 99))]

        def compare(numbers: list[int]) -> None:
            for among in samples.index_filters():
                for where in (
                    attrs.evolve(among, numbers=numbers),
                    attrs.evolve(among, spans=spans),
                ):
                    found, cards = backend.storage.candidates(where), backend.storage.cards(where)
                    assert len(found) == len(cards), where
                    assert _spelled_out(found) == _spelled_out(Cards.of(cards)), where

        for puts in _histories(backend, commit):
            compare([2**40, *reversed(puts)])
        for version in (1, 2):  # The second changes nothing but a card.
            commit([put("doubted", thread="talk", version=version, confidence=1 / version)])
            compare([samples.stored(backend.storage, "doubted").number])

    def test_filters_apply_before_the_cut(self, backend: Backend, commit: Commit) -> None:
        noise, far = np.random.default_rng(0).normal(0, 0.1, (300, 3)).tolist(), unit([-1, 0, 0, 0])
        wanted = [
            put(f"far{i}", "a b c d", labels=["red"], happened=7, vectors=far) for i in (0, 1)
        ]
        closer = [
            put(f"near{i}", "a", space=(SHARED, ELSEWHERE)[i % 2], vectors=unit([1, *row]))
            for i, row in enumerate(noise)
        ]
        commit([*wanted, *closer])
        expected, query = samples.numbered(backend.storage, wanted).keys(), unit([1, 0, 0, 0])[0]
        for where in (attrs.evolve(HERE, labels=[[label("red")]]), attrs.evolve(HERE, since=7)):
            assert dict(backend.text_index.match({"a": 1.0}, where, 5)).keys() == expected
            assert dict(backend.vector_index.nearest(query, where, 5)).keys() == expected
        assert len(dict(backend.vector_index.nearest(query, HERE, 151))) == 151

    def test_a_memory_that_moves_is_found_only_in_its_new_space(
        self, backend: Backend, commit: Commit
    ) -> None:
        private, vector = Space("atlas", "other"), unit([1, 0])
        commit([put("a", "word", space=private, vectors=vector)])
        commit([put("a", "word", version=2)])
        for space, count in ((private, 0), (SHARED, 1)):
            where, statistics = Filter(spaces=[space]), Statistics(count, count, {"word": count})
            assert backend.text_index.statistics(["word"], [space]) == statistics
            assert len(backend.text_index.match({"word": 1.0}, where, 5)) == count
            assert len(backend.vector_index.nearest(vector[0], where, 5)) == count

    def test_a_memory_without_terms_is_still_a_document(
        self, backend: Backend, commit: Commit
    ) -> None:
        commit([put("a", "")])
        assert backend.text_index.statistics(["a"], [SHARED]) == Statistics(1, 0, {"a": 0})
        assert backend.text_index.match({"a": 1.0}, HERE, 5) == []

    def test_vectors_change_size_after_a_drop(self, backend: Backend, commit: Commit) -> None:
        for version, size in enumerate((3, 4_100, 1), 1):
            vector = unit([1] * size)
            commit([DropVectors(), put(f"m{size}", vectors=vector), put("a", version=version)])
            number = samples.stored(backend.storage, f"m{size}").number
            found = backend.vector_index.nearest(vector[0], HERE, 5)
            assert dict(found) == pytest.approx({number: 1}, abs=1e-3)
            # A search that was embedded just before the model changed.
            assert backend.vector_index.nearest(unit([1, 1])[0], HERE, 5) == []
        commit([DropVectors()])
        assert backend.vector_index.nearest(vector[0], HERE, 5) == []
