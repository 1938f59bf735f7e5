"""No sentence of a note is lost, and each kind of note gives what its writer meant."""

import itertools
import os
import random

import pytest

from memtrove.errors import InvalidInput
from memtrove.transfer import import_memories
from memtrove.transfer.readers import markdown_sections
from tests.git import git, repository
from tests.transfer.reading import contents, counts, fields, live, saved

SHAPES = [
    *("{}.", "{}:", "**{}**", "**{}?**", "**{}:**", "> {}.", "> [!note] {}.", "    {}."),
    *("- {}.", "- {}:", "-\u00a0{}.", "  - {}.", "1. {}.", "2. {}:", "- [ ] {}.", "- [x] {}."),
    *(
        "- [hazard] {}.",
        "# {}.",
        "## {}?",
        "### {}.",
        "## {}:",
        "```\n{}.\n```",
        "| a |\n|---|\n| {}. |",
    ),
    *("Fix: {}.", "**Why:** {}.", "Status: Accepted, as {}.", "Author: {}.", "- Date: {}."),
    *("Date: 2026-03-01, when {}.", "<p>{}.</p>", "![a jug](jug.png) {}.", "[jug]: {}."),
    "".join(f"{'  ' * depth}- deeper\n" for depth in range(70)) + "{}.",
]
FILLERS = [
    *("# Decisions", "## Decision", "## Rationale", "### Why", "## Status", "## Date", "### Fix"),
    *("## Author", "### Step 1", "### Step 2", "## Problem", "## Glazes", "#### Shino", "-"),
    *("Author: Ada", "Date: 2026-03-01", "Status: Accepted", "\n---", "![[jug.png]]", "#clay"),
    *("<details>", "</details>", "<!-- later -->", "Mood:"),
]


@pytest.mark.parametrize("seed", range(10))
def test_no_sentence_of_a_note_is_dropped(tmp_path, seed):
    chance = random.Random(seed)
    for _ in range(100):
        names = ("".join(each) for each in itertools.product("bcdfg", "aeiou", "klm"))
        sentences = [f"Pot {next(names)} has cracked" for _ in range(chance.randint(1, 8))]
        parts = [chance.choice(SHAPES).format(each) for each in sentences]
        parts += [*chance.choices(FILLERS, k=chance.randint(0, 8)), "\nThe kiln is cold.\n"]
        chance.shuffle(parts)
        text = "".join(part + chance.choice(["\n", "\n\n"]) for part in parts)
        kept = str(fields(saved(tmp_path, f"Notes of the week.\n\n{text}"), format="markdown"))
        assert [each for each in sentences if each not in kept] == [], text


def described(path):
    return [
        (each["type"], each.get("author"), str(each.get("occurred_at"))[:10], each["content"])
        for each in fields(path)
    ]


@pytest.mark.parametrize("lead", ["Avoid:", "Do not glaze over:", "釉薬をかけないもの："])
def test_a_lead_in_is_kept_with_the_subheadings_that_it_introduces(tmp_path, lead):
    text = f"# Glazing\n{lead}\n## Dust\nIt crawls.\n## Grease\nIt beads."
    assert contents(fields(saved(tmp_path, text))) == [
        f"{lead}\n- Dust\n- Grease",
        "It crawls.",
        "It beads.",
    ]


@pytest.mark.parametrize("depth", [29, 30, 50, 300])
def test_a_deep_list_ends_where_it_ends(tmp_path, depth):
    deep = "".join(f"{'  ' * level}- [x] a\n" for level in range(depth)) + f"{'  ' * depth}- [ ] b"
    found = fields(saved(tmp_path, f"{deep}\n# Clay\nBuff.\n\n{'- ' * depth}c\n\nRed."))
    assert contents(found) == [deep, "Buff.", f"{'- ' * (depth - 1)}c", "Red."]
    assert found[0]["type"] == "task"


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u3000"])
def test_any_space_after_a_marker_counts(tmp_path, space):
    text = "#~Kiln\n-~Load it\n~~-~with care\n*~Seal it\n## Later\n-~[~]~Sweep"
    plain = fields(saved(tmp_path, text.replace("~", " ")))
    assert fields(saved(tmp_path, text.replace("~", space))) == plain
    code = f"```\n-{space}x\n```"
    assert contents(fields(saved(tmp_path, code))) == [code]


def test_a_decision_keeps_the_reason_after_it(tmp_path):
    first = "* [2026-01-05 08:00] Burn gas.\n\n## Rationale\n\n* Wood is dear."
    second = "Buy buff clay.\n### Why\nIt warps less."
    text = f"# Log\n## Decision\n{first}\n## Decision 2\n{second}\n## Visitors\nNone came."
    assert described(saved(tmp_path, text)) == [
        ("decision", None, "2026-01-05", first),
        ("decision", None, "None", second),
        ("note", None, "None", "None came."),
    ]


@pytest.mark.parametrize(
    ("name", "title"),
    [("a.md", "# Design decisions"), ("DECISIONS.md", ""), ("decisionLog.md", "")],
)
def test_the_entries_of_a_file_of_decisions_are_decisions(tmp_path, name, title):
    text = (
        f"{title}\nWhat we have settled.\n\n- Burn gas\n  - Why: wood is dear\n"
        "## Buff clay\nWe buy buff.\n\nRed warps.\n## Open questions\n- Which glaze?"
    )
    saved(tmp_path, text, name)
    assert [(each["type"], each["content"]) for each in fields(tmp_path)] == [
        ("note", "What we have settled."),
        ("decision", "Burn gas\n- Why: wood is dear"),
        ("decision", "We buy buff.\n\nRed warps."),
        ("note", "Which glaze?"),
    ]


@pytest.mark.parametrize("title", ["Open decisions", "How we make decisions", "Decision trees"])
def test_a_note_about_deciding_holds_no_decisions(tmp_path, title):
    assert fields(saved(tmp_path, f"# {title}\n- Gas or wood"))[0]["type"] == "note"


@pytest.mark.parametrize(
    "byline",
    [
        "Author: Ada L.\nDate: 2026-01-05\n\n",
        "Date: 2026-01-05\nAuthor: Ada L.\n",
        "**Author:** Ada L.\n\n**Date**: Monday, 5 January 2026\n\n",
        "- Author: [[Ada L.]]\n- Date: 2026-01-05\n\n",
    ],
)
def test_author_and_date_lines_describe_their_entry(tmp_path, byline):
    text = f"## Flue\n{byline}It was swept.\n### Cost\nNone.\n## Door\nIt sticks."
    assert described(saved(tmp_path, text)) == [
        ("note", "Ada L.", "2026-01-05", "It was swept."),
        ("note", "Ada L.", "2026-01-05", "None."),
        ("note", None, "None", "It sticks."),
    ]


def test_lines_that_nest_in_a_bullet_describe_no_other(tmp_path):
    book = "Read the glaze book\n- Author: Bo\n- Date: 2026-01-05"
    text = f"- {book.replace(chr(10), chr(10) + '  ')}\n- Sweep up"
    assert described(saved(tmp_path, text)) == [
        ("note", None, "2026-01-05", book),
        ("note", None, "None", "Sweep up"),
    ]


@pytest.mark.parametrize(
    ("name", "heading", "type"),
    [
        ("AGENTS.md", "Before a task is done", "directive"),
        ("CLAUDE.local.md", "Review", "directive"),
        (".cursor/rules/kiln.mdc", "Review", "note"),
        (".claude/rules/kiln.md", "Review", "note"),
        (".github/copilot-instructions.md", "Review", "directive"),
        ("CLAUDE.md", "TODO", "task"),
        ("plan.md", "Review", "task"),
    ],
)
def test_a_checklist_in_a_rules_file_is_a_rule(tmp_path, name, heading, type):
    (found,) = fields(saved(tmp_path, f"## {heading}\n- [ ] Log it", name))
    assert (found["type"], found["content"]) == (type, f"{heading}\n\n- [ ] Log it")


def test_a_vaults_templates_are_left_out(open_store, tmp_path):
    saved(tmp_path, '{"folder": "Meta/Forms"}', ".obsidian/templates.json")
    saved(tmp_path, "[", ".obsidian/daily-notes.json")
    for name in ("Meta/Forms/Firing.md", "_templates/Pot.md", "Meta/Templates we like.md"):
        saved(tmp_path, f"Say more in {name}", name)
    report = import_memories(open_store("memory://"), tmp_path)
    assert (counts(report), len(report.notes)) == ({"added": 1}, 2)


def test_outside_a_vault_a_template_has_gaps(tmp_path):
    saved(tmp_path, "---\nkind: pot\ncone:\n---\n", "Templates/Pot.md")
    saved(tmp_path, "Fired on {{date}} by us.", "Templates/Firing.md")
    saved(tmp_path, "Each mail uses `{{ name }}`.", "Templates/README.md")
    assert contents(fields(tmp_path)) == ["Each mail uses `{{ name }}`."]


@pytest.mark.parametrize(
    ("name", "text"), [("a\nb.md", "Buff"), ("a\nb.json", '[{"text": "Buff"}]')]
)
def test_a_files_name_may_hold_a_line_break(tmp_path, name, text):
    saved(tmp_path, text, name)
    assert contents(fields(tmp_path)) == ["Buff"]


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A repository whose notes each hold their own path."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "another"))
    shop = repository(tmp_path / "shop")
    repository(shop / "lib")
    saved(shop, "/pay/\n*.own.md\n!shared.own.md\n", ".gitignore")
    saved(shop, "draft*\n", "docs/.gitignore")
    saved(shop, "built.md\n", "lib/.git/info/exclude")
    public = "a.md", "docs/shared.own.md", "docs/tracked.own.md", "lib/b.md"
    for name in (*public, "docs/c.own.md", "docs/draft\té.md", "lib/built.md", "pay/x/y/d.md"):
        saved(shop, name, name)
    git(shop, "add", "--force", "docs/tracked.own.md")
    return shop


def test_a_folder_import_leaves_out_what_git_ignores(open_store, shop):
    in_docs = ["docs/shared.own.md", "docs/tracked.own.md"]
    assert contents(fields(shop)) == ["a.md", *in_docs, "lib/b.md"]
    assert contents(fields(shop / "docs")) == in_docs
    (note,) = import_memories(open_store("memory://"), shop).notes
    assert "git ignores" in note


def test_what_is_named_is_imported_though_git_ignores_it(shop):
    assert contents(fields(shop / "docs/c.own.md")) == ["docs/c.own.md"]
    assert contents(fields(shop / "pay")) == contents(fields(shop / "pay/x/y")) == ["pay/x/y/d.md"]


def test_a_repository_that_git_cannot_read_is_refused(shop, monkeypatch):
    monkeypatch.setenv("PATH", str(shop))
    with pytest.raises(InvalidInput, match="git cannot tell"):
        fields(shop)


def test_an_entry_that_is_only_a_heading_and_a_byline(tmp_path):
    text = "## Flue Swept\nAuthor: Ada\nDate: 2026-01-05"
    assert described(saved(tmp_path, text)) == [("note", "Ada", "2026-01-05", "Flue Swept")]


def test_what_an_earlier_reader_cut_otherwise_leaves_no_doubles(open_store, tmp_path, monkeypatch):
    store = open_store("memory://")
    text = "## Decision\nAuthor: Ada\n\nWe burn gas in the big kiln.\n## Reason\nWood is dear.\n"
    with monkeypatch.context() as earlier:
        earlier.setattr("memtrove.transfer.survey._READING", 0)
        for step in ("_read_byline", "_fold_reasons"):
            earlier.setattr(markdown_sections, step, lambda section: None)
        import_memories(store, saved(tmp_path, f"{text}## Later\nOil the door."))
    assert "Wood is dear." in live(store)
    import_memories(store, saved(tmp_path, text))
    whole = "We burn gas in the big kiln.\n## Reason\nWood is dear."
    assert live(store) == ["Oil the door.", whole]


def test_a_sync_retires_what_git_ignores_by_now_unless_it_was_named(open_store, shop):
    store = open_store("memory://")
    import_memories(store, shop / "docs/c.own.md")
    import_memories(store, shop / "pay")
    saved(shop, "A draft", "drafts/e.md")
    import_memories(store, shop)
    saved(shop, "*\n", "drafts/.gitignore")
    assert [each.text for each in import_memories(store, shop, sync=True).changes] == ["A draft"]
