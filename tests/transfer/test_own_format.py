import json
import os
import stat
from datetime import timedelta

import attrs
import pytest

from memtrove import Memory, TypePolicy
from memtrove.errors import InvalidInput, NotFound
from memtrove.model.filters import Filter
from memtrove.model.memory import Event
from memtrove.model.records import Record
from memtrove.store import handle_of
from memtrove.transfer import export_memories, import_memories

TYPES = {"recipe": TypePolicy(9, merges=False)}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "export.jsonl"


@pytest.fixture
def source(open_store):
    return open_store("memory://", types=TYPES)


def fill(store, clock):
    """Something of everything that a store can hold."""
    first = store.add("Port 5432", type="fact", topics=["db"], macro_topics=["ops"]).memory
    second = store.add("Port 5433", supersedes=first.id, domain="a/b", confidence=0.25).memory
    clock.advance(timedelta(hours=1))
    task = store.add("Ship\r\n- [ ] a\r\n- [ ] b", type="task", pinned=True).memory
    store.edit(task.id, toggle=[0], set_status="blocked", output="Found", signal="coder")
    store.feedback(second.id, "used")
    store.forget(store.add("Gone").memory.id)
    store.add("Sour", expires_at="2001-01-01", occurred_at="1999-12-31T23:00:00-05:00")
    store.add("Twin"), store.add("twin.")
    store.archivist.run()
    store.add("Expired", expires_at="2001-01-01")
    store.add("Mine", visibility="agent", key="k", metadata={"n": [1, 1.0, True, None], "": {}})
    store.add("e\u0301 茶 \u2028\x85\x1b[2J \ufeff// ```\n", type="recipe", key="k")
    store.view(agent=None).add("Without an author", key="k")
    for turn in "Hello", "Hello", "Bye":
        store.add(turn, type="message", thread="chat", author="guest")
    store.sessions.activate("Deploy").commit("success", verified=True, steps=["Build", "Ship"])
    later = store.add("Later").memory
    store.edit(task.id, supersedes=later.id)


def everything_in(store):
    """As text, since equality takes 1 for True."""
    storage = handle_of(store).storage
    records = storage.records(Filter(spaces=None, hidden=None))
    return [repr((attrs.evolve(r, number=0), storage.history(r))) for r in records]


def rewrite(file, change):
    header, *records = map(json.loads, file.read_bytes().splitlines())
    change(header, records)
    file.write_text("".join(f"{json.dumps(each)}\n" for each in [header, *records]))


def problems(report):
    return {problem.line: problem.message for problem in report.problems}


def test_an_export_holds_every_stored_field(source, clock, file):
    fill(source, clock)
    export_memories(source, file)
    _, *records = map(json.loads, file.read_bytes().splitlines())
    stored = attrs.fields_dict(Memory).keys() | attrs.fields_dict(Record).keys()
    derived = {"superseded_by", "steps", "summary", "statements", "memory", "number", "unknown"}
    assert set().union(*records) == (stored - derived) | {"history"}
    events = [event for record in records for event in record["history"]]
    assert set().union(*events) == attrs.fields_dict(Event).keys()


def test_nothing_is_lost_on_the_way_in_or_out(source, store, open_store, clock, file):
    fill(source, clock)
    count = export_memories(source, file).memories
    clock.advance(timedelta(days=3))
    report = import_memories(store, file)
    assert (report.added, report.problems, report.projects) == (count, (), ("atlas",))
    assert everything_in(store) == everything_in(source)
    assert store.types["recipe"] == TYPES["recipe"]
    assert store.stats().without_vectors == 0
    assert store.search("port").hits[0].memory.content == "Port 5433"
    first = file.read_bytes()
    export_memories(store, file)
    assert file.read_bytes() == first
    assert len(first.decode().splitlines()) == 1 + count


def test_importing_twice_changes_nothing(source, store, clock, file):
    fill(source, clock)
    count = export_memories(source, file).memories
    import_memories(store, file)
    report = import_memories(store, file)
    assert (report.added, report.already_there, report.ok) == (0, count, True)
    assert everything_in(store) == everything_in(source)


def test_order_holds_across_pages_and_batches(source, open_store, file):
    source.add_many({"content": f"Turn {n}", "thread": f"t{n % 3}"} for n in range(600))
    steps = []
    export_memories(source, file)
    import_memories(target := open_store("memory://"), file, progress=lambda *at: steps.append(at))
    assert list(target.list()) == list(source.list())
    assert steps[-1] == (600, 600)


def test_a_memory_that_joined_a_thread_late_keeps_its_place_there(store, file):
    store.add("Draft", key="k")
    store.add("First", thread="t")
    store.add("Second", thread="t", key="k")
    export_memories(store, file)
    _, *records = map(json.loads, file.read_bytes().splitlines())
    assert [each["content"] for each in records] == ["First", "Second"]


def test_an_export_holds_only_what_the_handle_may_change(store, file):
    other = store.view(agent="coder")
    shared = store.add("Shared").memory
    secret = other.add("Secret", visibility="agent", supersedes=shared.id).memory
    other.add("Told", supersedes=secret.id)
    store.view(project="zeus").add("Elsewhere")
    store.working_state.write("Scratch")
    assert export_memories(store.view(also_reads=["zeus"]), file).memories == 2
    for hidden in secret.id, "Secret", "Elsewhere", "Scratch":
        assert hidden not in file.read_text()
    assert import_memories(store, file).already_there == 2


def test_an_import_goes_into_the_handles_project_and_private_stays_private(store, file):
    store.add("Shared")
    id = store.add("Mine", visibility="agent").memory.id
    export_memories(store, file)
    coder = store.view(project="copy", agent="coder")
    assert import_memories(coder, file).added == 2
    assert [memory.content for memory in coder.list()] == ["Shared"]
    assert coder.view(agent="planner").history(id)[0].memory.project == "copy"


def test_everything_keeps_projects_and_agents_apart(source, store, file):
    for project, agent in ("a", "x"), ("a", "y"), ("b", "x"):
        source.view(project=project, agent=agent).add("Mine", visibility="agent", key="k")
    export_memories(source, file, everything=True)
    with pytest.raises(InvalidInput, match="whole store"):
        import_memories(store, file)
    assert import_memories(store, file, everything=True).projects == ("a", "b")
    assert everything_in(store) == everything_in(source)


def test_joined_exports_do_not_mix_their_projects(source, store, file):
    joined = b""
    for project in "a", "b":
        source.view(project=project).add(f"Of {project}")
        joined += export_memories(source.view(project=project), file).path.read_bytes()
    file.write_bytes(joined)
    assert problems(import_memories(store, file)).keys() == {3, 4}
    assert [memory.content for memory in store.list()] == ["Of a"]


def test_a_taken_id_or_key_is_reported_and_kept(source, store, file):
    id = source.add("Old").memory.id
    export_memories(source, file)
    import_memories(store, file)
    store.edit(id, content="Edited here")
    store.add("Ours", key="k"), source.add("Theirs", key="k")
    export_memories(source, file)
    found = problems(import_memories(store, file))
    assert ("The id" in found[2], "The key 'k'" in found[3]) == (True, True)
    assert [memory.content for memory in store.list()] == ["Ours", "Edited here"]


def test_an_id_that_another_agent_holds_privately_is_not_taken_over(store, file):
    id = store.add("Mine", visibility="agent").memory.id
    export_memories(store, file)
    rewrite(file, lambda _, records: records[0].update(visibility="project", history=[]))
    assert "The id" in problems(import_memories(store.view(agent="coder"), file))[2]
    with pytest.raises(NotFound):
        store.view(agent="coder").get(id)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"content": "x" * 200_001}, "limit"),
        ({"content": "a\0b"}, "NUL"),
        ({"content": None}, "no content"),
        ({"id": 7}, "id must be text"),
        ({"type": "nope"}, "unknown"),
        ({"topics": [f"t{n}" for n in range(65)]}, "topics"),
        ({"confidence": float("nan")}, "confidence"),
        ({"created_at": "2026-01-01T10:00"}, "naive"),
        ({"visibility": "world"}, "visibility"),
        ({"visibility": "agent", "agent": None}, "owner"),
        ({"visibility": "agent"}, "another id or owner"),
        ({"version": 0}, "version"),
        ({"version": 2**63}, "version"),
        ({"status": "done"}, "contradicts"),
        ({"hidden": "edited"}, "hidden"),
        ({"hidden": ["forgotten"]}, "hidden"),
        ({"uses": -1}, "uses"),
        ({"metadata": []}, "metadata"),
        ({"history": [{"id": "e"}]}, "event 1"),
        ({"history": "none"}, "event 1"),
        ({"colour": "red"}, "colour"),
    ],
)
def test_a_bad_record_is_reported_and_the_rest_is_read(source, open_store, file, change, cause):
    source.add("Bad"), source.add("Good")
    export_memories(source, file)
    rewrite(file, lambda _, records: records[0].update(change))
    report = import_memories(target := open_store("memory://"), file)
    assert problems(report).keys() == {2}
    assert cause in problems(report)[2]
    assert [memory.content for memory in target.list()] == ["Good"]


def test_metadata_at_the_deepest_level_comes_back(source, store, file):
    deep = {}
    for _ in range(source.limits.metadata_depth - 1):
        deep = {"a": deep}
    id = source.add("Deep", metadata=deep).memory.id
    export_memories(source, file)
    import_memories(store, file)
    assert store.get(id).metadata == deep


@pytest.mark.parametrize("stored_first", [0, 2])
def test_a_cycle_of_successors_is_refused(source, store, file, stored_first):
    ids = [source.add(f"Version {n}").memory.id for n in range(3)]
    export_memories(source, file)

    def link(_, records):
        for record, older in zip(records, ids[1:] + ids[:1], strict=True):
            record["supersedes"] = [older]

    rewrite(file, link)
    part = file.with_suffix(".part")
    part.write_bytes(b"".join(file.read_bytes().splitlines(True)[: 1 + stored_first]))
    import_memories(store, part)
    found = problems(import_memories(store, file))
    assert (found.keys(), "cycle" in found[4]) == ({4}, True)


def test_a_file_that_is_cut_short_says_so(source, store, file):
    source.add("One"), source.add("Two")
    whole = export_memories(source, file).path.read_bytes()
    file.write_bytes(b"".join(whole.splitlines(True)[:2]))
    assert "cut short" in problems(import_memories(store, file))[1]
    file.write_bytes(whole[:-20])
    assert problems(import_memories(store, file)).keys() == {3}


def test_a_later_format_is_refused(store, file):
    file.write_text('{"memtrove": 2, "news": true}\n')
    with pytest.raises(InvalidInput, match="upgrade"):
        import_memories(store, file)


def test_a_type_with_another_policy_is_kept_and_reported(source, open_store, file):
    export_memories(source, file)
    target = open_store("memory://", types={"recipe": 2})
    assert "'recipe'" in problems(import_memories(target, file))[1]
    assert target.types["recipe"] == TypePolicy(2)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: json.dumps(list(map(json.loads, text.splitlines())), indent=2).encode(),
    ],
)
def test_an_export_as_other_programs_save_it(source, open_store, clock, file, saved):
    fill(source, clock)
    file.write_bytes(saved(export_memories(source, file).path.read_bytes().decode()))
    assert import_memories(target := open_store("memory://"), file).ok
    assert everything_in(target) == everything_in(source)


def test_an_export_appears_whole_or_not_at_all(source, file):
    def interrupt(done, total):
        raise KeyboardInterrupt

    source.add("Tea")
    file.write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        export_memories(source, file, progress=interrupt)
    assert [each.read_text() for each in file.parent.iterdir()] == ["earlier"]
    export_memories(source, file)
    assert "Tea" in file.read_text()
    assert os.name != "posix" or stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_purge_during_an_export_leaves_a_sound_file(source, open_store, file):
    ids = [
        each.data.memory.id for each in source.add_many({"content": f"N{n}"} for n in range(300))
    ]
    export_memories(source, file, progress=lambda done, _: done == 1 and source.purge(ids[-1]))
    report = import_memories(open_store("memory://"), file)
    assert (report.added, report.ok) == (299, True)


def test_an_export_refuses_a_place_where_it_would_do_harm(open_store, tmp_path):
    store = open_store(tmp_path / "store")
    for path in tmp_path, tmp_path / "store" / "memtrove.db", tmp_path / "no" / "file", "", 7:
        with pytest.raises(InvalidInput):
            export_memories(store, path)


def test_a_progress_that_cannot_be_called_is_refused_before_any_work(source, open_store, file):
    source.add("apple")
    with pytest.raises(InvalidInput, match="progress"):
        export_memories(source, file, progress=True)
    export_memories(source, file)
    with pytest.raises(InvalidInput, match="progress"):
        import_memories(target := open_store("memory://"), file, progress=True)
    assert list(target.list()) == []
