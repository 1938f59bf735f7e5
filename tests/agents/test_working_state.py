from datetime import timedelta

import pytest

from memtrove.errors import Conflict, InvalidInput, NotFound
from memtrove.transfer import export_memories, import_memories
from tests.looking import ids


@pytest.fixture
def state(folder_location, open_store):
    """The working state of a store that has files."""
    return open_store(folder_location).working_state


@pytest.mark.parametrize("content", ["Next: tests", "---\ntitle: mine\n---\r\n日本語 \n"])
def test_a_note_is_written_read_and_cleared(store, content):
    assert store.working_state.read() is None
    store.working_state.write("replaced")
    note = store.working_state.write(content)
    assert (store.working_state.read(), note.content) == (note, content)
    for _ in range(2):
        store.working_state.clear()
        assert store.working_state.read() is None


def test_there_is_one_note_for_each_project(store, other):
    store.working_state.write("atlas")
    assert other.working_state.read().content == "atlas"
    assert store.view(project="other", also_reads="atlas").working_state.read() is None


def test_a_note_is_no_memory(store, embedder):
    store.working_state.write("the callback")
    assert embedder.calls == []
    assert ids(store.list()) == ids(store.search("callback")) == []
    assert store.context("callback").text == ""


@pytest.mark.parametrize(("options", "days"), [({}, 7), ({"ttl_days": 0.5}, 0.5)])
def test_an_expired_note_reads_as_none_and_the_audit_reports_it(store, clock, options, days):
    store.working_state.write("x", **options)
    clock.advance(days=days, seconds=-1)
    assert (store.working_state.read().content, store.archivist.audit()) == ("x", [])
    clock.advance(seconds=1)
    assert store.working_state.read() is store.sessions.activate("x").working_state is None
    assert [finding.kind for finding in store.archivist.audit()] == ["expired_working_state"]


def test_a_refused_note_leaves_the_old_one(store):
    store.working_state.write("x" * 20_000)
    for content in ("y" * 20_001, " "):
        with pytest.raises(InvalidInput, match="content"):
            store.working_state.write(content)
    assert store.working_state.read().content == "x" * 20_000


def test_without_files_there_is_no_path(open_store):
    assert open_store("memory://").working_state.path is None


def test_an_expired_note_stays_on_disk_and_touching_it_does_not_refresh_it(state, clock):
    state.write("still here")
    clock.advance(days=8)
    state.path.touch()
    assert state.read() is None
    assert state.path.read_text().endswith("still here")


@pytest.mark.parametrize(
    ("saved", "days"),
    [
        ("café".encode(), 3),
        ("---\nttl_days: 30\n---\ncafé".encode(), 30),
        ("---\r\nauthor: me\r\n---\r\ncafé".encode("utf-8-sig"), 3),
        ("café".encode("utf-16"), 3),
        ("café".encode("cp1252"), 3),
    ],
)
def test_a_hand_edit_is_read_back_and_dated_when_first_seen(state, clock, saved, days):
    state.write("old", ttl_days=3)
    clock.advance(days=100)
    state.path.write_bytes(saved)
    first_seen = clock()
    assert state.read().content == "café"
    clock.advance(days=1)
    note = state.read()
    assert (note.updated_at, note.expires_at) == (first_seen, first_seen + timedelta(days=days))


def test_the_file_may_be_made_and_removed_by_hand(state):
    state.path.write_text("by hand")
    assert state.read().content == "by hand"
    state.path.unlink()
    assert state.read() is None


def test_any_project_name_is_safe_as_a_file_name(folder_location, open_store):
    store = open_store(folder_location)
    names = [
        "../../up",
        "/root",
        "a/b",
        "a-b",
        "A-b",
        "..",
        "CON",
        "日本語",
        "x" * 256,
        "*",
        "a\nb",
    ]
    states = {name: store.view(project=name).working_state for name in names}
    for name, state in states.items():
        state.write(name)
    assert [state.read().content for state in states.values()] == names
    assert len(list(store.working_state.path.parent.iterdir())) == len(names)


def test_an_overwrite_is_undone_with_its_author(store, other, clock):
    store.working_state.write("the plan", ttl_days=2)
    other.working_state.write("the code")
    assert store.working_state.read().author == "coder"
    clock.advance(days=3)
    note = other.working_state.undo()
    assert note == store.working_state.read()
    assert (note.content, note.author) == ("the plan", "planner")
    assert note.expires_at == clock() + timedelta(days=2)


def test_undo_goes_round_the_last_five_notes(store):
    for content in "abcdeeff":
        store.working_state.write(content)
    assert "".join(store.working_state.undo().content for _ in range(6)) == "edcbfe"


def test_clearing_leaves_nothing_to_undo(store):
    store.working_state.write("first")
    with pytest.raises(NotFound, match="no earlier"):
        store.working_state.undo()
    store.working_state.write("second")
    store.working_state.clear()
    with pytest.raises(NotFound, match="no earlier"):
        store.working_state.undo()


@pytest.mark.parametrize("read_first", [False, True])
def test_a_hand_edit_has_no_author_and_can_be_brought_back(state, read_first):
    state.write("written")
    state.path.write_text("by hand")
    if read_first:
        assert state.read().author is None
    state.write("over it")
    notes = [state.undo(), state.undo()]
    assert [(n.content, n.author) for n in notes] == [("by hand", None), ("written", "planner")]
    assert state.path.read_text().endswith("written")


def test_a_reader_that_comes_before_the_new_file_leaves_the_authors_right(
    folder_location, open_store
):
    state = open_store(folder_location).working_state
    state.write("the plan")
    old = state.path.read_bytes()
    open_store(folder_location, agent="coder").working_state.write("the code")
    new = state.path.read_bytes()
    for data, author in ((old, "planner"), (new, "coder")):
        state.path.write_bytes(data)
        assert state.read().author == author


def test_a_file_that_is_too_long_to_read_can_be_replaced(state):
    state.path.write_text("x" * 100_000)
    assert state.write("short") == state.read()


def test_if_content_refuses_to_overwrite_what_the_writer_has_not_seen(store, other):
    store.working_state.write("first", if_content="")
    other.working_state.write("second", if_content="first")
    with pytest.raises(Conflict, match="changed"):
        store.working_state.write("third", if_content="first")
    assert store.working_state.read().content == "second"


@pytest.mark.parametrize(
    ("undone", "kept"), [(1, "4532"), (2, "3542"), (3, "2543"), (4, "1543"), (5, "5432")]
)
def test_a_write_after_undo_drops_the_oldest_note(store, undone, kept):
    state = store.working_state
    for note in "12345":
        state.write(note)
    for _ in range(undone):
        state.undo()
    state.write("6")
    assert "".join(state.undo().content for _ in range(5)) == kept + "6"


def test_clearing_leaves_no_note_in_any_file(open_store, tmp_path):
    state = open_store(tmp_path).working_state
    for number in range(7):
        state.write(f"Ask about the verruca, part {number}")
    state.clear()
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"verruca" in path.read_bytes()] == []


def test_a_branch_reads_the_projects_note_until_it_has_its_own(store):
    main, fix = (store.view(branch=name).working_state for name in ("main", "fix/Cart"))
    store.working_state.write("For all")
    fix.write("Cart", if_content="For all")
    assert [each.read().content for each in (main, fix)] == ["For all", "Cart"]
    assert (fix.undo().content, fix.undo().content) == ("For all", "Cart")
    fix.clear()
    assert (fix.read(), main.read().content) == (None, "For all")
    main.clear()
    assert store.working_state.read() is None


def test_a_view_keeps_its_branch_within_its_project(store):
    fix = store.view(branch="fix")
    views = fix.view(agent="ann"), fix.view(project="other"), fix.view(branch=None)
    assert [view.branch for view in views] == ["fix", None, None]


@pytest.mark.parametrize("extent", ["everything", "whole_project"])
def test_the_notes_of_branches_are_exported_and_purged(store, tmp_path, extent):
    whole, fix = store.view(agent=None), store.view(branch="fix").working_state
    fix.write("Cart")
    export_memories(whole.view(branch="fix"), tmp_path / "all.jsonl", **{extent: True})
    whole.purge_project(whole.project)
    assert fix.read() is None
    assert not (fix.path and list(fix.path.parent.iterdir()))
    import_memories(whole, tmp_path / "all.jsonl", everything=extent == "everything")
    assert (fix.read().content, store.working_state.read()) == ("Cart", None)


def test_expired_and_earlier_notes_are_read_without_a_change(store, clock):
    state = store.working_state
    for text in ("One", "Two", "Three"):
        state.write(text)
    clock.advance(days=8)
    assert (state.read(), state.read(expired=True).content) == (None, "Three")
    assert [each.content for each in state.earlier()] == ["Two", "One"]
    assert state.write("Four", if_content="Three") == state.read()


def test_undo_and_clear_go_by_the_version_of_all_notes(store):
    state = store.working_state
    state.write("One")
    seen = state.version()
    state.write("Unseen")
    state.write("One")
    for change in (state.undo, state.clear):
        with pytest.raises(Conflict):
            change(if_version=seen)
    assert state.undo(if_version=state.version()).content == "Unseen"
    state.clear(if_version=state.version())
    assert (state.read(), state.earlier()) == (None, [])


def test_the_earlier_notes_alone_can_be_erased(store):
    state = store.working_state
    state.write("The word is xylophone")
    note = state.write("Clean")
    state.clear(only_earlier=True)
    assert (state.read(), state.earlier()) == (note, [])
    for path in state.path.parent.parent.rglob("*") if state.path else ():
        assert not path.is_file() or b"xylophone" not in path.read_bytes()
