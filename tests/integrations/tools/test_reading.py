"""The read-only tools, and the bounds on what any tool returns."""

import json

import pytest

from memtrove.text.snippets import estimate_tokens


def note(store, content, **fields):
    return store.add(content, type="note", **fields).memory.id


def tokens(result):
    return estimate_tokens(json.dumps(result, ensure_ascii=False, separators=(",", ":")))


def pages(call, tool, **arguments):
    page = call(tool, **arguments)
    yield page
    while "next_offset" in page:
        page = call(tool, **arguments, offset=page["next_offset"])
        yield page


def test_recall_gives_excerpts_of_notes_and_the_cost_of_the_whole(call, store):
    long = "Filler words here. " * 100 + "Invoices round half up."
    costs = {note(store, text): estimate_tokens(text) for text in (long, "Invoices are monthly")}
    store.add("Invoices are a fact", type="fact")
    page = call("recall", query="invoices")
    assert {hit["memory_id"]: hit["est_tokens"] for hit in page["results"]} == costs
    assert page["est_tokens"] == sum(costs.values())
    assert "next_offset" not in page
    assert all(
        "Invoices" in hit["content"] and len(hit["content"]) <= 400 for hit in page["results"]
    )
    assert call("get", memory_id=next(iter(costs)))["content"] == long


def test_recall_pages_by_ten_or_by_limit(call, store):
    ids = {note(store, f"Invoice rule {n}") for n in range(12)}
    for arguments, sizes in (({}, [10, 2]), ({"limit": 5}, [5, 5, 2])):
        found = [page["results"] for page in pages(call, "recall", query="invoice", **arguments)]
        assert list(map(len, found)) == sizes
        assert {hit["memory_id"] for page in found for hit in page} == ids


@pytest.mark.parametrize(
    ("domain", "count"), [("acme", 2), ("acme/billing", 1), ("tax", 1), ("bill", 0), ("", 2)]
)
def test_recall_by_the_domain_that_write_set(call, domain, count):
    for path in ("acme/billing/tax/eu", "acme/hr"):
        call("write", content=f"A rule for {path}", entry_type="note", domain=path)
    assert len(call.ids("recall", query="rule", domain=domain)) == count


def test_recall_names_successors_and_duplicates(call, store):
    old = note(store, "Deploys happen on Friday")
    new = note(store, "Releases moved to Monday", supersedes=old)
    twins = {note(store, "The cache is Redis"), note(store, "Cache is Redis.")}
    hits = call("recall", query="deploys")["results"]
    assert [(hit["memory_id"], hit["succeeded_by"]) for hit in hits] == [(new, []), (old, [new])]
    (hit,) = call("recall", query="redis")["results"]
    assert {hit["memory_id"], *hit["collapsed"]} == twins


@pytest.mark.parametrize(
    "only",
    [
        {"types": ["fact"]},
        {"topics": ["auth"]},
        {"domain": "acme"},
        {"until": "2024-06-01"},
        {"since": "2024-01-01", "until": "2024-12-01", "mode": "semantic"},
    ],
)
def test_search_filters(call, store, only):
    fields = {"type": "fact", "topics": "auth", "domain": "acme", "occurred_at": "2024-05-01"}
    wanted = store.add("Login uses PKCE", **fields).memory.id
    store.add("Login is slow")
    assert len(call.ids("search", query="login")) == 2
    assert call.ids("search", query="login", **only) == [wanted]


def test_list_is_newest_first_and_filters_by_tag(call):
    first = call("write", content="One", tags=["auth"], domain="acme")["memory_id"]
    second = call("write", content="Two", entry_type="task")["memory_id"]
    assert call.ids("list") == [second, first]
    assert call.ids("list", topics=["auth"]) == call.ids("list", domain="acme") == [first]
    assert call.ids("list", types=["task"]) == [second]
    assert [len(page["results"]) for page in pages(call, "list", limit=1)] == [1, 1]


def test_audit(call, store, clock):
    id = store.add("Short-lived", expires_at="2025-01-02").memory.id
    call("workingstate", action="write", content="Halfway")
    clock.advance(days=8)
    first, second = pages(call, "audit", limit=1)
    assert (first["total"], first["results"][0]["kind"]) == (2, "expired_working_state")
    assert (second["results"][0]["kind"], second["results"][0]["memory_ids"]) == ("expired", [id])


@pytest.mark.parametrize("bad", [{"limit": 0}, {"limit": 1001}, {"offset": -1}, {"limit": "many"}])
def test_bad_paging_is_refused(call, bad):
    query = {"query": "x"}
    for tool, arguments in {"search": query, "recall": query, "list": {}, "audit": {}}.items():
        assert next(iter(bad)) in call.refused(tool, **arguments, **bad)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("search", {"query": "rule"}), ("recall", {"query": "rule"}), ("list", {})],
)
def test_a_page_is_cut_to_size_and_nothing_is_skipped(call, store, tool, arguments):
    ids = [note(store, f"rule {n} " + "記憶" * 300, topics="長" * 128) for n in range(40)]
    found = list(pages(call, tool, **arguments, limit=1000))
    assert len(found) > 1
    assert max(map(tokens, found)) < 8_100
    assert sorted(hit["memory_id"] for page in found for hit in page["results"]) == sorted(ids)
    if tool != "list":
        assert found[0]["est_tokens"] == sum(hit["est_tokens"] for hit in found[0]["results"])


def test_a_huge_memory_comes_in_parts(call, store):
    content = "Plan\n" + "".join(f'- [ ] "step" {n} 記憶\n' for n in range(3000))
    id = store.add(content, type="task", metadata={"blob": "x" * 100_000}).memory.id
    parts = list(pages(call, "get", memory_id=id))
    assert "".join(part["content"] for part in parts) == content
    assert max(map(tokens, parts)) < 10_500
    assert parts[0]["omitted"] == ["metadata"]
    assert len(parts[0]["steps"]) + parts[0]["more_steps"] == 3000
    assert tokens(call("edit", memory_id=id, toggle=[2999])) < 2_500


def test_a_briefing_is_bounded(call, store):
    store.working_state.write("記" * 20_000)
    for n in range(40):
        id = store.add(f"Rule {n} " + "word " * 400, type="directive").memory.id
        store.edit(id, signal="planner")
    briefing = call("activate", task="Anything", budget=10**6)
    assert tokens(briefing) < 12_500
    assert briefing["working_state"].endswith("(memory_workingstate has the rest)")
    assert 0 < len(briefing["signals"]) < briefing["unread_signals"] == 40


def test_the_largest_batch_has_a_bounded_result(call):
    batch = [
        {"content": f"Host {n} " + "runs the web tier " * 20, "type": "fact"} for n in range(200)
    ]
    result = call("remember", **call.session(), memories=batch)
    assert all(each["data"]["similar"] for each in result["results"])
    assert tokens(result) < 12_500


def test_a_search_shows_relevance_and_can_leave_out_the_unrelated(call, store):
    wanted = store.add("Logins time out after an hour").memory.id
    store.add("The canteen closes at three")
    first, last = call("search", query="logins time out")["results"]
    assert 1 >= first["relevance"] > 0.3 > last["relevance"] >= 0
    assert call.ids("search", query="logins time out", min_relevance=0.3) == [wanted]


def test_entities_are_counted_and_filter_searches_and_lists(call, store):
    wanted = store.add("We fly to Oslo with Ann").memory.id
    store.add("We fly to Rome with Ann")
    counted = call("list", entities=True, limit=1)
    assert counted == {"results": [{"entity": "Ann", "memories": 2}], "next_offset": 1}
    for found in (call("list", entity="oslo"), call("search", query="fly", entity="oslo")):
        assert [each["memory_id"] for each in found["results"]] == [wanted]
