import pytest

from memtrove.errors import BackendError, InvalidInput, NotFound
from tests.looking import add_all, everything, ids, texts

READS = {
    "get": lambda store, id: store.get(id),
    "history": lambda store, id: store.history(id),
    "similar": lambda store, id: store.similar(id),
    "strength": lambda store, id: store.strength(id),
}
CHANGES = {
    "edit": lambda store, id: store.edit(id, pinned=True),
    "signal": lambda store, id: store.edit(id, signal="coder"),
    "feedback": lambda store, id: store.feedback(id, "used"),
    "forget": lambda store, id: store.forget(id),
    "restore": lambda store, id: store.restore(id),
    "purge": lambda store, id: store.purge(id),
    "supersede": lambda store, id: store.add("x", supersedes=id),
}
OUTSIDERS = {
    "another agent": ({"agent": "coder"}, "agent"),
    "no agent": ({"agent": None}, "agent"),
    "another project": ({"project": "other"}, "project"),
    "the same agent elsewhere": ({"project": "other"}, "agent"),
    "a reader of the project": ({"project": "p", "agent": "coder", "also_reads": "atlas"}, "agent"),
}


@pytest.mark.parametrize(("view", "visibility"), OUTSIDERS.values(), ids=OUTSIDERS)
def test_an_invisible_id_looks_like_an_unknown_one(store, add, view, visibility):
    live, forgotten = (add(text, visibility=visibility).id for text in ("live", "forgotten"))
    store.forget(forgotten)
    before, outsider = everything(store), store.view(**view)
    for verb in (
        *READS.values(),
        *CHANGES.values(),
        lambda s, id: s.archivist.consolidate(id, "x"),
    ):
        messages = set()
        for id in (live, forgotten, "unknown"):
            with pytest.raises(NotFound) as caught:
                verb(outsider, id)
            messages.add(str(caught.value).replace(id, "ID"))
        assert len(messages) == 1
    assert everything(store) == before


def test_private_memories_change_nothing_that_another_agent_can_see(store, other, add, clock):
    port = add("The database port is 5433", domain="acme/tax")
    skill = add("Query the database by hand", type="skill", topics="db")
    add("database notes", key="k")
    clock.advance(days=200)

    def seen():
        return [
            everything(other),
            *(other.search("database port", mode=m) for m in ("hybrid", "keyword", "semantic")),
            other.search("database", domain="tax"),
            list(other.list(domain="tax")),
            other.get(key="k"),
            other.similar(port.id),
            other.context("database port"),
            other.archivist.audit(),
            other.archivist.run(dry_run=True),
            other.inbox.list(),
        ]

    before = seen()
    private = [
        {"content": "The database port is 5433", "domain": "acme/tax"},
        {"content": "the database port is 5433!", "domain": "tax/secret", "pinned": True},
        {"content": "The database port is 5434", "supersedes": port.id},
        {"content": "Never query the database", "type": "directive", "topics": "db"},
        {"content": "database secret", "key": "k"},
        {"content": "expired database", "expires_at": "2020-01-01"},
        {"content": "database task", "type": "task"},
    ]
    mine = add_all(store, [{**each, "visibility": "agent"} for each in private])
    store.edit(mine[-1].id, output="A database finding")
    store.archivist.consolidate([port.id, mine[2].id], "The database port moved")
    assert store.get(port.id).superseded_by == mine[2].id
    assert store.get(skill.id).superseded_by == mine[3].id
    assert seen() == before
    assert ids(before[5]) == [port.id]


def test_private_text_never_flows_into_a_shared_summary(location, open_store):
    store = open_store(location, synthesizer=lambda rules, group: " ".join(texts(rules + group)))
    store.add("secret rule", type="directive", visibility="agent")
    add_all(store, [f"The database port is {port}" for port in (1, 2)])
    secrets = [f"The database port is secret {n}" for n in (3, 4)]
    add_all(store, [{"content": text, "visibility": "agent"} for text in secrets])
    summaries = [store.get(id) for id in store.archivist.run().summaries]
    assert [("secret" in m.content, m.visibility) for m in summaries] == [
        (False, "project"),
        (True, "agent"),
    ]


def test_author_grants_nothing(other, add):
    add("secret", visibility="agent", author="coder")
    assert ids(other.list(author="coder")) == []


def test_names_that_look_alike_are_different_tenants(store):
    tenants = [("a", "b/c"), ("a/b", "c"), ("A", "b/c"), ("a ", "b/c"), ("%", "_"), ("a", "B/c")]
    views = [store.view(project=project, agent=agent) for project, agent in tenants]
    own = [view.add("secret", visibility="agent", key="k").memory.id for view in views]
    assert [ids(view.search("secret")) for view in views] == [[id] for id in own]


def test_also_reads_reads_and_searches_but_cannot_change(store):
    personal = store.view(project="personal")
    theirs = personal.add("Answer briefly", type="directive", key="tone").memory
    reader, before = store.view(also_reads=["personal"]), everything(personal)
    for verb in READS.values():
        assert verb(reader, theirs.id) == verb(personal, theirs.id)
    for found in (reader.list(), reader.search("briefly"), reader.context("x").memories):
        assert ids(found) == [theirs.id]
    for verb in CHANGES.values():
        with pytest.raises(InvalidInput, match="only reads"):
            verb(reader, theirs.id)
    assert reader.get(key="tone") == theirs
    ours = reader.add("Answer briefly", type="directive", key="tone")
    assert (ours.disposition, reader.get(key="tone").project) == ("created", "atlas")
    assert everything(personal) == before


def test_a_view_inherits_what_it_is_not_given(store):
    view = store.view(also_reads="personal").view(project="other")
    assert (view.project, view.agent, view.also_reads) == ("other", "planner", ("personal",))
    bare = view.view(agent=None, also_reads=())
    assert (bare.project, bare.agent, bare.also_reads) == ("other", None, ())


def test_closing_a_view_leaves_the_store_but_closing_the_store_closes_its_views(store, other):
    with store.view() as view:
        view.add("x")
    assert texts(other.list()) == ["x"]
    store.close()
    for closed in (view, store, other):
        with pytest.raises(BackendError, match="closed"):
            closed.search("x")
        with pytest.raises(BackendError, match="closed"), closed:
            pass
