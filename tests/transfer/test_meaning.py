"""Each memory that a note gives makes sense alone."""

import pytest

from memtrove.transfer import import_memories
from tests.transfer.reading import contents, counts, fields, saved


@pytest.fixture
def store(open_store):
    return open_store("memory://")


@pytest.mark.parametrize(
    "text",
    [
        "1. Warm the kiln\n2. Load the pots\n3. Seal the door",
        "1. Warm the kiln\n\n1. [Optional] Load the pots",
        "1. Mix it:\n```\nstir --slow\n```\nIt thickens.\n\n2. Sieve it\n```\nsieve 80\n```",
        "**Step 1** Wedge the clay.\n\nTake your time.\n\n**Step 2** Centre it.",
        "### Step 1: Wedge\nKnead it.\n### Step 2: Centre\n- Press down\n- Go slowly",
        "**Symptom**: the glaze crawls.\n\n**Cause**: dust.\n\n**Fix**: sponge the pot.",
        "- **Problem:** the glaze crawls\n- **Solution:** sponge the pot",
        "Problem: the glaze crawls.\n\nFIX:\n1. Sponge the pot\n2. Dip it again",
        "### Symptom\nThe glaze crawls.\n### Fix\nSponge the pot.",
        "The glaze crawls.\n### Workaround\nSponge the pot.",
        "Q: Can it go in the oven?\n\nA: Only stoneware.",
        "Name each test tile like this:\n\n**Form**: `cone-glaze`",
        "Never fire the following.\n\n- damp pots\n- plaster",
        "**Banned**\n- lead\n- barium",
        "- Never buy:\n- lead\n- barium",
        "We chose gas, because\n\n* it is cheap\n* it reduces",
        "Start the controller.\n\n```\nkiln start\n```\n\nwhich takes a minute.",
        "Cones in use\n\n| cone | heat |\n|---|---|\n| 6 | 1222 |",
    ],
)
def test_what_belongs_together_is_one_memory(tmp_path, text):
    (found,) = fields(saved(tmp_path, f"## Firing\n{text}\n"))
    assert found["content"] == text
    assert found["topics"] == ["firing"]


@pytest.mark.parametrize(
    "parts",
    [
        ["Clay is kept damp.", "Glazes are mixed weekly."],
        ["**Issue**: cracks.\n\n**Fix**: dry slowly.", "**Issue**: blisters.\n\n**Fix**: soak."],
        ["### Problem\nCracks.\n### Fix\nDry it.", "### Problem\nBlisters.\n### Fix\nSoak."],
        ["To fire:\n1. Load\n2. Seal", "To unload:\n1. Wait\n2. Open"],
    ],
)
def test_what_does_not_stays_apart(tmp_path, parts):
    assert contents(fields(saved(tmp_path, "\n\n".join(parts)))) == parts


def test_tags_around_text_are_dropped(tmp_path):
    text = (
        "<details>\n<summary>Slip</summary>\n\nClay and water.\n\nCover it.\n\n</details>\n\n"
        "<rules>\n- Sweep up\n- Wear `<mask>`\n</rules>\n\n```\n<div>\n```"
    )
    assert contents(fields(saved(tmp_path, text))) == [
        "Slip\n\nClay and water.\n\nCover it.",
        "Sweep up",
        "Wear `<mask>`",
        "```\n<div>\n```",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "# Firing 2026-04-01\n- **Pots**:\n  - [ ]\n  - [ ]\n- **Faults**:\n  -\n",
        "# Week\n## Goals\n\n## What went well\n-\n## Open Questions\n1.\n",
        "# Review of the week\n**How did it go?**\n\n- [ ] \n",
        "---\ncreated: {{date}}\ntags:\n  - pot\n---\n# {{title}}\n<% tp.file.cursor() %>\n",
        "# Pots\n![[Pots.base]]\n\n![a jug](jug.png)\n\n<!-- fill in -->\n\n<br>\n\n%% later %%",
        "# Pots\n- [Jugs](#jugs)\n\n| pot | cone |\n|---|---|\n| | |\n\n```dataview\nlist\n```",
        "<< [[2026-03-31|Yesterday]] | [[2026-04-02]] ⇨",
    ],
)
def test_markup_alone_and_an_empty_template_are_no_memory(store, tmp_path, text):
    report = import_memories(store, saved(tmp_path, text))
    assert (counts(report), len(report.notes)) == ({}, 1)


def test_a_template_with_prompts_is_left_out_with_a_note(store, tmp_path):
    report = import_memories(store, saved(tmp_path, "# {title}\nSay why.", "Template.md"))
    assert (counts(report), "template" in report.notes[0]) == ({}, True)


def test_a_half_filled_template_gives_what_was_filled(tmp_path):
    (task,) = fields(saved(tmp_path, "# Day\n- [ ] Trim\n  - [ ]\n- [ ]\n## Notes\n- Mood:\n"))
    assert task["content"] == "Day\n\n- [ ] Trim"


@pytest.mark.parametrize("heading", ["Use Gloves", "NO FOOD IN HERE", "The kiln shed stays locked"])
def test_a_heading_that_states_something_is_kept(tmp_path, heading):
    assert contents(fields(saved(tmp_path, f"## {heading}\n## Misc\nSweep up"))) == [
        heading,
        "Sweep up",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "# 4. Fuel\n\nDate: 2021-05-06\n\n## Status\n\nSuperseded by 7\n\n## Decision\n\nGas.",
        "# Fuel\n* Status: Superseded by 7\n* Date: 6 May 2021\n## Decision Outcome\nGas.",
        "---\nstatus: Superseded by 7\ndate: 2021-05-06\n---\n# Fuel\n## Decision\nGas.",
        "# Log\n## Fuel\n**Date:** 2021-05-06\n**STATUS:** Superseded by 7\n### Decision\nGas.",
        "# Status\nSuperseded by 7\n# Date\n2021-05-06\n# Decision\nGas.",
    ],
)
def test_a_decision_has_its_status_and_date(tmp_path, text):
    (found,) = fields(saved(tmp_path, text))
    assert found["content"] == "Status: Superseded by 7\nDate: 2021-05-06\n\nGas."
    assert (found["type"], str(found["occurred_at"].date())) == ("decision", "2021-05-06")


def test_each_decision_in_a_log_has_its_own_status(tmp_path):
    text = "## Fuel\nStatus: Rejected\n\nWood.\n\nNo flue.\n## Clay\nStatus: Accepted\n\nBuff."
    assert contents(fields(saved(tmp_path, text))) == [
        "Status: Rejected\n\nWood.\n\nNo flue.",
        "Status: Accepted\n\nBuff.",
    ]


def test_an_excerpt_of_a_decision_still_shows_its_status(store, tmp_path):
    text = f"# Fuel\nStatus: Rejected\n## Decision\n{'Much was said. ' * 300}We burn anthracite."
    import_memories(store, saved(tmp_path, text, "4.md"))
    assert "Decision (Rejected): " in store.context("anthracite", budget=200).text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("2026-04-09.md", "Fired"),
        ("log_2026_04_09.md", "Fired"),
        ("202604091530 Kiln.md", "Fired"),
        ("2026/04/09.md", "Fired"),
        ("2020-01-01.md", "---\nDate: 2026-04-09\n---\nFired"),
        ("a.md", "---\ndate: 2020-01-01\n---\n## Thursday, April 9th, 2026\n### Kiln\nFired"),
        ("a.md", "---\ndate: 2026-04-09\n---\n# Plans for 2030-01-01\nFired"),
        ("a.md", "# Kiln\nDate: 9.4.2026\n\nFired"),
        ("a.md", "- 2026-04-09: fired"),
    ],
)
def test_the_nearest_date_dates_a_memory(tmp_path, name, text):
    saved(tmp_path, text, name)
    assert [str(each["occurred_at"].date()) for each in fields(tmp_path)] == ["2026-04-09"]


@pytest.mark.parametrize("heading", ["Release 2.10.1", "04/09/2026", "Ticket 20261399", "May 2026"])
def test_what_is_no_certain_date_dates_nothing(tmp_path, heading):
    assert "occurred_at" not in fields(saved(tmp_path, f"# {heading}\nFired"))[0]


def test_a_line_under_two_headings_is_two_memories_that_show_where_they_stood(store, tmp_path):
    text = "# Shed\n## Gas kiln\n- State: sound\n## Wood kiln\n- State: sound\n"
    assert counts(import_memories(store, saved(tmp_path, text, "studio.md"))) == {"added": 2}
    context = store.context("state").text
    assert ") studio.md › Shed › Gas kiln: State: sound" in context
    assert ") studio.md › Shed › Wood kiln: State: sound" in context
    assert len(store.search("studio", mode="keyword").hits) == 2
    assert store.search("wood").hits[0].memory.metadata["imported_from"] == {
        "file": "studio.md",
        "headings": ["Shed", "Wood kiln"],
    }


def test_a_memory_that_was_not_imported_shows_no_place(store):
    store.add("Sweep up", metadata={"imported_from": "a napkin", "file": "rules.md"})
    assert store.context("sweep").text.endswith(") Sweep up")


def test_an_observation_shows_whose_it_is_and_its_category(store, tmp_path):
    text = "---\ntitle: Celadon\n---\n- [main_flux] Whiting\n- [hazard] Silica\n"
    import_memories(store, saved(tmp_path, text, "c.md"))
    assert "Celadon › hazard: Silica" in store.context("celadon").text


@pytest.mark.parametrize(
    "relation", ["fits-on: [[Buff]]", "fits_on [[Buff]]", "fits on:: [[c/b|Buff]]"]
)
def test_a_relation_is_a_sentence(tmp_path, relation):
    (found,) = fields(saved(tmp_path, f"# Celadon\n## Relations\n- {relation}"))
    assert (found["content"], found["type"]) == ("Celadon fits on Buff", "fact")


@pytest.mark.parametrize(
    ("front", "type"),
    [
        ("title: Kilns: upkeep\ntype: decision\ntags:\n- kilns", "decision"),
        ("Title: Upkeep\nType: Decision\nTags: [kilns]", "decision"),
        ("tags: kilns\nmetadata:\n  type: feedback", "preference"),
        ("made: {{date}}\ntags:\n  - [[Kilns]]\n  - {{tag}}", "note"),
    ],
)
def test_front_matter_as_people_write_it(tmp_path, front, type):
    (found,) = fields(saved(tmp_path, f"---\n{front}\n---\nOil the hinges."))
    assert (found["content"], found["type"], found["topics"][-1]) == (
        "Oil the hinges.",
        type,
        "kilns",
    )


def test_a_vaults_fields_are_readable_and_found(store, tmp_path):
    saved(
        tmp_path, '---\npits:\n  - "[[Meeth]]"\n  - "[[p/2|Peters]]"\n---\n![[x.base]]', "Ball.md"
    )
    saved(tmp_path, '---\ncounty: Cornwall\ntopics: ["[[Clays]]"]\n---\nVery white.', "China.md")
    import_memories(store, tmp_path)
    china, ball = store.list()
    assert (ball.content, china.topics) == ("pits: Meeth, Peters", ("china", "clays"))
    assert [hit.memory for hit in store.search("Cornwall", mode="keyword").hits] == [china]
