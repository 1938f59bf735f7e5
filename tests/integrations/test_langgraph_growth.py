"""What LangGraph's reads cost: in history, and in the records that they load."""

import pytest
from langgraph.store.base import PutOp

from memtrove.backends.sqlite.storage import SqliteStorage
from memtrove.integrations.langgraph import MemtroveStore

NS = ("users", "ada")


@pytest.fixture
def cost_of(monkeypatch):
    """Gives a call's result, and how many records it loaded from the storage."""
    loaded, records = [], SqliteStorage.records

    def counting(*args, **options):
        loaded.extend(found := records(*args, **options))
        return found

    def cost_of(call):
        loaded.clear()
        return call(), len(loaded)

    monkeypatch.setattr(SqliteStorage, "records", counting)
    return cost_of


@pytest.fixture
def counted(open_store, tmp_path):
    return MemtroveStore(open_store(tmp_path, embedder=None), index=["text"])


def test_reads_add_nothing_to_the_history(store, clock):
    items = MemtroveStore(store, ttl={"default_ttl": 60})
    items.put(NS, "k", {"text": "tea"})
    for _ in range(3):
        clock.advance(minutes=59)
        assert items.get(NS, "k")
        clock.advance(minutes=59)
        assert items.search(NS, query="tea")
    (memory,) = store.list()
    assert [event.kind for event in store.history(memory.id)] == ["created"]


def test_frequent_reads_seldom_write_and_never_shorten_a_life(store, clock):
    items = MemtroveStore(store, ttl={"default_ttl": 24 * 60})
    items.put(NS, "k", {})
    for _ in range(50):
        clock.advance(seconds=1)
        items.get(NS, "k")
    assert next(store.list()).version == 2
    clock.advance(days=1, seconds=-1)
    assert items.get(NS, "k", refresh_ttl=False)
    clock.advance(seconds=61)
    assert not items.get(NS, "k")


def test_a_rare_range_reads_each_item_about_once(cost_of, counted):
    counted.batch(PutOp(NS, str(n), {"text": f"tea {n}", "n": n}) for n in range(900))
    found, cost = cost_of(lambda: counted.search(NS, query="tea", filter={"n": {"$lt": 3}}))
    assert sorted(item.key for item in found) == ["0", "1", "2"]
    assert cost < 1_100


def test_pages_of_a_range_fit_together(store):
    items = MemtroveStore(store, index=["text"])
    items.batch(PutOp(NS, str(n), {"text": f"tea {n % 40}", "n": n}) for n in range(120))

    def search(**window):
        return items.search(NS, query="tea", filter={"n": {"$gte": 70}}, **window)

    whole = search(limit=99)
    assert sorted(int(item.key) for item in whole) == list(range(70, 120))
    assert [item for n in range(0, 60, 12) for item in search(limit=12, offset=n)] == whole


def test_the_first_listing_does_not_read_the_items(cost_of, counted):
    counted.batch(PutOp(("users", "abc"[n % 3]), str(n), {}) for n in range(900))
    counted.put(("users", "d"), "k", {})
    found, cost = cost_of(counted.list_namespaces)
    assert found == [("users", name) for name in "abcd"]
    assert cost < 20


def test_an_emptied_namespace_costs_nothing_for_those_below_it(cost_of, counted):
    counted.batch(PutOp(("users",), key, {}) for key in "12")
    counted.batch(PutOp(NS, str(n), {}) for n in range(900))
    for key, left in ("2", [("users",), NS]), ("1", [NS]):
        counted.delete(("users",), key)
        found, cost = cost_of(counted.list_namespaces)
        assert found == left
        assert cost < 20


def test_a_namespace_is_listed_beside_an_ordinary_memory_and_at_any_depth(store):
    items, deep = MemtroveStore(store), tuple("abcdefghijklmnop")
    namespaces = [("a",), deep, (*deep, "q"), (*deep, "r"), ("odd label",)]
    items.batch(PutOp(namespace, "k", {}) for namespace in namespaces)
    store.add("Not an item", domain="langgraph/a")
    store.add("Not an item either", domain="langgraph/b")
    assert items.list_namespaces() == namespaces


def test_the_namespaces_follow_deletes_expiry_purges_and_other_handles(store, clock):
    store = store.view(agent=None)
    items, other = MemtroveStore(store), MemtroveStore(store.view(agent="other"))

    def listed():
        return "".join(name for (name,) in items.list_namespaces())

    items.batch(PutOp((name,), key, {}) for name in "abc" for key in "12")
    items.batch(PutOp(("z",), str(n), {}) for n in range(40))
    items.put(("d",), "1", {}, ttl=1)
    assert listed() == "abcdz"
    clock.advance(minutes=1)
    other.put(("e",), "1", {})
    other.batch(PutOp((name,), key, None) for name, key in ("a1", "b2", "c1", "c2"))
    assert listed() == "abez"
    other.put(("d",), "1", {})
    assert listed() == "abdez"
    store.purge(*(memory.id for memory in store.list(forgotten=True)))
    assert listed() == "abdez"
