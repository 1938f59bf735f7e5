"""What was forgotten or purged does not come back with an import."""

import io
import json

import pytest

from memtrove.errors import InvalidInput
from memtrove.transfer import export_memories, import_memories
from tests.transfer.reading import counts, live, saved

NOTE = "# Studio\n- Ines has a bad wrist\n- Log each firing\n"
FILES = {
    "a.md": NOTE,
    "a.csv": "content,thread\nInes has a bad wrist,t\nLog each firing,\n",
    "a.json": json.dumps([{"memory": "Ines has a bad wrist"}, {"memory": "Log each firing"}]),
}


@pytest.fixture(params=["forget", "purge"])
def erase(request):
    def erase(store):
        (id,) = [memory.id for memory in store.list() if "wrist" in memory.content]
        getattr(store, request.param)(id)

    return erase


@pytest.mark.parametrize("name", FILES)
def test_it_stays_away_from_the_file_its_copy_and_a_stream(store, erase, tmp_path, name):
    file = saved(tmp_path, FILES[name], name)
    import_memories(store, file)
    erase(store)
    copy = saved(tmp_path, FILES[name], f"copies/b{file.suffix}")
    for again in file, copy, io.StringIO(FILES[name]), file.with_stem("c"):
        if again == file.with_stem("c"):
            file.rename(again)
        assert import_memories(store, again, replace=True).ok
        assert set(live(store)) == {"Log each firing"}
    assert store.add("Ines has a bad wrist").disposition == "created"


def test_it_stays_away_when_it_came_as_a_stream(store, erase):
    import_memories(store, io.StringIO(NOTE))
    erase(store)
    import_memories(store, io.StringIO(f"{NOTE}- Sweep up\n"))
    assert live(store) == ["Log each firing", "Sweep up"]


def test_it_stays_away_while_the_note_changes_and_moves(store, erase, tmp_path):
    file = saved(tmp_path, NOTE, "notes/a.md")
    import_memories(store, file.parent)
    erase(store)
    for text in NOTE.replace("Studio", "Shed"), "# Shed\n- Log each firing\n", NOTE:
        file.write_text(text)
        import_memories(store, file.parent, sync=True)
        assert live(store) == ["Log each firing"]
    file.unlink(), saved(tmp_path, NOTE.replace("Studio", "Yard"), "notes/b.md")
    import_memories(store, file.parent, sync=True)
    assert live(store) == ["Log each firing"]


def test_the_same_line_of_another_note_or_user_is_imported(store, erase, tmp_path):
    import_memories(store, saved(tmp_path, f"{NOTE}- Sweep up\n", "a.md"))
    erase(store)
    assert import_memories(store, saved(tmp_path, NOTE.replace("Log", "Skip"), "b.md")).added == 2
    for user in "u1", "u2":
        table = saved(tmp_path, f"content,user\nHas a bad wrist,{user}\n", f"{user}.csv")
        assert import_memories(store, table).added == 1
        erase(store.for_user(user))


def test_a_purged_user_stays_away_but_a_purged_project_starts_afresh(store, tmp_path):
    table = saved(tmp_path, "content,user\nTea,u1\nRye,\n", "a.csv")
    import_memories(store, table)
    backup = export_memories(store, tmp_path / "all", everything=True).path
    user, project = store.for_user("u1").view(agent=None), store.view(agent=None)
    user.purge_project(user.project)
    import_memories(store, table), import_memories(store, backup, everything=True)
    assert live(user) == []
    project.purge_project(project.project)
    assert import_memories(store, table).added == 2


@pytest.mark.parametrize("is_ours", [False, True])
def test_what_was_purged_comes_back_only_when_asked_for(store, tmp_path, is_ours):
    file = saved(tmp_path, NOTE, "a.md")
    import_memories(store, file)
    if is_ours:
        file = export_memories(store, tmp_path / "export").path
        assert import_memories(store.view(project="elsewhere"), file).added == 2
    store.purge([*store.list()][1].id)
    assert counts(import_memories(store, file)) == {"already_there": 2}
    assert live(store) == ["Log each firing"]
    assert import_memories(store, file, restore_purged=True).added == 1


def test_two_stores_keep_different_hashes_of_one_file(open_store, tmp_path):
    file, kept = saved(tmp_path, NOTE, "a.md"), []
    for store in open_store("memory://"), open_store("memory://"):
        import_memories(store, file)
        (page,) = store._handle.storage.items(store.project, "import")
        texts = (receipt[-1] for receipt in page.data["receipts"].values())
        kept.append({*page.data["receipts"], *texts, page.data["summary"]["checksum"]})
    assert kept[0].isdisjoint(kept[1])


def test_it_stays_away_from_our_own_export(store, erase, tmp_path):
    import_memories(store, io.StringIO(NOTE))
    file = export_memories(store, tmp_path / "export").path
    erase(store)
    assert counts(import_memories(store, file)) == {"already_there": 2}
    assert live(store) == ["Log each firing"]


def moved(store, open_store):
    """A new store with the export of *store*, which is imported twice to no harm."""
    new, file = open_store("memory://"), io.StringIO()
    export_memories(store, file, everything=True)
    for _ in range(2):
        assert import_memories(new, io.StringIO(file.getvalue()), everything=True).ok
    return new


@pytest.mark.parametrize("name", FILES)
def test_it_stays_away_after_the_store_has_moved(store, open_store, erase, tmp_path, name):
    file, earlier = saved(tmp_path, FILES[name], name), tmp_path / "earlier.jsonl"
    import_memories(store, file)
    export_memories(store, earlier)
    erase(store)
    new = moved(moved(store, open_store), open_store)
    for again in file, earlier, file.with_stem("b"):
        if not again.exists():
            file.rename(again)
        import_memories(new, again)
        assert set(live(new)) == {"Log each firing"}


@pytest.mark.parametrize("purged", [[0], [1, 2], [3], [0, 1, 2, 3]])
def test_a_purged_message_stays_away_after_the_store_has_moved(store, open_store, purged):
    chat = [("user", "Hello"), ("assistant", "Yes?"), ("user", "A bad wrist"), ("assistant", "Oh")]
    store.purge(store.add("It shifts the numbers").memory.id)
    messages = store.add_messages(chat, thread="t").messages
    store.purge(*(messages[at].id for at in purged))
    new = moved(moved(store, open_store), open_store)
    recorded = new.add_messages([*chat, ("user", "Bye")], thread="t")
    assert ([each.content for each in recorded.messages], recorded.discarded) == (["Bye"], ())


@pytest.mark.parametrize("damage", [[], {"p": 1}, {"p": {"salt": "\0"}}, {"p": {"marks": ["x"]}}])
def test_damaged_records_of_erasures_are_refused(store, damage):
    header = json.dumps({"memtrove": 1, "everything": True, "erased": damage})
    with pytest.raises(InvalidInput, match="erased"):
        import_memories(store, io.StringIO(header), everything=True)


def test_a_key_is_not_made_from_a_secret(open_store, tmp_path):
    keys = set()
    for password in "hunter2", "hunter3":
        store = open_store("memory://")
        text = f"content,thread\nUse DB_PASSWORD={password},t\nUse DB_PASSWORD={password},t\n"
        for name in "a.csv", "b.csv":
            assert import_memories(store, saved(tmp_path, text, name)).ok
        assert len(live(store)) == 2
        keys.update(memory.key for memory in store.list())
    assert len(keys) == 2
