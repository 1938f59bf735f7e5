"""The issues of beads."""

import json

from memtrove.transfer import import_memories
from tests.transfer.reading import counts, detect, fields, outcome, saved

FIRE = {"id": "kiln-1", "title": "Fire the bisque", "status": "open", "issue_type": "task"}
GLAZE = {
    "id": "kiln-2",
    "title": "Glaze the mugs",
    "description": "Two coats.",
    "acceptance_criteria": "- [ ] No drips",
    "status": "in_progress",
    "priority": 1,
    "labels": ["Mugs"],
    "assignee": None,
    "created_at": "2026-03-03T10:00:00.123456789-08:00",
    "comments": [{"author": "bo", "text": "Wax the feet."}],
    "dependencies": [{"issue_id": "kiln-2", "depends_on_id": "kiln-1", "type": "blocks"}],
}


def tracker(folder, *issues):
    return saved(folder, "\n".join(map(json.dumps, issues)), ".beads/issues.jsonl")


def test_an_issue_is_a_task_with_all_that_it_says(tmp_path):
    (task,) = fields(tracker(tmp_path, GLAZE))
    assert task["content"] == (
        "Glaze the mugs (kiln-2)\n\nStatus: in progress. Depends on kiln-1.\n\nTwo coats.\n\n"
        "Acceptance criteria:\n- [ ] No drips\n\nComment by bo: Wax the feet."
    )
    assert (task["type"], task["topics"]) == ("task", ["kiln-2", "mugs"])
    assert (task["metadata"]["priority"], task["occurred_at"].hour) == (1, 18)


def test_closing_an_issue_closes_its_task_and_deleting_it_retires_that(store, tmp_path):
    assert counts(import_memories(store, tracker(tmp_path, FIRE, GLAZE))) == {"added": 2}
    id = store.get(key="beads:kiln-1").id
    closed = FIRE | {"status": "closed", "close_reason": "Cone 04"}
    path = tracker(tmp_path, closed, GLAZE | {"updated_at": "2026-04-01T00:00:00Z"})
    assert counts(import_memories(store, path)) == {"replaced": 1, "already_there": 1}
    assert store.get(id).status == "done"

    tracker(tmp_path, FIRE, GLAZE | {"status": "tombstone"})
    assert counts(import_memories(store, path, sync=True)) == {"replaced": 1, "retired": 1}
    assert [(memory.id, memory.type) for memory in store.list()] == [(id, "task")]


def test_the_trackers_folder_stands_for_its_issues(tmp_path):
    remembered = {"_type": "memory", "key": "cone", "value": "We fire to cone 6"}
    folder = tracker(tmp_path, remembered, FIRE).parent
    saved(folder, "# Beads\n\nHow to use the tracker.", "README.md")
    assert [each["type"] for each in fields(folder)] == ["note", "task"]


def test_a_bad_issue_stops_no_other(tmp_path):
    bad = {"id": "kiln-3"}, GLAZE | {"comments": "none"}, GLAZE | {"notes": 7}
    found, problems = outcome(tracker(tmp_path, FIRE, *bad))
    assert len(found) == 1
    assert [problems[line].split()[0] for line in (2, 3, 4)] == ["title", "comments", "notes"]


def test_plain_records_with_a_title_are_no_issues(tmp_path):
    assert detect(tracker(tmp_path, FIRE | {"content": "Fire it"})) == "json"
