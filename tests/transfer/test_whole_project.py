"""A person's request for their data."""

import io

import pytest

from memtrove import AsyncMemoryStore
from memtrove.errors import InvalidInput
from memtrove.transfer import export_memories, import_memories
from tests.transfer.reading import counts, live


@pytest.fixture
def user(store):
    for name in "u1", "u1/x", "u10":
        each = store.for_user(name)
        each.add(f"Shared by <{name}>")
        each.view(agent="coder").add(f"Private to <{name}>", visibility="agent")
        each.working_state.write(f"State of <{name}>")
    store.add("Of the <project>")
    store.for_user("u1").for_user("below").add("Of <below>")
    return store.for_user("u1")


@pytest.mark.parametrize("kind", [io.BytesIO, io.StringIO])
def test_it_holds_the_whole_project_and_can_be_imported(user, open_store, kind):
    file = kind()
    report = export_memories(user, file, whole_project=True)
    assert (report.path, report.memories, report.projects) == (None, 2, (user.project,))
    assert str(file.getvalue()).count("<") == str(file.getvalue()).count("<u1>") > 0

    new = open_store("memory://")
    for dry_run, expected in (True, "added"), (False, "added"), (False, "already_there"):
        file.seek(0)
        assert counts(import_memories(new, file, dry_run=dry_run)) == {expected: 2}
    assert live(new) == ["Shared by <u1>"]
    assert live(new.view(agent="coder")) == ["Private to <u1>", "Shared by <u1>"]
    assert new.working_state.read() == user.working_state.read()


def test_it_shows_sessions_too(user):
    user.sessions.activate("Plan the <firing>")
    export_memories(user, file := io.StringIO(), whole_project=True)
    assert "Plan the <firing>" in file.getvalue()


def test_an_ordinary_export_leaves_that_out(user):
    export_memories(user, file := io.StringIO())
    assert not {"Private", "State"} & set(file.getvalue().replace('"', " ").split())


def test_another_working_state_is_not_overwritten(store, user, tmp_path):
    store.working_state.write("Ours")
    report = import_memories(store, export_memories(user, tmp_path / "u1", whole_project=True).path)
    assert "working state" in report.problems[0].message
    assert store.working_state.read().content == "Ours"


@pytest.mark.parametrize("everything", [False, True])
def test_a_purged_users_working_state_does_not_return(store, user, tmp_path, everything):
    handle, file = store if everything else user, tmp_path / "before"
    export_memories(handle, file, everything=everything, whole_project=not everything)
    store.purge_user("u1")
    assert import_memories(handle, file, everything=everything).ok
    assert (user.working_state.read(), live(user)) == (None, [])
    import_memories(handle, file, everything=everything, restore_purged=True)
    assert user.working_state.read().content == "State of <u1>"


def test_one_purged_memory_does_not_cost_the_working_state(user, tmp_path):
    file = export_memories(user, tmp_path / "before", whole_project=True).path
    user.purge(*(memory.id for memory in user.view(agent=None).list()))
    user.working_state.clear()
    import_memories(user, file)
    assert user.working_state.read().content == "State of <u1>"


@pytest.mark.parametrize("move", [export_memories, import_memories])
def test_what_is_no_synchronous_store_is_refused(store, move):
    for wrong in AsyncMemoryStore(store), "./memory":
        with pytest.raises(InvalidInput, match=r"must be a MemoryStore.*\.sync"):
            move(wrong, io.BytesIO())


def test_a_project_and_the_whole_store_exclude_each_other(store):
    with pytest.raises(InvalidInput, match="choose one"):
        export_memories(store, io.BytesIO(), everything=True, whole_project=True)


def moved(store, new, **options):
    export_memories(store, file := io.StringIO(), everything=True)
    file.seek(0)
    return import_memories(new, file, everything=True, **options)


def test_a_whole_store_brings_each_projects_state(store, user, open_store):
    user.set_language("german"), user.add("Die Öfen stehen in den Häusern")
    store.add("The kiln peaks at 1220 degrees"), store.add("The kiln peaks at 1260 degrees")
    for finding in store.archivist.audit():
        store.archivist.dismiss(finding.kind, finding.memory_ids)
    store.view(project="bare").working_state.write("Only this")
    new = open_store("memory://")
    assert moved(store, new, dry_run=True).ok
    assert new.for_user("u1").working_state.read() is None
    assert (moved(store, new).ok, moved(store, new).ok) == (True, True)
    assert new.for_user("u1").working_state.read() == user.working_state.read()
    assert new.view(project="bare").working_state.read().content == "Only this"
    assert new.for_user("u1").search("Haus", mode="keyword").hits
    assert not new.archivist.audit()
    new.archivist.reconsider()
    assert new.archivist.audit()
    new.for_user("u1").set_language("french")
    assert "french" in moved(store, new).problems[0].message


def test_our_own_export_is_masked_only_when_asked(store, open_store):
    text = "Use sk-" + "ant-api03-" + "NotReal1" * 8
    keeping, new = store.view(secrets="keep"), open_store("memory://")
    keeping.add(text), keeping.working_state.write(text)
    moved(store, new)
    assert live(new) == [new.working_state.read().content] == [text]
    moved(store, masking := open_store("memory://", secrets="mask"))
    assert "NotReal1" not in f"{live(masking)} {masking.working_state.read()}"


def test_what_langgraph_deleted_is_in_no_export(store):
    pytest.importorskip("langgraph")
    from memtrove.integrations.langgraph import MemtroveStore

    items = MemtroveStore(store)
    for key in "gone", "back":
        items.put(("pots",), key, {"text": "Cracked"}), items.delete(("pots",), key)
    items.put(("pots",), "back", {"text": "Mended"})
    store.forget(store.add("Merely forgotten").memory.id)
    file = io.StringIO()
    assert export_memories(store, file, everything=True).memories == 2
    assert "Cracked" not in file.getvalue()
    file.seek(0)
    assert import_memories(store, file, everything=True).ok
