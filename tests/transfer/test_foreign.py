import json
from datetime import UTC, datetime, timedelta

import pytest

from memtrove.errors import InvalidInput
from memtrove.transfer import export_memories, import_memories
from tests.transfer.reading import live, saved

UUID = "00000000-0000-4000-8000-000000000001"
NOTES = (
    "# Hives\n\nCheck in May\n\n# Orchard\n\nCheck in May\n\n# Spring\n\n- [ ] prune\n- [ ] sow\n"
)
FILES = {
    "markdown": NOTES,
    "csv": "content,thread,ephemeral,key,expires\nHi,t,,,\nHi,t,,,\nBrief,,yes,,\n"
    "Named,,yes,k,\nNamed,,yes,k,\nPast,,,,2001-01-01\n",
    "mem0": json.dumps([{"id": UUID, "memory": "Tea"}, {"id": 2, "memory": "Rye"}]),
    "mcp": '{"type": "entity", "name": "Hive", "entityType": "box", "observations": ["Full"]}',
}


def counts(report):
    return report.added, report.replaced, report.already_there, len(report.problems)


@pytest.mark.parametrize("format", FILES)
def test_importing_twice_changes_nothing(store, clock, tmp_path, format):
    def snapshot():
        return export_memories(store, tmp_path / "snapshot").path.read_bytes()

    file = saved(tmp_path, FILES[format])
    first = import_memories(store, file)
    assert (first.format, first.added > 1, first.ok) == (format, True, True)
    before = snapshot()
    clock.advance(timedelta(days=1))
    again = import_memories(store.view(agent="coder"), file)
    assert counts(again) == (0, 0, first.added + first.already_there, 0)
    assert snapshot() == before


def test_ticks_edits_and_forgetting_survive_another_import(store, tmp_path):
    notes, mem0 = saved(tmp_path, NOTES, "notes"), saved(tmp_path, FILES["mem0"], "mem0")
    import_memories(store, notes), import_memories(store, mem0)
    rye, tea, task, note, _ = store.list()
    store.edit(task.id, toggle=[0]), store.edit(tea.id, content="Green tea")
    store.forget(note.id), store.forget(rye.id)
    before = list(store.list())
    assert counts(import_memories(store, notes)) == (0, 0, 3, 0)
    assert counts(import_memories(store, mem0)) == (0, 0, 2, 0)
    assert list(store.list()) == before


def test_a_twin_that_has_expired_does_not_hide_a_lasting_record(store, tmp_path):
    store.add("Tea", expires_at="2001-01-01")
    assert import_memories(store, saved(tmp_path, "content\nTea\n")).added == 1


def test_a_changed_record_replaces_only_when_asked(store, tmp_path):
    def read(text, **options):
        return import_memories(store, saved(tmp_path, f"content,key\n{text},k\n"), **options)

    read("Tea")
    assert "--replace" in read("Milk").problems[0].message
    assert live(store) == ["Tea"]
    assert counts(read("Milk", replace=True)) == (0, 1, 0, 0)
    assert counts(read("Milk", replace=True)) == (0, 0, 1, 0)
    assert counts(read("Tea", replace=True)) == (0, 1, 0, 0)


def test_users_stay_apart_and_out_of_other_projects(store, tmp_path):
    users = ["zeus", "a/b", "a%2Fb", "x" * 1000 + "1", "x" * 1000 + "2"]
    records = [{"memory": f"Of {n}", "user_id": user} for n, user in enumerate(users)]
    store.view(project="zeus").add("Unrelated")
    file = saved(tmp_path, json.dumps([*records, {"memory": "Of nobody"}]))
    report = import_memories(store, file)
    assert report.users["zeus"] == "atlas/users/zeus"
    for n, user in enumerate(users):
        assert live(store.view(project=report.users[user])) == [f"Of {n}"]
    assert live(store) == ["Of nobody"]
    assert live(store.view(project="zeus")) == ["Unrelated"]
    assert counts(import_memories(store, file)) == (0, 0, 6, 0)


def test_a_files_only_user_has_a_project_too(store, tmp_path):
    report = import_memories(store, saved(tmp_path, "content,user\nTea,ann\nRye,ann\n"))
    assert (report.users, live(store)) == ({"ann": "atlas/users/ann"}, [])
    assert live(store.for_user("ann")) == ["Rye", "Tea"]


def test_the_sources_time_of_creation_is_kept(store, tmp_path):
    rows = "content,created_at,occurred_at\nOne,2020-01-02,\nBoth,2020-01-02,2019-05-06\n"
    import_memories(store, saved(tmp_path, rows))
    both, one = store.list()
    assert (one.occurred_at, one.metadata) == (datetime(2020, 1, 2, tzinfo=UTC), {})
    assert both.occurred_at == datetime(2019, 5, 6, tzinfo=UTC)
    assert both.metadata == {"created_at": "2020-01-02T00:00:00+00:00"}


def test_what_the_reader_or_the_store_refuses_is_reported_by_line(store, tmp_path):
    rows = "content,visibility,confidence\nMine,private,1\nGood,,1\nOdd,,much\n"
    report = import_memories(store.view(agent=None), saved(tmp_path, rows))
    assert [problem.line for problem in report.problems] == [2, 4]
    assert (report.ok, live(store)) == (False, ["Good"])


@pytest.mark.parametrize("options", [{"everything": True}, {"format": "xml"}, {"replace": "yes"}])
def test_options_that_do_not_fit_are_refused(store, tmp_path, options):
    with pytest.raises(InvalidInput, match=next(iter(options))):
        import_memories(store, saved(tmp_path, NOTES), **options)
    assert live(store) == []


@pytest.mark.parametrize(
    "form", ["content\n{}\n", "content,thread\n{},t\n", "content,key\n{},k\n", "- {}\n"]
)
def test_secrets_are_masked_and_what_came_unmasked_is_not_stored_twice(store, tmp_path, form):
    text = form.format("Use sk-" + "ant-api03-" + "NotReal1" * 8)
    report = import_memories(store.view(project="new"), saved(tmp_path, text, "a/file"))
    assert (report.masked, "masked" in report.notes[0]) == (1, True)
    assert "NotReal1" not in live(store.view(project="new"))[0]
    assert import_memories(store.view(secrets="keep"), tmp_path / "a/file").masked == 0
    assert counts(import_memories(store, saved(tmp_path, text, "b/file"))) == (0, 0, 1, 0)
