import pytest

from memtrove import Limits, MemoryStore
from memtrove.cli import main
from memtrove.errors import InvalidInput
from memtrove.integrations.langchain import MemtroveRetriever
from memtrove.integrations.langgraph import MemtroveStore
from memtrove.integrations.tools import memory_tools
from memtrove.testing import HashEmbedder
from memtrove.transfer import export_memories, import_memories

RANDOM = "q7zp2lmx9cvb4nkr8tyw3hsd6fgj5aeu0oi1"
TOKEN = f"ghp_{RANDOM}"
MASK = "[masked GitHub token]"


def _session(store, task="deploy"):
    return store.sessions.activate(task)


WAYS_IN = {
    "content": lambda store, id: store.add(f"Deploy with {TOKEN}"),
    "task": lambda store, id: store.add(f"Go\n- [ ] use {TOKEN}", type="task"),
    "topic": lambda store, id: store.add("Deploy", topics=[f"AIza{RANDOM}"]),
    "domain": lambda store, id: store.add("Deploy", domain=f"ci/{TOKEN}"),
    "author": lambda store, id: store.add("Deploy", author=TOKEN),
    "metadata": lambda store, id: store.add("Deploy", metadata={"env": [{"token": TOKEN}]}),
    "label": lambda store, id: store.add("Go", metadata={"SecretAccessKey": RANDOM + "abcd"}),
    "edit": lambda store, id: store.edit(id, content=f"Use {TOKEN}"),
    "edit metadata": lambda store, id: store.edit(id, metadata={"token": TOKEN}),
    "step": lambda store, id: store.edit(id, add_steps=[f"rotate {TOKEN}"]),
    "summary": lambda store, id: store.edit(id, set_summary=f"It was {TOKEN}"),
    "output": lambda store, id: store.edit(id, output=f"It was {TOKEN}"),
    "feedback": lambda store, id: store.feedback(id, "stale", replacement=f"Now use {TOKEN}"),
    "messages": lambda store, id: store.add_messages(
        [{"role": "user", "content": f"Use {TOKEN}"}], thread="chat"
    ),
    "langgraph": lambda store, id: MemtroveStore(store).put(("ci",), "env", {"a": f"x\n{TOKEN}"}),
    "working state": lambda store, id: store.working_state.write(f"Trying {TOKEN}"),
    "session": lambda store, id: _session(store, f"Rotate {TOKEN}"),
    "lesson": lambda store, id: _session(store).commit("failure", steps=[f"tried {TOKEN}"]),
}


class Listening(HashEmbedder):
    heard = ""

    def embed(self, texts, *, purpose):
        self.heard += " ".join(texts)
        return super().embed(texts, purpose=purpose)


@pytest.fixture
def embedder():
    return Listening()


def on_disk(folder):
    return any(RANDOM.encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("way", WAYS_IN)
@pytest.mark.parametrize("policy", ["keep", "mask", "refuse"])
def test_a_secret_reaches_the_disk_or_the_embedder_only_if_it_is_kept(
    tmp_path, open_store, embedder, policy, way
):
    with open_store(tmp_path, secrets=policy) as store:
        id = store.add("Ship\n- [ ] build", type="task").memory.id
        if policy == "refuse":
            with pytest.raises(InvalidInput, match="holds a secret") as refusal:
                WAYS_IN[way](store, id)
            assert RANDOM not in str(refusal.value)
        else:
            WAYS_IN[way](store, id)
    assert (on_disk(tmp_path) or RANDOM in embedder.heard) == (policy == "keep")


def test_the_rest_of_a_masked_memory_is_kept_and_found(location, open_store):
    store = open_store(location, secrets="mask").view(agent="coder")
    added = store.add(f"Deploy with {TOKEN}", metadata={"token": TOKEN, "tries": 2})
    assert added.memory.content == f"Deploy with {MASK}"
    assert added.memory.metadata == {"token": MASK, "tries": 2}
    assert [hit.memory for hit in store.search("deploy").hits] == [added.memory]


def test_the_default_masks_secrets_and_a_slip_is_refused():
    with MemoryStore.open("memory://", embedder=None) as store:
        assert store.add(TOKEN).memory.content == MASK
    with pytest.raises(InvalidInput, match="secrets must be one of keep, mask, refuse"):
        MemoryStore.open("memory://", secrets="hide")


@pytest.mark.parametrize("fields", [{"key": TOKEN}, {"thread": TOKEN}, {"metadata": {TOKEN: 1}}])
def test_a_name_is_refused_since_two_masked_names_would_be_one(open_store, fields):
    with pytest.raises(InvalidInput, match="holds a secret"):
        open_store("memory://", secrets="mask").add("Deploy", **fields)


def test_a_langgraph_item_is_masked_or_refused_but_never_lost(open_store):
    graph = MemtroveStore(open_store("memory://", secrets="mask"))
    graph.put(("ci",), "env", {"token": TOKEN})
    assert graph.get(("ci",), "env").value == {"token": MASK}
    with pytest.raises(InvalidInput, match="namespace or key holds a secret"):
        graph.put(("ci",), TOKEN, {"user": 1})


def test_a_masked_conversation_is_known_when_it_is_sent_again(open_store):
    store = open_store("memory://", secrets="mask")
    said = [{"role": "user", "content": f"Use {TOKEN}"}, {"role": "assistant", "content": "Done"}]
    store.add_messages(said[:1], thread="chat")
    store.add_messages(said, thread="chat")
    assert [memory.content for memory in store.list()] == ["Done", f"Use {MASK}"]


@pytest.mark.parametrize("policy", ["mask", "refuse"])
def test_a_query_is_masked_before_it_is_embedded(open_store, embedder, policy):
    store = open_store("memory://", secrets=policy)
    store.add("Rotate the token")
    assert store.search(f"rotate {TOKEN}").hits
    assert MASK in embedder.heard
    assert RANDOM not in embedder.heard


def test_masking_cannot_take_content_over_its_limit(open_store):
    store = open_store("memory://", secrets="mask", limits=Limits(content=16))
    with pytest.raises(InvalidInput, match="with its secrets masked"):
        store.add("ftp://a:b@host")


def test_a_refused_item_does_not_stop_its_batch(open_store):
    outcomes = open_store("memory://", secrets="refuse").add_many(
        [{"content": TOKEN}, {"content": "Deploy on Fridays"}]
    )
    assert [outcome.error is None for outcome in outcomes] == [False, True]


def test_a_stored_secret_does_not_block_other_changes(folder_location, open_store):
    id = open_store(folder_location, secrets="keep").add(TOKEN).memory.id
    store = open_store(folder_location, secrets="refuse")
    assert store.edit(id, pinned=True).memory.pinned
    assert store.forget(id).id == id


@pytest.mark.parametrize("name", ["export.jsonl", "notes.md"])
@pytest.mark.parametrize("policy", ["mask", "refuse"])
def test_an_import_is_screened_with_its_history(tmp_path, open_store, name, policy):
    source = open_store("memory://", secrets="keep")
    source.edit(source.add(f"Deploy with {TOKEN}").memory.id, content="Deploy with the CI's token")
    export_memories(source, tmp_path / "export.jsonl")
    (tmp_path / "notes.md").write_text(f"- Deploy with {TOKEN}\n")
    with open_store(tmp_path / "store", secrets=policy) as store:
        first, second = (import_memories(store, tmp_path / name) for _ in range(2))
    expected = (1, 0, 0) if policy == "mask" else (0, 0, 1)
    assert (first.added, second.added, len(second.problems)) == expected
    assert RANDOM not in repr(first)
    assert not on_disk(tmp_path / "store")


def test_the_audit_finds_stored_secrets_wherever_they_are(location, open_store):
    store = open_store(location, secrets="keep")
    live, edited, forgotten = (
        store.add(f"{verb} {TOKEN}").memory.id for verb in ("Use", "Try", "Drop")
    )
    in_metadata = store.add("Rotate yearly", metadata={"token": TOKEN}).memory.id
    store.add("Fixed in 0f1e2d3c4b5a69780f1e2d3c4b5a69780f1e2d3c")
    store.edit(edited, content="Try the CI's token")
    store.forget(forgotten)
    store.working_state.write(f"Trying {TOKEN}")
    found = [finding for finding in store.archivist.audit() if finding.kind == "secret"]
    assert {finding.memory_ids for finding in found} == {
        (),
        *((id,) for id in (live, edited, forgotten, in_metadata)),
    }
    assert all("GitHub token" in each.message and RANDOM not in each.message for each in found)


def test_the_audit_finds_a_secret_that_undo_could_bring_back(location, open_store):
    store = open_store(location, secrets="keep")
    store.working_state.write(f"Trying {TOKEN}")
    store.working_state.write("It worked")
    assert [finding.kind for finding in store.archivist.audit()] == ["secret"]
    store.working_state.clear()
    assert store.archivist.audit() == []


@pytest.mark.parametrize("policy", ["mask", "refuse"])
def test_undo_masks_a_note_that_was_kept_with_its_secret(folder_location, open_store, policy):
    careless = open_store(folder_location, secrets="keep").working_state
    careless.write(f"Trying {TOKEN}")
    careless.write("It worked")
    store = open_store(folder_location, secrets=policy)
    notes = [store.working_state.undo().content for _ in range(3)]
    assert notes == [f"Trying {MASK}", "It worked", f"Trying {MASK}"]
    assert store.archivist.audit() == []


def test_a_secret_is_refused_as_the_recipient_of_a_signal(open_store):
    store = open_store("memory://", secrets="mask")
    with pytest.raises(InvalidInput, match="signal holds a secret"):
        store.edit(store.add("Deploy").memory.id, signal=TOKEN)


def test_our_own_bearer_tokens_are_masked(open_store, tmp_path, capsys):
    main(["--store", str(tmp_path), "--embedder", "none", "token", "create", "--agent", "bot"])
    header = f"Authorization: Bearer {capsys.readouterr().out.strip()}"
    stored = open_store("memory://", secrets="mask").add(header).memory
    assert stored.content == "Authorization: Bearer [masked memtrove token]"


def _remember(store, **claim):
    session = _session(store)
    return store.sessions.remember(session_id=session.id, scope=session.scope, **claim)


RESULTS = {
    "add": lambda store, text: store.add(text),
    "metadata": lambda store, text: store.add("Deploy", metadata={"env": [text]}),
    "add_many": lambda store, text: store.add_many([{"content": text}])[0].data,
    "edit": lambda store, text: store.edit(store.add("Deploy").memory.id, content=text),
    "output": lambda store, text: store.edit(store.add("Go", type="task").memory.id, output=text),
    "messages": lambda store, text: store.add_messages([("user", text)], thread="chat"),
    "working state": lambda store, text: store.working_state.write(text),
    "claim": lambda store, text: _remember(store, content=text, type="fact"),
    "claims": lambda store, text: (
        _remember(store, memories=[{"content": text, "type": "fact"}])[0].data
    ),
}


@pytest.mark.parametrize("write", RESULTS.values(), ids=RESULTS)
def test_a_result_names_what_was_masked_even_if_the_masked_text_is_known(open_store, write):
    store = open_store("memory://")
    assert write(store, "DB_PASSWORD=hunter2").masked == ("password",)
    assert write(store, "DB_PASSWORD=hunter3").masked == ("password",)
    assert write(store, "DB_PASSWORD=[masked password]").masked == ()
    assert write(store.view(secrets="keep"), "DB_PASSWORD=hunter2").masked == ()


def test_the_command_and_the_tools_say_what_was_masked(open_store, tmp_path, capsys):
    main(["--store", str(tmp_path), "--embedder", "none", "add", TOKEN])
    assert "Masked: GitHub token" in capsys.readouterr().err
    tools = {tool.__name__: tool for tool in memory_tools(open_store("memory://"))}
    assert tools["memory_write"](TOKEN)["masked"] == ["GitHub token"]
    assert "masked" not in tools["memory_write"]("Deploy on Fridays")


def test_a_view_hands_its_policy_down_and_leaves_the_store_alone(open_store):
    store = open_store("memory://")
    ada = store.view(secrets="keep").for_user("ada")
    assert (store.secrets, ada.secrets) == (None, "keep")
    assert [each.add(TOKEN).memory.content for each in (store, ada)] == [MASK, TOKEN]


def test_a_conversation_that_was_kept_with_its_secret_is_not_stored_again(open_store):
    store, said = open_store("memory://"), [("user", f"Use {TOKEN}"), ("assistant", "Done")]
    store.view(secrets="keep").add_messages(said, thread="chat")
    assert store.add_messages(said, thread="chat").messages == []


def test_a_working_state_is_known_by_the_text_that_was_written(open_store):
    state = open_store("memory://").working_state
    state.write(f"Trying {TOKEN}")
    assert state.write("It worked", if_content=f"Trying {TOKEN}").content == "It worked"


def test_by_default_a_langgraph_value_comes_back_whole_and_stays_out_of_prompts(store, embedder):
    graph, value = MemtroveStore(store), {"deploy": TOKEN, "db": {"password": "sunshine"}}
    graph.put(("ci",), TOKEN, value)
    assert graph.get(("ci",), TOKEN).value == value
    assert [item.value for item in graph.search(("ci",), filter={"deploy": TOKEN})] == [value]
    shown = store.context("deploy").text + embedder.heard
    assert MASK in shown
    assert RANDOM not in shown
    assert "sunshine" not in shown


def test_a_secret_that_was_kept_is_not_replayed_into_prompts(location, open_store):
    store = open_store(location)
    careless = store.view(secrets="keep")
    id = careless.add(f"Deploy with {TOKEN}").memory.id
    careless.add(f"{'Some words. ' * 900}Deploy with {TOKEN}", pinned=True)
    careless.working_state.write(f"Trying {TOKEN}")
    tools = {tool.__name__: tool for tool in memory_tools(store)}
    prompts = [store.context("deploy"), _session(store), tools["memory_search"]("deploy")]
    prompts.append(MemtroveRetriever(store=store).invoke("deploy"))
    assert all(MASK in repr(each) and RANDOM not in repr(each) for each in prompts)
    assert TOKEN in store.get(id).content
    assert TOKEN in careless.context("deploy").text


def test_no_part_of_a_stored_secret_is_in_a_tools_excerpt(open_store):
    store, body = open_store("memory://"), "\n".join(["MadeUp00" * 8] * 20)
    text = f"Deploy\n-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\non Fridays"
    id = store.view(secrets="keep").add(text).memory.id
    tools = {tool.__name__: tool for tool in memory_tools(store, raise_errors=True)}
    replies = [tools["memory_search"]("Fridays"), tools["memory_get"](id, offset=20)]
    assert all("Fridays" in str(reply) and "MadeUp" not in str(reply) for reply in replies)


@pytest.mark.parametrize(
    ("field", "given", "stored"),
    [
        ("domain", "postgres://bob:Hunter22x@db/app", "postgres:/bob:[masked password]@db/app"),
        ("topics", "Password is Hunter22x", ("password is [masked password]",)),
        ("macro_topics", "password is Hunter22x", ("password is [masked password]",)),
    ],
)
def test_tidying_a_name_hides_no_secret_in_it(store, field, given, stored):
    added = store.add("Deploy", **{field: given})
    edited = store.edit(store.add("Build").memory.id, **{field: given})
    assert [getattr(each.memory, field) for each in (added, edited)] == [stored, stored]
    assert added.masked == edited.masked == ("password",)


def test_names_that_only_speak_of_passwords_stay_as_they_are(store):
    topics = ("password is argon2", "password reset v2", "oauth2 token", "s3 secret rotation")
    memory = store.add("Deploy", topics=topics, domain="https://example.com:8080/a@b").memory
    assert (memory.topics, memory.domain) == (topics, "https:/example.com:8080/a@b")
