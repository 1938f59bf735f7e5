import contextlib
from datetime import timedelta

import pytest

from memtrove.errors import InvalidInput, NotFound
from tests.looking import ids, kinds, texts

CLAIM = {"content": "Logins last 45 minutes", "type": "fact"}


@pytest.fixture
def session(store):
    return store.sessions.activate("fix the login timeout")


@pytest.fixture
def remember(store, session):
    return lambda **given: store.sessions.remember(
        **{"session_id": session.id, "scope": session.scope} | given
    )


def test_activation_brings_context_working_state_and_signals(store, other, task):
    store.working_state.write("Next: the callback")
    other.edit(task.id, signal="planner")
    session = store.sessions.activate("login")
    assert (session.scope, session.closed) == ("project:atlas", False)
    assert ids(session.context.memories) == [signal.memory_id for signal in session.signals]
    assert task.id in session.context.text
    assert session.working_state.content == "Next: the callback"
    assert store.sessions.get(session.id) == session


def test_a_claim_is_created_then_matched_and_its_event_records_the_session(
    store, session, remember, clock
):
    first, again = (remember(**CLAIM, occurred_at="2024-08-26T09:30:00Z") for _ in range(2))
    assert (first.disposition, again.disposition) == ("created", "matched")
    assert (first.memory.type, first.memory.occurred_at.year) == ("fact", 2024)
    assert [(e.id, e.session_id, e.at) for e in store.history(first.memory.id)] == [
        (added.event_id, session.id, clock()) for added in (first, again)
    ]


def test_batch_entries_are_strict_and_succeed_or_fail_one_by_one(store, session, remember):
    outcomes = remember(
        memories=[
            CLAIM,
            {"content": "no type"},
            {"content": "extra key", "type": "fact", "topics": ["a"]},
            {"content": "unverified", "type": "procedure"},
            {"content": "no time", "type": "fact", "occurred_at": "2024-01-01T25:00:00"},
            "not an entry",
            {"content": "Run the linter", "type": "instruction", "occurred_at": None},
            CLAIM,
        ]
    )
    assert [each.index for each in outcomes if each.ok] == [0, 6, 7]
    assert all(isinstance(each.error, InvalidInput) for each in outcomes[1:6])
    assert [memory.type for memory in store.list()] == ["skill", "fact"]
    assert store.history(outcomes[6].data.memory.id)[0].session_id == session.id


@pytest.mark.parametrize(
    ("given", "error"),
    [
        ({}, InvalidInput),
        ({"content": "no type"}, InvalidInput),
        ({"type": "fact"}, InvalidInput),
        ({"memories": []}, InvalidInput),
        ({"memories": CLAIM}, InvalidInput),
        ({"memories": [CLAIM], "content": "both"}, InvalidInput),
        ({"memories": [CLAIM], "type": "fact"}, InvalidInput),
        ({"memories": [CLAIM], "occurred_at": "2024-01-01"}, InvalidInput),
        ({**CLAIM, "scope": "project:other"}, InvalidInput),
        ({**CLAIM, "session_id": "unknown"}, NotFound),
        ({"memories": [CLAIM], "session_id": "unknown"}, NotFound),
        ({**CLAIM, "session_id": None}, InvalidInput),
    ],
)
def test_remember_needs_one_form_a_known_session_and_its_scope(store, remember, given, error):
    with pytest.raises(error):
        remember(**given)
    assert ids(store.list()) == []


def test_a_session_is_its_agents_and_its_projects(store, other, session):
    for handle in (other, store.view(project="other", also_reads="atlas")):
        with pytest.raises(NotFound):
            handle.sessions.get(session.id)


def test_a_session_goes_on_after_the_store_is_opened_again(shared_location, open_store):
    with open_store(shared_location) as first:
        id = first.sessions.activate("deploy").id
    session = open_store(shared_location).sessions.get(id)
    assert session.commit("success", True, ["build"]).type == "procedure"


@pytest.mark.parametrize(
    ("outcome", "verified", "steps", "type"),
    [
        ("success", True, ["raise it", "test it"], "procedure"),
        ("failure", False, ["raise it", "test it"], "warning"),
        ("success", False, ["raise it"], None),
        ("partial", True, ["raise it"], None),
        ("success", True, [], None),
        ("failure", True, [], None),
    ],
)
def test_commit_keeps_verified_successes_and_failures(
    store, session, outcome, verified, steps, type
):
    kept = session.commit(outcome, verified=verified, steps=steps)
    assert list(store.list()) == ([kept] if type else [])
    assert store.sessions.get(session.id).closed
    if type:
        assert kept.type == type
        assert kept.content.endswith("fix the login timeout\n1. raise it\n2. test it")


def test_a_committed_session_takes_nothing_more(store, session, remember, task):
    session.commit("success")
    for call in (
        lambda: remember(**CLAIM),
        lambda: remember(memories=[CLAIM]),
        lambda: store.feedback(task.id, "used", session_id=session.id),
        lambda: session.commit("failure", steps="x"),
    ):
        with pytest.raises(InvalidInput, match="committed"):
            call()
    assert list(store.list()) == [task]


@pytest.mark.parametrize(
    ("options", "hours"), [({}, 24), ({"session_idle": timedelta(hours=2)}, 2)]
)
def test_a_session_closes_when_it_has_been_idle(location, open_store, clock, options, hours):
    store = open_store(location, **options)
    session = store.sessions.activate("x")
    for _ in range(2):
        clock.advance(hours=hours, seconds=-1)
        store.sessions.remember(session_id=session.id, scope=session.scope, **CLAIM)
    clock.advance(hours=hours)
    with pytest.raises(InvalidInput, match="idle"):
        session.commit("success")
    assert texts(store.list()) == [CLAIM["content"]]


@pytest.mark.parametrize("verdict", ["used", "irrelevant", "stale"])
def test_within_a_session_repeated_feedback_counts_once(store, session, add, verdict):
    memory = add("x")
    for session_id in (session.id, session.id, store.sessions.activate("another").id, None):
        store.feedback(memory.id, verdict, session_id=session_id)
    assert kinds(store, memory.id) == ["created", *3 * [verdict]]


def test_the_archivist_deletes_sessions_that_closed_over_thirty_days_ago(store, other, clock):
    elsewhere = store.view(project="other")
    handles = {"committed": store, "coder's": other, "idle": store, "elsewhere": elsewhere}
    sessions = {name: handle.sessions.activate("a task") for name, handle in handles.items()}
    for name in "committed", "coder's", "elsewhere":
        sessions[name].commit("success")

    def left_after_a_run(**options):
        store.archivist.run(**options)
        left = set()
        for name, handle in handles.items():
            with contextlib.suppress(NotFound):
                handle.sessions.get(sessions[name].id)
                left.add(name)
        return left

    clock.advance(days=30)
    assert left_after_a_run() == handles.keys()
    clock.advance(seconds=1)
    assert left_after_a_run(dry_run=True) == handles.keys()
    assert left_after_a_run() == {"idle", "elsewhere"}
    clock.advance(days=1)
    assert left_after_a_run() == {"elsewhere"}


def test_the_archivist_spares_an_old_session_that_is_still_open(location, open_store, clock):
    store = open_store(location, session_idle=timedelta.max)
    session = store.sessions.activate("a long task")
    clock.advance(days=400)
    store.archivist.run()
    assert not store.sessions.get(session.id).closed


def test_a_briefing_has_a_floor_that_a_session_can_lift(store, add):
    shed = add("The garden shed is locked")
    assert store.sessions.activate("fix the login").context.memories == []
    session = store.sessions.activate("fix the login", min_relevance=0)
    assert session.context.memories == store.sessions.get(session.id).context.memories == [shed]
