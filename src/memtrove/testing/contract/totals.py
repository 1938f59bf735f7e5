"""What a storage reports without loading records, against what it reads."""

from memtrove.model import times
from memtrove.protocols import Backend, Filter, Storage
from memtrove.testing.contract import samples
from memtrove.testing.contract.samples import ELSEWHERE, PRIVATE, SHARED, put


class Totals:
    """Part of `BackendContract`."""

    def test_numbers_and_thread_totals_agree_with_the_cards(self, backend: Backend) -> None:
        storage = backend.storage
        backend.storage.commit(samples.varied(48))
        for where in (*samples.index_filters(), Filter(spaces=[SHARED], hidden=None)):
            cards = backend.storage.cards(where)
            assert sorted(storage.numbers(where)) == sorted(card.number for card in cards)
            assert sorted(storage.thread_totals(where)) == sorted(
                Storage.thread_totals(storage, where)
            )

    def test_space_totals_count_the_live_memories_of_every_space(self, backend: Backend) -> None:
        storage, confirmed = backend.storage, times.micros(samples.NOW)
        shared = [put("a"), put("b", expires=11), put("c", expires=10)]
        others = [put("d", space=PRIVATE, hidden=True), put("e", space=ELSEWHERE)]
        backend.storage.commit(shared + others)
        here = {(SHARED, 2, confirmed), (PRIVATE, 0, None)}
        assert set(storage.space_totals("atlas", 10)) == here
        assert set(storage.space_totals("", 10)) == {*here, (ELSEWHERE, 1, confirmed)}
        assert storage.space_totals("a%", 10) == []

    def test_stamps_and_values_are_those_of_the_records(self, backend: Backend) -> None:
        storage = backend.storage
        odd, plain = {"text": '\0"猫'}, {"n": [10**30, 1e-7, True, None], "text": "\n"}
        shared = [put("a", metadata=odd), put("b", metadata=plain), put("c")]
        backend.storage.commit([*shared, put("d", space=PRIVATE, metadata=plain)])
        backend.storage.commit([put("c", version=2)])
        a, b, c = (samples.stored(backend.storage, id).number for id in "abc")
        at, here = times.micros(samples.NOW), samples.HERE
        assert sorted(storage.stamps(here)) == [(a, 1, at), (b, 1, at), (c, 2, at)]
        assert {c: {}} | storage.values(here, "metadata") == {a: odd, b: plain, c: {}}
        assert storage.values(here, "updated_at") == dict.fromkeys(
            (a, b, c), samples.NOW.isoformat()
        )
