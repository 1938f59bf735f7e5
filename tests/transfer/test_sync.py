"""Imports that keep in step with their files."""

import cProfile
import json
import pstats

import pytest

from memtrove.errors import InvalidInput
from memtrove.transfer import export_memories, import_memories
from tests.transfer.reading import counts, live, saved

BEFORE = "# Kiln\n- It peaks at 1220 degrees\n- The key hangs by the door\n- Log each firing\n"
AFTER = "# Kiln\n- Bring gloves\n- It peaks at 1260 degrees\n- Log each firing\n"


@pytest.fixture
def sync(store, tmp_path):
    def sync(text, name="kiln.md", **options):
        return import_memories(store, saved(tmp_path, text, name), **{"sync": True} | options)

    return sync


@pytest.fixture
def snapshot(store, tmp_path):
    return lambda: export_memories(store, tmp_path / "snapshot").path.read_bytes()


def named(store, words):
    return next(memory for memory in store.list() if words in memory.content)


def test_changed_removed_and_new_lines(store, sync):
    sync(BEFORE, sync=False)
    peak, key = named(store, "1220"), named(store, "key")
    report = sync(AFTER)
    assert counts(report) == {"added": 1, "replaced": 1, "retired": 1, "already_there": 1}
    assert live(store) == ["Bring gloves", "It peaks at 1260 degrees", "Log each firing"]
    assert "1220" not in store.context("how hot does it peak").text
    assert [e.memory.content[-12:-8] for e in store.history(peak.id)] == ["1220", "1260"]
    assert [event.kind for event in store.history(key.id)] == ["created", "retired"]
    assert counts(sync(BEFORE)) == {"added": 1, "replaced": 1, "retired": 1, "already_there": 1}
    assert named(store, "key").id == key.id


def test_a_dry_run_shows_the_changes_and_makes_none(sync, snapshot):
    assert counts(sync(BEFORE, dry_run=True)) == counts(sync(BEFORE)) == {"added": 3}
    before = snapshot()
    dry = sync(AFTER, dry_run=True)
    assert [(each.action, each.line, each.previous, each.text) for each in dry.changes] == [
        ("added", 2, None, "Bring gloves"),
        ("replaced", 3, "It peaks at 1220 degrees", "It peaks at 1260 degrees"),
        ("retired", None, None, "The key hangs by the door"),
    ]
    assert snapshot() == before
    assert counts(sync(AFTER)) == counts(dry)


def test_an_unchanged_file_changes_nothing(sync, snapshot):
    sync(BEFORE)
    before = snapshot()
    assert (counts(sync(BEFORE)), snapshot()) == ({"already_there": 3}, before)


@pytest.mark.parametrize("line", ["It peaks at 1260 degrees", "Fire to cone 9"])
def test_without_sync_a_changed_line_still_leaves_no_old_value(store, sync, line):
    sync(BEFORE, sync=False), sync(BEFORE.replace("It peaks at 1220 degrees", line), sync=False)
    assert live(store) == [line, "Log each firing", "The key hangs by the door"]


def test_without_sync_a_line_that_was_only_removed_stays_until_the_next_sync(store, sync):
    shorter = BEFORE.replace("- Log each firing\n", "").replace("1220", "1260")
    sync(BEFORE, sync=False)
    assert counts(sync(shorter, sync=False)) == {"replaced": 1, "already_there": 1}
    assert counts(sync(shorter)) == {"retired": 1, "already_there": 2}


def test_without_sync_a_table_only_adds(store, sync):
    for name in "Ann", "Bo":
        sync(f"content\n{name} fires on Mondays\n", "batch.csv", sync=False)
    assert len(live(store)) == 2


def test_a_memory_that_was_edited_is_kept_and_reported(store, sync):
    sync(BEFORE)
    store.edit(named(store, "1220").id, content="It peaks at cone 6")
    store.edit(named(store, "key").id, pinned=True)
    for _ in range(2):
        report = sync(AFTER)
        assert ["edited in the store" in each.message for each in report.problems] == [True, True]
    assert {"It peaks at cone 6", "The key hangs by the door"} < set(live(store))
    assert counts(sync(AFTER, replace=True)) == {"replaced": 1, "retired": 1, "already_there": 2}


def test_a_box_that_was_ticked_on_both_sides_is_no_conflict(store, sync):
    sync("- [ ] Trim\n- [ ] Glaze")
    store.edit(named(store, "Trim").id, toggle=[0])
    assert counts(sync("- [x] Trim\n- [ ] Glaze")) == {"replaced": 1}


def test_a_renamed_heading_keeps_ids_and_what_was_forgotten(store, sync):
    sync(BEFORE)
    store.forget(named(store, "key").id)
    ids = {memory.id for memory in store.list()}
    assert counts(sync(BEFORE.replace("Kiln", "Oven"))) == {"replaced": 2, "already_there": 1}
    assert {(memory.id, memory.topics) for memory in store.list()} == {
        (id, ("oven",)) for id in ids
    }


def test_only_what_came_from_the_file_is_touched(store, sync):
    store.add("By hand")
    sync("content\nBy hand\nShared\nOnly here\nStays\n", "a/rows.csv")
    sync("content\nShared\nOther\n", "b/rows.csv")
    assert sync("content\nStays\n", "a/rows.csv").retired == 1
    assert live(store) == ["By hand", "Other", "Shared", "Stays"]
    assert sync("content\nOther\n", "b/rows.csv").retired == 1


def test_another_agents_private_rows_are_left_alone(store, other, sync, tmp_path):
    sync("content,visibility\nMine,private\nOurs,\n", "rows.csv")
    import_memories(other, saved(tmp_path, "content,visibility\nOurs,\n", "rows.csv"), sync=True)
    assert live(store) == ["Mine", "Ours"]


def test_a_missing_or_unreadable_file_retires_nothing(store, sync, tmp_path):
    rows = "content,confidence\nWedge,1\nTrim,1\n"
    sync(rows, "rows.csv")
    assert "Nothing was retired" in sync(rows.replace("Trim,1", "Trim,x"), "rows.csv").notes[0]
    for data in b"", b"\x1f\x8b":
        with pytest.raises(InvalidInput):
            sync(data, "rows.csv")
    (tmp_path / "rows.csv").unlink()
    with pytest.raises(InvalidInput):
        import_memories(store, tmp_path / "rows.csv", sync=True)
    assert live(store) == ["Trim", "Wedge"]


def test_a_folder_whose_notes_go_break_move_and_empty(store, tmp_path):
    folder = tmp_path / "notes"
    gone, broken, moved, emptied = (saved(folder, f"Pot {n}", f"{n}.md") for n in range(4))
    import_memories(store, folder)
    gone.unlink(), broken.write_bytes(b"\x1f\x8b"), emptied.write_text("")
    moved.rename(folder / "jug.md")
    report = import_memories(store, folder, sync=True)
    assert counts(report) == {"replaced": 1, "retired": 2, "problems": 1}
    assert live(store) == ["Pot 1", "Pot 2"]
    assert named(store, "Pot 2").metadata["imported_from"]["file"] == "jug.md"
    gone.write_text("Pot 0")
    import_memories(store, folder)
    assert live(store) == ["Pot 0", "Pot 1", "Pot 2"]


def test_only_a_sync_retires_a_deleted_note_and_only_a_note(store, tmp_path):
    folder = tmp_path / "notes"
    note, table = saved(folder, "Wedge", "a/b.md"), saved(folder, "content\nTrim\n", "rows.csv")
    saved(folder, "Glaze", "c.md"), import_memories(store, folder), import_memories(store, table)
    note.unlink(), table.unlink()
    assert import_memories(store, folder).retired == 0
    assert import_memories(store, folder, sync=True, dry_run=True).retired == 1
    assert import_memories(store, folder, sync=True).retired == 1
    assert live(store) == ["Glaze", "Trim"]
    (folder / "c.md").unlink()
    assert import_memories(store, folder, sync=True).retired == 1


def test_a_renamed_note_takes_its_memories_along(store, sync, tmp_path):
    sync(BEFORE, sync=False)
    store.edit(named(store, "key").id, pinned=True)
    assert import_memories(store, (tmp_path / "kiln.md").rename(tmp_path / "oven.md")).ok
    sync(BEFORE.replace("1220", "1260"), "oven.md", sync=False)
    assert [text for text in live(store) if "peaks" in text] == ["It peaks at 1260 degrees"]
    assert len(live(store)) == 3


def test_the_cost_of_a_renamed_folder_grows_with_its_notes(open_store, tmp_path):
    def calls(count):
        store, vault = open_store("memory://", embedder=None), tmp_path / str(count)
        for n in range(count):
            saved(vault, f"- Pot {n}\n- Not fired", f"new/{n}.md")
        import_memories(store, vault)
        (vault / "new").rename(vault / "old")
        with cProfile.Profile() as profile:
            assert import_memories(store, vault, sync=True).replaced == 2 * count
        ours = pstats.Stats(profile).stats.items()
        return sum(stat[1] for (file, _, _), stat in ours if "transfer" in file)

    assert calls(80) < 4.4 * calls(20)


def test_a_note_is_the_same_alone_and_in_its_folder(store, tmp_path):
    note = saved(tmp_path, BEFORE, "notes/sub/kiln.md")
    import_memories(store, tmp_path / "notes")
    note.write_text(AFTER)
    assert import_memories(store, note, sync=True).already_there == 1
    assert len(live(store)) == 3


def test_records_with_ids_and_users(store, sync):
    def export(*rows):
        uuid = "00000000-0000-4000-8000-00000000000{}".format
        return json.dumps([{"id": uuid(n), "memory": m, "user_id": u} for n, m, u in rows])

    sync(export((1, "Tea", "u1"), (2, "Rye", "u2")), "m.json")
    assert counts(sync(export((1, "Milk", "u1")), "m.json")) == {"replaced": 1, "retired": 1}
    assert [live(each) for each in (store, store.for_user("u1"), store.for_user("u2"))] == [
        [],
        ["Milk"],
        [],
    ]


def test_an_import_that_was_cut_short_is_known_to_the_next_sync(store, sync):
    def stop(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sync(BEFORE, progress=stop)
    assert counts(sync(AFTER)) == {"added": 1, "replaced": 1, "retired": 1, "already_there": 1}


def test_a_note_that_changed_while_its_store_or_folder_moved(store, sync, open_store, tmp_path):
    sync(BEFORE, "a/kiln.md")
    import_memories(new := open_store("memory://"), export_memories(store, tmp_path / "all").path)
    (tmp_path / "a").rename(tmp_path / "b")
    note = saved(tmp_path, BEFORE.replace("1220", "1260"), "b/kiln.md")
    for each in store, new:
        assert counts(import_memories(each, note)) == {"replaced": 1, "already_there": 2}
    note.unlink()
    assert counts(sync("# Kiln\n- It peaks at 900 degrees\n", "c/kiln.md")) == {"added": 1}


def test_a_note_that_is_renamed_and_changed_at_once_leaves_no_old_value(store, tmp_path):
    old = saved(tmp_path, "- It peaks at 1220 degrees\n- Log each firing\n", "notes/kiln.md")
    gone = saved(tmp_path, "- Clay is dear\n- Glaze is cheap\n- Sweep up\n", "notes/shop.md")
    import_memories(store, old.parent)
    old.unlink()
    gone.unlink()
    saved(tmp_path, "- It peaks at 1260 degrees\n- Log each firing\n", "notes/oven.md")
    saved(tmp_path, "- Sweep up\n", "notes/yard.md")
    assert counts(import_memories(store, old.parent)) == {"replaced": 2, "added": 1}
    assert [text for text in live(store) if "peaks" in text] == ["It peaks at 1260 degrees"]
    assert "Clay is dear" in live(store)
