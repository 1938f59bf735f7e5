import concurrent.futures
import json
from datetime import UTC, datetime, timedelta
from typing import TypedDict

import pytest
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.base import GetOp, InvalidNamespaceError, ListNamespacesOp, PutOp, SearchOp

from memtrove import AsyncMemoryStore, Limits
from memtrove.errors import InvalidInput
from memtrove.integrations.langgraph import MemtroveStore

NS = ("users", "ada")


@pytest.fixture
def items(store):
    return MemtroveStore(store)


def keys(found):
    return [item.key for item in found]


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


def test_values_come_back_unchanged(location, open_store):
    items = MemtroveStore(open_store(location, limits=Limits(content=500)))
    values = [
        {},
        {"": ""},
        {"text": " \n"},
        {"z": 1, "a": {"y": 1.0, "b": True}, "m": None},
        {"nul\0": "a\0b", "lone": "\ud800", "escape": "\\u0000 \\ud800", "wide": "記憶 🧠"},
        {"huge": "many words " * 30_000},
        {"numbers": [10**40, -0.0, 1e308, float("inf")]},
        {f"field {n}": n for n in range(300)},
        nested(150),
        ["a list", {}],
        "text",
        0,
    ]
    for n, value in enumerate(values):
        items.put(NS, str(n), value)
        assert repr(items.get(NS, str(n)).value) == repr(value)
    assert repr([item.value for item in items.search(NS, limit=99)]) == repr(values[::-1])
    assert keys(items.search(NS, filter={"field 299": 299})) == ["7"]
    assert keys(items.search(NS, filter={"nul\0": "a\0b"})) == ["4"]
    assert keys(items.search(NS, query="many words"))[0] == "5"


def test_odd_keys_and_labels_stay_apart(items):
    names = ["a", "A", " a", "a ", "a/b", "ab", "%", "*", "ß", "ss", "é", "e\u0301", "\ud800"]
    names += ["", "\0", "a.b", "x" * 5_000, "x" * 5_001]
    items.batch(PutOp((name,), key, {"n": [name, key]}) for name in names for key in (name, "k"))
    for name in names:
        found, got = items.batch([SearchOp((name,)), GetOp((name,), name)])
        assert [(i.namespace, i.key) for i in found] == [((name,), "k"), ((name,), name)]
        assert got.value == {"n": [name, name]}
    assert items.list_namespaces() == sorted((name,) for name in names)


def test_namespaces_match_from_the_start_at_any_depth(items):
    deep = tuple("abcdefghijklmnopqrstuvwxyz")
    items.put(deep, "deep", {"t": "tea"})
    items.put((*deep[:-1], "other"), "other", {"t": "tea"})
    for query in (None, "tea"):
        assert keys(items.search(deep, query=query)) == ["deep"]
        assert items.search(("b",), query=query) == []


def test_filters_that_the_official_stores_disagree_on(items):
    items.put(NS, "nested", {"m": {"a": 1}, "at": "2025-03-01T10:00", "n": 10})
    items.put(NS, "dotted", {"m.a": 1, "at": "2024-12-31", "n": "9"})
    items.put(NS, "bare", {"n": [1]})

    def found(filter):
        return sorted(keys(items.search(NS, filter=filter)))

    assert found({"m": {"a": 1}}) == ["nested"]
    assert found({"m.a": 1.0}) == found({"m.a": {"$gte": 1}}) == ["dotted", "nested"]
    assert found({"at": {"$gt": "2025-01-01"}}) == ["nested"]
    assert found({"n": {"$lt": 10}}) == ["dotted"]
    assert found({"at": None}) == ["bare"]


def test_filters_apply_before_the_cut(items):
    items.batch(PutOp(NS, str(n), {"text": "tea " + "x " * n, "n": n}) for n in range(140))
    found = items.search(NS, query="tea", filter={"n": {"$gte": 137}}, limit=3)
    assert sorted(keys(found)) == ["137", "138", "139"]
    assert keys(items.search(NS, filter={"n": {"$lt": 2}}, limit=2)) == ["1", "0"]


def test_namespace_and_equality_filters_are_pushed_down(store, items):
    items.batch(PutOp(("u", "aAb"[n % 3]), str(n), {"v": {"n": n % 2}}) for n in range(30))
    read = []

    class Counting(type(store)):
        def list(self, **filters):
            read.extend(super().list(**filters))
            return iter(read)

    store.__class__ = Counting
    assert len(MemtroveStore(store).search(("u", "a"), filter={"v.n": {"$eq": 1}})) == 5
    assert len(read) == 5


@pytest.mark.parametrize("results", [1_000, 30])
def test_pages_fit_together_and_hold_every_duplicate(location, open_store, results):
    items = MemtroveStore(open_store(location, limits=Limits(results=results)), index=["text"])
    texts = ["Green tea" if n % 2 else f"Tea number {n}" for n in range(130)]
    items.batch(PutOp(NS, str(n), {"text": text}) for n, text in enumerate(texts))
    for query in (None, "green tea", "tea number"):
        whole = items.search(NS, query=query, limit=5_000)
        pages = [items.search(NS, query=query, limit=33, offset=n) for n in range(0, 133, 33)]
        assert [item for page in pages for item in page] == whole
        assert sorted(map(int, keys(whole))) == list(range(130))
    scores = [item.score for item in whole]
    assert scores == sorted(scores, reverse=True)


def test_duplicates_that_rank_beyond_the_largest_page(location, open_store):
    items = MemtroveStore(open_store(location, limits=Limits(results=10), embedder=None))
    items.batch(PutOp(NS, str(n), {"tea": "green" if n % 2 else f"n{n}x"}) for n in range(300))
    assert sorted(map(int, keys(items.search(NS, query="tea", limit=999)))) == list(range(300))


def test_an_update_keeps_its_place_in_the_pages(items):
    for key in "abca":
        items.put(NS, key, {})
    assert keys(items.search(NS)) == ["c", "b", "a"]


def test_index_names_what_is_searched(store):
    items = MemtroveStore(store, index=["title"])
    value = {"title": "walrus", "notes": [{"text": "penguin"}], "secret": "narwhal"}
    items.put(NS, "default", value)
    items.put(NS, "paths", value, index=["notes[*].text"])
    items.put(NS, "whole", value, index=["$"])
    items.put(NS, "absent", value, index=["nothing"])
    items.put(NS, "off", value, index=False)

    def by_words(query):
        hits = store.search(query, mode="keyword").hits
        return sorted(json.loads(h.memory.metadata["langgraph"]["address"])[1] for h in hits)

    assert by_words("walrus") == ["default", "whole"]
    assert by_words("penguin") == ["paths", "whole"]
    assert by_words("narwhal") == ["whole"]
    assert keys(items.search(NS, query="penguin"))[0] == "paths"
    assert not {"absent", "off"} & set(keys(items.search(NS, query="walrus penguin narwhal …")))
    assert len(items.search(NS, filter={"secret": "narwhal"})) == 5


def test_unindexing_drops_the_terms_and_the_vector(store, items, embedder):
    items.put(NS, "k", {"text": "walrus"})
    assert store.search("walrus", mode="semantic").hits[0].memory.content == "text: walrus"
    embedder.calls.clear()
    items.put(NS, "k", {"text": "walrus"}, index=False)
    assert embedder.calls == [("document", ["…"])]
    assert items.search(NS, query="walrus") == []
    assert store.search("walrus … langgraph ada").hits == []


def test_queries_of_any_kind(items):
    items.put(NS, "k", {"text": "tea"})
    assert items.search(NS, query="  ")[0].score is None
    assert items.search(NS, query="tea\0" * 9_000)[0].score > 0
    assert items.search(NS, query="tea", limit=0) == []


def test_times(items, clock):
    def times():
        item = items.get(NS, "k")
        return [(at - start) // timedelta(minutes=1) for at in (item.created_at, item.updated_at)]

    start = clock()
    items.put(NS, "k", {})
    clock.advance(minutes=1)
    items.put(NS, "k", {}, ttl=10)
    clock.advance(minutes=1)
    assert times() == times() == [0, 1]
    items.delete(NS, "k")
    items.put(NS, "k", {}, ttl=10)
    assert times() == [2, 2]
    clock.advance(minutes=10)
    items.put(NS, "k", {})
    assert times() == [12, 12]


@pytest.mark.parametrize(
    "read",
    [
        lambda items, **how: items.get(NS, "k", **how),
        lambda items, **how: items.search(NS, **how),
        lambda items, **how: items.search(NS, query="tea", **how),
    ],
    ids=["get", "search", "query"],
)
def test_reads_refresh_the_ttl(items, clock, read):
    items.put(NS, "k", {"text": "tea"}, ttl=1.5)
    for _ in range(3):
        clock.advance(seconds=89)
        assert read(items)
    clock.advance(seconds=89)
    assert read(items, refresh_ttl=False)
    clock.advance(seconds=1)
    assert not read(items)
    assert items.list_namespaces() == []


def test_only_returned_items_are_refreshed(items, clock):
    items.batch(PutOp(NS, key, {}, ttl=2) for key in "abc")
    clock.advance(minutes=1)
    items.search(NS, offset=1, limit=1)
    clock.advance(minutes=1)
    assert keys(items.search(NS)) == ["b"]


def test_ttl_config(store, clock):
    items = MemtroveStore(store, ttl={"default_ttl": 2, "refresh_on_read": False})
    items.put(NS, "brief", {})
    items.put(NS, "lasting", {})
    items.put(NS, "lasting", {}, ttl=None)
    clock.advance(minutes=1)
    assert len(items.search(NS)) == 2
    clock.advance(minutes=1)
    assert keys(items.search(NS)) == ["lasting"]


def test_ordinary_memories_are_left_alone(store, items):
    items.put(NS, "k", {"text": "tea"})
    (ours,) = store.list()
    copy = store.add("More tea", domain=ours.domain, metadata=ours.metadata, key="k").memory
    store.add("Better tea", domain=ours.domain, metadata=ours.metadata, supersedes=ours.id)
    assert keys(items.search(())) == keys(items.search((), query="tea")) == ["k"]
    assert store.search("tea", domain="langgraph/users/ada").hits
    items.delete(NS, "k")
    assert items.search(()) == items.list_namespaces() == []
    assert store.get(copy.id) == copy
    assert [memory.id for memory in store.list(forgotten=True)] == [ours.id]


def test_an_item_stays_one_item_when_its_memory_is_reported_stale(store, items):
    items.put(NS, "k", {"text": "tea"})
    store.feedback(next(store.list()).id, "stale", replacement="Better tea")
    assert keys(items.search(())) == keys(items.search((), query="tea")) == ["k"]
    items.delete(NS, "k")
    assert items.search(()) == items.list_namespaces() == []


def test_projects_are_apart_and_agents_share(store, items):
    items.put(NS, "k", {"text": "tea"})
    other = MemtroveStore(store.view(project="other", also_reads=[store.project]))
    other.delete(NS, "k")
    assert (other.get(NS, "k"), other.search(NS)) == (None, [])
    assert MemtroveStore(store.view(agent="another")).get(NS, "k") == items.get(NS, "k")


def test_the_archivist_merges_no_items(store, items):
    items.batch(PutOp(NS, key, {"text": "tea"}) for key in "ab")
    store.archivist.run()
    assert keys(items.search(NS)) == ["b", "a"]


def test_a_batch_runs_in_order(items):
    def put(value):
        return PutOp(NS, "k", value)

    get = GetOp(NS, "k")
    ops = [get, put({"n": 1}), put({"n": 2}), get, put(None), get, ListNamespacesOp(), put({}), get]
    results = [getattr(result, "value", result) for result in items.batch(ops)]
    assert results == [None, None, None, {"n": 2}, None, None, [], None, {}]


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (PutOp(NS, "k", {"at": datetime.now(UTC)}), "value holds .* not JSON"),
        (PutOp(NS, "k", {1: "one"}), "value has the key 1"),
        (PutOp(NS, "k", nested(300)), "value is nested"),
        (PutOp(NS, "k", {"n": 10**5_000}), "value has a number too long"),
        (PutOp(NS, "k", {"a": "x" * 5_000_000}, False), "value takes .*metadata_bytes"),
        (PutOp(NS, "k", {}, ttl=-1), "ttl must be"),
        (PutOp(NS, "k", {}, index=[1]), "index must be text"),
        (SearchOp(NS, {"n": {"$in": [1]}}), r"'\$in', which is unknown"),
        (SearchOp(NS, {"n": {"$gt": None}}), "takes a number or text"),
        (SearchOp(NS, "n = 1"), "filter must map"),
        (SearchOp(NS, limit=-1), "limit must be"),
        (ListNamespacesOp(max_depth=-1), "max_depth must be"),
        ("get", "ops holds"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_operation_stops_the_whole_batch(items, op, message):
    with pytest.raises(InvalidInput, match=message):
        items.batch([PutOp(NS, "first", {}), GetOp(NS, "first"), op])
    assert items.search(()) == []


def test_bad_arguments_name_the_remedy(store, items):
    with pytest.raises(InvalidNamespaceError, match="tuple of strings"):
        items.put("users", "k", {})
    with pytest.raises(InvalidInput, match=r"MemoryStore\.open\(embedder"):
        MemtroveStore(store, index={"dims": 8, "fields": ["text"]})
    with pytest.raises(InvalidInput, match=r"MemoryStore\.open\(location"):
        MemtroveStore("./memory")
    with pytest.raises(InvalidInput, match="default_ttl"):
        MemtroveStore(store, ttl={"default_tll": 5})


def test_concurrent_writers_and_refreshing_readers(shared_location, open_store, clock):
    stores = [MemtroveStore(open_store(shared_location)) for _ in range(2)]

    def work(worker):
        items = stores[worker % 2]
        for n in range(10):
            clock.advance(seconds=1)
            items.put(NS, "shared", {"by": worker, "n": n}, ttl=60)
            items.put(NS, f"{worker}-{n}", {"n": n})
            clock.advance(seconds=1)
            assert items.get(NS, "shared").value.keys() == {"by", "n"}

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert len(stores[0].search(NS, limit=99)) == 41
    assert stores[1].get(NS, "shared").value["n"] == 9


class State(TypedDict):
    said: str
    recalled: list[str]


def compiled(node, store):
    return StateGraph(State).add_node("node", node).add_edge(START, "node").compile(store=store)


def test_in_a_compiled_graph_across_restarts(shared_location, open_store):
    def node(state: State, runtime: Runtime):
        found = runtime.store.search(NS, query=state["said"], limit=1)
        runtime.store.put(NS, state["said"], {"text": state["said"]})
        return {"recalled": [item.value["text"] for item in found]}

    for said in ("I like green tea", "My bike is red", "Which tea?"):
        with open_store(shared_location) as store:
            result = compiled(node, MemtroveStore(store)).invoke({"said": said})
    assert result["recalled"] == ["I like green tea"]


@pytest.mark.asyncio
async def test_in_an_async_graph(store):
    async def node(state: State, runtime: Runtime):
        await runtime.store.aput(NS, "k", {"text": state["said"]})
        return {"recalled": keys(await runtime.store.asearch(NS, query="tea"))}

    items = MemtroveStore(AsyncMemoryStore(store))
    assert (await compiled(node, items).ainvoke({"said": "tea"}))["recalled"] == ["k"]
    assert await items.alist_namespaces() == [NS]
    await items.adelete(NS, "k")
    assert await items.aget(NS, "k") is None
