"""Importing again what earlier releases imported. What is stored here is as they stored it."""

import json

import pytest

from memtrove.model.filters import Space
from memtrove.model.records import Item
from memtrove.model.writes import PutItem
from memtrove.transfer import import_memories
from memtrove.transfer.readers.records import fingerprint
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


def test_a_ledger_of_plain_hashes_is_salted_by_a_purge_and_still_holds(store, tmp_path):
    table = saved(tmp_path, "content,user\nTea,u1\nRye,u1\n", "a.csv").resolve()
    tea, rye = store.add("Tea").memory, store.add("Rye").memory
    checksum = "d82d6d163dd85ee6f341de9bd31072e0b82a8d9c3ece7f9689e487472a8a1dbf"
    entries = {
        "aa6459810d9fcc1ce667d720fd43cd8d": [tea.id, Space("atlas").code, 1, True],
        "ce2bd93f5b70d1ea2d512f98ee7a6bb1": [rye.id, Space("atlas").code, 1, True],
    }
    summary = {"checksum": checksum, "count": 2, "is_in_step": False}
    data = {"origin": str(table), "entries": entries, "summary": summary}
    storage = store._handle.storage
    storage.commit([PutItem(Item("atlas", "import", f"{fingerprint(str(table))}:000000", data))])
    store.purge(tea.id)
    assert not [plain for plain in (checksum, *entries) if plain in str(storage.items("atlas"))]
    assert counts(import_memories(store, table.rename(tmp_path / "b.csv"))) == {"already_there": 2}
    assert (live(store), [memory.id for memory in store.for_user("u1").list()]) == ([], [rye.id])
