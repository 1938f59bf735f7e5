import pytest

from memtrove.errors import MemtroveWarning


def flags(store):
    results = store.search("tea"), store.context("tea"), store.search("tea", mode="keyword")
    return [each.embedder_failed for each in results]


def test_results_say_when_the_embedder_failed(store, embedder, monkeypatch):
    store.add("Tea at four")
    assert flags(store) == [False, False, False]
    monkeypatch.setattr(embedder, "embed", lambda texts, purpose: 1 / 0)
    with pytest.warns(MemtroveWarning):
        assert flags(store) == [True, True, False]
    assert store.search("tea").hits


def test_having_no_embedder_is_no_failure(open_store):
    assert flags(open_store("memory://", embedder=None)) == [False, False, False]
