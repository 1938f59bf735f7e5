"""Importing again what memtrove 0.1 imported. The memories here are as that version stored them."""

import json

import pytest

from memtrove.transfer import import_memories
from tests.transfer.reading import counts, live, saved

NOTE = """\
---
room: shed
---
# Kiln
- Log each firing

<details>

1. Load
2. Seal

</details>

- [ ] Oil the hinges
"""


@pytest.fixture
def pieces(store):
    earlier = {"type": "note", "topics": ["kiln"], "metadata": {"room": "shed"}}
    texts = "Log each firing", "<details>", "Load", "Seal", "</details>"
    task = {**earlier, "type": "task", "key": "import:0123:1"}
    added = [store.add(text, **earlier) for text in texts]
    return [each.memory for each in (*added, store.add("Kiln\n\n- [ ] Oil the hinges", **task))]


def test_whole_memories_take_the_place_of_the_pieces(store, pieces, tmp_path):
    store.add("Load", type="note", topics=["van"])
    store.add("Seal", type="note", topics=["kiln"], metadata={"room": "yard"})
    note = saved(tmp_path, NOTE, "kiln.md")
    assert counts(import_memories(store, note)) == {"replaced": 3, "retired": 3}
    assert live(store) == [
        "1. Load\n2. Seal",
        "Kiln\n\n- [ ] Oil the hinges",
        "Load",
        "Log each firing",
        "Seal",
    ]
    assert store.get(pieces[0].id).metadata["imported_from"]["file"] == "kiln.md"
    assert counts(import_memories(store, note)) == {"already_there": 3}


def test_what_came_another_way_is_not_taken_for_a_piece(store, tmp_path):
    store.add("Load", type="note", pinned=True)
    store.add("- [ ] Oil", type="task")
    import_memories(store, saved(tmp_path, "content,type\nSeal,note\n", "rows.csv"))
    report = import_memories(store, saved(tmp_path, "Load\n\nSeal\n\n- [ ] Oil", "kiln.md"))
    assert counts(report) == {"added": 3}


def test_edits_ticks_and_forgetting_survive(store, pieces, tmp_path):
    log, _, load, _, _, task = pieces
    store.edit(log.id, content="Log it all"), store.forget(load.id), store.edit(task.id, toggle=[0])
    import_memories(store, saved(tmp_path, NOTE, "kiln.md"))
    assert live(store) == ["Kiln\n\n- [x] Oil the hinges", "Log it all", "Seal"]


@pytest.mark.parametrize("users", [["u1"], ["u1", "u2"]])
def test_camel_case_records_move_to_their_users(store, tmp_path, users):
    rows = [
        {"id": f"00000000-0000-4000-8000-00000000000{n}", "memory": f"Of {user}", "userId": user}
        for n, user in enumerate(users)
    ]
    for row in rows:
        rest = {"id": row["id"], "userId": row["userId"]}
        store.add(row["memory"], type="fact", key=f"mem0:{row['id']}", metadata={"mem0": rest})
    report = import_memories(store, saved(tmp_path, json.dumps(rows)))
    homes = {"atlas": [], **{report.users[user]: [f"Of {user}"] for user in users}}
    assert (report.ok, {name: live(store.view(project=name)) for name in homes}) == (True, homes)
