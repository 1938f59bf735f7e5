"""A client is not given the rules that it reads by itself."""

import json
import uuid

import pytest

from tests.transfer.reading import saved

RULE = "Never fire the **kiln** empty"
TEXT = f"---\nalwaysApply: true\n---\n## Rules\n\n- {RULE}\n  on weekdays\n"


@pytest.fixture
def is_given(run, shop):
    def is_given(client):
        event = {"session_id": uuid.uuid4().hex, "cwd": str(shop), "prompt": "fire the empty kiln"}
        told = ""
        for name in "SessionStart", "UserPromptSubmit":
            payload = json.dumps(event | {"hook_event_name": name}).encode()
            told += run("--project-from-repo", "--agent", client, "hook", stdin=payload).out
        assert "did not fit" not in told
        return RULE in told

    return is_given


@pytest.mark.parametrize(
    ("name", "reader", "other"),
    [
        ("CLAUDE.md", "claude", "codex"),
        ("AGENTS.md", "codex", "gemini"),
        ("GEMINI.md", "gemini", "claude"),
        (".cursor/rules/kiln.mdc", "cursor", "claude"),
    ],
)
def test_a_rule_is_given_unless_the_client_reads_it(inside, shop, is_given, name, reader, other):
    inside(shop, "import", path := saved(shop, TEXT.replace("\n", "\r\n"), name))
    assert not is_given(reader)
    assert is_given(other)
    path.unlink()
    assert is_given(reader)


def test_a_file_that_claude_includes_counts_as_read(inside, shop, is_given):
    inside(shop, "import", saved(shop, TEXT + "\n@CLAUDE.md", "AGENTS.md"))
    saved(shop, "See `@AGENTS.md`", "CLAUDE.md")
    assert is_given("claude")
    saved(shop, "See @AGENTS.md", "CLAUDE.md")
    assert not is_given("claude")


def test_a_part_of_a_line_is_another_rule(inside, shop, is_given):
    saved(shop, f"- {RULE}, unless you test it", "CLAUDE.md")
    inside(shop, "add", RULE, "--type", "directive")
    assert is_given("claude")
