from datetime import timedelta

import pytest

from memtrove.errors import InvalidInput


def counts(entries):
    return [(each.name, each.memories) for each in entries]


def test_projects_are_the_handles_own_and_those_below(store, clock):
    assert [(p.name, p.memories, p.last_activity) for p in store.projects()] == [("atlas", 0, None)]
    for name in "atlas2", "atlas/\U0010ffffx", "zebra":
        store.view(project=name).add("Tea")
    store.for_user("a/b%2F").add("Tea")
    clock.advance(timedelta(days=1))
    store.for_user("a/b%2F").add("Coffee")
    _, user, odd = store.projects()
    assert (user.name, user.user, user.memories) == ("atlas/users/a%2Fb%252F", "a/b%2F", 2)
    assert user.last_activity == clock()
    assert (odd.name, odd.user) == ("atlas/\U0010ffffx", None)
    assert counts(store.for_user("a").projects()) == [("atlas/users/a", 0)]
    names = [each.name for each in store.projects(whole_store=True)]
    assert names == [user.name, odd.name, "atlas2", "zebra"]


def test_only_live_and_visible_memories_count(store, other):
    user = store.for_user("ada")
    user.forget(user.add("Forgotten").memory.id)
    user.add("Expired", expires_at="2001-01-01")
    other.for_user("ada").add("The coder's", visibility="agent")
    _, unseen = store.projects()
    assert (unseen.memories, unseen.last_activity, unseen.agents) == (0, None, ())
    user.add("The planner's", visibility="agent")
    assert (store.projects()[1].memories, store.projects()[1].agents) == (1, ("planner",))
    (whole,) = store.projects(whole_store=True)
    assert (whole.memories, whole.agents) == (2, ("coder", "planner"))
    user.view(agent=None).purge_project(user.project)
    assert store.projects(whole_store=True) == []


def test_threads_come_most_recently_active_first(store, other, clock):
    start = clock()
    for name in "old", "new", "old", "new":
        store.add("Tea", thread=name)
    clock.advance(timedelta(hours=1))
    store.add("Mine", thread="new", visibility="agent")
    store.add("No thread")
    store.forget(store.add("Forgotten", thread="old").memory.id)
    other.add("The coder's", thread="private", visibility="agent")
    store.view(project="handbook").add("Elsewhere", thread="old")
    threads = store.view(also_reads="handbook").threads()
    assert counts(threads) == [("new", 3), ("old", 2)]
    assert [each.last_activity for each in threads] == [clock(), start]


def test_a_list_can_start_with_the_oldest(store):
    store.add_many({"content": f"Turn {n}", "thread": "ab"[n % 8 == 0]} for n in range(300))
    assert list(store.list(thread="a", order="oldest")) == list(store.list(thread="a"))[::-1]
    assert next(store.list(order="oldest")).content == "Turn 0"
    with pytest.raises(InvalidInput, match="order must be one of newest, oldest"):
        store.list(order="random")


def test_a_list_can_show_the_expired(store, add, clock):
    first, second = (add(text, expires_at=clock() + timedelta(days=1)) for text in ("One", "Two"))
    add("Lasting")
    assert list(store.list(expired=True)) == []
    clock.advance(timedelta(days=1))
    assert list(store.list(expired=True)) == [second, first]
    assert list(store.list(expired=True, order="oldest")) == [first, second]
