import unicodedata
from datetime import UTC, date, datetime, timedelta, timezone

import attrs
import pytest

from memtrove import NewMemory
from memtrove.errors import InvalidInput, NotFound
from tests.looking import ids, kinds, texts


def test_every_field_comes_back_as_given(store, clock):
    fields = {
        "type": "decision",
        "topics": ("auth", "api"),
        "macro_topics": ("platform",),
        "domain": "Acme/billing",
        "visibility": "agent",
        "confidence": 0.5,
        "author": "Ada",
        "thread": "design",
        "occurred_at": datetime(2020, 2, 3, 4, 5, 6, 7, UTC),
        "expires_at": datetime(2030, 1, 1, tzinfo=UTC),
        "pinned": True,
        "key": "login",
        "metadata": {"a": [1, 1.0, True, None, {"é": "\0"}], "": 2**70},
    }
    added = store.add("  Use **PKCE**\r\n", **fields)
    memory = store.get(added.memory.id)
    assert memory == added.memory
    assert repr(memory.metadata) == repr(fields["metadata"])
    assert {name: getattr(memory, name) for name in fields} == fields
    assert memory.content == "  Use **PKCE**\r\n"
    assert (memory.project, memory.agent, memory.version) == ("atlas", "planner", 1)
    assert memory.created_at == memory.updated_at == memory.confirmed_at == clock() == store.now()
    assert (added.disposition, added.event_id) == ("created", store.history(memory.id)[0].id)


def test_the_defaults_are_a_shared_certain_memory_by_the_handles_agent(add):
    m = add("plain")
    assert (m.type, m.visibility, m.confidence, m.author) == ("memory", "project", 1, "planner")
    assert (m.expires_at, m.status, m.steps, m.superseded_by) == (None, None, (), None)


def test_a_caller_cannot_reach_into_the_store(store, add):
    metadata = {"tags": ["a"]}
    memory = add("x", metadata=metadata)
    metadata["tags"].append("b")
    store.get(memory.id).metadata["tags"].append("c")
    assert store.get(memory.id).metadata == {"tags": ["a"]}
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        memory.content = "y"


@pytest.mark.parametrize("field", ["topics", "macro_topics"])
def test_topics_are_lower_cased_in_order_without_repeats(add, field):
    assert getattr(add("x", **{field: ["Zed", " api", "ZED"]}), field) == ("zed", "api")
    assert getattr(add("y", **{field: "Auth"}), field) == ("auth",)


def test_topics_are_prefixed_to_what_is_indexed_and_embedded(store, add, embedder):
    memory = add("Rotate monthly", topics="keys", macro_topics="security")
    assert embedder.calls == [("document", ["security, keys: Rotate monthly"])]
    assert ids(store.search("security", mode="keyword")) == [memory.id]


def test_occurred_at_is_stored_in_utc_and_never_changes_write_order(store, add, clock):
    first = add("first", occurred_at="2024-06-01T09:30:00+02:00")
    second = add("second", occurred_at=datetime(1999, 1, 1, tzinfo=timezone(timedelta(hours=-5))))
    assert first.occurred_at.isoformat() == "2024-06-01T07:30:00+00:00"
    assert second.created_at == clock()
    assert texts(store.list()) == ["second", "first"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Sort with ls -s", "Sort with ls -S"),
        ("It draws 5 mW", "It draws 5 MW"),
        ("for x in xs:\n  f(x)\n  g()", "for x in xs:\n  f(x)\ng()"),
        ("Separate by a\ttab", "Separate by a tab"),
        ("Polish is hard", "polish is hard"),
        ("The user table is big", "The User table is big"),
        ("Tests pass.", "Tests pass?"),
        ("Let's eat, Sam", "Let's eat Sam"),
        ("It maps to ℝ", "It maps to R"),
        ("It is 10²", "It is 102"),
    ],
)
def test_different_texts_are_not_matched_folded_or_merged(store, first, second):
    assert [store.add(text).disposition for text in (first, second)] == ["created", "created"]
    assert store.archivist.run().merged == ()
    assert sorted(texts(store.search(first))) == sorted([first, second])
    assert len(store.context(first, min_relevance=0).memories) == 2


def test_the_same_words_on_two_days_are_two_hits(store, add):
    for day in ("2024-03-01", "2024-04-01"):
        add("The boiler was serviced", occurred_at=day)
    assert len(store.search("boiler").hits) == 2


def test_a_long_run_of_combining_marks_is_normalised_in_pieces(store, monkeypatch):
    lengths, normalize = [], unicodedata.normalize
    monkeypatch.setattr(
        unicodedata,
        "normalize",
        lambda form, text: lengths.append(len(text)) or normalize(form, text),
    )
    text = "a" + "\u0301\u0323" * 5_000
    assert [store.for_user(text).add(text).disposition for _ in range(2)] == ["created", "matched"]
    assert max(lengths) < 1_000


@pytest.mark.parametrize("again", [" Café opens at 9\n", "Cafe\u0301 opens at ９"])
def test_the_same_text_in_another_form_is_matched(store, add, again):
    first = add("Café opens at 9")
    added = store.add(again)
    assert (added.disposition, added.memory.id) == ("matched", first.id)
    assert texts(store.list()) == ["Café opens at 9"]
    assert kinds(store, first.id) == ["created", "matched"]


def test_a_match_gains_topics_expiry_confidence_and_pin_and_is_reinforced(add, clock):
    add("x", topics="a", macro_topics="m", confidence=0.4, expires_at="2025-03-01")
    clock.advance(days=9)
    add("x", topics="b", macro_topics="n", confidence=0.9, expires_at="2025-06-01", pinned=True)
    m = add("x", confidence=0.1, expires_at="2025-02-01")
    assert (m.topics, m.macro_topics, m.confidence, m.pinned) == (("a", "b"), ("m", "n"), 0.9, True)
    assert (m.expires_at.date(), m.confirmed_at) == (date(2025, 6, 2), clock())
    assert add("x").expires_at is None


def test_macro_topics_that_a_match_has_no_room_for_become_topics(add):
    add("x", macro_topics=["a", "b", "c"])
    memory = add("x", macro_topics="d")
    assert (memory.macro_topics, memory.topics) == (("a", "b", "c"), ("d",))


def test_a_match_needs_the_same_circumstances(store):
    variants = [
        {},
        {"type": "fact"},
        {"visibility": "agent"},
        {"domain": "acme"},
        {"metadata": {"n": 1}},
        {"metadata": {"n": True}},
        {"occurred_at": "2020-01-01T00:00:00Z"},
    ]
    for expected in ("created", "matched"):
        assert {store.add("x", **each).disposition for each in variants} == {expected}
    assert store.view(agent="coder").add("x", visibility="agent").disposition == "created"
    assert store.view(project="other").add("x").disposition == "created"
    assert store.view(agent="coder").add("x", author="Ada").disposition == "matched"


def test_tasks_keys_thread_members_and_successors_are_never_matched(store, add):
    old = add("old")
    variants = [{}, {"key": "a"}, {"key": "b"}]
    variants += 2 * [{"type": "task"}, {"thread": "t"}, {"supersedes": old.id}]
    assert {store.add("x", **each).disposition for each in variants} == {"created"}


def test_only_a_live_unsuperseded_memory_is_matched(store, add, clock):
    store.forget(add("forgotten").id)
    add("expired", ephemeral=True)
    add("newer", supersedes=add("superseded").id)
    clock.advance(days=91)
    for text in ("forgotten", "expired", "superseded"):
        assert store.add(text).disposition == "created"


def test_similarity_never_merges_but_similar_lists_the_look_alike(store, add):
    one, two = (add(f"The staging database listens on port {port}") for port in (5433, 5434))
    add("Lunch is at noon")
    assert store.add("10²").memory.id != store.add("102").memory.id
    assert ids(store.similar(one.id)) == [two.id]
    assert store.similar(add("?!").id) == []


def test_a_key_added_again_replaces_the_memory(store, add, clock):
    first = add("Tabs", key="style", topics="old", pinned=True)
    clock.advance(days=1)
    added = store.add("Spaces", key="style")
    m = added.memory
    assert (added.disposition, m.id, m.version) == ("updated", first.id, 2)
    assert (m.topics, m.pinned, m.created_at) == ((), False, first.created_at)
    assert store.get(key="style") == m
    assert texts(store.history(m.id)) == ["Tabs", "Spaces"]
    assert ids(store.search("tabs", mode="keyword")) == []


def test_a_key_is_unique_for_a_project_visibility_and_owner(store, other, add):
    add("shared", key="k")
    add("mine", key="k", visibility="agent")
    assert (store.get(key="k").content, other.get(key="k").content) == ("mine", "shared")
    with pytest.raises(NotFound):
        store.view(project="other").get(key="k")


def test_a_forgotten_key_comes_back_when_it_is_added_again(store, add):
    first = store.forget(add("one", key="k").id)
    with pytest.raises(NotFound):
        store.get(key="k")
    assert add("two", key="k").id == store.get(key="k").id == first.id


def test_a_private_memory_needs_an_agent(store):
    with pytest.raises(InvalidInput, match="agent"):
        store.view(agent=None).add("x", visibility="agent")


def test_add_many_gives_each_item_its_own_outcome_in_order(store, embedder):
    outcomes = store.add_many(
        [
            {"content": "one"},
            {"content": " "},
            NewMemory("two", key="k"),
            {"content": "three", "tpoics": "a"},
            {"content": "one\n"},
            {"content": "four", "supersedes": "nobody"},
            "five",
            {"content": "six", "key": "k"},
        ]
    )
    assert [each.index for each in outcomes] == list(range(8))
    assert [o.data.disposition if o.ok else type(o.error) for o in outcomes] == [
        *("created", InvalidInput, "created", InvalidInput),
        *("matched", NotFound, InvalidInput, "updated"),
    ]
    assert "did you mean 'topics'" in str(outcomes[3].error)
    assert texts(store.list()) == ["six", "one"]
    assert embedder.calls == [("document", ["one", "six"])]


def test_list_is_lazy_complete_and_newest_first(store):
    outcomes = store.add_many({"content": f"n{n}", "type": "task_done"} for n in range(600))
    listing = store.list()
    first = next(listing)
    store.add("written while the list is read")
    assert ids([first, *listing]) == [each.data.memory.id for each in reversed(outcomes)]
    assert [each.index for each in outcomes] == list(range(600))
