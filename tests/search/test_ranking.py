"""What ranking promises, seen through `search`."""

import attrs
import numpy as np
import pytest

from memtrove import MemoryStore, Weights
from memtrove.errors import InvalidInput
from memtrove.testing import FakeClock, HashEmbedder

CHAT = [
    ("Ada", "Morning! How was the weekend?"),
    ("Bob", "I drove to Porto on Saturday with my two brothers, and we walked along the river "
     "for hours before we found somewhere to eat, which took far longer than I had hoped."),
    ("Ada", "The staging database uses port 5433."),
    ("Bob", "I spent three days last week with our friends from Berlin, and we talked about old "
     "films and cooked far too much food for everyone who came by in the evenings."),
    ("Ada", "What is your favourite restaurant?"),
    ("Bob", "Casa Nova, by far."),
    ("Ada", "My cat knocked over the lamp."),
    ("Bob", "ok"),
]  # fmt: skip


@pytest.fixture(params=["none", "hash", pytest.param("model", marks=pytest.mark.model)])
def store(request):
    embedder = {"none": None, "hash": HashEmbedder(), "model": "auto"}[request.param]
    with MemoryStore.open("memory://", embedder=embedder, clock=FakeClock()) as store:
        yield store


def chat(store, thread="chat", **options):
    for author, text in CHAT:
        store.add(text, type="message", author=author, thread=thread, **options)


def found(store, query, **options):
    return [hit.memory.content for hit in store.search(query, **options).hits]


@pytest.mark.parametrize("thread", ["chat", None])
@pytest.mark.parametrize(
    ("query", "turn"),
    [
        ("staging database port", 2),
        ("Which port does the database listen on?", 2),
        ("5433", 2),
        ("lamp", 6),
        ("who broke the lamp", 6),
        ("what did the cat do yesterday", 6),
        ("trip to Porto", 1),
    ],
)
def test_the_plain_match_is_first(store, thread, query, turn):
    chat(store, thread)
    assert found(store, query)[0] == CHAT[turn][1]


def test_an_answer_is_found_by_its_question(store):
    chat(store)
    assert "Casa Nova, by far." in found(store, "Bob's favourite restaurant", limit=2)


def test_keyword_mode_returns_no_mere_neighbours(store):
    chat(store)
    assert found(store, "lamp", mode="keyword") == [CHAT[6][1]]


def test_context_does_not_cross_to_a_private_thread_or_another_project(store):
    agent = store.view(agent="a", also_reads=["other"])
    chat(agent, visibility="agent")
    chat(store.view(project="other"))
    shared = agent.add("Quite so", thread="chat").memory
    for hit in agent.search("staging port", limit=50).hits:
        assert ("window" in hit.explanation) == (hit.memory.id != shared.id)


def test_a_fact_does_not_lose_for_having_no_neighbours(store):
    chat(store)
    store.add("The production database uses port 6000.", type="fact")
    assert "6000" in found(store, "production database port")[0]


def test_a_named_author_is_preferred_and_others_stay(store):
    for author in ("Ada Lovelace", "Bob"):
        store.add("I prefer tabs", author=author, thread=author)
    for name in ("Ada", "Bob"):
        first, _ = store.search(f"what does {name} prefer").hits
        assert first.memory.author.startswith(name)


def test_a_date_reaches_past_the_best_of_all_time(store):
    store.add("The deploy was rolled back after a long night", occurred_at="2023-05-08")
    store.add_many({"content": f"deploy {100 + n}", "occurred_at": "2024-01-01"} for n in range(80))
    assert "rolled back" in found(store, "deploy on 8 May 2023")[0]
    assert "rolled back" not in found(store, "deploy on 8 May 2023", since="2023-06-01")[0]


def test_strength_decides_near_ties_and_buries_nothing(store):
    store.add("The standup is on Monday", confidence=1.0)
    store.add("The standup is on Friday", confidence=0.1)
    store.add("Backups are kept in the vault", confidence=0.05)
    store.add("The standup notes are kept short", confidence=1.0)
    order = found(store, "standup day")
    assert order.index("The standup is on Monday") < order.index("The standup is on Friday")
    assert "vault" in found(store, "where are backups kept")[0]


@pytest.mark.parametrize(
    ("query", "answer", "rival"),
    [
        ("which port is staging on today?", "Staging is on port 5433", "The admin port is 8080"),
        ("what uses port 2026?", "The exporter listens on port 2026", "The admin port is 8080"),
        ("how do I run TypeScript tests?", "Run the tests with vitest", "We use TypeScript"),
        ("what approvals does a GitHub merge need?", "A merge needs two approvals", "See GitHub"),
    ],
)  # fmt: skip
def test_a_date_or_a_product_name_does_not_bury_an_older_answer(store, query, answer, rival):
    store.add(answer, confidence=0.2, occurred_at="2020-01-01")
    store.add(rival)
    assert found(store, query)[0] == answer


def test_a_fact_beats_turns_that_only_follow_the_question(store):
    question = "Which port does the staging database use?"
    for turn in (question, "No idea", "ok thanks", "lunch?"):
        store.add(turn, thread="chat")
    store.add("Staging database listens on port 5433")
    assert found(store, question)[:2] == [question, "Staging database listens on port 5433"]


@pytest.mark.model
def test_one_stray_word_does_not_beat_a_match_by_meaning():
    with MemoryStore.open("memory://") as store:
        store.add("Atlas credentials expire after 45 minutes")
        store.add("The last release was in March")
        assert "Atlas" in found(store, "how long does a login last?")[0]


@pytest.mark.model
def test_a_match_by_meaning_shows_its_own_paragraph():
    filler = "The billing service computes invoices and taxes for each customer. " * 8
    with MemoryStore.open("memory://") as store:
        store.add("\n\n".join([filler] * 3 + ["My cat loves tuna."] + [filler] * 3))
        assert "tuna" in store.search("what does the pet eat").hits[0].snippet


class Contrary:
    """Puts every text next to the query, but the one with the answer."""

    id, dimensions = "contrary", 2

    def embed(self, texts, *, purpose):
        return np.array([[0, 1] if "proxy" in text else [1, 0] for text in texts], np.float32)


@pytest.mark.parametrize("query", ["ERR_CONN_RESET", "what causes ERR_CONN_RESET errors"])
def test_the_only_holder_of_an_identifier_is_first(query):
    with MemoryStore.open("memory://", embedder=Contrary()) as store:
        store.add("The proxy gave ERR_CONN_RESET")
        store.add_many({"content": f"reset number {n}"} for n in range(70))
        assert "proxy" in found(store, query)[0]


def test_semantic_mode_uses_no_keywords():
    with MemoryStore.open("memory://", embedder=HashEmbedder()) as store:
        chat(store)
        best = store.search("staging port", mode="semantic").hits[0]
    assert set(best.explanation) == {"meaning", "thread_meaning", "strength"}


def test_weights_can_be_overridden():
    weights = Weights(**dict.fromkeys(attrs.fields_dict(Weights), 0) | {"keywords": 2})
    with MemoryStore.open("memory://", embedder=None, weights=weights) as store:
        chat(store)
        assert store.search("lamp").hits[0].explanation == {"keywords": 2}


@pytest.mark.parametrize("value", [-1, float("nan"), float("inf"), "1", None, True])
def test_a_bad_weight_is_refused_by_name(value):
    with pytest.raises(InvalidInput, match=r"weights\.date"):
        Weights(date=value)


@pytest.mark.parametrize("mode", ["hybrid", "keyword"])
@pytest.mark.parametrize(
    "query", ["???", "the", "unheard", "語" * 9_000, "May 2023 " * 900], ids=len
)
def test_odd_queries_and_wordless_turns_give_finite_scores(store, mode, query):
    chat(store)
    store.add("...", thread="chat", author="!")
    store.add("the 語 of May", thread="chat", occurred_at="0001-01-01")
    hits = store.search(query, mode=mode).hits
    assert all(0 < hit.score < 100 for hit in hits)
    assert hits or query in ("???", "unheard")


def test_the_users_turn_is_first_unless_the_query_asks_what_the_assistant_said(store):
    said = "I bought a tent for the hiking trip."
    answered = "For a hiking trip, a light tent is best. Look for a tent with two doors."
    for author, text in (("user", said), ("assistant", answered)):
        store.add(text, type="message", author=author, thread="chat")
    assert found(store, "Which tent is for the hiking trip?")[0] == said
    assert found(store, "Which tent did you recommend for the hiking trip?")[0] == answered


def test_an_agents_name_is_a_subject_unless_the_query_asks_what_it_said(store):
    billing = store.view(agent="billing")
    for text in ("The office closes at six", "How the printer works", "Retries are capped"):
        billing.add(text)
    store.view(agent="docs").add("Our billing runs monthly, and retries are logged")
    assert all("author" not in hit.explanation for hit in billing.search("billing").hits)
    assert found(billing, "billing")[0].startswith("Our billing")
    hits = store.search("what did billing say about retries").hits
    assert {hit.memory.agent for hit in hits if "author" in hit.explanation} == {"billing"}


@pytest.mark.parametrize(
    ("query", "answer", "rival"),
    [
        (".NET", "The importer is written for .NET 8 by another team", "Net income is net of tax"),
        ("what is in .env?", "Keys are read from the .env file", "Each env has an env name"),
        ("What did pull request 79 fix?", "PR #79 fixed a freeze", "Open a pull request first"),
    ],
)
def test_a_mark_or_a_number_singles_a_memory_out(store, query, answer, rival):
    store.add(answer)
    store.add(rival)
    assert found(store, query)[0] == answer
