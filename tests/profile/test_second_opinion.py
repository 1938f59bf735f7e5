"""The judge with the default model, and with another."""

import pytest

from memtrove import MemoryStore
from memtrove.embedders.onnx import DEFAULT_MODEL
from memtrove.profile import weighing
from memtrove.testing import HashEmbedder

SAID = [("user", "I take warfarin every day. What is a haiku?"), ("assistant", "A short poem.")]


def test_the_default_model_has_weights():
    assert weighing.HEADS[DEFAULT_MODEL].is_file()


@pytest.mark.model
def test_the_verdict_is_the_same_when_vectors_come_later_and_after_a_reindex(tmp_path):
    def scores(store):
        records = store._handle.records(store._handle.own())
        return [each.score for record in records for each in record.statements or ()]

    with (
        MemoryStore.open(tmp_path / "a", embedder=DEFAULT_MODEL) as prompt,
        MemoryStore.open(tmp_path / "b", embedder=DEFAULT_MODEL, defer_embedding=True) as late,
        MemoryStore.open(tmp_path / "c", embedder=None) as plain,
    ):
        for store in prompt, late, plain:
            store.add_messages(SAID, thread="t")
            store.flush()
            assert [line.text for line in store.profile()] == ["I take warfarin every day."]
        prompt.reindex(language="english")
        assert scores(prompt) == scores(late) != scores(plain)


def test_another_embedder_is_asked_for_nothing_more():
    class Counting(HashEmbedder):
        def embed(self, texts, *, purpose):
            asked.extend(texts)
            return super().embed(texts, purpose=purpose)

    asked = []
    with MemoryStore.open("memory://", embedder=Counting()) as store:
        store.add_messages(SAID, thread="t")
        assert len(store.profile()) == 1
    assert asked == [text for _, text in SAID]
