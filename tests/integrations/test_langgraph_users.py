"""MemtroveStore with a project for each user, and with scores from 0 to 1."""

import pytest
from langgraph.store.base import PutOp

from memtrove.errors import InvalidInput
from memtrove.integrations.langgraph import MemtroveStore

NAMESPACES = [
    ("settings",),
    ("users",),
    ("users", "a"),
    ("users", "a", "notes"),
    ("users", "a/b", "notes"),
    ("users", "b", "files"),
]


def fill(items, clock):
    for namespace in NAMESPACES:
        clock.advance(seconds=1)
        items.put(namespace, "k", {"text": f"tea of {'-'.join(namespace)}"})
    return items


@pytest.mark.parametrize("pattern", [("users", "{user}"), ("{user}",), ["*", "{user}", "notes"]])
def test_it_answers_as_a_store_without_users_does(store, clock, pattern):
    plain = fill(MemtroveStore(store.view(project="plain")), clock)
    mapped = fill(MemtroveStore(store, per_user=pattern), clock)

    def answers(items, prefix):
        got = items.get(prefix, "k")
        return (
            got and got.value,
            [item.namespace for item in items.search(prefix)],
            [item.namespace for item in items.search(prefix, offset=1, limit=2)],
            sorted(item.namespace for item in items.search(prefix, query="tea")),
            items.list_namespaces(prefix=prefix),
            items.list_namespaces(prefix=prefix, max_depth=2, offset=1),
        )

    for prefix in [(), ("nobody",), *NAMESPACES]:
        assert answers(mapped, prefix) == answers(plain, prefix)


def test_purging_a_users_project_erases_their_items_alone(store, clock):
    items = fill(MemtroveStore(store, per_user=("users", "{user}")), clock)
    items.delete(("users", "a"), "k")
    user = store.for_user("a").view(agent=None)
    assert len(user.purge_project(user.project).erased) == 2
    assert items.list_namespaces() == [each for each in NAMESPACES if each[1:2] != ("a",)]


def test_a_batch_for_several_users_keeps_its_order(store):
    items = MemtroveStore(store, per_user=("{user}",))
    items.batch(PutOp((user,), "k", {"n": n}) for n, user in enumerate("abab"))
    assert [items.get((user,), "k").value["n"] for user in "ab"] == [2, 3]
    assert [len(list(store.for_user(user).list())) for user in "ab"] == [1, 1]


def test_reads_refresh_a_users_items(store, clock):
    items = MemtroveStore(store, per_user=("{user}",))
    items.batch(PutOp((user,), "k", {}, ttl=2) for user in "ab")
    for _ in range(3):
        clock.advance(minutes=1)
        assert len(items.search(())) == 2


def test_a_blank_user_is_refused(store):
    with pytest.raises(InvalidInput, match="user id"):
        MemtroveStore(store, per_user=("users", "{user}")).put(("users", " "), "k", {})


@pytest.mark.parametrize("pattern", ["{user}", (), ("users",), ("{user}", "{user}"), (1, "{user}")])
def test_a_pattern_must_name_the_user_once(store, pattern):
    with pytest.raises(InvalidInput, match="per_user"):
        MemtroveStore(store, per_user=pattern)


def test_relevance_scores_fall_from_one_to_zero_and_tell_a_miss(store):
    items = MemtroveStore(store, index=["text"], relevance_scores=True)
    texts = ["I like green tea", "Tea is at four", *(f"Parcel number {n}" for n in range(30))]
    items.batch(PutOp(("u",), text, {"text": text}) for text in texts)
    found = items.search(("u",), query="green tea", limit=50)
    scores = [item.score for item in found]
    assert found[0].key == "I like green tea"
    assert scores == sorted(scores, reverse=True)
    assert 1 >= scores[0] > 0.5 > scores[-1] >= 0
    assert all(item.score < scores[0] / 2 for item in items.search(("u",), query="volcano"))
