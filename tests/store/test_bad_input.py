import functools
import inspect
from datetime import UTC, datetime

import pytest

from memtrove import Limits, MemoryStore
from memtrove.backends.memory import open_backend
from memtrove.errors import Conflict, InvalidInput, MemtroveWarning, NotFound
from memtrove.memories.edits import Changes
from tests.looking import everything

NEVER_RIGHT = [object(), b"bytes", [object()], {1: object()}, 1j]
SOMETIMES_RIGHT = [
    *(None, True, -1, 0, 1.5, float("nan"), 10**5000, "", "text", "\ud800", [], {}, [None], [[]]),
    *([10**5000], (0, None), (None, "text"), {"text": 1}, datetime.max.replace(tzinfo=UTC), len),
]


def nested(levels):
    return functools.reduce(lambda inner, _: {"a": inner}, range(levels), 1)


def verbs(store, id):
    """Each verb, with arguments that it accepts."""
    session = store.sessions.activate("x")
    opened = {"session_id": session.id, "scope": session.scope}
    return [
        *((verb, {"id": id}) for verb in (store.get, store.history, store.strength, store.similar)),
        *((verb, {"query": "x"}) for verb in (store.search, store.recall, store.context)),
        *((verb, {}) for verb in (store.list, store.view, store.reindex, store.archivist.run)),
        (store.for_user, {"id": "ada"}),
        (store.projects, {}),
        (store.profile, {}),
        (store.remove_from_profile, {"id": id}),
        (store.set_language, {"language": None}),
        (store.set_timezone, {"timezone": None}),
        (store.timezone, {}),
        (store.add_messages, {"messages": [], "thread": "t"}),
        (store.add, {"content": "x"}),
        (store.edit, {"id": id}),
        (store.feedback, {"id": id, "verdict": "stale"}),
        (store.get, {"key": "k"}),
        (store.forget, {"id": id}),
        (store.restore, {"id": id}),
        (lambda id: store.purge(id), {"id": id}),
        (store.view(agent=None).purge_project, {"project": "atlas"}),
        (lambda signal: store.inbox.ack(signal), {"signal": id}),
        (store.working_state.write, {"content": "x"}),
        (store.archivist.consolidate, {"ids": [id], "content": "x"}),
        (store.sessions.activate, {"task": "x"}),
        (store.sessions.get, {"id": session.id}),
        (store.sessions.remember, {**opened, "content": "x", "type": "fact"}),
        (session.commit, {"outcome": "success"}),
    ]


def escapes(verb, good, values, *, allowed):
    """Each argument of *verb* and value for which it ends in a way that is not *allowed*."""
    names = list(inspect.signature(verb).parameters)
    if "changes" in names:
        names[-1:] = Changes.__annotations__
    for name in names:
        for index, value in enumerate(values):
            try:
                result = verb(**good | {name: value})
                if isinstance(result, MemoryStore):
                    result.close()
                ending = None
            except Exception as error:
                ending = type(error)
            if ending not in allowed:
                yield verb.__name__, name, index, ending


def test_a_wrong_typed_argument_to_any_verb_is_invalid_input_and_changes_nothing(store, task):
    calls, before = verbs(store, task.id), everything(store)
    calls.append((store.backup, {}))
    assert [e for call in calls for e in escapes(*call, NEVER_RIGHT, allowed={InvalidInput})] == []
    assert everything(store) == before


def test_an_odd_argument_to_any_verb_is_taken_or_refused_in_our_terms(store, task):
    allowed = {None, InvalidInput, NotFound, Conflict, MemtroveWarning}
    calls = [call for call in verbs(store, task.id) if call[0] != store.reindex]
    found = [e for call in calls for e in escapes(*call, SOMETIMES_RIGHT, allowed=allowed)]
    assert found == []


def test_a_wrong_typed_option_is_invalid_input():
    parts = open_backend("memory://")
    roles = {name: getattr(parts, name) for name in ("storage", "text_index", "vector_index")}
    for call in (
        (MemoryStore.open, {"location": "memory://", "embedder": None}),
        (MemoryStore, roles),
    ):
        assert list(escapes(*call, NEVER_RIGHT, allowed={InvalidInput})) == []


@pytest.mark.parametrize("items", [None, 5, "text", {"content": "x"}])
def test_add_many_takes_only_a_list(store, items):
    with pytest.raises(InvalidInput, match="items"):
        store.add_many(items)


def test_bad_values_are_refused_by_name_before_any_work(store, embedder):
    refused = {
        "content": ["", " \n", "a\0b", "a\ud800", "x" * 200_001],
        "confidence": [-0.01, 1.01, float("nan"), "1", True],
        "topics": [[f"t{n}" for n in range(65)], "x" * 129, [""]],
        "macro_topics": [["a", "b", "c", "d"]],
        "metadata": [nested(33), {"a": "x" * 2**22}, {"a": float("inf")}, {"a": {1, 2}}, [1]],
        "occurred_at": [datetime.fromisoformat("2025-01-01T00:00"), "2025-01-01T25:00", "May"],
        "expires_at": ["2025-02-30", "soon", 90],
        "visibility": ["public"],
        "key": [""],
    }
    for field, values in refused.items():
        for value in values:
            with pytest.raises(InvalidInput, match=field):
                store.add(**{"content": "x", field: value})
    for field, value in (
        *(("query", " "), ("query", "x" * 10_001), ("limit", 0), ("limit", 1001)),
        *(("offset", -1), ("mode", "fuzzy"), ("types", "facts"), ("since", "2025-01-01T25:00")),
    ):
        with pytest.raises(InvalidInput, match=field):
            store.search(**{"query": "x", field: value})
    assert (embedder.calls, store.stats().memories) == ([], 0)


def test_input_right_at_the_limits_is_taken(store):
    topics = [f"{n:x>128}" for n in range(64)]
    memory = store.add("word " * 40_000, topics=topics, metadata=nested(32)).memory
    assert store.search("word " * 2000, limit=1000, topics=topics).hits[0].memory == memory


def test_limits_can_be_set(location, open_store):
    store = open_store(location, limits=Limits(content=12, output=2000))
    task = store.add("- [ ] step", type="task").memory
    with pytest.raises(InvalidInput, match="limit is 12"):
        store.edit(task.id, add_steps="more")


def test_invalid_input_is_a_value_error(store):
    with pytest.raises(ValueError, match="id or a key"):
        store.get()
