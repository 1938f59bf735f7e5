import pytest

from memtrove.errors import InvalidInput

METADATA = {
    "one": {"n": 1, "day": "2025-01-09", "in": {"depth": 2}},
    "two": {"n": 2.0, "day": "2025-02-01", "in.depth": 3, "nul": "\0"},
    "ten": {"n": 10, "tags": ["a", 1], **{f"key{i}": i for i in range(70)}},
    "text": {"n": "2"},
    "true": {"n": True},
    "null": {"n": None},
    "none": {},
}
CASES = [
    ({"n": {"$gt": 1}}, "two ten"),
    ({"n": {"$gte": 1, "$lt": 10}}, "one two"),
    ({"n": {"$lte": 1.5}}, "one"),
    ({"n": {"$gte": "1"}}, "text"),
    ({"n": {"$ne": 1}}, "two ten text true null none"),
    ({"n": {"$in": [2, 10, None]}}, "two ten null"),
    ({"n": {"$in": [*range(2, 3000)]}}, "two ten"),
    ({"n": {"$in": []}}, ""),
    ({"n": True}, "true"),
    ({"day": {"$gte": "2025-01-10"}, "n": {"$eq": 2}}, "two"),
    ({"in.depth": {"$in": [2, 3]}}, "one two"),
    ({"in": {"depth": {"$gt": 1}}}, "one"),
    ({"in": {"$in": [{"depth": 2.0}]}}, "one"),
    ({"tags": ["a", 1.0]}, "ten"),
    ({"nul": {"$lt": "a"}}, "two"),
]


def test_comparisons(store):
    store.add_many({"content": f"Item {name}", "metadata": m} for name, m in METADATA.items())
    for where, names in CASES:
        expected = {f"Item {name}" for name in names.split()}
        assert {memory.content for memory in store.list(where=where)} == expected, where
        assert {hit.memory.content for hit in store.search("item", where=where).hits} == expected
        context = store.context("item", where=where, min_relevance=0)
        assert {memory.content for memory in context.memories} == expected


def test_a_rare_match_is_found_behind_closer_memories(store):
    rare = store.add("Some tea, among many other things", metadata={"price": 900}).memory
    store.add_many({"content": f"Tea {n}", "metadata": {"price": n}} for n in range(700))
    for mode in "keyword", "semantic", "hybrid":
        page = store.search("tea", mode=mode, where={"price": {"$gte": 700}}, limit=1)
        assert ([hit.memory for hit in page.hits], page.next_offset) == ([rare], None)
    where = {"price": {"$lt": 45}}
    pages = [store.search("tea", where=where, limit=20, offset=n) for n in (0, 20, 40)]
    assert sorted(hit.memory.metadata["price"] for p in pages for hit in p.hits) == [*range(45)]


def test_the_metadata_filter_knows_no_operators(store, add):
    literal = add("Literal", metadata={"n": {"$gt": 1}})
    add("Number", metadata={"n": 2})
    assert list(store.list(metadata={"n": {"$gt": 1}})) == [literal]


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("n > 1", "where must be a JSON object"),
        ({"n": {"$like": "a"}}, r"cannot use '\$like'"),
        ({"$gt": 1}, "under a metadata key"),
        ({"n": {"$gt": None}}, "a number or text"),
        ({"n": {"$gt": float("nan")}}, "not JSON"),
        ({"n": {"$in": "abc"}}, "takes a list"),
        ({"n": {"$in": [0] * 10_001}}, "more than 10,000"),
        ({"n": {}}, "no condition"),
    ],
)
def test_a_bad_condition_is_refused(open_store, where, cause):
    with pytest.raises(InvalidInput, match=cause):
        open_store("memory://").list(where=where)
