"""Prompts that ask what was said at some time."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from memtrove.model.weights import Weights

ZONE = ZoneInfo("Pacific/Auckland")
TALKS = {
    "03-04 19:00": "How do I descale a kettle?",
    "03-20 07:00": "Name a lighthouse keeper's duties.",
    "04-30 10:00": "Is rhubarb poisonous raw?",
    "05-06 06:30": "Which glue holds on terracotta?",
    "05-12 09:00": "I flew to Oslo last week and my ears still hurt.",
    "05-13 08:00": "Explain the offside rule.",
    "05-13 22:30": "Why do owls hoot?",
    "05-14 00:30": "Are hiccups dangerous?",
    "05-14 13:00": "Convert my scone recipe to grams.",
}
WORDS = "kettle lighthouse rhubarb terracotta Oslo offside owls hiccups scone".split()  # noqa: SIM905


def at(text):
    return datetime.fromisoformat(f"2025-{text}").replace(tzinfo=ZONE)


def talk(*texts):
    roles = ["user", "assistant"] * len(texts)
    return [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]


@pytest.fixture
def user(store, clock):
    user = store.for_user("ada")
    user.set_timezone(ZONE)
    for time, text in TALKS.items():
        clock.set(at(time))
        user.add_messages(talk("Hi!", "Hello.", text, f"See leaflet {time[3:5]}."), thread=time)
    clock.set(at("05-14 16:00"))
    return user


def found(user, prompt, **options):
    text = user.context(prompt, standing=False, **options).text
    return " ".join(word for word in WORDS if word in text)


def test_a_time_finds_what_was_said_then(user):
    expected = {
        "What did we talk about yesterday?": "offside owls",
        "what was I asking you last night": "owls hiccups",
        "What did I ask this morning?": "hiccups",
        "What did we cover on Tuesday last week?": "terracotta",
        "What did we discuss two weeks ago?": "rhubarb",
        "What did we talk about in March?": "kettle lighthouse",
        "What did we talk about in February?": "",
        "Yesterday?": "offside owls",
        "What was our last conversation about?": "scone",
        "Where did we leave off?": "scone",
        "And the conversation before last?": "hiccups",
        "What was our first chat about?": "kettle",
        "Write a poem about yesterday.": "",
        "I slept badly yesterday.": "",
    }
    assert {prompt: found(user, prompt) for prompt in expected} == expected
    assert found(user, "Why did my cake sink yesterday?", min_relevance=0.3) == ""


def test_last_time_keeps_the_subject_of_the_conversation(user):
    messages = talk("My terracotta pot needs glue.", "Oh dear.", "What did you suggest last time?")
    assert "leaflet 06" in user.context(messages).text


def test_a_subject_narrows_the_time(user):
    assert found(user, "What did I ask you about owls yesterday?") == "owls"
    assert "Oslo" in found(user, "What did I grumble about on Monday?")


def test_last_tuesday_is_the_one_before_if_nothing_was_said_on_the_nearer(user):
    assert found(user, "What did I ask last Tuesday?") == "offside owls"
    for memory in list(user.list(since="2025-05-13", until="2025-05-13")):
        user.forget(memory.id)
    assert found(user, "What did I ask last Tuesday?") == "terracotta"


def test_the_current_conversation_is_not_the_last(user):
    now, prompt = (
        talk("Tell me a riddle about moss.", "What grows but never walks?"),
        "Where did we leave off?",
    )
    user.add_messages(now, thread="now")
    assert found(user, [*now, *talk(prompt)]) == "scone"
    assert found(user, prompt, exclude_thread="now") == "scone"
    user.add_messages([*now, *talk(prompt)], thread="now")
    assert found(user, prompt) == "scone"


def test_one_endless_thread_has_conversations_too(store, clock):
    for time in "05-12 09:00", "05-13 08:00":
        clock.set(at(time))
        store.add_messages(talk(TALKS[time], "I see."), thread="all", append=True)
    clock.set(at("05-14 16:00"))
    assert found(store, "What did we talk about last time?") == "offside"


def test_a_bare_day_asks_what_the_turn_before_asked(user):
    weather = talk("How warm is Lisbon?", "About 24 degrees.", "And yesterday?")
    recall = talk("What did we discuss in March?", "Kettles.", "And yesterday?")
    assert (found(user, weather), found(user, recall)) == ("", "offside owls")


def test_a_crowded_stretch_gives_each_opening(store, clock):
    clock.set(at("03-02 12:00"))
    for number in range(20):
        opening = f"Riddle{number:02} is about " + "a winding river and its many bridges, " * 30
        store.add_messages(
            talk("Hello", "Hi", opening, "Well. " * 300, "More?"), thread=str(number)
        )
        clock.set(clock() + timedelta(days=1))
    clock.set(at("05-14 16:00"))
    context = store.context("What did we talk about in March?", standing=False)
    assert [number for number in range(20) if f"Riddle{number:02}" not in context.text] == []


def test_filters_and_other_projects_hold(user, store):
    handbook = store.view(project="handbook")
    handbook.add("The rhubarb policy", occurred_at="2025-05-13")
    user.add("Chose the blue kettle", type="decision", occurred_at="2025-05-13")
    reader, prompt = user.view(also_reads="handbook"), "What did we decide yesterday?"
    assert found(reader, prompt) == "kettle offside owls"
    assert found(reader, prompt, types="decision") == "kettle"
    assert found(reader, prompt, since="2025-05-13 12:00") == "owls"
    assert found(store.for_user("bob"), prompt) == ""


def test_search_gives_the_time_first_and_its_pages_fit(user):
    query = "what did we talk about yesterday"
    hits = user.search(query, limit=8).hits
    assert [hit.memory.content for hit in hits[:2]] == [TALKS["05-13 08:00"], TALKS["05-13 22:30"]]
    paged = [hit for offset in (0, 4) for hit in user.search(query, limit=4, offset=offset).hits]
    assert [hit.memory.id for hit in paged] == [hit.memory.id for hit in hits]


def test_what_was_told_afterwards_is_found_by_its_own_date(user, clock):
    clock.set(at("08-02 10:00"))
    user.add_messages(talk("I flew to Bergen last week and my ears still hurt."), thread="later")
    clock.set(at("09-01 10:00"))
    assert "Oslo" in found(user, "What did I do on 7 May?")
    assert "Oslo" in found(user, "Where did I travel in early May?")
    assert "Bergen" not in user.context("What did I do in early May?", standing=False).text
    best = user.search("flew on 7 May").hits[0]
    assert "Oslo" in best.memory.content
    assert best.explanation["date"] == Weights().date


@pytest.mark.parametrize(
    "prompt", ["What did we talk about in April?", "What did I say about the plumber in April?"]
)
def test_what_was_said_then_comes_with_what_has_outdated_it(user, clock, prompt):
    old, new = "The plumber comes on the 20th.", "The plumber comes on the 27th instead."
    user.add_messages(talk(old), thread="old", occurred_at=at("04-10 10:00"))
    user.add_messages(talk(new), thread="new", occurred_at=at("05-10 10:00"))
    assert old in user.context(prompt, standing=False).text
    for budget in 60, 90, 2000:
        text = user.context(prompt, standing=False, budget=budget).text
        assert new in text or old not in text


def test_a_later_request_of_the_same_kind_outdates_nothing(user):
    for time, season in ("04-10 10:00", "autumn"), ("05-10 10:00", "winter"):
        user.add_messages(talk(f"Write a poem about {season}."), thread=time, occurred_at=at(time))
    text = user.context("What did we talk about in April?", standing=False).text
    assert ("autumn" in text, "winter" in text) == (True, False)
