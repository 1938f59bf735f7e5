"""What a prompt and a briefing are given, and what they are spared."""

import re

import pytest

from tests.git import git

RULE = "Never force-push"
PARTS = "cart", "login", "mailer", "search", "invoice", "export", "upload"


@pytest.mark.parametrize("prompt", ["Fix it", "same error again!", "please fix the failing test"])
def test_a_vague_prompt_gets_two_memories_at_most(store, hook, ask, prompt):
    for part in PARTS:
        store.add(f"Fix the failing {part} test, which has the same error")
        hook("Stop", "--capture", session_id="old", last_assistant_message=f"Fixed {part} error")
    hook("SessionStart")
    assert ask(prompt).count("- [") <= 2
    assert ask(prompt) == ""


def test_a_short_prompt_with_a_subject_is_not_vague(store, ask):
    for part in PARTS:
        store.add(f"The {part} needs Redis")
    assert ask("fix Redis").count("- [") == len(PARTS)


def test_a_repeated_prompt_gets_nothing_more(store, ask):
    for n in range(60):
        store.add(f"Release {n} of the mailer retries {n + 2} times")
    assert 0 < ask("mailer").count("- [") < 60
    assert ask("mailer") == ""


@pytest.mark.parametrize("count", [40, 300])
def test_every_directive_is_briefed_or_counted(store, hook, ask, count):
    rules = [f"Ask the owner of module m{n} before renaming what it exports" for n in range(count)]
    store.add_many({"content": rule, "type": "directive"} for rule in rules)
    briefing = hook("SessionStart")
    missing = [rule for rule in rules if rule not in briefing]
    assert bool(missing) == (count > 40)
    assert re.findall(r"(\d+) more directives", briefing) == [str(len(missing))] * bool(missing)
    assert "Follow the directives" in briefing.splitlines()[0]
    assert all(rule in ask(rule) for rule in missing[:1])


def test_current_personal_preferences_are_briefed(store, hook):
    personal = store.view(project="@personal")
    old = personal.add("Answer at length", type="preference").memory
    personal.add("Answer briefly", type="preference", supersedes=old.id)
    personal.add("My cat is called Ada")
    briefing = hook("SessionStart")
    assert [briefing.count(each) for each in ("briefly", "at length", "Ada")] == [1, 0, 0]


def test_a_ticked_task_is_not_given_as_open(store, hook, ask):
    store.add("Rename the mailer\n- [x] Code\n- [ ] Docs", type="task")
    task = store.add("Add vouchers\n- [x] Code\n- [ ] Docs", type="task").memory
    store.edit(task.id, toggle=[1])
    briefing = hook("SessionStart")
    assert ("mailer" in briefing, "vouchers" in briefing) == (True, False)
    assert "every step ticked) Add vouchers" in ask("What about the vouchers?")


@pytest.mark.parametrize("start", [None, {"source": "clear", "timestamp": "2026-01-01T10:00:00Z"}])
def test_a_start_that_gave_nothing_is_made_up_for_once(store, hook, ask, start):
    store.add(RULE, type="directive")
    assert not (start and hook("SessionStart", **start))
    assert (RULE in ask("thanks"), ask("thanks")) == (True, "")


def test_a_subagent_has_a_context_of_its_own(store, ask):
    store.add("The mailer retries three times")
    assert "three" in ask("Does the mailer retry?", agent_id="helper")
    assert "three" in ask("Does the mailer retry?")


@pytest.mark.parametrize("options", [(), ("--capture",)])
def test_the_last_session_that_answered_on_this_branch_is_briefed(store, shop, hook, ask, options):
    for name in "kept.py", "edited.py", "removed.py":
        (shop / name).write_text("1\n")
    git(shop, "add", ".")
    git(shop, "commit", "-m", "Start")
    (shop / "kept.py").write_text("changed before the session\n")
    ask("Move the vouchers to cents", *options)
    (shop / "edited.py").write_text("2\n")
    git(shop, "commit", "-m", "Edit", "edited.py")
    (shop / "removed.py").unlink()
    (shop / "new one.py").write_text("3\n")
    ask("go on", *options)
    hook("Stop", *options, last_assistant_message=f"First of all{', and so on' * 200}. Next: VAT.")
    assert "Last session" not in hook("SessionStart", source="compact")
    ask("Never answered", *options, session_id="two")

    briefing = hook("SessionStart", *options, session_id="three")
    assert f"## Last session ({store.now().date()}, on " in briefing
    files = re.search("Files changed: (.*)", briefing)[1].split(", ")
    assert sorted(files) == ["edited.py", "new one.py", "removed.py"]
    assert ("to cents" in briefing, "Next: VAT." in briefing) == (bool(options),) * 2
    assert not re.search("Never answered|First of all|go on", briefing)
    git(shop, "switch", "-c", "other")
    assert hook("SessionStart", session_id="four") == ""


def test_the_last_session_goes_with_what_is_forgotten_or_purged(store, run, inside, shop, hook):
    hook("Stop", "--capture", last_assistant_message="The quokka is next")
    assert "quokka" in hook("SessionStart", session_id="two")
    inside(shop, "--captured", "forget", inside(shop, "--captured", "list")[0]["id"])
    assert "quokka" not in hook("SessionStart", session_id="three")
    run("purge", "--whole-project", store.project, "--yes")
    assert hook("SessionStart", session_id="four") == ""


def test_a_briefing_has_no_profile(store, hook):
    store.add(RULE, type="directive")
    store.add_messages([("user", "I take warfarin every day.")], thread="imported chat")
    briefing = str(hook("SessionStart"))
    assert RULE in briefing
    assert "warfarin" not in briefing
