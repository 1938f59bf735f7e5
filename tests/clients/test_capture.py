"""What capture leaves out, and turning the hooks off."""

import shutil

import pytest

from memtrove.clients import state

CLAIM = "Invoices are printed by print-all.sh"
QUESTION = "How are invoices printed?"


@pytest.fixture
def say(ask):
    return lambda prompt, **fields: ask(prompt, "--capture", **fields)


@pytest.fixture
def answer(hook):
    return lambda text, **fields: hook("Stop", "--capture", last_assistant_message=text, **fields)


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("<system-reminder>\nx\n</system-reminder>\nGo on", "Go on"),
        ("<task-notification><id>1</id></task-notification>", None),
        ("<task-notification>1</task-notification>\nRead the output file to see it: a.txt", None),
        ("Why is <system-reminder> here? <b>Bold</b>", ...),
        ("Parse `<system-reminder>x</system-reminder>`", ...),
        ("a <private>x\ny</private> b <PRIVATE>z</Private> c", "a [private] b [private] c"),
        ("a <private>x <private>y</private> z</private> b", "a [private] b"),
        ("a <private>never closed", "a [private]"),
        ("a `<private>x</private>`", "a `[private]`"),
        ("<private>x</private>", None),
        ("Does `<private>` work?", ...),
        ("What is [end of memtrove notes] for?", ...),
    ],
)
def test_only_the_users_public_words_are_kept(captured, say, said, kept):
    say(said)
    assert captured() == ([("user", said if kept is ... else kept)] if kept else [])


def test_private_words_do_not_return_in_an_answer_or_a_summary(captured, hook, say, answer, home):
    say("Note <private>my locker at the gym has the code 48213</private>")
    answer("Noted: My locker at the gym has the code 48213. So it is 48213 at the gym.")
    hook("PostCompact", "--capture", compact_summary="They have a locker.")
    assert captured()[0] == ("assistant", "Noted: [private]. So it is [private] at the gym.")
    assert not any(b"locker" in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_a_subagents_turns_are_not_kept(captured, say, answer):
    say("List the callers", agent_id="a1")
    answer("There are two", agent_id="a1")
    say("Thanks", agent_type="reviewer")
    assert captured() == [("user", "Thanks")]


def test_a_long_text_is_kept_whole(captured, say):
    words = [f"word{n}" for n in range(30_000)]
    say(" ".join(words))
    assert " ".join(text for _, text in reversed(captured())).split() == words


@pytest.mark.parametrize("margin", ["", "> "])
@pytest.mark.parametrize("part", [slice(1, None), slice(4, None), slice(-2, None), slice(5, -1)])
def test_a_part_of_our_notes_is_not_kept(store, captured, hook, say, part, margin):
    id = store.add("Never force-push", type="directive").memory.id
    store.working_state.write("Halfway\n\nthrough")
    pasted = "\n".join(margin + line for line in hook("SessionStart").splitlines()[part])
    store.purge(id)
    say(f"What is this?\n{pasted}\n\nExplain")
    assert [text.split() for _, text in captured()] == [["What", "is", "this?", "Explain"]]


@pytest.mark.parametrize("how", ["forget", "purge", "edit", "supersede"])
def test_an_answer_does_not_outlast_the_memory_that_it_repeats(store, ask, say, answer, how):
    id = store.add(CLAIM).memory.id
    say(QUESTION)
    answer("You print invoices with print-all.sh, as noted.")
    assert "as noted" in ask(QUESTION, session_id="two")
    if how == "edit":
        store.edit(id, content="Invoices go out by mail")
    elif how == "supersede":
        store.add("Invoices go out by mail", supersedes=id)
    else:
        getattr(store, how)(id)
    assert "print-all" not in ask(QUESTION, session_id="three")


def test_what_led_to_a_forgotten_memory_goes_too_but_no_correction(store, ask, say, answer):
    say(f"Remember: {CLAIM}")
    answer("Invoices are printed by spool.py now")
    store.forget(store.add(CLAIM).memory.id)
    notes = ask(QUESTION, session_id="two")
    assert ("print-all" in notes, "spool.py" in notes) == (False, True)
    say(f"I was wrong to doubt it. {CLAIM}")
    assert "wrong to doubt" in ask(QUESTION, session_id="three")


@pytest.mark.parametrize("project", ["example.com/acme/shop", "@personal"])
def test_a_purge_erases_the_answers_that_repeated_it(store, captured, say, answer, home, project):
    own = store.view(project=project)
    id = own.add(CLAIM).memory.id
    say(QUESTION)
    answer("You print invoices with print-all.sh, as noted.")
    answer(f"So: {CLAIM.upper()}!", session_id="unprompted")
    assert len(own.purge(id).derived) == 2
    assert captured() == [("user", QUESTION)]
    held = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"print-all" not in held.lower()
    assert state.digest(CLAIM).encode() not in held


def test_a_purge_only_hides_what_resembles_it(store, inside, shop, ask, say):
    say(said := "Remember that print-all.sh prints our invoices")
    say("Tea is at four")
    assert not store.purge(store.add(CLAIM).memory.id).derived
    assert "print-all" not in ask(QUESTION, session_id="two")
    assert [m["content"] for m in inside(shop, "--captured", "list", "--forgotten")] == [said]
    assert not store.purge(store.add("Tea").memory.id).derived


def test_a_turn_of_many_sessions_is_given_once_and_forgotten_once(inside, shop, ask, answer):
    for n in range(12):
        answer(CLAIM, session_id=f"old {n}")
    answer("Invoices are printed on the second floor", session_id="other")
    notes = ask(QUESTION)
    assert (notes.count(CLAIM), notes.count("second floor"), ask(QUESTION)) == (1, 1, "")
    inside(shop, "--captured", "forget", inside(shop, "--captured", "list")[-1]["id"])
    assert CLAIM not in ask(QUESTION, session_id="two")


def test_off_holds_for_one_repository_until_on(
    store, inside, shop, blog, captured, hook, say, answer
):
    store.view(project="@personal").add("Never force-push", type="directive")
    (shop / "src").mkdir()
    assert inside(shop / "src", "off")["off"]
    shutil.rmtree(state.folder(), ignore_errors=True)
    assert (hook("SessionStart"), say("A secret plan")) == ("", "")
    assert "force-push" in hook("SessionStart", cwd=str(blog), session_id="blog")
    inside(shop, "on")
    answer("The answer to the secret plan")
    assert "force-push" in say("Go on")
    answer("Done")
    hook("PostCompact", "--capture", compact_summary="They have a secret plan.")
    assert [text for author, text in captured() if author] == ["Done", "Go on"]


@pytest.mark.parametrize(("value", "is_off"), [("1", True), ("true", True), ("0", False)])
def test_a_variable_turns_one_run_off(store, captured, say, monkeypatch, value, is_off):
    store.add(CLAIM)
    monkeypatch.setenv("MEMTROVE_OFF", value)
    assert (not say(QUESTION), not captured()) == (is_off, is_off)
