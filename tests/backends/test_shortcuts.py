"""Cards and vectors as arrays are what the protocols' own methods give, however old a snapshot."""

import attrs
import numpy as np
import pytest

from memtrove.model.arrays import Cards, Chunks
from memtrove.opening import open_backend
from memtrove.protocols import Erase, Filter
from memtrove.testing.contract import samples
from memtrove.testing.contract.samples import ELSEWHERE, HERE, PRIVATE, SHARED, put, thread_code

NUMBERS = [*range(70, 0, -2), *range(1, 70, 2)]
SPANS = [
    (thread_code(name, space), first, last)
    for name in ("talk", "chat", "unused")
    for space in (SHARED, PRIVATE, ELSEWHERE)
    for first, last in ((-3, 1), (3, 3), (5, 99))
]


@pytest.fixture
def backend(location):
    backend = open_backend(location)
    yield backend
    backend.close()


@pytest.fixture(params=["never", "once", "always"])
def stages(request, backend):
    """Yields after adding; after editing, hiding and erasing; and after a change of confidence."""

    def doubted(write):
        memory = attrs.evolve(write.record.memory, version=2, confidence=0.25, author="Zoë")
        record = attrs.evolve(write.record, memory=memory)
        return attrs.evolve(write, record=record, expected=1, vectors=None)

    def run():
        first, second = samples.varied(60), samples.varied(30, seed=1, version=2)
        erased = [Erase(write.record) for write in first[50:]]
        for turn, writes in enumerate([first, second + erased, list(map(doubted, first[30:45]))]):
            backend.storage.commit(writes)
            if request.param == "always" or (request.param == "once" and turn == 0):
                for part in backend.parts:
                    part.flush()
            yield

    return run()


def spelled_out(cards):
    rows = []
    for row, card in enumerate(cards.rows):
        fields = dict(zip(card.dtype.names, card.item(), strict=True))
        names = {field: cards.names[fields[field]] for field in ("author", "type")}
        rows.append(fields | names | {"start": cards.only([row]).own_terms().tolist()})
    return sorted(rows, key=lambda fields: fields["number"])


def by_owner(chunks):
    return {owner: chunks.matrix[chunks.owners == owner] for owner in chunks.owners.tolist()}


@pytest.mark.parametrize("location", ["folder", "postgres"], indirect=True)
def test_a_deck_has_the_cards(backend, stages):
    storage = backend.storage
    for _ in stages:
        assert len(storage.candidates(attrs.evolve(HERE, spans=SPANS))) > 3
        for among in samples.index_filters():
            for where in (attrs.evolve(among, numbers=NUMBERS), attrs.evolve(among, spans=SPANS)):
                expected = spelled_out(Cards.of(storage.cards(where)))
                assert spelled_out(storage.candidates(where)) == expected, where


def test_chunks_are_the_vectors(backend, stages):
    index = backend.vector_index
    for _ in stages:
        for spaces in ([SHARED], [PRIVATE, ELSEWHERE]):
            vectors = backend.storage.vectors(Filter(spaces=spaces, numbers=NUMBERS))
            expected = by_owner(Chunks.of(NUMBERS, vectors, 8))
            found = by_owner(index.chunks(spaces, np.array(NUMBERS), 8))
            assert found.keys() == expected.keys() != set()
            for owner, matrix in found.items():
                assert matrix == pytest.approx(expected[owner], abs=1e-4)
            assert not len(index.chunks(spaces, np.array(NUMBERS), 9).matrix)


def test_a_change_of_confidence_is_no_work_for_the_other_indexes(folder_location):
    storage = open_backend(folder_location).storage
    storage.commit([put("a")])
    mark = storage.head()
    storage.commit([put("a", version=2, confidence=0.5)])
    assert storage.changed(mark) == (storage.head(), [])
    storage.close()
