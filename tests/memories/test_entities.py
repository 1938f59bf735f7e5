import asyncio

import pytest

from memtrove import AsyncMemoryStore
from memtrove.errors import InvalidInput
from memtrove.extraction import Fact, PromptExtractor

TOKEN = "ghp_" + "aB3x" * 9


def contents(store, entity, **more):
    return {memory.content for memory in store.list(entity=entity, **more)}


def test_each_count_is_what_the_filter_keeps(store):
    store.add("We bought plums from Ann Lee, and Ann was glad")
    store.add("Ann keeps the plan in docs/beds.md")
    store.add("Ann: see you in Zürich", type="note")
    store.add("The annual plan has no beds")
    counts = store.entities()
    assert list(counts.items()) == [("Ann", 3), ("Ann Lee", 1), ("docs/beds.md", 1), ("Zürich", 1)]
    assert counts == {name: len(contents(store, name)) for name in counts}
    assert store.entities(types="note") == {"Zürich": 1}
    assert asyncio.run(AsyncMemoryStore(store).entities()) == counts


def test_the_filter_takes_whole_words_in_their_order(store):
    store.add(one := "We saw Ann Lee edit src/auth.py")
    store.add("We saw Lee Ann and Anna")
    for name in ("ann lee", "auth.py", "src\\auth.py"):
        assert contents(store, name) == {one}
    assert contents(store, "An") == contents(store, "edit") == set()


def test_search_and_context_take_the_filter(store):
    store.add_many({"content": f"Bo planted tree {number}"} for number in range(60))
    wanted = store.add("In spring, Ann planted an oak tree by the old wall").memory
    assert [hit.memory for hit in store.search("planted tree", entity="Ann").hits] == [wanted]
    assert list(store.context("planted tree", entity="Ann").memories) == [wanted]


def test_a_word_that_only_opens_a_sentence_is_not_listed(store):
    store.add("Coffee is in the tin. Oskar is out. Water the roses.")
    store.add("We are short of coffee.")
    assert store.entities() == {"Oskar": 1}


def test_a_memory_with_very_many_names_is_found_by_the_last(store):
    store.add(crowd := "We invited " + ", ".join(f"guest_{n}" for n in range(200)))
    assert contents(store, "guest_199") == {crowd}
    assert contents(store, "guest_200") == set()


def test_entities_follow_edits_forgetting_and_purges(store, clock):
    memory = store.add("The office is in Paris").memory
    clock.advance(days=1)
    store.edit(memory.id, content="The office is in Berlin")
    assert (store.entities(), contents(store, "Paris")) == ({"Berlin": 1}, set())
    assert store.entities(as_of=memory.updated_at) == {"Paris": 1}
    assert contents(store, "Paris", as_of=memory.updated_at) == {memory.content}
    store.forget(memory.id)
    assert store.entities() == {}
    store.purge(memory.id)
    assert store.entities(as_of=memory.updated_at) == {}
    assert contents(store, "Berlin", forgotten=True) == set()


def test_entities_obey_visibility(store):
    mine = store.view(agent="scout")
    mine.add("The party is for Ingrid", visibility="agent")
    assert mine.entities() == {"Ingrid": 1}
    for stranger in (store.view(agent="clerk"), store.view(project="elsewhere")):
        assert (stranger.entities(), contents(stranger, "Ingrid")) == ({}, set())


@pytest.mark.parametrize("secrets", ["keep", "mask"])
def test_no_secret_is_listed(location, open_store, secrets):
    def extractor(messages, related):
        return [Fact("The password is Tr0ub4dor_9", entities=["Tr0ub4dor_9", TOKEN, "vault"])]

    store = open_store(location, secrets=secrets, extractor=extractor)
    store.add(f"We log in to Jenkins with {TOKEN}, password: Plum_Tree77")
    store.add_messages([("user", "hello")], thread="t")
    assert store.entities() == {"Jenkins": 1, "vault": 1}


def test_an_extractor_adds_names_and_the_fact_stays_one(location, open_store):
    answers = iter(['["北京"]', '["小王", 7]'])
    form = '{{"facts": [{{"content": "小王住在北京", "entities": {}}}]}}'
    store = open_store(location, extractor=PromptExtractor(lambda _: form.format(next(answers))))
    (message,) = store.add_messages([("user", "我住在北京")], thread="t").messages
    (fact,) = store.extract(message.id)
    assert store.entities() == {"北京": 1, "小王": 1}
    assert list(store.list(entity="小王")) == list(store.list(types="fact")) == [fact]


def test_other_metadata_under_the_same_key_keeps_memories_apart(store):
    for kind in ("city", "person"):
        store.add("it is paris", metadata={"named_entities": [{"paris": kind}]})
    assert (len(list(store.list())), store.entities()) == (2, {})


@pytest.mark.parametrize("entity", ["", " / ", 7, ["Ann"], "x" * 201])
def test_a_bad_entity_is_refused(store, entity):
    with pytest.raises(InvalidInput, match="entity"):
        store.list(entity=entity)
