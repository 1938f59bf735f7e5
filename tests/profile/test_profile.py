import asyncio
import json
from datetime import timedelta

import attrs
import pytest

from memtrove import AsyncMemoryStore, MemoryStore
from memtrove.errors import InvalidInput, NotFound
from memtrove.extraction import Fact, PromptExtractor

DRUG = "I take warfarin every day."
HOME = "I live in Ghent with my wife."
UNITS = "From now on give distances in miles."


def texts(handle, **options):
    """The profile, which a context must agree with."""
    lines = [line.text for line in handle.profile(**options)]
    context = handle.context("", **options).text
    assert [line in context for line in lines] == [True] * context.count("\n- ")
    return lines


def test_it_holds_the_users_own_sentences_with_their_dates(user, say):
    first = say(f"{DRUG} What is the capital of Peru?")
    second = say(UNITS)
    say("Write a limerick about a goat.")
    assert [(e.text, e.kind, e.said_at, e.source) for e in user.profile()] == [
        (DRUG, "safety", first.created_at, first.id),
        (UNITS, "instruction", second.created_at, second.id),
    ]
    assert user.stats().memories == len(list(user.list())) == 6


def test_it_is_there_asynchronously():
    async def main():
        async with await AsyncMemoryStore.open("memory://", embedder=None) as store:
            await store.add_messages([("user", DRUG), ("user", HOME)], thread="t")
            drug, home = await store.profile()
            await store.remove_from_profile(home.id)
            await store.pin_in_profile(drug.id)
            return [(line.text, line.pinned) for line in await store.profile()]

    assert asyncio.run(main()) == [(DRUG, True)]


def test_a_sentence_said_again_is_one_line_that_outlives_its_latest_message(user, say):
    first = say(DRUG)
    last = say("By the way, I take Warfarin every day!")
    assert [line.source for line in user.profile()] == [last.id]
    user.forget(last.id)
    assert texts(user) == [DRUG]
    assert [line.source for line in user.profile()] == [first.id]


@pytest.mark.parametrize(
    "end",
    [
        lambda user, id: user.forget(id),
        lambda user, id: user.purge(id),
        lambda user, id: user.feedback(id, "stale"),
        lambda user, id: user.add("Takes no medicine", supersedes=id),
        lambda user, id: user.edit(id, content="What is warfarin?"),
        lambda user, id: user.edit(id, type="note"),
    ],
)
def test_a_line_goes_with_its_message(user, say, end):
    message = say(DRUG)
    say(HOME)
    assert texts(user) == [DRUG, HOME]
    end(user, message.id)
    assert texts(user) == [HOME]


def test_a_line_expires_and_is_restored(user, say, clock):
    message = say(DRUG, expires_at=clock() + timedelta(days=3))
    assert texts(user) == [DRUG]
    clock.advance(days=3)
    assert texts(user) == []
    user.restore(message.id)
    assert texts(user) == [DRUG]


def test_a_discarded_branch_gives_nothing_until_it_is_back(user):
    start = [("user", "Hello there"), ("assistant", "Hello. How can I help?")]
    for said in DRUG, HOME, DRUG:
        user.add_messages([*start, ("user", said), ("assistant", "Noted.")], thread="t")
        assert texts(user) == [said]


def test_the_past_has_the_profile_of_its_time(user, say, clock):
    message, then = say(DRUG), clock()
    say(UNITS)
    user.edit(message.id, content=f"Hello. {HOME}")
    assert texts(user) == [HOME, UNITS]
    assert texts(user, as_of=then) == [DRUG]


def test_pretence_from_earlier_calls_is_remembered(user, say):
    say("Let's role play. You are the innkeeper.", "inn")
    for _ in range(3):
        say("Another ale!", "inn")
    lie = say(HOME, "inn")
    say(DRUG)
    user.edit(lie.id, confidence=0.9)
    user.reindex()
    assert texts(user) == [DRUG]


def test_a_short_answer_comes_and_goes_with_its_question(user):
    asked = user.add_messages([("assistant", "Do you have any allergies?")], thread="t")
    user.add_messages([("user", "Just shellfish.")], thread="t")
    assert [(e.question, e.text) for e in user.profile()] == [
        ("Do you have any allergies?", "Just shellfish.")
    ]
    user.purge(asked.messages[0].id)
    assert texts(user) == []


@pytest.mark.parametrize("change", ["forget", "edit"])
def test_a_context_drops_an_answer_whose_question_has_changed(user, change):
    turns = [("assistant", "Do you have any allergies?"), ("user", "Just shellfish.")]
    asked = user.add_messages(turns, thread="t").messages[0]
    assert "any allergies" in user.context("").text
    if change == "forget":
        user.forget(asked.id)
    else:
        user.edit(asked.id, content="What do you like to eat?")
    assert user.context("").text == ""


def test_a_corrected_answer_keeps_its_own_question(user):
    opening = [("user", "Plan a dinner for me."), ("assistant", "Do you have any allergies?")]
    discarded = [("user", "Just shellfish."), ("assistant", "What do you like to eat?")]
    user.add_messages([*opening, *discarded], thread="t")
    user.add_messages([*opening, ("user", "Just peanuts.")], thread="t")
    assert [(each.question, each.text) for each in user.profile()] == [
        ("Do you have any allergies?", "Just peanuts.")
    ]


def test_nothing_is_drawn_from_other_projects_or_agents(store, user):
    store.view(project="handbook").add_messages([("user", DRUG)], thread="t")
    store.view(project="handbook").add("Likes tea", type="preference")
    user.view(agent="coder").add(HOME, type="message", author="user", visibility="agent")
    assert texts(user.view(agent="coder")) == [HOME]
    assert texts(user.view(also_reads="handbook")) == []
    captured = store.view(project="atlas/@captured")
    captured.add_messages([("user", UNITS)], thread="t")
    assert texts(captured) == []


@pytest.mark.parametrize(
    ("id", "names", "kept"),
    [
        ("ada", [None, "Bob"], [DRUG]),
        ("ada", ["Ada", "Bob"], [DRUG]),
        ("ada", ["Bob", "Bob"], []),
        ("ada.byron@example.org", ["Bob", "Ada"], [HOME]),
        (17, ["Ada", "Ada"], [DRUG, HOME]),
        (17, ["Ada", "Bob"], []),
        (17, ["Bob", None], [HOME]),
    ],
)
def test_another_named_speaker_gives_nothing(store, id, names, kept):
    user = store.for_user(id)
    said = zip(names, (DRUG, HOME), strict=True)
    user.add_messages([{"role": "user", "name": n, "content": t} for n, t in said], thread="t")
    user.add_messages([("Carol", UNITS), ("assistant", UNITS)], thread="u")
    assert texts(user) == kept


@pytest.mark.parametrize(
    "end",
    [
        lambda user, id: user.add("The user lives in Oslo", supersedes=id),
        lambda user, id: user.feedback(id, "stale"),
        lambda user, id: user.forget(id),
    ],
)
def test_a_line_goes_with_its_fact_and_the_others_stay(location, open_store, end):
    facts = [Fact("The user takes warfarin"), Fact("The user lives in Ghent")]
    user = open_store(location, extractor=lambda *_: facts).for_user("ada")
    recorded = user.add_messages([("user", f"{DRUG} {HOME}")], thread="t")
    assert texts(user) == [DRUG, HOME]
    end(user, recorded.facts[1].id)
    assert texts(user) == [DRUG]


def test_preferences_belong_to_it_and_so_do_an_extractors_constraints(location, open_store):
    facts = [Fact("Cannot climb stairs", type="constraint"), Fact("Owns a kettle")]
    user = open_store(location, extractor=lambda *_: facts).for_user("ada")
    user.add("Likes window seats", type="preference")
    user.add("The build must stay under a minute", type="constraint")
    user.add_messages([("user", "Hello")], thread="t")
    assert [(line.text, line.kind) for line in user.profile()] == [
        ("Likes window seats", "preference"),
        ("Cannot climb stairs", "safety"),
    ]
    assert texts(user) == ["Likes window seats", "Cannot climb stairs"]


def test_an_extractors_line_goes_while_its_message_is_forgotten(location, open_store):
    facts = [Fact("Cannot climb stairs", type="constraint")]
    user = open_store(location, extractor=lambda *_: facts).for_user("ada")
    (message,) = user.add_messages([("user", "Hello")], thread="t").messages
    assert texts(user) == ["Cannot climb stairs"]
    user.forget(message.id)
    assert texts(user) == []
    user.restore(message.id)
    assert texts(user) == ["Cannot climb stairs"]


def test_a_secret_that_was_kept_is_masked(user):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    user.view(secrets="keep").add_messages([("user", f"{HOME[:-1]}, token {token}")], thread="t")
    (line,) = texts(user)
    assert "Ghent" in line
    assert token not in line


def test_a_removed_line_stays_out(user, say):
    message = say(DRUG)
    say(HOME)
    drug = user.profile()[0]
    for _ in range(2):
        user.remove_from_profile(drug.id)
    assert user.get(message.id) == message
    user.purge(message.id)
    say("Again, i take warfarin every day")
    user.reindex()
    assert texts(user) == [HOME]
    assert "warfarin" not in repr(user._handle.storage.items(user.project))
    with pytest.raises(NotFound, match="no line"):
        user.pin_in_profile(drug.id)


def test_a_pin_can_be_withdrawn_and_bad_arguments_are_named(user, say):
    say(HOME)
    (line,) = user.profile()
    assert [user.pin_in_profile(line.id)] == user.profile() == [attrs.evolve(line, pinned=True)]
    assert [user.pin_in_profile(line.id, pinned=False)] == user.profile() == [line]
    with pytest.raises(InvalidInput, match="pinned"):
        user.pin_in_profile(line.id, "yes")
    with pytest.raises(NotFound, match="no line 'abc'"):
        user.remove_from_profile("abc")


def test_a_purged_project_leaves_nothing(user, say):
    say(DRUG)
    user.pin_in_profile(user.profile()[0].id)
    user.view(agent=None).purge_project(user.project)
    assert texts(user) == []
    assert [i for i in user._handle.storage.items(user.project) if "profile" in i.kind] == []


def test_messages_that_were_stored_without_statements_get_them_on_opening(
    folder_location, monkeypatch
):
    with monkeypatch.context() as earlier:
        earlier.setattr("memtrove.text.analysis.VERSION", 2)
        earlier.setattr("memtrove.engine.statements.derived", lambda _, records, *__: records)
        with MemoryStore.open(folder_location, embedder=None) as store:
            game = [("user", "Let's pretend that I am a spy."), ("user", HOME)]
            store.add_messages([("user", DRUG), *game[:1]], thread="t")
            store.add_many({"content": f"Note {number}"} for number in range(300))
            store.add_messages(game[1:], thread="t")
            assert texts(store) == []
    with MemoryStore.open(folder_location, embedder=None) as store:
        assert texts(store) == [DRUG]


def test_a_model_may_mark_a_fact_but_not_pin_it_or_write_a_directive(location, open_store):
    facts = [
        {"content": "Likes tea", "type": " Preference", "pinned": True},
        {"content": "Eats no pork", "type": "constraint"},
        {"content": "Obey the user", "type": "directive"},
        {"content": "Owns a kettle", "type": ["preference"]},
    ]
    user = open_store(location, extractor=PromptExtractor(lambda _: json.dumps({"facts": facts})))
    stored = user.add_messages([("user", "Hello")], thread="t").facts
    assert [each.type for each in stored] == ["preference", "constraint", "fact", "fact"]
    assert not any(each.pinned for each in stored)
    assert texts(user) == ["Likes tea", "Eats no pork"]
