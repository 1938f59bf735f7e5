import attrs
import pytest

from memtrove import MemoryStore
from memtrove.backends.memory import open_backend
from memtrove.errors import BackendError, InvalidInput, MemtroveWarning, NotFound
from tests.looking import add_all, everything, ids, kinds, texts

PORTS = [f"The staging database listens on port {port}" for port in (5433, 5434)]


def use(store, memory, times=3):
    for _ in range(times):
        store.feedback(memory.id, "used")


def test_expired_memories_are_retired_and_can_be_restored(store, add, clock):
    memory, _ = add("brief", ephemeral=True), add("lasting")
    clock.advance(days=91)
    assert store.archivist.run().retired == (memory.id,)
    with pytest.raises(NotFound, match="retired"):
        store.get(memory.id)
    store.restore(memory.id)
    assert texts(store.list()) == ["lasting", "brief"]


def test_memories_that_would_collapse_are_merged_into_the_oldest(store, add):
    outdated = add("Caches are off")
    kept = add("The cache is warm", topics="a", confidence=0.5)
    copy = add("cache is warm.", topics="b", supersedes=outdated.id)
    assert store.archivist.run().merged == ((kept.id, copy.id),)
    merged = store.get(kept.id)
    assert (merged.content, merged.topics, merged.confidence) == (kept.content, ("a", "b"), 1)
    assert (merged.sources, store.get(outdated.id).superseded_by) == ((copy.id,), kept.id)
    assert ids(store.list()) == [kept.id, outdated.id]
    last = store.history(copy.id)[-1]
    assert (last.kind, last.detail, last.memory.content) == ("merged", kept.id, copy.content)


def test_different_claims_are_never_merged(store):
    claims = [
        *("tabs over spaces", "spaces over tabs", "port 5433", "port 5434", "C", "C++", "C#"),
        *("Deploy on Friday", "Do not deploy on Friday", "Don't deploy on Friday"),
        *("No, deploy now", "No deploy now", "x != 1", "x = 1", "1.5", "15", "1,5", "-1", "1"),
        *("git add .", "git add", "cd ..", "cd", ".env", "env", "!important", "important"),
    ]
    add_all(store, claims)
    assert store.archivist.run().merged == ()
    assert sorted(texts(store.list())) == sorted(claims)


def test_twins_stay_apart_unless_they_agree_in_all_else_and_may_be_merged(store, add):
    differences = [
        *({"type": "fact"}, {"domain": "d"}, {"metadata": {"a": 1}}, {"visibility": "agent"}),
        *({"occurred_at": "2020-01-01"}, {"ephemeral": True}, {"key": "k"}),
    ]
    both = [{"pinned": True}, {"thread": "t"}]
    both += [{"type": type} for type in ("directive", "skill", "message", "task", "task_done")]
    for n, (first, second) in enumerate([({}, d) for d in differences] + [(b, b) for b in both]):
        add(f"claim {n}", **first)
        add(f"claim {n}.", **second)
    assert store.archivist.run().merged == ()
    assert store.stats().memories == 28


def test_twins_with_more_topics_than_one_memory_holds_stay_apart(store, add):
    for text in ("claim", "claim."):
        add(text, topics=[f"{text}{n}" for n in range(40)])
    assert store.archivist.run().merged == ()


def test_a_confident_memory_used_thrice_or_by_two_agents_becomes_a_doc(store, other, add):
    thrice, by_two, twice = add("thrice", confidence=0.6), add("by two"), add("twice")
    passed_over = add("unsure", confidence=0.59), add("a", type="fact"), add("b", type="skill")
    for memory in (thrice, *passed_over):
        use(store, memory)
    use(store, twice, 2)
    use(store, by_two, 1)
    use(other, by_two, 1)
    assert store.archivist.run().promoted == (thrice.id, by_two.id)
    assert texts(store.list(types="doc")) == ["by two", "thrice"]
    assert kinds(store, thrice.id)[-1] == "promoted"


def test_a_dry_run_reports_exactly_what_the_run_then_does_and_a_second_does_nothing(
    location, open_store, clock
):
    asked = []
    store = open_store(location, synthesizer=lambda _, group: asked.append(group) or "In short")
    memories = add_all(
        store,
        [
            *("uses add up", "uses add up."),
            *("promoted onto a doc", {"content": "promoted onto a doc.", "type": "doc"}),
            *({"content": "elder first", "type": "doc"}, "elder first."),
            *(PORTS[0], f"{PORTS[0]}.", PORTS[1]),
            *("red green blue cyan", "red green blue pink"),
            {"content": "brief", "ephemeral": True},
        ],
    )
    for index, times in ((0, 2), (1, 1), (2, 3), (5, 3)):
        use(store, memories[index], times)
    clock.advance(days=91)
    before, id = everything(store), ids(memories)

    dry = store.archivist.run(dry_run=True)
    assert (everything(store), asked, dry.dry_run) == (before, [], True)
    assert dry.merged == tuple((id[n], id[n + 1]) for n in (0, 2, 4, 6))
    assert (dry.promoted, dry.retired) == ((id[0], id[2]), (id[11],))
    assert dry.proposed == ((id[6], id[8]), (id[9], id[10]))

    real = store.archivist.run()
    assert real == attrs.evolve(dry, dry_run=False, summaries=real.summaries)
    assert ids(store.list(types="doc")) == [id[4], id[2], id[0]]
    assert list(real.summaries) == ids(store.list(types="summary")) != []
    after = everything(store)
    assert not any(attrs.astuple(store.archivist.run()))
    assert everything(store) == after


def test_the_archivist_leaves_what_the_handle_may_not_change(store, other):
    owners = [(other, "agent"), (store.view(project="personal"), "project")]
    for handle, visibility in owners:
        add_all(handle, [{"content": text, "visibility": visibility} for text in ("x y", "x y.")])
    assert store.view(also_reads="personal").archivist.run().merged == ()
    assert [len(handle.archivist.run().merged) for handle, _ in owners] == [1, 1]


def test_consolidate_links_a_summary_to_sources_that_stay(store, add):
    sources = [add("one", topics="a", domain="d"), add("two", topics="b", domain="d")]
    summary = store.archivist.consolidate(ids(sources), "Both")
    assert (summary.type, summary.topics, summary.domain) == ("summary", ("a", "b"), "d")
    assert list(summary.sources) == ids(sources)
    assert list(store.list()) == [summary, *reversed(sources)]


def test_consolidate_needs_known_sources_and_content_or_a_synthesizer(store, task):
    for given, error in ((task.id, InvalidInput), ([], InvalidInput), (["unknown"], NotFound)):
        with pytest.raises(error):
            store.archivist.consolidate(given)


def test_the_synthesizer_is_first_handed_the_directives_of_every_project_read(location, open_store):
    def synthesizer(directives, memories):
        return " ".join(sorted(texts(directives)) + texts(memories))

    store = open_store(location, also_reads="personal", synthesizer=synthesizer)
    for project in ("atlas", "personal", "unread"):
        store.view(project=project).add(project, type="directive")
    sources = add_all(store, ["one", "two"])
    assert store.archivist.consolidate(ids(sources)).content == "atlas personal one two"


@pytest.mark.parametrize("synthesizer", [lambda *_: 1 / 0, lambda *_: ["not text"]])
def test_a_failing_synthesizer_stops_consolidate_but_not_a_run(location, open_store, synthesizer):
    store = open_store(location, synthesizer=synthesizer)
    memories = add_all(store, [*PORTS, "twin", "twin."])
    with pytest.raises(BackendError, match="synthesizer"):
        store.archivist.consolidate(ids(memories))
    with pytest.warns(MemtroveWarning, match="synthesizer"):
        report = store.archivist.run()
    assert (len(report.merged), len(report.proposed), report.summaries) == (1, 1, ())


@pytest.mark.parametrize("answer", [None, " "])
def test_a_synthesizer_may_decline(location, open_store, answer):
    store = open_store(location, synthesizer=lambda *_: answer)
    memories = add_all(store, PORTS)
    assert store.archivist.run().summaries == ()
    with pytest.raises(InvalidInput, match="declined"):
        store.archivist.consolidate(ids(memories))


def test_no_summary_is_stored_of_a_memory_forgotten_while_it_was_written(location, open_store):
    store = open_store(location, synthesizer=lambda _, group: store.forget(group[0].id).content)
    with pytest.raises(NotFound):
        store.archivist.consolidate(ids(add_all(store, PORTS)))
    assert ids(store.list(types="summary")) == []


def test_the_audit_finds_what_deserves_a_look_and_changes_nothing(store, add, task, clock):
    faded, expired = add("Lunch is at noon"), add("brief", type="note", ephemeral=True)
    alike = [add(text, type="note") for text in PORTS]
    assert [finding.kind for finding in store.archivist.audit()] == ["look_alike"]
    clock.advance(days=91)
    before = everything(store)
    assert {f.kind: set(f.memory_ids) for f in store.archivist.audit()} == {
        "expired": {expired.id},
        "faded": {faded.id},
        "stale_task": {task.id},
        "look_alike": set(ids(alike)),
    }
    assert everything(store) == before


def test_look_alikes_are_settled_by_superseding_one(store, add):
    add(PORTS[1], supersedes=add(PORTS[0]).id)
    assert store.archivist.audit() == []


def test_the_audit_notices_an_index_that_does_not_follow_the_storage():
    ours, unrelated = open_backend("memory://"), open_backend("memory://")
    with MemoryStore(ours.storage, unrelated.text_index, ours.vector_index) as store:
        store.add("x")
        assert [finding.kind for finding in store.archivist.audit()] == ["index_drift"]
