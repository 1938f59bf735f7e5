"""A question in a long prompt, and a fact in a long memory."""

import pytest

from memtrove import MemoryStore
from tests.looking import add_all, texts
from tests.search.test_relevance import NOTES

LOG = "\n".join(f"12:{n % 60:02}:07 INFO pool-{n} served /v1/i{n} in {n}ms" for n in range(120))
PROSE = " ".join(f"The river passes village number {n} and bends to the west." for n in range(60))
PASTES = {"log": LOG, "one line": LOG.replace("\n", " "), "prose": PROSE}


def placed(question, paste, where):
    gap = "\n" if "\n" in paste else " "
    at = {"before": 0, "inside": paste.index(gap, len(paste) // 2), "after": len(paste)}[where]
    return gap.join([paste[:at], question, paste[at:]]).strip()


@pytest.mark.parametrize("paste", PASTES)
@pytest.mark.parametrize("where", ["before", "inside", "after"])
@pytest.mark.parametrize(
    ("embedder", "question"),
    [
        (None, "When do access tokens expire?"),
        (None, "tell me about access tokens"),
        pytest.param("auto", "How long does a login stay valid?", marks=pytest.mark.model),
    ],
)
def test_a_question_is_found_wherever_it_stands_in_a_paste(embedder, question, paste, where):
    prompt = placed(question, PASTES[paste], where)
    with MemoryStore.open("memory://", embedder=embedder) as store:
        add_all(store, NOTES)
        (best,) = store.search(prompt, limit=1).hits
        assert best.memory.content == NOTES[0]
        assert sum(best.explanation.values()) == pytest.approx(best.score)
        assert NOTES[0] in texts(store.context(prompt).memories)


def test_what_was_pasted_is_searched_too(store):
    add_all(store, [*NOTES, "ERR_POOL_DRAINED means that the proxy restarted"])
    prompt = placed("12:00:09 FAIL ERR_POOL_DRAINED", LOG, "inside") + "\nWhy?"
    assert "ERR_POOL_DRAINED" in store.context(prompt).text


def test_a_context_takes_any_prompt_and_embeds_a_bounded_part_of_it(store, embedder):
    add_all(store, NOTES)
    embedder.calls.clear()
    pack = store.context(f"{LOG}\0\ud800\n" * 300 + "Which port does the staging database use?")
    assert texts(pack.memories) == [NOTES[1]]
    assert sum(len(text) for _, batch in embedder.calls for text in batch) < 15_000


@pytest.mark.model
@pytest.mark.parametrize("at", [0, 4, 8])
def test_a_fact_in_one_sentence_of_a_long_memory_is_found_in_other_words(at):
    sentences = [
        f"Item {n} of the quarterly budget review covered office furniture." for n in range(8)
    ]
    sentences.insert(at, "Dana cannot eat peanuts.")
    with MemoryStore.open("memory://") as store:
        add_all(store, [*NOTES, "Lunch is served in the canteen", " ".join(sentences)])
        assert "peanuts" in store.search("who has a nut allergy?").hits[0].snippet
