from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memtrove import Limits, MemoryStore
from memtrove.errors import InvalidInput
from memtrove.memories import traces
from memtrove.store.memory_store import handle_of


def chat(words):
    """The user's words are in lower case, and the assistant's in capitals."""
    roles = {True: "user", False: "assistant"}
    return [{"role": roles[word.islower()], "content": word} for word in words.split()]


def send(store, words, **options):
    recorded = store.add_messages(chat(words), thread="t", **options)
    return " ".join(memory.content for memory in recorded.messages)


def stored(store):
    return " ".join(memory.content for memory in store.list(thread="t", order="oldest"))


def test_messages_become_a_thread(store):
    fields = {"metadata": {"channel": "web"}, "occurred_at": "2024-05-01"}
    first, second = store.add_messages(chat("hi HELLO"), thread="t", **fields).messages
    assert (first.type, first.author, first.thread) == ("message", "user", "t")
    assert (second.author, second.metadata) == ("assistant", {"channel": "web"})
    assert second.occurred_at.year == 2024
    assert store.search("hello").hits[0].memory == second == store.get(second.id)


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        pytest.param("a | a B | a B c D | a B c D", "a B c D", id="growing"),
        pytest.param("yes | yes yes | yes yes OK yes", "yes yes OK yes", id="said twice"),
        pytest.param("a B | yes OK | c D | yes OK", "a B yes OK c D yes OK", id="turn by turn"),
        pytest.param("yes | SURE | yes", "yes SURE yes", id="one by one"),
        pytest.param("a OK | b OK | a NO", "a OK b OK a NO", id="the same reply"),
        pytest.param("a B | c D | c D", "a B c D", id="a retry"),
        pytest.param("a B c D | c D e F | e F g H", "a B c D e F g H", id="a window"),
        pytest.param("a B c D | a B", "a B c D", id="an earlier state"),
        pytest.param("a B c D | a B c X | a B c X e", "a B c D X e", id="regenerated"),
        pytest.param("a B c D yes E | a B x Y yes", "a B c D yes E x Y yes", id="a branch"),
        pytest.param("a B c D e | SUM c D e F | SUM c D e F g", "a B c D e SUM F g", id="summary"),
    ],
)
def test_only_what_is_new_is_stored(store, calls, expected):
    for words in calls.split("|"):
        send(store, words)
    assert stored(store) == expected


@settings(max_examples=40)
@given(st.lists(st.lists(st.sampled_from(["yes", "no", "OK"]), max_size=3), max_size=8))
def test_a_growing_conversation_is_stored_exactly(turns):
    with MemoryStore.open("memory://", embedder=None) as store:
        said = []
        for turn in turns:
            said += turn
            assert send(store, " ".join(said)) == " ".join(turn)
        assert stored(store) == " ".join(said)


def test_append_compares_nothing(store):
    send(store, "yes")
    assert send(store, "yes", append=True) == "yes"


def test_threads_are_compared_apart_and_other_members_do_not_count(store):
    store.add_messages(chat("a B"), thread="another")
    store.add("Ticket", thread="t")
    assert send(store, "a B") == "a B"
    store.add("Escalated", thread="t")
    assert send(store, "a B c") == "c"


def test_an_older_memory_may_join_the_thread(store):
    store.add("Ticket", key="ticket")
    send(store, "a B")
    store.add("Ticket", key="ticket", thread="t")
    assert send(store, "a B c") == "c"


def test_a_masked_message_is_known_again(open_store):
    store, words = open_store("memory://", secrets="mask"), f"ghp_{'a1b2c3' * 6} OK"
    assert "a1b2c3" not in send(store, words)
    assert send(store, f"{words} c") == "c"


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize("change", ["forget", "purge", "edit"])
def test_sending_again_does_not_undo_a_change(store, change, index):
    id = store.add_messages(chat("a B c"), thread="t").messages[index].id
    getattr(store, change)(id, **{"content": "redacted"} if change == "edit" else {})
    assert send(store, "a B c D") == "D"


def test_the_end_of_a_long_thread_is_recognised(store):
    send(store, " ".join(f"m{n}" for n in range(130)))
    assert send(store, "m128 m129 next") == "next"


def test_writers_of_one_thread_store_each_message_once(store):
    words = [f"m{n}" for n in range(12)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda end: send(store, " ".join(words[:end])), [*range(2, 13)] * 2))
    assert stored(store) == " ".join(words)


@pytest.mark.parametrize(
    ("messages", "options", "cause"),
    [
        (chat("a"), {"thread": None}, "thread must be text"),
        ("hello", {}, "messages must be a list"),
        (None, {}, "messages must be a list"),
        ([*chat("a"), "hello"], {}, r"messages\[1\] has no role"),
        ([*chat("a"), {"role": "user", "text": "b"}], {}, r"messages\[1\] has no content"),
        ([*chat("a"), {"role": "user", "content": 7}], {}, r"content of messages\[1\]"),
        ([("user", [{"type": "text", "content": "a"}])], {}, "without readable text"),
        ([("user", [["a"]])], {}, "without readable text"),
        ([{"role": "assistant", "tool_calls": 7}], {}, "tool_calls of"),
        ([*chat("a"), {"type": "bot", "text": "b"}], {}, r"messages\[1\] has no role"),
        (chat("a"), {"include": "images"}, "include must be one of system, tool"),
        ([], {"metadata": 7}, "metadata"),
    ],
)
def test_bad_input_stores_nothing(store, messages, options, cause):
    with pytest.raises(InvalidInput, match=cause):
        store.add_messages(messages, **{"thread": "t"} | options)
    assert store.stats().memories == 0


@pytest.mark.parametrize(
    ("bad", "kept", "cause"),
    [
        ("x" * 80, "x" * 50, "cut from 80 characters to 50"),
        (" " * 60 + "late", "late", "cut"),
        ("a\0b", "a\ufffdb", "replaced"),
        ("a\udc00", "a\ufffd", "replaced"),
    ],
)
def test_what_can_be_stored_of_a_bad_message_is(location, open_store, bad, kept, cause):
    store = open_store(location, limits=Limits(content=50))
    messages = [*chat("a B"), {"role": "user", "content": bad}]
    recorded = store.add_messages(messages, thread="t")
    (problem,) = recorded.problems
    assert (recorded.messages[2].content, "messages[2]" in problem) == (kept, True)
    assert cause in problem
    later = store.add_messages([*messages, *chat("D")], thread="t")
    assert ([each.content for each in later.messages], later.problems) == (["D"], ())


@pytest.mark.parametrize("limit", range(30, 70, 3))
def test_a_cut_leaves_no_part_of_a_secret(open_store, limit):
    store = open_store("memory://", limits=Limits(content=limit))
    messages = [("user", f"It fails with DB_PASSWORD={'k9Zt' * 6} in the file {'and so on ' * 9}")]
    assert "k9Z" not in store.add_messages(messages, thread="t").messages[0].content
    assert len(store.add_messages([*messages, *chat("B")], thread="t").messages) == 1


def tagged(words):
    """As `chat`, with an id after "#" and a name after "@"."""
    messages = []
    for word in words.split():
        rest, _, name = word.partition("@")
        text, _, id = rest.partition("#")
        messages.append(chat(text)[0] | {"id": id or None, "name": name or None})
    return messages


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ("yes#1 OK#2 | yes#3 OK#4 | yes#3 OK#4", "yes OK yes OK"),
        ("yes#1 OK#2 | yes#3 OK#4 | yes#3 OK#4 yes#5 OK#6 z#7", "yes OK yes OK yes OK z"),
        ("a#1 B#2 | c#3 D#4 | e#5 F#6 | c#3 D#4", "a B c D e F"),
        ("a#1 B#2 | a#3 B#4 c#5 D#6 | a#7 B#8 c#9 D#10 e#11", "a B c D e"),
        ("a#1 B#2 | a#3 B#2 c#4 D#5", "a B c D"),
        ("a B c D | a#1 B#2 c#3@Ann D#4 | c#3@Ann D#4 e#5", "a B c D e"),
        ("a#1 B#2 | a B c", "a B c"),
        ("a#0 B#1 | c#0 D#1", "a B c D"),
        ("a OK#__fake_id__ | b NO | OK#__fake_id__", "a OK b NO OK"),
        ("yes@Ann | yes@Bob | yes@Bob", "yes yes"),
        ("a B yes@Ann | a B yes@Bob | a B no@Cy", "a B yes yes no"),
    ],
)
def test_ids_and_names_tell_turns_apart(store, calls, expected):
    for words in calls.split("|"):
        assert store.add_messages(tagged(words), thread="t").discarded == ()
    assert stored(store) == expected


def test_a_speaker_is_kept_and_shown(store):
    (memory,) = store.add_messages(tagged("kayak#7@Ann"), thread="t", metadata={"a": 1}).messages
    assert memory.metadata == {"a": 1, "sent_as": {"name": "Ann", "id": "7"}}
    assert list(store.list(author="user", metadata={"sent_as": {"name": "Ann"}})) == [memory]
    assert "by user Ann) kayak" in store.context("kayak", min_relevance=0).text


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ("1 hi HI | 2 hi HI | 2 hi HI | 1 hi HI | - hi HI", "hi HI hi HI"),
        ("1 ASK yes OK | 2 ASK yes GOOD", "ASK yes OK ASK yes GOOD"),
        ("1 a B | 2 a B c D | 3 a B c D", "a B c D"),
        ("1 a B c D | 2 a B c X", "a B c D X"),
    ],
)
def test_a_turn_on_another_day_is_new(store, calls, expected):
    for day, words in (call.split(maxsplit=1) for call in calls.split("|")):
        send(store, words, occurred_at=None if day == "-" else f"2024-05-0{day}")
    assert stored(store) == expected


def test_a_thread_from_before_masking_and_geminis_roles_is_known_again(open_store, tmp_path):
    key = f"ghp_{'a1b2c3' * 6}"
    with open_store(tmp_path / "old", secrets="keep") as old:
        for author, text in ("user", key), ("model", "Hmm.\nRevoke it"):
            old.add(text, type="message", author=author, thread="t")
    answer = {"role": "model", "parts": [{"text": "Hmm.", "thought": True}, {"text": "Revoke it"}]}
    recorded = open_store(tmp_path / "old").add_messages(
        [("user", key), answer, ("user", "Done")], thread="t"
    )
    assert [each.content for each in recorded.messages] == ["Done"]


@pytest.mark.parametrize("verb", ["forget", "purge"])
@pytest.mark.parametrize(
    ("first", "calls", "new"),
    [
        ("a B ill", "a B ill D | a B ill D e", "D e"),
        ("a B ill", "a B X | a B ill X e", "X e"),
        ("ill B", "ill X | ill Y | ill Y c", "X Y c"),
        ("a B ill D", "a B ill X | ill Y", "X Y"),
        ("a B ill D e F", "ill D e F g", "g"),
        ("a B ill D e F", "a B D e F g", "g"),
        ("a B ill D", "a B x Y | a B ill D e", "x Y e"),
        ("ill", "ill | ill B", "B"),
        ("a#1 B#2 ill#3 D#4", "a#5 B#6 ill#7 D#8 | a#9 B#10 ill#11 X#12", "X"),
        pytest.param("a B ill", "a B other", "other", id="another message in its place"),
        pytest.param("a B ill D", "a B ill D ill", "ill", id="said anew"),
        pytest.param("ill B c D", "ill E", "ill E", id="said anew in a later turn"),
        pytest.param("ill#1", "ill#2", "ill", id="said anew under a new id"),
        pytest.param("ill@Ann", "ill@Bob", "ill", id="said by another"),
    ],
)
def test_what_was_withdrawn_stays_away(store, verb, first, calls, new):
    messages = store.add_messages(tagged(first), thread="t").messages
    getattr(store, verb)(next(each.id for each in messages if each.content == "ill"))
    later = (store.add_messages(tagged(words), thread="t").messages for words in calls.split("|"))
    assert " ".join(each.content for messages in later for each in messages) == new


def test_a_wholly_purged_thread_stays_away_until_its_project_is_purged(store):
    words = " ".join(f"q{n} A{n}" for n in range(90))
    store.purge(*(each.id for each in store.add_messages(chat(words), thread="t").messages))
    assert send(store, f"{words} next") == "next"
    assert send(store, "q89 A89 next MORE") == "MORE"
    assert send(store, "q0", append=True) == "q0"
    store.view(agent=None).purge_project(store.project)
    assert send(store, words) == words


def test_equal_texts_leave_different_short_traces(store):
    store.purge(*(each.id for each in store.add_messages(chat("ill " * 9), thread="t").messages))
    prints = {trace.text for trace in traces.of_thread(handle_of(store), "t")}
    assert len(prints) > 1
    assert {len(each) for each in prints} == {4}


def test_a_message_purged_without_a_trace_stays_away_between_others(store, monkeypatch):
    monkeypatch.setattr(traces, "leave", lambda *_: None)  # as older versions purged
    messages = store.add_messages(chat("a B c D"), thread="t").messages
    store.purge(messages[0].id, messages[2].id)
    assert send(store, "a B c D e") == "e"
    assert send(store, "a B D e F") == "F"


def test_a_purged_message_is_known_in_its_own_thread(store):
    said = [("user", "I keep bees"), ("assistant", "How many hives?")]
    first, _ = store.add_messages(said, thread="garden").messages
    assert not store.was_purged("I keep bees", thread="garden")
    store.purge(first.id)
    assert store.was_purged("I keep bees", thread="garden")
    assert not store.was_purged("I keep bees", thread="kitchen")
