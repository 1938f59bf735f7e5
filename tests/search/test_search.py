import contextlib
import itertools
import random

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from memtrove.errors import InvalidInput
from tests.looking import add_all, ids, texts

MODES = ["hybrid", "keyword", "semantic"]


@pytest.mark.parametrize("mode", MODES)
def test_a_hit_has_a_score_its_explanation_a_snippet_and_a_cost(store, add, mode):
    long = add("needle " * 3 + "filler " * 300)
    add("A needle in a short text")
    page = store.search("needle", mode=mode)
    assert len(page.hits) == 2
    for hit in page.hits:
        assert sum(hit.explanation.values()) == pytest.approx(hit.score)
        assert "needle" in hit.snippet
        assert len(hit.snippet) <= 400
        assert hit.est_tokens == pytest.approx(len(hit.memory.content) / 4, abs=1)
    assert page.hits[0].score >= page.hits[1].score
    assert (page.est_tokens, page.next_offset) == (sum(h.est_tokens for h in page.hits), None)
    assert long in [hit.memory for hit in page.hits]


def test_the_snippet_is_around_the_match(store, add):
    add("filler " * 300 + "the needles lie here " + "filler " * 300)
    assert "the needles lie here" in store.search("needle").hits[0].snippet


def test_more_terms_find_more_and_the_fuller_match_is_first(store):
    add_all(store, ["red apple", "red car", "green apple", "blue sky"])
    found = texts(store.search("red apple unheard", mode="keyword"))
    assert (found[0], set(found[1:])) == ("red apple", {"red car", "green apple"})


def test_recall_is_a_keyword_search_of_notes(store, add, embedder):
    notes = [add(f"tax rule {n}", type="note", domain="acme/tax/eu") for n in range(3)]
    add("tax rule elsewhere", type="note", domain="home")
    add("tax rule as a fact", type="fact", domain="acme/tax")
    embedder.calls.clear()
    first = store.recall("tax", domain="tax", limit=2)
    second = store.recall("tax", domain="tax", limit=2, offset=first.next_offset)
    assert sorted(ids(first) + ids(second)) == sorted(ids(notes))
    assert (second.next_offset, embedder.calls) == (None, [])


FINDS = {
    "東京タワーに行きました": ["東京", "タワー"],
    "数据库连接超时": ["连接", "超时"],
    "서울에서 회의가 있습니다": ["서울"],
    "Rendez-vous au café de Zürich": ["cafe", "ZURICH", "café"],
    "It died of ERR_CONN_RESET.": ["ERR_CONN_RESET", "conn reset"],
    "Call getUserById first": ["getUserById", "getuserbyid", "user id"],
    "See src/a/b.py": ["src/a/b.py", "b.py"],
    "Written in C++": ["C++"],
    "Written in C#": ["c#"],
    "Written in C": ["C"],
    "She was running late": ["runs"],
    "To be or not to be": ["to be or not"],
}


@pytest.mark.parametrize("flushed", [False, True])
def test_keywords_find_cjk_accents_and_identifiers(store, flushed):
    add_all(store, FINDS)
    if flushed:
        store.flush()
    wanted = {query: [text] for text, queries in FINDS.items() for query in queries}
    assert {q: texts(store.search(q, mode="keyword", limit=1)) for q in wanted} == wanted


def test_a_query_is_plain_text_never_syntax(store, add):
    memory = add("apple pie")
    store.flush()
    for query in ("-apple", "NOT apple", "title:apple", '"apple', "apple AND pear", "(apple^9*"):
        assert ids(store.search(query, mode="keyword")) == [memory.id]


SYNTAX = [*"\"'\\:()[]{}^~*?+-&|!<>=/%_$;.,\0 \n\ud800\u0301\u200dİß語😀", "AND", "NOT", "apple"]
DATES = ["May", "31", "0000", "9999", "2024-02-30", "yesterday", "last", "years ago", "9" * 30]


def test_no_query_text_raises_anything_but_invalid_input(store):
    add_all(store, ["apple pie", {"content": "語 apple " * 200, "thread": "t"}])
    store.flush()
    store.add("apple tart")

    @settings(max_examples=120, suppress_health_check=list(HealthCheck))
    @given(
        st.text(st.characters(exclude_categories=()))
        | st.lists(st.sampled_from(SYNTAX)).map("".join)
        | st.lists(st.sampled_from(DATES)).map(" ".join),
        st.sampled_from(MODES),
    )
    @example("a" * 10_000, "hybrid")
    @example(" ".join(f"w{n}" for n in range(1800)), "hybrid")
    def search(query, mode):
        refusable = not query.strip() or any(c == "\0" or "\ud800" <= c <= "\udfff" for c in query)
        with pytest.raises(InvalidInput) if refusable else contextlib.nullcontext():
            assert len(store.search(query, mode=mode).hits) <= 3

    search()


FILED = {
    "a": {"type": "fact", "topics": ["x", "y"], "author": "Ada", "occurred_at": "2020-05-01"},
    "b": {"type": "note", "topics": "x", "macro_topics": "m", "thread": "t"},
    "c": {"occurred_at": "2020-05-31T23:00:00Z", "metadata": {"n": 1, "o": {"p": [1], "q": None}}},
    "d": {"metadata": {"n": True} | {f"k{n}": n for n in range(100)}},
}
FILTERS = [
    ({"types": "fact"}, "a"),
    ({"types": ["fact", "note"]}, "ab"),
    ({"topics": "X"}, "ab"),
    ({"topics": ["x", "y"]}, "a"),
    ({"topics": ["x", "m"]}, "b"),
    ({"topics": ["x", "absent"]}, ""),
    ({"author": "Ada"}, "a"),
    ({"thread": "t"}, "b"),
    ({"since": "2020-05-02"}, "bcd"),
    ({"until": "2020-05-31"}, "ac"),
    ({"since": "2020-05-01T00:00:00Z", "until": "2020-05-01T00:00:00Z"}, "a"),
    ({"metadata": {"n": 1.0}}, "c"),
    ({"metadata": {"n": True, "k99": 99}}, "d"),
    ({"metadata": {"o": {"q": None}}}, "c"),
    ({"metadata": {"o": {"p": 1}}}, ""),
    ({"types": "note", "author": "Ada"}, ""),
]


def test_filters_select_the_same_in_list_and_in_every_mode(store):
    add_all(store, [{"content": f"item {name}", **fields} for name, fields in FILED.items()])
    for filters, names in FILTERS:
        searches = [store.search("item", mode=mode, **filters) for mode in MODES]
        for found in (store.list(**filters), *searches):
            assert sorted(texts(found)) == [f"item {name}" for name in names], filters


def test_a_domain_covers_whole_segments_from_the_start_or_else_anywhere(store):
    paths = ["Acme/billing", "acme/billing/tax/eu", "acme/billings", "home/tax", "billing/own"]
    add_all(store, [{"content": f"item {path}", "domain": path} for path in paths] + ["item"])
    for domain, expected in {
        "ACME/Billing/": [0, 1],
        "acme": [0, 1, 2],
        "tax": [1, 3],
        "tax/eu": [1],
        "billing": [4],
        "billing/tax": [1],
        "eu/tax": [],
        "acme/tax": [],
        "bill": [],
        "%": [],
    }.items():
        for found in (store.list(domain=domain), store.search("item", domain=domain).hits):
            assert sorted(texts(found)) == sorted(f"item {paths[n]}" for n in expected), domain


def test_one_tagged_memory_is_found_among_2000_closer_untagged_ones(store, add):
    tagged = add("A long aside on many things, one of them the timeout", topics="rare")
    add_all(store, (f"login timeout {n}" for n in range(2000)))
    assert tagged.id not in ids(store.search("login timeout", limit=100))
    for mode in MODES:
        assert ids(store.search("login timeout", mode=mode, topics="rare")) == [tagged.id]


def test_hits_that_say_the_same_fold_into_the_best_and_the_page_is_refilled(store):
    variants = ["The cache is warm", "cache is warm.", "A cache is warm."]
    twins = add_all(store, [{"content": t, "domain": f"d{n}"} for n in range(20) for t in variants])
    different = add_all(store, ["cache is not warm at all", "warm is cache for the rest of us"])
    page = store.search("cache warm", limit=3)
    groups = sorted(([hit.memory.id, *hit.collapsed] for hit in page.hits), key=len)
    assert sorted(groups[0] + groups[1]) == sorted(ids(different))
    assert len(groups[2]) > 1
    assert set(groups[2]) <= set(ids(twins))


def test_bare_punctuation_answers_no_query_in_words_and_looks_like_nothing(store):
    add_all(store, [{"content": "…", "key": key} for key in "ab"] + ["👍"])
    store.add("?!", topics="walrus")
    assert sorted(texts(store.search("walrus", mode="semantic"))) == ["?!", "👍"]
    assert texts(store.search("…", mode="semantic"))[0] == "…"
    assert store.archivist.audit() == []


def test_a_purged_last_turn_leaves_no_gap_before_the_reply(store, add):
    add("Which port does staging use?", thread="t", author="Ann")
    store.purge(add("Oops, a password", thread="t", author="Bob").id)
    reply = add("It is 8080 on staging", thread="t", author="Bob")
    (hit,) = (hit for hit in store.search("staging port").hits if hit.memory == reply)
    assert hit.explanation["reply"] > 0


def test_thread_members_do_not_fold(store):
    turns = add_all(store, 3 * [{"content": "Yes", "type": "message", "thread": "t"}])
    assert sorted(ids(store.search("yes"))) == sorted(ids(turns))


@pytest.mark.parametrize("mode", MODES)
def test_pages_neither_repeat_nor_skip(store, mode):
    chance = random.Random(7)
    words = ["red", "green", "blue", "cyan", "pink", "gold", "grey"]
    ties = [" ".join(("item", *three)) for three in itertools.permutations(words, 3)]
    memories = add_all(store, ties + [f"{text}!" for text in chance.sample(ties, 50)])
    memories += add_all(store, ({"content": "item", "thread": f"t{n % 3}"} for n in range(30)))
    for n, old in enumerate(chance.sample(memories, 20)):
        memories.append(store.add(f"successor {n}", supersedes=old.id).memory)

    whole = store.search("item red", mode=mode, limit=1000)
    shown = ids(whole) + [id for hit in whole.hits for id in hit.collapsed]
    assert sorted(shown) == sorted(ids(memories))
    assert [hit.score for hit in whole.hits] == sorted((h.score for h in whole.hits), reverse=True)

    for sizes in ([1, 2, 3, 7, 11, 24, 25, 26], [125], [len(whole.hits)]):
        paged, offset, size = [], 0, itertools.cycle(sizes)
        while offset is not None:
            page = store.search("item red", mode=mode, limit=next(size), offset=offset)
            assert page.hits
            paged, offset = paged + ids(page), page.next_offset
            if 20 < len(paged) < 30:
                store.flush()
        assert paged == ids(whole)
    beyond = store.search("item red", mode=mode, offset=10**9)
    assert (beyond.hits, beyond.next_offset) == ([], None)
