"""The rules in coding agents' instruction files become directives."""

import pytest

from memtrove.transfer import import_memories
from tests.git import repository
from tests.transfer.reading import counts, fields, saved

GUIDE = """\
# Studio

Bookings for a pottery studio.

Never commit the calendar's key.

## Architecture
- The worker sends reminders
- Keep SQL out of the views

### Rules
- One model a file

## Prüfungen
Vor jedem Commit läuft der Linter.

## TODO
- Add a waiting list
"""
RULES = [
    "Never commit the calendar's key.",
    "Keep SQL out of the views",
    "One model a file",
    "Vor jedem Commit läuft der Linter.",
]


def directives(path):
    return [each["content"] for each in fields(path) if each["type"] == "directive"]


@pytest.mark.parametrize("name", ["CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md", ".cursorrules"])
def test_rules_are_directives_and_descriptions_are_not(tmp_path, name):
    assert directives(saved(repository(tmp_path / "studio"), GUIDE, name)) == RULES


@pytest.mark.parametrize("name", ["README.md", "Agents.md", "web/CLAUDE.md", "SKILL.md"])
def test_what_does_not_hold_for_every_session_stays_a_note(tmp_path, name):
    path = saved(root := repository(tmp_path / "studio"), GUIDE, name)
    assert directives(path) == directives(root) == []


@pytest.mark.parametrize(("value", "count"), [("true", 2), ("True", 2), ("false", 0), ("", 0)])
def test_a_cursor_rule_is_a_directive_if_it_always_applies(tmp_path, value, count):
    text = (
        f"---\nglobs: *.py,*.pyi\nalwaysApply: {value}\n---\nTimes are UTC.\n\n- [ ] Run the linter"
    )
    assert len(directives(saved(tmp_path, text, "time.mdc"))) == count


def test_what_an_earlier_release_made_of_the_rules_is_replaced(store, tmp_path):
    old = store.add("One model a file", type="note", topics=["rules"]).memory
    store.add("Done\n\n- [ ] Lint", type="task", topics=["done"], key="import:0123:1")
    path = saved(tmp_path, "## Rules\n- One model a file\n## Done\n- [ ] Lint\n", "AGENTS.md")
    assert counts(import_memories(store, path)) == {"replaced": 2}
    assert [memory.type for memory in store.list()] == ["directive"] * 2
    assert store.get(old.id).type == "directive"
