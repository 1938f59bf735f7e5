"""A conversation as the query of `context`."""

import pytest
from langchain_core import messages as lc

from memtrove.text import cues
from tests.looking import texts

KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def chat(*said):
    return [(("user", "assistant")[n % 2], text) for n, text in enumerate(said)]


ASKED = "Where is the kayak?"
FORMATS = {
    "pairs": [("system", "The canoe is red"), ("user", ASKED)],
    "openai": [{"role": "user", "content": [{"type": "text", "text": ASKED}]}],
    "gemini": [{"parts": [{"text": ASKED}]}],
    "langchain": [lc.HumanMessage(ASKED), lc.AIMessage("A canoe?")],
    "langchain's dicts": lc.messages_to_dict([lc.HumanMessage(ASKED)]),
    "one message": {"role": "user", "content": ASKED},
    "a tuple": (lc.HumanMessage(ASKED),),
    "two in a row": [("user", ASKED), ("user", "Thanks!")],
    "named speakers": [("Ann", "The canoe is red"), ("Bo", ASKED)],
    "a tool's result": [
        {"role": "user", "content": ASKED},
        {"role": "user", "content": [{"type": "tool_result", "content": "canoe"}]},
    ],
}


@pytest.mark.parametrize("embedder", [None])
@pytest.mark.parametrize("name", FORMATS)
def test_the_last_user_message_asks_in_every_format(store, add, name):
    kayak, _ = add("The kayak is in the shed"), add("The canoe leaks")
    assert store.context(FORMATS[name]).memories == [kayak]


@pytest.mark.parametrize("embedder", [None])
def test_earlier_turns_resolve_a_follow_up_but_not_a_new_subject(store, add):
    boiler, kayak = add("The boiler had a stuck valve"), add("The kayak is in the shed")
    before = chat("My sister's boiler is knocking", "Since when?", "Is it dangerous?", "Seldom.")
    assert store.context([*before, ("user", "What was wrong with mine?")]).memories == [boiler]
    assert store.context([*before, ("user", ASKED)]).memories == [kayak]
    assert store.context([*before, ("user", "Thanks!")]).memories == []


@pytest.mark.parametrize(
    ("prompt", "leans"),
    [
        ("How often should I water it?", True),
        ("ok and which one did I get last time", True),
        ("What was the name of that?", True),
        ("Can she eat them?", True),
        ("Why?", True),
        ("And the dosage?", True),
        ("Which brand do I normally buy?", True),
        ("Why do cats knead with their paws?", False),
        ("What time is it in Lima?", False),
        ("Is it safe to reheat rice?", False),
        ("How long does it take to fly to Oslo?", False),
        ("That's great, thanks. Who wrote Emma?", False),
        ("I bought a fern. Does it like shade?", False),
        ("Is there a train to Ghent this evening?", False),
        ("Different question: who won it in 1998?", False),
    ],
)
def test_which_prompts_lean_on_earlier_turns(prompt, leans):
    assert cues.leans_on_earlier_turns(prompt) == leans


@pytest.mark.parametrize("is_stored", [False, True])
def test_only_the_given_messages_are_left_out(store, is_stored):
    said = chat("The kayak is blue", "Nice.", "The kayak is long", "I see.", "The kayak is blue")
    said += [("assistant", "So you said."), ("user", "Describe the kayak")]
    store.add_messages(said if is_stored else said[:-1], thread="now")
    (elsewhere, _) = store.add_messages(chat("The kayak is long", "Oh."), thread="other").messages
    first = next(store.list(thread="now", order="oldest"))
    found = store.context(said[2:], min_relevance=0).memories
    assert {each.id for each in found if "kayak" in each.content} == {first.id, elsewhere.id}


def test_a_new_conversation_keeps_an_old_one_that_began_alike(store):
    store.add_messages(chat("The kayak leaks", "Patch the kayak."), thread="old")
    assert "The kayak leaks" in texts(store.context(chat("The kayak leaks")).memories)


@pytest.mark.parametrize("stored", ["mask", "keep"])
@pytest.mark.parametrize("asked", ["mask", "keep", "refuse"])
def test_a_given_message_is_known_whatever_became_of_its_secret(store, stored, asked):
    said = chat(f"The kayak shop's token is {KEY}")
    store.view(secrets=stored).add_messages(said, thread="now")
    assert store.view(secrets=asked).context(said, min_relevance=0).memories == []


def test_given_tool_traffic_and_system_messages_do_not_hide_the_rest(store):
    said = [("system", "Sell kayaks"), ("user", "Kayak prices?"), ("tool", "kayak: 90")]
    said += [("assistant", "A kayak is 90."), ("user", "Book a kayak")]
    for user, include in ("ann", ()), ("bo", "tool"):
        store.for_user(user).add_messages(said[:-1], thread="now", include=include)
        assert store.for_user(user).context(said, min_relevance=0).memories == []
