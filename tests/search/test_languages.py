import logging

import attrs
import pytest

from memtrove import MemoryStore
from memtrove.embedders.onnx import OnnxEmbedder
from memtrove.engine.settings import UNSET
from memtrove.errors import BackendError
from memtrove.maintenance import upkeep
from memtrove.model.writes import PutItem
from memtrove.store import handle_of
from memtrove.system import waiting
from memtrove.testing import HashEmbedder
from memtrove.text import analysis

FACTS = [
    "Meine Schwester hat einen großen Garten.",
    "Я каждое утро гуляю с собакой.",
    "我的护照放在书房的抽屉里。",
    "Mi abuela vive cerca del puerto.",
    "The staging database is reset on Mondays.",
]
ASKED = [
    "Wer pflegt die Gärten?",
    "Как зовут собаку?",
    "护照在哪儿？",
    "¿Y los puertos?",
    "staging",
]
UNRELATED = [
    "Wie entsteht ein Gewitter?",
    "Кто открыл пенициллин?",
    "地球有多重？",
    "danke",
    "好的",
]


class EnglishOnly(HashEmbedder):
    """Finds all text alike that has a letter beyond ASCII."""

    english_only = True

    def embed(self, texts, *, purpose):
        return super().embed([t if t.isascii() else "unknown" for t in texts], purpose=purpose)


def given(store, prompt):
    return [memory.content for memory in store.context(prompt, standing=False).memories]


def filled(store):
    store.add_many([{"content": fact} for fact in FACTS])
    return store


def test_one_user_mixes_languages(location, open_store):
    store = filled(open_store(location, embedder=EnglishOnly()))
    assert [given(store, prompt) for prompt in ASKED] == [[fact] for fact in FACTS]
    assert not any(given(store, prompt) for prompt in UNRELATED)
    assert not store.context(ASKED[1]).embedder_failed
    assert store.similar(store.search("护照").hits[0].memory.id) == []


@pytest.mark.parametrize(
    ("said", "prompt"),
    [
        ("Der Kühlschrank brummt seit Tagen.", "Worüber haben wir gestern gesprochen?"),
        ("La nevera hace mucho ruido.", "¿De qué hablamos ayer?"),
        ("Холодильник громко гудит.", "О чём мы вчера говорили?"),
        ("冰箱一直嗡嗡响。", "我们昨天聊了什么？"),
        ("冷蔵庫がうるさい。", "昨日は何を話しましたか？"),
    ],
)
def test_yesterday_finds_what_was_said_then(open_store, clock, said, prompt):
    store = open_store("memory://", embedder=EnglishOnly())
    for thread, text, days in (("old", FACTS[0], 9), ("new", said, 1)):
        store.add_messages([{"role": "user", "content": text}], thread=thread)
        clock.advance(days=days)
    assert given(store, prompt) == [said]


def test_a_long_memory_shows_the_inflected_word(store):
    store.add("Сегодня был обычный рабочий день. " * 30 + "Вечером я гулял с собакой.")
    assert "собакой" in store.search("где собака", mode="keyword").hits[0].snippet


def test_another_model_is_suggested_once(open_store, caplog):
    store = filled(open_store("memory://", embedder=EnglishOnly()))
    with caplog.at_level(logging.WARNING, "memtrove.store"):
        for prompt in ASKED:
            store.search(prompt)
    assert ["multilingual" in line for line in caplog.messages] == [True]
    assert (store.stats().unreadable, store.stats().wants_multilingual) == (4, True)


def test_a_model_that_reads_them_is_left_alone(store):
    assert filled(store).stats().unreadable == 0
    assert "meaning" in store.search("гуляю с собакой").hits[0].explanation


@pytest.mark.model
def test_an_english_model_is_known_by_what_it_does():
    class Nameless:
        id, dimensions, embed = "mine", 384, OnnxEmbedder().embed

    with MemoryStore.open("memory://", embedder=Nameless()) as store:
        assert filled(store).stats().unreadable == 4
        assert not any(given(store, prompt) for prompt in UNRELATED)


@pytest.fixture
def earlier(shared_location, open_store, monkeypatch):
    """A store with the terms of analysis 2, and with progress noted after every two memories."""
    monkeypatch.setattr(upkeep, "_PER_NOTE", 2)
    with open_store(shared_location, language="english") as store:
        core = handle_of(filled(store)).core
        item = core.settings().item
        data = {"language": "english", "analysis": 2, "model": item.data["model"]}
        core.commit([PutItem(attrs.evolve(item, data=data))])
    return shared_location


def test_an_upgrade_that_is_cut_short_goes_on_where_it_was(earlier, open_store, monkeypatch):
    derived, real = [], analysis.Analyzer.stored_terms

    def failing_once(self, text, guess):
        derived.append(text.strip())
        if len(derived) == 3:
            raise BackendError("The disk is full.")
        return real(self, text, guess)

    monkeypatch.setattr(analysis.Analyzer, "stored_terms", failing_once)
    with pytest.raises(BackendError):
        open_store(earlier)
    store = open_store(earlier)
    assert (set(derived), len(derived)) == (set(FACTS), len(FACTS) + 1)
    assert given(store, "¿Y los puertos?") == [FACTS[3]]


def test_a_hook_searches_before_the_upgrade_is_over(earlier, open_store):
    store = waiting.at_most(0, lambda: open_store(earlier))
    (settings,) = handle_of(store).storage.items(UNSET.project, UNSET.kind)
    assert settings.data["analysis"] == 2
    assert given(store, "Wer hat einen Garten?") == [FACTS[0]]


def test_english_can_be_stated_for_a_store_that_guessed(shared_location, open_store):
    open_store(shared_location).add("Mi vecino tiene una perra")
    assert open_store(shared_location).search("perros", mode="keyword").hits
    assert not open_store(shared_location, language="english").search("perros", mode="keyword").hits
