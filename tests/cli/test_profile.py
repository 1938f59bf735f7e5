import json

DRUG, HOME = "I take warfarin every day.", "I live in Ghent with my wife."


def test_the_profile_is_shown_and_its_lines_are_pinned_and_removed(run, ask):
    assert "The profile is empty" in "".join([(empty := run("profile")).out, empty.err])
    said = json.dumps([{"role": "user", "content": f"{DRUG} {HOME}"}])
    ask("--user", "ada", "add-messages", said, "--thread", "t")
    assert "warfarin" in run("--user", "ada", "profile").out
    drug, home = ask("--user", "ada", "profile")
    assert ask("--user", "ada", "profile", "--pin", drug["id"])["pinned"]
    assert not ask("--user", "ada", "profile", "--unpin", drug["id"])["pinned"]
    ask("--user", "ada", "profile", "--remove", home["id"])
    assert ask("--user", "ada", "profile") == [drug]


def test_an_unknown_line_and_two_changes_at_once_are_refused(run):
    assert "no line 'abc'" in run("profile", "--remove", "abc").err
    assert "only one of" in run("profile", "--remove", "a", "--pin", "b").err
