"""What a context says of values that have changed."""

import pytest

from memtrove.extraction import Fact
from memtrove.store import handle_of


def extractor(messages, related):
    """Each "subject is value" is a fact, and replaces what was known of its subject."""
    return [
        Fact(
            claim,
            sources=[message.id],
            supersedes=[
                each.id
                for each in related
                if each.type == "fact" and each.content.split()[0] == claim.split()[0]
            ],
        )
        for message in messages
        for claim in message.content.removeprefix("Diary, ").split(" and ")
    ]


@pytest.fixture
def chat(location, open_store):
    return open_store(location, embedder=None, extractor=extractor)


def say(store, text, thread):
    return store.add_messages([("user", f"Diary, {text}")], thread=thread).facts


def line_with(text, context):
    (line,) = (line for line in context.text.splitlines() if text in line)
    return line


def test_a_message_is_outdated_with_its_fact_and_comes_after_the_latest_successor(chat):
    say(chat, "desk is upstairs", "one")
    say(chat, "desk is outside", "two")
    (latest,) = say(chat, "desk is gone", "three")
    context = chat.context("diary upstairs", min_relevance=0, profile=False)
    assert f"outdated, see {latest.id})" in line_with("upstairs", context)
    assert "outdated" not in line_with("Diary, desk is gone", context)
    assert context.memories[0].id == latest.id


def test_the_successor_is_given_even_if_only_the_message_matches(chat):
    (old,) = say(chat, "desk is upstairs", "one")
    new = chat.add("Works from home", supersedes=old.id).memory
    assert chat.context("diary").memories[0] == new
    for options in ({"exclude_ids": [new.id]}, {"types": "message"}):
        context = chat.context("diary", **options)
        assert new not in context.memories
        assert "outdated" in line_with("upstairs", context)


def test_a_message_with_a_fact_that_holds_is_only_partly_outdated(chat):
    say(chat, "desk is upstairs and cat is grey", "one")
    say(chat, "desk is outside", "two")
    assert "partly outdated" in line_with("upstairs", chat.context("cat grey"))


def test_a_message_is_outdated_while_its_fact_is_reported_stale(chat):
    (fact,) = say(chat, "desk is upstairs", "one")
    chat.feedback(fact.id, "stale")
    assert "outdated" in line_with("Diary", chat.context("desk upstairs"))
    chat.feedback(fact.id, "used")
    assert "outdated" not in chat.context("desk upstairs").text


def test_a_message_holds_again_when_its_successor_goes_or_its_value_returns(chat):
    say(chat, "desk is upstairs", "one")
    chat.forget(say(chat, "desk is outside", "two")[0].id)
    assert "outdated" not in line_with("Diary, desk is upstairs", chat.context("desk upstairs"))
    say(chat, "desk is downstairs", "three")
    say(chat, "desk is upstairs", "four")
    lines = chat.context("desk upstairs").text.splitlines()
    assert ["outdated" in line for line in lines if "Diary, desk is upstairs" in line] == [
        False
    ] * 2


@pytest.mark.parametrize("how", ["plain", "keyed", "dated"])
@pytest.mark.parametrize("first", ["Mondays", "every second Friday"])
def test_a_value_that_returns_comes_first_with_its_latest_date(store, clock, how, first):
    for day in (first, "Thursdays", first):
        clock.advance(days=20)
        options = {"keyed": {"key": "bins"}, "dated": {"occurred_at": clock()}}.get(how, {})
        store.add(f"The bins are emptied on {day}", type="fact", **options)
    top = store.context("When are the bins emptied?").text.splitlines()[1]
    assert top.endswith(f"(fact, {clock().date()}) The bins are emptied on {first}")


def test_being_used_does_not_change_a_date(store, clock):
    memory = store.add("The bins are emptied on Mondays").memory
    clock.advance(days=20)
    store.feedback(memory.id, "used")
    assert str(memory.created_at.date()) in store.context("bins").text


@pytest.mark.parametrize("budget", range(60, 80, 3))
def test_only_the_history_of_what_fits_is_read(store, monkeypatch, budget):
    for number in range(20):
        store.feedback(store.add(f"Invoice {number} is overdue").memory.id, "stale")
    storage, read = type(handle_of(store).storage), []
    history = storage.history
    monkeypatch.setattr(storage, "history", lambda *args: read.append(1) or history(*args))
    context = store.context("overdue invoice", budget=budget)
    assert 0 < context.text.count("reported stale") == len(context.memories)
    assert len(context.memories) <= len(read) <= len(context.memories) + 1
