"""Facts that change, with no link between the old and the new."""

import pytest

from memtrove import MemoryStore
from tests.looking import add_all, ids, texts
from tests.search.test_relevance import NOTES

with_and_without_a_model = pytest.mark.parametrize(
    "embedder", [None, pytest.param("auto", marks=pytest.mark.model)]
)


@pytest.fixture
def told(open_store, clock):
    """A store that was told some things, two months apart."""

    def tell(*claims, type="note"):
        store = open_store("memory://")
        add_all(store, NOTES)
        for claim in claims:
            clock.advance(days=60)
            store.add(claim, type=type)
        return store

    return tell


@with_and_without_a_model
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("query", "claims"),
    [
        ("Where does the user live?", ["Lives in Porto", "Lives in Ghent", "Lives in Bergen"]),
        (
            "preferred editor",
            ["The preferred editor is Vim", "The preferred editor is Zed, with few plugins"],
        ),
    ],
)
def test_the_newer_value_comes_first(told, query, claims, step):
    hits = told(*claims[::step]).search(query, limit=len(claims)).hits
    assert texts(hits) == claims[::-step]
    assert all(sum(hit.explanation.values()) == pytest.approx(hit.score) for hit in hits)


@pytest.mark.model
@pytest.mark.parametrize("embedder", ["auto"])
def test_a_reworded_change_comes_first(told):
    store = told("Ada lives in Porto", "Ada has moved to Ghent")
    assert texts(store.search("Where does Ada live?"))[0] == "Ada has moved to Ghent"


@with_and_without_a_model
def test_a_question_about_the_past_or_the_older_value_still_finds_it(told):
    store = told("Lives in Porto", "Lives in Ghent")
    assert "Lives in Porto" in texts(store.search("Where did the user live before?", limit=2))
    assert texts(store.search("lives in Porto"))[0] == "Lives in Porto"


@with_and_without_a_model
def test_a_newer_claim_about_something_else_stays_behind(told):
    store = told("The admin port is 8080", "The metrics port has moved to 9090")
    assert texts(store.search("What is the admin port?"))[0] == "The admin port is 8080"


@pytest.mark.model
def test_similar_names_a_claim_that_is_corrected_in_other_words():
    with MemoryStore.open("memory://") as store:
        add_all(store, NOTES)
        new = store.add("A login token is only valid for a quarter of an hour").memory
        assert texts(store.similar(new.id)) == NOTES[:1]
        for unrelated in ("Coupons cannot be combined", "The linter forbids default exports"):
            assert store.similar(store.add(unrelated).memory.id) == []


def entry(store, memory):
    (line,) = [
        line for line in store.context("login").text.splitlines() if f"[{memory.id}]" in line
    ]
    return line.partition("(")[2].partition(")")[0]


def test_a_context_dates_a_memory_by_its_present_text(store, add, clock):
    edited, keyed, used = add("login a"), add("login b", key="b"), add("login c")
    event = add("login d", occurred_at="2024-03-01")
    clock.advance(days=31)
    store.edit(edited.id, content="login e")
    store.edit(event.id, content="login f")
    add("login g", key="b")
    clock.advance(days=1)
    for memory in (edited, used):
        store.feedback(memory.id, "used")
    assert [entry(store, memory) for memory in (edited, keyed, used, event)] == [
        *("memory, 2025-02-01", "memory, 2025-02-01", "memory, 2025-01-01"),
        "memory, 2024-03-01, edited 2025-02-01",
    ]


def test_a_context_marks_what_is_doubted_until_someone_vouches_for_it(store, add):
    guess, fact = add("login a", confidence=0.3), add("login b")
    store.feedback(fact.id, "stale")
    assert entry(store, guess).endswith(", low confidence")
    assert entry(store, fact).endswith(", reported stale")
    store.edit(fact.id, content="login c", confidence=1)
    assert entry(store, fact) == "memory, 2025-01-01"


def test_a_skill_under_a_directive_is_shown_when_it_is_relevant(store, add):
    skill = add("Squash login commits with rebase", type="skill", topics="git")
    rule = add("Never push to main", type="directive", topics="git")
    assert entry(store, skill).endswith(f"subordinate to directive {rule.id}")
    assert store.get(skill.id).superseded_by == rule.id
    assert ids(store.context("garden").memories) == [rule.id]
    store.edit(rule.id, supersedes=skill.id)
    assert ids(store.context("login").memories) == [rule.id]
