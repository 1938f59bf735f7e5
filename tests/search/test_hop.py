import pytest

from memtrove.search import pipeline

SISTER, JOB = "My sister Maya called", "Maya has started at Siemens"
QUESTION = "Where does my sister work?"


@pytest.fixture
def store(location, open_store):
    store = open_store(location, embedder=None)
    store.add_many({"content": f"Clerk {number} works at the depot"} for number in range(30))
    return store


def found(store, query=QUESTION, **options):
    return [hit.memory.content for hit in store.search(query, **options).hits]


@pytest.mark.parametrize(
    ("query", "bridge"),
    [
        (QUESTION, SISTER),
        ("Where does Bo's dentist work?", "Bo has a new dentist, Dr. Maya Lund"),
        ("Where does the woman who fixed the roof work?", "A woman called Maya fixed the roof"),
    ],
)
def test_a_name_in_a_hit_leads_to_what_else_is_known_of_it(store, query, bridge):
    store.add_many([{"content": bridge}, {"content": JOB}])
    assert found(store, query)[:2] == [bridge, JOB]
    assert JOB in store.context(query).text
    assert JOB not in found(store, query, mode="keyword")


def test_the_hop_obeys_filters_and_visibility(store):
    store.add(SISTER, type="fact")
    store.add(JOB, type="note")
    store.view(agent="scout").add("Maya is a spy", type="fact", visibility="agent")
    assert found(store, types="fact") == [SISTER]
    assert "Maya is a spy" not in found(store)


def test_a_superseded_hit_leads_nowhere(store):
    old = store.add("My manager is Maya").memory
    store.add(JOB)
    store.add("My manager is Ola", supersedes=old.id)
    assert JOB not in found(store, "Where does my manager work?")


def test_a_name_in_another_sentence_is_not_followed(store):
    store.add_many([{"content": "My sister called. Then Maya came."}, {"content": JOB}])
    assert JOB not in found(store)


def test_pages_fit_together(store):
    store.add_many([{"content": SISTER}, {"content": JOB}])
    paged = [each for at in range(0, 32, 2) for each in found(store, limit=2, offset=at)]
    assert paged == found(store, limit=32)
    assert len(set(paged)) == 32


def test_only_a_prompt_that_needs_it_costs_a_second_search(store, monkeypatch):
    store.add_many([{"content": SISTER}, {"content": JOB}])
    calls, retrieve = [], pipeline.retrieve
    monkeypatch.setattr(pipeline, "retrieve", lambda *given: calls.append(1) or retrieve(*given))
    for query, searches in (QUESTION, 2), ("Where does Maya work?", 1), ("Where is my depot?", 1):
        calls.clear()
        store.search(query)
        assert len(calls) == searches
