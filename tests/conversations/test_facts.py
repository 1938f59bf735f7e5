import threading

import pytest

from memtrove.errors import BackendError, InvalidInput, MemtroveWarning
from memtrove.extraction import Fact


class Scripted:
    """An extractor that answers as the test tells it to, and keeps what it was shown."""

    def __init__(self):
        self.answer, self.shown = lambda messages, related: [], []

    def __call__(self, messages, related):
        self.shown.append(([m.content for m in messages], [m.content for m in related]))
        return self.answer(messages, related)


@pytest.fixture
def extractor():
    return Scripted()


@pytest.fixture
def store(location, open_store, extractor):
    return open_store(location, extractor=extractor)


def say(store, *texts, **options):
    return store.add_messages([("user", text) for text in texts], thread="t", **options)


def test_a_fact_cites_its_messages_and_supersedes_what_it_corrects(store, add, extractor):
    old = add("Home: Paris", type="fact")
    extractor.answer = lambda messages, related: [
        Fact("Home: Berlin", sources=[messages[1].id], supersedes=[related[0].id]),
        Fact("Likes greetings", type="preference"),
    ]
    recorded = say(store, "Hello", "I moved", occurred_at="2024-05-01")
    (hello, moved), (home, liking) = recorded.messages, recorded.facts
    assert (home.sources, home.occurred_at) == ((moved.id,), moved.occurred_at)
    assert (liking.type, liking.sources) == ("preference", (hello.id, moved.id))
    assert store.get(old.id).superseded_by == home.id
    assert (store.get(moved.id), recorded.extractor_error) == (moved, None)
    assert store.purge(moved.id).derived == (liking.id, home.id)


def test_it_is_shown_new_messages_and_only_what_the_project_shares(store, add, extractor):
    add("Tea: green", supersedes=add("Tea: black").id)
    add("Tea: my own note", visibility="agent")
    add("Tea: always offer it", type="directive")
    store.for_user("ada").add("Tea: Ada's")
    store.view(project="handbook").add("Tea: the handbook's")
    reader = store.view(also_reads="handbook")
    for texts in ["Tea?"], ["Tea?"], ["Tea?", "yes"]:
        say(reader, *texts)
    assert extractor.shown == [(["Tea?"], ["Tea: green"]), (["yes"], ["Tea: green", "Tea?"])]


def test_an_old_memory_is_found_among_many(store, add, extractor):
    add("The cat is called Miso")
    store.add_many({"content": f"Order {n} was shipped"} for n in range(40))
    say(store, "My cat died")
    assert "The cat is called Miso" in extractor.shown[0][1]


def test_it_can_touch_only_what_it_was_shown(store, add, extractor):
    rule, secret = add("Be polite", type="directive"), add("Mine", visibility="agent")
    extractor.answer = lambda messages, related: [
        *(Fact("Bad", supersedes=[id]) for id in (rule.id, secret.id, messages[0].id, "none")),
        *(Fact("Bad", sources=[secret.id]), Fact("Bad", type="directive"), Fact(" "), "Bad"),
        Fact("Good"),
    ]
    with pytest.warns(MemtroveWarning, match="was not shown"):
        recorded = say(store, "Hello")
    assert [fact.content for fact in recorded.facts] == ["Good"]
    assert [memory.superseded_by for memory in store.list()] == [None] * 4


@pytest.mark.parametrize("answer", [lambda *_: 1 / 0, lambda *_: 7, lambda *_: iter(Fact, None)])
def test_a_failure_keeps_the_messages_for_another_try(store, extractor, answer):
    extractor.answer = answer
    with pytest.warns(MemtroveWarning, match="messages are stored"):
        recorded = say(store, "I live in Oslo")
    assert "extractor failed" in recorded.extractor_error
    assert list(store.list()) == recorded.messages
    with pytest.raises(BackendError, match="extractor failed"):
        store.extract(recorded.messages[0].id)
    extractor.answer = lambda *_: [Fact("Home: Oslo")]
    (fact,) = store.extract(recorded.messages[0].id)
    with pytest.raises(InvalidInput, match="not a message"):
        store.extract(fact.id)


def test_others_write_while_it_runs_and_their_changes_stand(store, add, extractor):
    old = add("Home: Paris")

    def answer(messages, related):
        def meanwhile():
            store.edit(old.id, content="Work: Paris")
            store.purge(messages[0].id)

        (writer := threading.Thread(target=meanwhile)).start()
        writer.join(30)
        return [
            Fact("The PIN is 1234", sources=[messages[0].id]),
            Fact("Home: Berlin", sources=[messages[1].id], supersedes=[old.id]),
        ]

    extractor.answer = answer
    assert [fact.content for fact in say(store, "PIN 1234", "I moved").facts] == ["Home: Berlin"]
    assert store.get(old.id).superseded_by is None


def test_a_long_history_is_shown_in_portions(store, extractor):
    texts = [f"Message {n}" for n in range(45)]
    say(store, *texts)
    assert len(extractor.shown) > 1
    assert [text for messages, _ in extractor.shown for text in messages] == texts


def test_an_extractor_is_optional_and_must_be_callable(open_store):
    with pytest.raises(InvalidInput, match="extractor must be a callable"):
        open_store("memory://", extractor="gpt")
    with pytest.raises(InvalidInput, match="no extractor"):
        open_store("memory://").extract("id")


@pytest.mark.parametrize("verb", ["forget", "purge"])
def test_a_withdrawn_fact_is_not_drawn_from_its_message_again(store, extractor, verb):
    extractor.answer = lambda messages, related: [
        Fact("Has hay fever", sources=[each.id])
        for each in (*messages, *related)
        if each.content == "I sneeze"
    ]
    getattr(store, verb)(say(store, "Hello", "I sneeze").facts[0].id)
    assert say(store, "Thanks").facts == []
    assert extractor.shown[-1] == (["Thanks"], ["Hello"])
    assert len(say(store, "I sneeze").facts) == 1


def test_a_fact_that_cites_another_is_purged_with_the_message_behind_that(store, extractor):
    extractor.answer = lambda *_: [Fact("Has hay fever")]
    first = say(store, "I sneeze")
    extractor.answer = lambda *_: [Fact("Has hay fever in May", sources=[first.facts[0].id])]
    say(store, "Only in May")
    assert len(store.purge(first.messages[0].id).derived) == 2
    assert [each.content for each in store.list()] == ["Only in May"]
