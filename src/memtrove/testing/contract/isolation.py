"""Commits from several threads behave as if they came one after another."""

import contextlib
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import attrs

from memtrove.errors import Conflict
from memtrove.protocols import Backend, Expect, ExpectItem, Filter, Item, PutItem, Space, Write
from memtrove.testing.contract.samples import ELSEWHERE, HERE, SHARED, label, put, unit

T = TypeVar("T")

_THREADS = 4
_ROUNDS = 10


def _at_once(work: Callable[[int], T], count: int = _THREADS) -> list[T]:
    start = threading.Barrier(count)

    def run(i: int) -> T:
        start.wait()
        return work(i)

    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(run, range(count)))


def _winners(backend: Backend, commits: list[list[Write]]) -> int:
    def wins(i: int) -> bool:
        with contextlib.suppress(Conflict):
            backend.storage.commit(commits[i])
            return True
        return False

    return sum(_at_once(wins, len(commits)))


class Isolation:
    def test_one_of_several_writers_of_a_version_wins(self, backend: Backend) -> None:
        for version in range(1, _ROUNDS):
            item = Item("atlas", "note", "", {}, version - 1)
            assert _winners(backend, [[put("a", version=version)]] * _THREADS) == 1
            assert _winners(backend, [[PutItem(item)]] * _THREADS) == 1

    def test_an_expected_absence_holds_until_the_commit_ends(self, backend: Backend) -> None:
        for name in map(str, range(_ROUNDS)):
            vacant = Expect(attrs.evolve(HERE, labels=[[label(name)]]), frozenset())
            commits: list[list[Write]] = [
                [vacant, put(f"{name}-{i}", labels=[name])] for i in range(_THREADS)
            ]
            assert _winners(backend, commits) == 1

    def test_guards_hold_across_projects(self, backend: Backend) -> None:
        """Each commit writes what the other one only reads."""
        for id in map(str, range(_ROUNDS)):
            here, there, anywhere = (
                Expect(Filter(spaces=spaces, ids=[name]), frozenset())
                for spaces, name in (([SHARED], id), ([ELSEWHERE], id), (None, f"x{id}"))
            )
            item, setting = Item("atlas", "note", id, {}), Item("", "setting", id, {})
            races: list[list[list[Write]]] = [
                [[here, put(id, space=ELSEWHERE)], [there, put(id)]],
                [[anywhere, put(f"x{id}", space=space)] for space in (SHARED, ELSEWHERE)],
                [[ExpectItem(item), PutItem(setting)], [ExpectItem(setting), PutItem(item)]],
            ]
            assert [_winners(backend, race) for race in races] == [1, 1, 1]

    def test_commits_over_several_projects_do_not_deadlock(self, backend: Backend) -> None:
        spaces = [Space(f"project {i}") for i in range(_THREADS)]

        def work(i: int) -> None:
            for n in range(_ROUNDS):
                order = spaces[i:] + spaces[:i]
                backend.storage.commit([put(f"{i}-{n}", space=s, thread="t") for s in order])

        _at_once(work)
        for space in spaces:
            cards = sorted(backend.storage.cards(Filter(spaces=[space])))
            assert [card.position for card in cards] == [*range(_THREADS * _ROUNDS)]
        assert backend.text_index.statistics([], spaces).documents == _THREADS**2 * _ROUNDS

    def test_readers_see_whole_commits_in_the_order_of_their_numbers(
        self, backend: Backend
    ) -> None:
        def work(i: int) -> None:
            seen: list[int] = []
            for n in range(_ROUNDS):
                word, vector = f"word{i}-{n}", unit([1, i, n])
                backend.storage.commit([put(word, word, vectors=vector), put(f"{word}-twin")])
                for part in backend.parts:
                    part.nudge()
                numbers = sorted(card.number for card in backend.storage.cards(HERE))
                assert len(numbers) % 2 == 0
                assert numbers[: len(seen)] == seen
                seen = numbers
                ((number, _),) = backend.text_index.match({word: 1.0}, HERE, 5)
                assert backend.vector_index.nearest(vector[0], HERE, 1)[0][0] == number

        _at_once(work)
