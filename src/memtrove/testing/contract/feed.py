"""What a `ChangeFeed` tells an index."""

import pytest

from memtrove.protocols import Backend, ChangeFeed, DropVectors, Erase
from memtrove.testing.contract.samples import put, stored, unit


class Feed:
    @pytest.fixture
    def feed(self, backend: Backend) -> ChangeFeed:
        if not isinstance(backend.storage, ChangeFeed):
            pytest.skip("The storage is no ChangeFeed, which is optional.")
        return backend.storage

    def test_the_feed_names_each_change_and_reads_its_state(self, feed: ChangeFeed) -> None:
        feed.commit([put(id) for id in "abcde"])
        mark, numbers = feed.everything()
        assert (mark, numbers) == (feed.head(), [stored(feed, id).number for id in "abcde"])
        assert feed.changed(mark) == (mark, [])
        edit, hiding = (
            put("a", "new", version=2, vectors=unit([1, 0])),
            put("b", version=2, hidden=True),
        )
        feed.commit([edit, hiding, Erase(stored(feed, "c"))])
        assert feed.changed(mark) == (feed.head(), numbers[:3])
        assert feed.entries(numbers[:3]) == {numbers[0]: edit.entry}
        first, *gone = feed.read(numbers[:3], vectors=True)
        assert first.entry == edit.entry
        assert first.vectors is not None
        assert first.vectors.tolist() == [[1, 0]]
        assert gone == [(number, None, None) for number in numbers[1:3]]
        feed.commit([put("d", version=2, confidence=0.5)])
        assert feed.changed(mark, cards=True) == (feed.head(), numbers[:4])

    def test_an_erasure_changes_the_key_or_says_that_it_has_not(self, feed: ChangeFeed) -> None:
        feed.commit([put(id) for id in "ab"])
        mark, numbers = feed.everything()
        codes = [feed.entries(numbers)[numbers[0]].space]
        key = feed.keys(codes)
        assert list(key) == codes
        feed.commit([Erase(stored(feed, "a"))])
        if feed.keys(codes) == key:
            assert feed.last_exposure() > mark.commits
        else:
            assert feed.changed(mark) == (feed.head(), numbers)

    def test_the_feed_does_not_pass_over_dropped_vectors(self, feed: ChangeFeed) -> None:
        feed.commit([put("a", vectors=unit([1, 0]))])
        mark, numbers = feed.everything()
        feed.commit([DropVectors()])
        assert feed.changed(mark) in (None, (feed.head(), numbers))
