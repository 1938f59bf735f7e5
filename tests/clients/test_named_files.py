import re

import pytest

from tests.git import git

LINES = "".join(f"value_{n} = {n}\n" for n in range(20))


@pytest.fixture(autouse=True)
def _files(shop):
    for name in "src/pay/retry.py", "src/vat.py", "conf/flags.toml":
        (shop / name).parent.mkdir(parents=True, exist_ok=True)
        (shop / name).write_text(LINES.replace("value", name))
    git(shop, "add", ".")
    git(shop, "commit", "-m", "Start")


@pytest.fixture
def remarks(hook):
    return lambda: re.search(r"\d{4}-\d\d-\d\d(?:, )?(.*?)\) ", hook("SessionStart"))[1]


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize(
    ("name", "change", "remark"),
    [
        ("src/vat.py:12", "rm src/vat.py", "src/vat.py is gone"),
        ("`./src/vat.py`", "mv src/vat.py tax.py", "src/vat.py was renamed to tax.py"),
        ("{shop}/src/vat.py", "rm src/vat.py", "src/vat.py is gone"),
        ("src\\vat.py", "rm src/vat.py", "src/vat.py is gone"),
        ("flags.toml", "rm conf/flags.toml", "flags.toml is gone"),
        ("conf/", "rm -r conf", "conf is gone"),
        ("src/pay", "mv src/pay src/billing", "src/pay was renamed to src/billing"),
        ("flags.toml", "mv conf settings", ""),
        ("x" * 300 + ".py", "rm src/vat.py", ""),
        ("src/vat.py", "rm conf/flags.toml", ""),
        ("Node.js and/or src/planned.py, e.g. https://x.org/src/vat.py", "rm src/vat.py", ""),
    ],
)
def test_a_file_that_is_gone_is_marked(store, shop, remarks, name, change, remark, committed):
    store.add(f"See {name.format(shop=shop)}.", pinned=True)
    git(shop, *change.split())
    if committed:
        git(shop, "commit", "-m", "Change")
    assert remarks() == remark


@pytest.mark.parametrize("name", ["src/pay/retry.py", "src/pay/"])
@pytest.mark.parametrize("is_much", [False, True])
def test_a_file_that_was_rewritten_is_marked(store, shop, remarks, name, is_much):
    store.add(f"Attempts are limited in {name}", pinned=True)
    path = shop / "src/pay/retry.py"
    path.write_text(LINES if is_much else f"{path.read_text()}one = 1\n")
    git(shop, "commit", "-am", "Change")
    assert remarks() == (f"{name.rstrip('/')} has changed much since" if is_much else "")


def test_a_change_before_the_memory_was_last_confirmed_is_no_news(store, shop, remarks):
    id = store.add("The rate is in src/vat.py", pinned=True).memory.id
    (shop / "src/vat.py").write_text(LINES)
    store.feedback(id, "used")
    assert remarks() == ""


@pytest.mark.parametrize(
    ("event", "tool", "arguments"),
    [
        ("PreToolUse", "Edit", {"file_path": "{shop}/src/vat.py"}),
        ("PreToolUse", "apply_patch", {"command": "*** Begin Patch\n*** Update File: src/vat.py"}),
        ("PreToolUse", "replace_string_in_file", {"filePath": "{shop}/src/vat.py"}),
        ("AfterTool", "read_file", {"file_path": "src/vat.py"}),
    ],
)
def test_memories_about_a_file_come_before_its_edit_once(store, shop, hook, event, tool, arguments):
    store.add("Round each line in src/vat.py")
    store.add("Ask finance first", topics=["vat.py"])
    store.add("The other one is old/vat.py, and VAT is 19%")
    store.add("Never rename src/vat.py", type="directive")
    hook("SessionStart")
    edit = {"tool_name": tool, "tool_input": {k: v.format(shop=shop) for k, v in arguments.items()}}
    notes = hook(event, **edit)
    assert [w in notes for w in ("Round", "finance", "19%", "rename")] == [True, True, False, False]
    assert hook(event, **edit) == ""
    hook("SessionStart", source="compact")
    assert hook(event, **edit) == notes


@pytest.mark.parametrize("committed", [False, True])
def test_memories_follow_a_file_through_its_renames(store, shop, hook, committed):
    store.add("Round each line in src/vat.py")
    store.add("Attempts are limited in src/pay/retry.py")
    git(shop, "mv", "src/vat.py", "src/tax.py")
    git(shop, "mv", "src/pay/retry.py", "src/backoff.py")
    git(shop, "commit", "-m", "Rename")
    git(shop, "mv", "src/tax.py", "duty.py")
    if committed:
        git(shop, "commit", "-m", "Rename again")
    notes = hook("PreToolUse", tool_name="Edit", tool_input={"file_path": "duty.py"})
    assert "src/vat.py was renamed to duty.py) Round" in notes
    assert "Attempts" not in notes


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("Grep", {"file_path": "src/vat.py"}), ("Edit", {"file_path": "/src/vat.py"}), ("Edit", [1])],
)
def test_other_tools_and_files_get_nothing(store, hook, tool, arguments):
    store.add("Round each line in src/vat.py")
    assert hook("PreToolUse", tool_name=tool, tool_input=arguments) == ""
