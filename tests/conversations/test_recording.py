from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memtrove import MemoryStore
from memtrove.errors import InvalidInput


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
        (chat("a b\0"), {}, r"messages\[1\] has a NUL"),
        (chat("a"), {"include": "images"}, "include must be one of system, tool"),
        ([], {"metadata": 7}, "metadata"),
    ],
)
def test_bad_input_stores_nothing(store, messages, options, cause):
    with pytest.raises(InvalidInput, match=cause):
        store.add_messages(messages, **{"thread": "t"} | options)
    assert store.stats().memories == 0
