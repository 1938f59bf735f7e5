import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memtrove import MemoryStore
from memtrove.conversations.slots import Slot
from memtrove.extraction import Fact
from tests.conversations.test_recording import chat, send, stored, tagged


def current(store, **filters):
    memories = store.list(order="oldest", **filters)
    return " ".join(memory.content for memory in memories if not memory.superseded_by)


@pytest.mark.parametrize(
    ("calls", "history", "expected"),
    [
        ("a B c D | a B c X | a B c Y | a B c Y e", "a B c D X Y e", "a B c Y e"),
        ("a B c D e F | a B x Y", "a B c D e F x Y", "a B x Y"),
        ("a B c OK | a B x OK", "a B c OK x OK", "a B x OK"),
        ("a B c D yes E | a B yes F", "a B c D yes E yes F", "a B yes F"),
        ("a B c D e F | c D e X", "a B c D e F X", "a B c D e X"),
        ("a#1 B#2 | a#1 X#3", "a B X", "a X"),
        ("a#1 B#2 c#3 D#4 | a#5 B#6 c#7 X#8", "a B c D X", "a B c X"),
        ("a B c D | a B c X | a B c Y | a B c D", "a B c D X Y", "a B c D"),
        ("a B c D | a B c X e F | a B c D g | a B c X e F", "a B c D X e F g", "a B c X e F"),
        ("a B c D e F | a B x Y | a B c D g", "a B c D e F x Y g", "a B c D g"),
        ("a B c D | a B c X yes F | a B c D | a B c D yes", "a B c D X yes F yes", "a B c D yes"),
    ],
)
def test_only_the_branch_that_was_sent_last_is_current(store, calls, history, expected):
    for words in calls.split("|"):
        store.add_messages(tagged(words), thread="t")
    assert (stored(store), current(store)) == (history, expected)


@pytest.mark.parametrize(
    ("words", "new"),
    [
        ("e F g H i", "i"),
        ("i J", "i J"),
        ("a B c", ""),
        ("a B g H i", "i"),
        ("a H i", "i"),
        ("a B sum g H i", "sum i"),
        ("a B SUM H i", "SUM i"),
        ("a B sum i J", "sum i J"),
        ("a B SUM i J", "SUM i J"),
        ("sum g H i", "sum i"),
        ("a B short D e F g H", "short"),
        ("a X", "a X"),
        ("g X", "g X"),
    ],
)
def test_an_end_a_cut_or_a_summary_discards_nothing(store, words, new):
    send(store, "a B c D e F g H")
    assert (send(store, words), send(store, words)) == (new, "")
    assert send(store, f"{words} z") == "z"
    assert current(store) == stored(store)


def test_a_system_summary_and_append_discard_nothing(store):
    send(store, "a B c D")
    store.add_messages([*chat("a B"), ("system", "They said c"), *chat("e F")], thread="t")
    send(store, "a B c X", append=True)
    assert current(store) == "a B c D e F a B c X"


def test_both_ends_of_a_long_thread_are_known(store):
    send(store, " ".join(f"q{n} A{n}" for n in range(150)))
    assert send(store, "q0 A0 q149 A149 next") == "next"
    assert len(store.add_messages(chat("q0 A0 edited"), thread="t").discarded) == 299
    assert current(store) == "q0 A0 edited"


@pytest.mark.parametrize("words", ["a B c X e Y g", "a B c X f Z", "a B c X", "a B c D"])
def test_branches_that_were_stored_in_a_row_are_not_repeated(store, words):
    send(store, "a B c D X e F Y g", append=True)
    before = set(stored(store).split())
    assert before.isdisjoint(send(store, f"{words} next").split())


def test_a_repeated_turn_among_such_branches_is_not_taken_for_the_end(store):
    send(store, "a B c D yes OK e F G h I yes OK", append=True)
    send(store, "a B yes OK e G h I yes OK next")
    assert current(store) == "a B c D yes OK e F G h I yes OK next"


def test_context_has_only_the_current_answer(store):
    asked = [*chat("a B"), ("user", "When does the ferry leave?")]
    old = store.add_messages([*asked, ("assistant", "The ferry leaves at 9")], thread="t")
    new = store.add_messages([*asked, ("assistant", "The ferry leaves at 11")], thread="t")
    assert new.discarded == (old.messages[-1].id,)
    assert "at 9" not in store.context("ferry leaves", min_relevance=0).text
    assert [event.kind for event in store.history(new.discarded[0])] == ["created", "superseded"]


@pytest.mark.parametrize("verb", ["forget", "purge"])
def test_a_branch_stays_discarded_without_the_message_that_replaced_it(store, verb):
    send(store, "a B c D")
    getattr(store, verb)(store.add_messages(chat("a B c X"), thread="t").messages[0].id)
    assert current(store) == "a B c"
    assert (send(store, "a B c X e"), current(store)) == ("e", "a B c e")
    assert (send(store, "a B c D"), current(store)) == ("", "a B c D")


def test_facts_follow_their_branch(location, open_store):
    def extractor(messages, related):
        known = {each.content: each.id for each in (*related, *messages)}
        if "c" not in known:
            return []
        return [
            Fact("new", sources=[known["c"]], supersedes=[known["old"]]),
            Fact("both", sources=[known["B"], known["c"]]),
            Fact("mine", sources=[known["c"]]),
        ]

    store = open_store(location, extractor=extractor)
    store.add_many({"content": text, "type": "fact"} for text in ("old", "mine"))
    new = store.add_messages(chat("a B c D"), thread="t").facts[0]
    store.archivist.consolidate([new.id], "summary")
    send(store, "a B x Y")
    assert current(store, types=["fact", "summary"]) == "old mine both"
    send(store, "a B c D")
    assert current(store, types=["fact", "summary"]) == "mine new both summary"


@settings(max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30), st.booleans()), max_size=10))
def test_any_walk_through_a_tree_of_turns_ends_on_its_own_branch(steps):
    words, branches = (f"m{n}" for n in itertools.count()), [["a", "B"]]
    with MemoryStore.open("memory://", embedder=None) as store:
        send(store, "a B")
        for pick, cut, grows in steps:
            branch = branches[pick % len(branches)]
            if grows or branch == ["a", "B"]:
                branch = branch[: max(2, len(branch) - cut % 4)]
                while branch == ["a", "B"] or any(branch == b[: len(branch)] for b in branches):
                    branch = [*branch, next(words).upper() if len(branch) % 2 else next(words)]
                branches = [b for b in branches if b != branch[: len(b)]] + [branch]
            send(store, " ".join(branch))
            assert current(store) == " ".join(branch)
        assert sorted(stored(store).split()) == sorted(set().union(*branches))


@pytest.mark.parametrize("answers", ["A{}", "OK"])
def test_a_resend_compares_each_message_a_few_times(open_store, monkeypatch, answers):
    store, history, sent = open_store("memory://", embedder=None), [], []
    for n in range(600):
        sent += "more", answers.format(n)
        history += sent[-2:]
        if n % 20 == 19:
            sent[-1] = f"AGAIN{n}"
            history.append(sent[-1])
    send(store, " ".join(history))
    calls, holds = itertools.count(), Slot.holds
    monkeypatch.setattr(Slot, "holds", lambda *a, **k: next(calls) >= 0 and holds(*a, **k))
    assert send(store, " ".join([*sent, "end"])) == "end"
    assert next(calls) < 5 * len(sent)
