"""Chat exports, mem0's other shapes, plain JSON, and the options that say how to read a file."""

import io
import json
import tracemalloc
import zipfile
from datetime import UTC, datetime

import pytest

from memtrove.errors import InvalidInput
from memtrove.transfer import import_memories
from tests.transfer.reading import contents, counts, fields, live, outcome, saved

AT = datetime(2026, 4, 9, 8, tzinfo=UTC)


@pytest.fixture
def store(open_store):
    return open_store("memory://")


def node(parent, role, *parts, **more):
    content = {"content_type": "text", "parts": list(parts)}
    message = {"author": {"role": role}, "create_time": AT.timestamp(), "content": content}
    return {"parent": parent, "message": message | more}


CHATGPT = {
    "id": "t1",
    "title": "Glazes",
    "current_node": "kept",
    "mapping": {
        "kept": node("tool", "assistant", "Cone 6. \ue200cite\ue202turn0search1\ue201"),
        "root": {"parent": None, "message": None},
        "system": node("root", "system", "Be brief"),
        "hidden": node(
            "system", "user", "Profile", metadata={"is_visually_hidden_from_conversation": True}
        ),
        "ask": node("hidden", "user", {"content_type": "image_asset_pointer"}, "How hot?"),
        "call": node("ask", "assistant", "search('cone')", recipient="web"),
        "tool": node("call", "tool", "Ten results"),
        "dropped": node("ask", "assistant", "Cone 10."),
    },
}
CLAUDE = {
    "uuid": "t1",
    "name": "Glazes",
    "chat_messages": [
        {
            "uuid": id,
            "parent_message_uuid": parent,
            "sender": sender,
            "created_at": "2026-04-09T08:00:00Z",
        }
        | rest
        for id, parent, sender, rest in [
            ("a", "0", "human", {"text": "How hot?", "content": []}),
            ("b", "a", "assistant", {"text": "Cone 10."}),
            (
                "c",
                "a",
                "assistant",
                {
                    "text": "Hm. Cone 6.",
                    "content": [
                        {"type": "thinking", "thinking": "Hm."},
                        {"type": "text", "text": "Cone 6."},
                    ],
                },
            ),
        ]
    ],
}


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in members.items():
            archive.writestr(name, value if isinstance(value, bytes) else json.dumps(value))
    return data.getvalue()


@pytest.mark.parametrize(("format", "chat"), [("chatgpt", CHATGPT), ("claude", CLAUDE)])
@pytest.mark.parametrize("packing", ["file", "zip", "folder", "stream"])
def test_the_kept_branch_of_a_conversation(store, tmp_path, format, chat, packing):
    file = saved(tmp_path, json.dumps([chat]), "export/conversations.json")
    saved(tmp_path, "{}", "export/user.json"), saved(tmp_path, "An upload", "export/a.md")
    archive = zipped(
        {"user.json": {}, "x/conversations-000.json": [chat], "x/conversations-001.json": []}
    )
    given = {
        "file": file,
        "zip": saved(tmp_path, archive),
        "folder": file.parent,
        "stream": io.BytesIO(archive),
    }
    assert import_memories(store, given[packing]).format == format
    assert [(m.type, m.author, m.thread, m.occurred_at, m.content) for m in store.list()] == [
        ("message", "assistant", "t1", AT, "Cone 6."),
        ("message", "user", "t1", AT, "How hot?"),
    ]


@pytest.mark.parametrize("is_unpacked", [False, True])
def test_conversations_in_inner_zip_files(store, tmp_path, is_unpacked):
    parts = {
        f"Activity/Conversations_{id}.zip": zipped({"conversations.json": [CHATGPT | {"id": id}]})
        for id in "ab"
    }
    for name, data in (parts | {"Activity/Files.zip": b"cut"}).items():
        saved(tmp_path, data, f"unpacked/{name}")
    given = tmp_path / "unpacked" if is_unpacked else saved(tmp_path, zipped(parts))
    assert counts(import_memories(store, given)) == {"added": 4}


@pytest.mark.parametrize("chats", [[], [CLAUDE | {"account": {"uuid": "u"}}]])
def test_claudes_summaries_are_read_and_a_later_export_replaces_them(store, tmp_path, chats):
    def files(text):
        summaries = {"conversations_memory": text, "project_memories": {"p": "Fires with gas"}}
        return {"conversations.json": chats, "memories.json": [summaries | {"account_uuid": "u"}]}

    assert import_memories(store, saved(tmp_path, zipped(files("Is a beginner")))).ok
    for name, value in files("Teaches pottery").items():
        saved(tmp_path, json.dumps(value), f"later/{name}")
    assert import_memories(store, tmp_path / "later").replaced == 1
    assert sorted(m.content for m in store.list(types="note")) == [
        "Fires with gas",
        "Teaches pottery",
    ]


@pytest.mark.parametrize("time", [AT.timestamp(), int(AT.timestamp()) * 1000, AT.isoformat()])
def test_an_entity_and_a_relation_are_dated(tmp_path, time):
    graph = [{"name": "Jug", "entityType": "pot"}, {"from": "A", "relationType": "by", "to": "B"}]
    text = "\n".join(json.dumps(each | {"createdAt": time}) for each in graph)
    assert [each["occurred_at"] for each in fields(saved(tmp_path, text))] == [AT, AT]


def test_a_later_export_adds_only_what_was_said_since(store, tmp_path):
    import_memories(store, saved(tmp_path, json.dumps([CHATGPT]), "march"))
    mapping = CHATGPT["mapping"] | {"again": node("kept", "user", "How hot?")}
    later = CHATGPT | {"title": "Heat", "current_node": "again", "mapping": mapping}
    report = import_memories(store, saved(tmp_path, json.dumps([later]), "april"))
    assert counts(report) == {"added": 1, "already_there": 2}


def test_a_long_export_shows_progress_and_can_be_run_again(open_store, tmp_path):
    def stop(done, total):
        raise KeyboardInterrupt(done, total)

    store = open_store("memory://", embedder=None)
    file = saved(tmp_path, json.dumps([CLAUDE | {"uuid": f"t{n}"} for n in range(260)]))
    with pytest.raises(KeyboardInterrupt) as stopped:
        import_memories(store, file, progress=stop)
    done, total = stopped.value.args
    assert 0 < done < total == 520
    assert counts(import_memories(store, file)) == {"added": total - done, "already_there": done}


def test_an_export_is_never_held_whole(tmp_path):
    file = saved(
        tmp_path, json.dumps([CLAUDE | {"uuid": f"t{n}", "x": "y" * 90_000} for n in range(100)])
    )
    fields(saved(tmp_path, json.dumps([CLAUDE]), "small"))  # which loads the parsers
    tracemalloc.start()
    try:
        assert len(fields(file, encoding="utf-8")) == 200
        assert tracemalloc.get_traced_memory()[1] < file.stat().st_size / 2
    finally:
        tracemalloc.stop()


def test_a_bad_conversation_costs_only_itself(tmp_path):
    loop = {"mapping": {"a": node("a", "User ", "Round\0")}, "current_node": "a"}
    found, problems = outcome(saved(tmp_path, json.dumps([{"mapping": 7}, loop, CHATGPT])))
    assert contents(found) == ["Round\ufffd", "How hot?", "Cone 6."]
    assert "not laid out" in problems[1]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped({"a.json": []}), "conversations.json"),
        (zipped({"conversations.json": []})[:-9], "cut short"),
    ],
    ids=["other", "cut"],
)
def test_other_archives_are_refused(store, tmp_path, data, cause):
    with pytest.raises(InvalidInput, match=cause):
        import_memories(store, saved(tmp_path, data))


def row(user, **more):
    return {"memory": f"Of {user}", **more}


@pytest.mark.parametrize(
    "export",
    [
        [row("u1", userId="u1"), row("u2", userId="u2", user_id=None)],
        {"u1": [row("u1")], "u2": {"results": [row("u2")]}},
        [{"user_id": user, "memories": [row(user)]} for user in ("u1", "u2")],
    ],
)
def test_several_users_in_one_file(store, tmp_path, export):
    assert import_memories(store, saved(tmp_path, json.dumps(export))).ok
    assert [live(store.for_user(user)) for user in ("u1", "u2")] == [["Of u1"], ["Of u2"]]


def test_a_folder_with_a_file_for_each_user(store, tmp_path):
    saved(tmp_path, json.dumps({"results": [row("u1", user_id="u1")]}), "first.json")
    saved(tmp_path, json.dumps({"userId": "u2", "results": [row("u2")]}), "second.json")
    saved(tmp_path, json.dumps([row("u3")]), "u3.json")
    assert import_memories(store, tmp_path).ok
    assert [live(store.for_user(f"u{n}")) for n in (1, 2, 3)] == [["Of u1"], ["Of u2"], ["Of u3"]]


def test_a_second_users_file_does_not_join_the_first(store, tmp_path):
    for user in "u1", "u2", "u1", "u2":
        import_memories(store, saved(tmp_path, json.dumps([row(user, user_id=user)]), user))
    assert [live(store.for_user(user)) for user in ("u1", "u2")] == [["Of u1"], ["Of u2"]]


@pytest.mark.parametrize(
    ("envelope", "is_page"),
    [
        ({"count": 90, "next": "?page=2"}, True),
        ({"count": 1, "next": "?page=2"}, True),
        ({"total": 90}, True),
        ({"count": 1, "next": None}, False),
    ],
)
@pytest.mark.parametrize("sort_keys", [False, True])
def test_one_page_of_an_answer_is_a_problem(tmp_path, envelope, is_page, sort_keys):
    export = {"results": [row("u1", createdAt="2026-04-09T08:00:00Z")], **envelope}
    (found,), problems = outcome(saved(tmp_path, json.dumps(export, sort_keys=sort_keys)))
    assert found.created_at == AT
    assert ["one page" in message for message in problems.values()] == [True] * is_page


def test_an_observation_may_be_an_object(tmp_path):
    observation = {"content": "Leaks", "createdAt": "2026-04-09T08:00:00Z", "by": "me"}
    entity = {"name": "Jug", "entityType": "pot", "observations": [observation]}
    _, found = fields(saved(tmp_path, json.dumps(entity)))
    assert (found["content"], found["occurred_at"], found["metadata"]["by"]) == (
        "Jug: Leaks",
        AT,
        "me",
    )


def test_plain_objects_are_read_like_rows(store, tmp_path):
    rows = [
        {
            "content": "Dry slowly",
            "type": "lesson",
            "tags": ["clay"],
            "pinned": True,
            "n": [1],
            "createdAt": AT.timestamp(),
        },
        {"text": 7},
    ]
    report = import_memories(store, saved(tmp_path, json.dumps(rows)))
    assert (report.format, counts(report)) == ("json", {"added": 1, "problems": 1})
    (m,) = store.list()
    assert (m.type, m.topics, m.pinned, m.occurred_at, m.metadata) == (
        "lesson",
        ("clay",),
        True,
        AT,
        {"n": [1]},
    )


def test_an_assumed_encoding_is_a_note_and_can_be_overruled(store, tmp_path):
    file = saved(tmp_path, "content\nŻółta glina\n".encode("cp1250"))
    report = import_memories(store, file)
    assert (report.ok, "cp1252" in report.notes[0]) == (True, True)
    assert import_memories(store, file, encoding="cp1250", sync=True).notes == ()
    assert live(store) == ["Żółta glina"]


@pytest.mark.parametrize(
    ("zone", "hour"), [(None, 10), ("europe/warsaw", 8), ("-01:00", 11), (UTC, 10)]
)
def test_times_without_a_zone(store, tmp_path, zone, hour):
    file = saved(
        tmp_path, "content,date\nA,2026-04-09 10:00\nB,2026-04-09\nC,2026-04-09 10:00 GMT+2\n"
    )
    report = import_memories(store, file, timezone=zone)
    assert [memory.occurred_at.hour for memory in store.list()] == [8, 0, hour]
    assert (report.ok, ["UTC" in note for note in report.notes]) == (True, [True] * (zone is None))


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "hex"},
        {"encoding": "klingon"},
        {"timezone": "../x"},
        {"timezone": 2},
        {"sync": True},
    ],
)
def test_options_that_cannot_work_are_refused(store, options):
    with pytest.raises(InvalidInput, match=next(iter(options))):
        import_memories(store, io.StringIO("Sweep up"), **options)
