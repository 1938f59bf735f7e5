from datetime import UTC, datetime

import pytest

from memtrove.checklist import steps
from memtrove.errors import InvalidInput
from memtrove.model.limits import Limits
from memtrove.transfer.readers import Problem
from tests.transfer.reading import contents, fields, outcome, read, saved

NOTE = """\
# Garden

Water early.

## Beds
- Rotate beans
  - every year

  Even in pots.
- Mulch in May

~~~
# no heading
- [ ] no step
~~~

Never plant these:
- mint
- bamboo

Shed
----
1. [x] Oil the hinge
2. [ ] Fix the roof
   - [ ] buy felt

## Lock the gate
-
"""


def test_blocks_become_memories_under_their_headings(tmp_path):
    found, problems = outcome(saved(tmp_path, NOTE))
    beds = ["garden", "beds"]
    assert not problems
    assert [(each.line, each.fields["content"], each.fields["topics"]) for each in found] == [
        (3, "Water early.", ["garden"]),
        (6, "Rotate beans\n- every year\n\nEven in pots.", beds),
        (10, "Mulch in May", beds),
        (12, "~~~\n# no heading\n- [ ] no step\n~~~", beds),
        (17, "Never plant these:\n- mint\n- bamboo", beds),
        (
            23,
            "Shed\n\n1. [x] Oil the hinge\n2. [ ] Fix the roof\n   - [ ] buy felt",
            ["garden", "shed"],
        ),
        (27, "Lock the gate", ["garden"]),
    ]
    assert [each.fields["type"] for each in found] == [*["note"] * 5, "task", "note"]
    assert [step.done for step in steps(found[5].fields["content"])] == [True, False, False]


def test_a_quotation_stays_whole(tmp_path):
    text = "> # Frost\n>\n> - cover the figs\n> - wait"
    assert contents(fields(saved(tmp_path, text))) == [text]


def test_a_finished_checklist_is_a_done_task(tmp_path):
    assert fields(saved(tmp_path, "- [x] Sow\n- [X] Reap"))[0]["type"] == "task_done"


def test_checklists_under_one_heading_in_two_files_keep_apart(tmp_path):
    for place, step in (("a", "[ ] Sow"), ("b", "[ ] Reap"), ("c", "[x] Reap")):
        saved(tmp_path, f"## Todo\n- {step}\n", f"{place}/CLAUDE.md")
    keys = [each["key"] for each in fields(tmp_path)]
    assert len(set(keys)) == 3


def test_basic_memory(tmp_path):
    text = (
        "---\ntitle: Roses\ntype: note\ntags:\n- flowers\nversion: 1.10\ndate: 2025-06-01\n---\n"
        "## Observations\n- [Lesson] Prune in March #timing `#not`\n- [soil] Likes clay (mostly)\n"
        "- [a link](x.md) is no category\n## Relations\n- grows_with [[Garlic]]\n"
    )
    lesson, soil, link, relation = fields(saved(tmp_path, text))
    assert lesson == {
        "content": "Prune in March #timing `#not`",
        "type": "lesson",
        "topics": ["roses", "flowers", "observations", "timing"],
        "occurred_at": datetime(2025, 6, 1, tzinfo=UTC),
        "metadata": {
            "title": "Roses",
            "tags": ["flowers"],
            "version": "1.10",
            "date": "2025-06-01",
            "imported_from": {"headings": ["Roses", "Observations"]},
        },
    }
    assert (soil["type"], soil["metadata"]["original_type"]) == ("note", "soil")
    assert contents([soil, link, relation]) == [
        "Likes clay (mostly)",
        "[a link](x.md) is no category",
        "Roses grows with Garlic",
    ]


def test_a_memory_folder_with_an_index(tmp_path):
    body = "Water at dawn.\n\n**Why:** less mildew."
    head = "---\nname: Watering\ndescription: rule: water early\ntype: feedback\n---\n"
    saved(tmp_path, head + body, "watering.md")
    index = "- [Watering](watering.md) — water early\n- [Hose](watering.md) leaks\n- [Gone](x.md)"
    saved(tmp_path, index, "MEMORY.md")
    *entries, memory = fields(tmp_path)
    assert contents(entries) == ["[Hose](watering.md) leaks", "[Gone](x.md)"]
    assert (memory["content"], memory["type"]) == (body, "preference")
    assert memory["metadata"]["description"] == "rule: water early"


def test_an_untitled_note_in_a_folder_is_about_its_name(tmp_path):
    saved(tmp_path, "- needs shade", "Fern.md")
    assert fields(tmp_path)[0]["topics"] == ["fern"]


def test_links_are_not_followed_and_a_bad_file_stops_nothing(tmp_path):
    outside = saved(tmp_path, "outside", "outside/secret.md")
    folder = saved(tmp_path, "inside", "notes/z.md").parent
    saved(folder, bytes(range(32)) * 9, "binary.md")
    saved(folder, "not ours", "node_modules/readme.md")
    links = {"loop": folder, "twin.md": "z.md", "self.md": "self.md", "out.md": outside}
    for name, target in {**links, "away": outside.parent}.items():
        (folder / name).symlink_to(target)
    *problems, found = read(folder)
    assert found.fields["content"] == "inside"
    assert all(isinstance(each, Problem) for each in problems)
    names = ["away", "binary.md", "out.md", "self.md"]
    assert sorted(each.source for each in problems) == [str(folder / name) for name in names]


def test_a_folder_without_notes_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="no Markdown notes"):
        fields(tmp_path)


@pytest.mark.parametrize(
    "value",
    ["[&a [x], [*a, *a]]", "[" * 5000, '"\\UFFFFFFFF"', "Bees: winter care", "*.ts", "@home"],
    ids=lambda value: value[:9],
)
def test_a_field_that_is_no_yaml_is_kept_as_written_beside_the_others(tmp_path, value):
    (found,) = fields(saved(tmp_path, f"---\nodd: {value}\ntags:\n- bees\n---\nBody\n"))
    assert (found["content"], found["topics"], found["metadata"]["odd"]) == (
        "Body",
        ["bees"],
        value,
    )


def test_words_between_two_rules_are_no_front_matter(tmp_path):
    assert contents(fields(saved(tmp_path, "---\nJust words\n---\n\nBody\n"))) == [
        "Just words",
        "Body",
    ]


def test_a_note_of_front_matter_alone(tmp_path):
    assert contents(fields(saved(tmp_path, "---\ndescription: Weed weekly\n---\n"))) == [
        "Weed weekly"
    ]


def test_a_heading_too_long_for_a_topic_is_kept(tmp_path):
    (found,) = fields(saved(tmp_path, "# Far too long\nx"), limits=Limits(topic_length=5))
    assert found["metadata"]["more_topics"] == ["far too long"]


def test_a_long_note_reads_like_its_parts(tmp_path):
    assert contents(fields(saved(tmp_path, NOTE * 20))) == (
        contents(fields(saved(tmp_path, NOTE))) * 20
    )


def test_blank_lines_do_not_count_toward_the_limit(tmp_path):
    path = saved(tmp_path, "a" + "\n" * 5_000 + "b")
    assert contents(fields(path, limits=Limits(content=100))) == ["a", "b"]


def test_a_checklist_over_the_limit_is_split_between_steps(tmp_path):
    text = "# List\n" + "".join(f"- [ ] step {n}\n" for n in range(300))
    found = fields(saved(tmp_path, text), limits=Limits(content=1999))
    assert [step.text for text in contents(found) for step in steps(text)] == [
        f"step {n}" for n in range(300)
    ]
