"""Relevance, and the floor that `context` puts on it."""

import numpy as np
import pytest

from memtrove import MemoryStore
from memtrove.embedders.onnx import OnnxEmbedder
from memtrove.errors import InvalidInput
from tests.looking import add_all, ids, texts

NOTES = [
    "Access tokens expire after 45 minutes",
    "The staging database listens on port 5433",
    "Invoices are generated on the first of the month",
    "The checkout page has a flaky end-to-end test",
    "Deploys go out every Tuesday morning",
    "Images are resized by a separate worker",
    "Commit messages are written in the imperative",
    "Translations are maintained by an outside agency",
    "Webhooks are retried five times",
    "Dark mode follows the system setting",
]
CHAT = [
    "Hey, how are you?",
    "Fine, thanks! Lovely weather today.",
    "I adopted a beagle called Rex.",
]


class Squeezed:
    """The default model, with all its cosines pushed up between 0.8 and 1."""

    id, dimensions = "squeezed", 385

    def embed(self, texts, *, purpose):
        rows = OnnxEmbedder().embed(texts, purpose=purpose)
        return np.column_stack([rows, np.full(len(rows), 2.0)])


@pytest.fixture(params=["default", "another scale"])
def notes(request):
    embedder = "auto" if request.param == "default" else Squeezed()
    with MemoryStore.open("memory://", embedder=embedder) as store:
        add_all(store, NOTES)
        yield store


@pytest.mark.model
def test_a_context_has_the_answer_and_nothing_for_other_prompts(notes):
    assert texts(notes.context("how long does a login stay valid?").memories) == NOTES[:1]
    for prompt in ("thanks!", "What is the capital of Peru?", "How do I prune a pear tree?"):
        assert notes.context(prompt).text == ""
        assert len(notes.context(prompt, min_relevance=0).memories) == len(NOTES)


@pytest.mark.model
def test_relevance_compares_between_searches_and_stores(notes):
    def best(query):
        return notes.search(query).hits[0].relevance

    sure = best("which port is the staging database on?")
    assert 1 >= sure > 0.9 > best("where does the test data live?") > best("volcanoes") >= 0
    add_all(notes, (f"Shelf {n} holds spare parts" for n in range(100)))
    assert best("which port is the staging database on?") == pytest.approx(sure, abs=0.05)


@pytest.mark.model
def test_small_talk_does_not_bring_back_small_talk(notes):
    add_all(notes, ({"content": turn, "thread": "t", "author": "user"} for turn in CHAT))
    assert notes.context("How have you been lately?").memories == []
    assert CHAT[2] in texts(notes.context("What is my dog's name?").memories)


@pytest.mark.model
def test_a_request_for_advice_brings_back_a_taste(notes):
    taste = notes.add("I am allergic to shellfish", type="preference").memory
    assert notes.context("Can you suggest a dish to order in Lisbon?").memories == [taste]


@pytest.mark.parametrize("embedder", [None])
def test_without_a_model_words_decide(store):
    add_all(store, NOTES + [f"Shelf {n} holds spare parts" for n in range(100)])
    assert texts(store.context("staging port").memories) == [NOTES[1]]
    assert store.context("Which month has the longest days in Iceland?").memories == []


@pytest.mark.parametrize("prompt", ["", " \n", "thanks!", "Ok, sounds good 👍", "hiiii", "???"])
def test_an_idle_prompt_gives_the_standing_sections_and_is_not_embedded(store, embedder, prompt):
    standing = add_all(
        store,
        [{"content": "Be brief", "type": "directive"}, {"content": "Call me Sam", "pinned": True}],
    )
    store.add("Thanks, that sounds good, ok")
    embedder.calls.clear()
    assert (store.context(prompt).memories, embedder.calls) == (standing, [])
    assert store.context(prompt, standing=False).memories == []


def test_search_cuts_nothing_unless_asked_and_its_pages_still_fit(store):
    wanted = add_all(store, (f"login timeout {n}" for n in range(40)))
    add_all(store, (f"garden shed {n}" for n in range(60)))
    assert len(store.search("login timeout", limit=1000).hits) == 100
    found, offset = [], 0
    while offset is not None:
        page = store.search("login timeout", min_relevance=0.3, limit=7, offset=offset)
        found, offset = found + page.hits, page.next_offset
    assert sorted(ids(found)) == sorted(ids(wanted))
    assert all(0.3 <= hit.relevance <= 1 for hit in found)


def test_a_successor_is_as_relevant_as_what_it_replaced(store, add):
    new = add("Everything runs on Fly now", supersedes=add("We host on Heroku").id)
    assert store.context("heroku").memories == [new]


@pytest.mark.parametrize("value", [-0.1, 1.1, "high", float("nan"), True])
def test_a_bad_floor_is_refused(store, value):
    for verb in (store.search, store.context):
        with pytest.raises(InvalidInput, match="min_relevance"):
            verb("login", min_relevance=value)


@pytest.mark.model
def test_a_taste_that_was_told_in_a_chat_comes_back_too():
    said = ["Hello!", "I am vegetarian and I hate cilantro", "My order number is 4411"]
    with MemoryStore.open("memory://") as store:
        store.add_messages([{"role": "user", "content": text} for text in said], thread="t")
        assert texts(store.context("What should I cook?", profile=False).memories) == [said[1]]
        hits = store.search("recommend a restaurant").hits
        assert max(hits, key=lambda hit: hit.relevance).memory.content == said[1]
