"""Cases that need no browser: odd addresses, long lists, and reviews of large projects."""

import re
import threading
import time
from types import SimpleNamespace

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memtrove import MemoryStore
from memtrove.archivist.run import Archivist
from memtrove.testing import HashEmbedder
from memtrove.web import changes, counts
from tests.web.forms import press


@pytest.mark.parametrize(
    ("address", "status", "advice"),
    [
        ("/?since=soon", 400, "The first day must be"),
        ("/?types=nonsense", 400, "The type"),
        ("/?offset=-1", 400, "offset must be at least 0"),
        ("/?offset=x&query=tea", 400, "offset must be a whole number"),
        ("/?query=" + "x" * 10_001, 400, "limit is 10,000"),
        ("/?project=%00", 400, "NUL"),
        ("/prompt?query=tea&budget=lots", 400, "The budget must be a whole number"),
        ("/prompt?query=tea&budget=0", 200, "none fits the budget"),
        ("/thread", 400, "thread is blank"),
        ("/thread?name=unknown&at=unknown", 200, "This thread is empty"),
        ("/memory", 400, "id is blank"),
        ("/memory?id=unknown", 404, "There is no memory"),
        ("/review?kind=nonsense&done=nonsense", 200, "Nothing needs a look"),
        ("/static/../app.py", 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_odd_address_gets_an_explanation(client, add, address, status, advice):
    add("Tea at four")
    answer = client.get(address)
    assert (answer.status_code, advice in answer.text) == (status, True)


def test_an_empty_form_is_refused_by_every_route_without_harm(app, client, store, add):
    memory = add("Tea at four")
    for path in ("/add", "/edit", "/replace", "/task", "/purge", "/state"):
        assert client.post(f"{path}?id={memory.id}").status_code in (400, 409)
    assert list(store.list()) == [memory]


@pytest.mark.filterwarnings("ignore::memtrove.errors.MemtroveWarning")
@pytest.mark.parametrize("path", ["/", "/prompt"])
def test_a_failing_embedder_is_reported(client, add, monkeypatch, path):
    add("Tea at four")
    assert "words alone" not in client.get(f"{path}?query=when+is+tea").text
    monkeypatch.setattr(HashEmbedder, "embed", lambda *_, **__: 1 / 0)
    assert "words alone" in client.get(f"{path}?query=tea+at+four").text


def test_a_closed_store_is_reported(client, store):
    store.close()
    answer = client.get("/")
    assert (answer.status_code, "closed" in answer.text) == (503, True)


@pytest.mark.parametrize("start", ["/", "/?query=turn", "/thread?name=chat"])
def test_the_pages_of_a_list_hold_each_memory_once(client, store, start):
    added = store.add_many({"content": f"Turn {n}", "thread": "chat"} for n in range(110))
    seen, address = [], [start]
    while address:
        text = client.get(address[0].replace("&amp;", "&")).text
        seen += re.findall(r'href="/\w+/memory\?project=atlas&amp;id=(\w+)"', text)
        address = re.findall(r'rel="next" href="/\w+([^"]+)"', text)
    assert sorted(seen) == sorted(each.data.memory.id for each in added)


def test_a_link_into_a_thread_opens_the_page_with_that_turn(client, store):
    added = store.add_many({"content": f"Turn {n}.", "thread": "chat"} for n in range(110))
    text = client.get(f"/thread?name=chat&at={added[75].data.memory.id}").text
    assert re.search(r'id="here".*?Turn (\d+)', text, re.DOTALL)[1] == "75"


def test_a_slow_review_goes_on_in_the_background_and_is_kept(
    client, store, add, clock, monkeypatch
):
    faded = [add(text) for text in ("The printer jams", "Lunch is at noon")]
    clock.advance(days=100)
    audit, audits, release = Archivist.audit, [], threading.Event()

    def slow(archivist):
        audits.append(release.wait(30))
        time.sleep(0.1)
        return audit(archivist)

    monkeypatch.setattr(Archivist, "audit", slow)
    assert "Looking through 2 memories" in client.get("/review").text
    release.set()
    assert "The printer jams" in client.get("/review").text
    clock.advance(days=1)
    text = client.post(f"/confirm?id={faded[0].id}&review=faded").text
    assert ("The printer jams" in text, "Lunch is at noon" in text) == (False, True)
    assert len(audits) == 1
    text = client.post("/review/skip?review=faded", data={"id": faded[1].id}).text
    assert ("Lunch is at noon" in text, len(audits)) == (False, 1)
    client.post("/review/again")
    assert len(audits) == 2


def test_a_large_project_is_counted_again_without_holding_up_the_list(client, store, monkeypatch):
    stats, seconds, release = store.stats(), [time.monotonic()], threading.Event()
    sizes = iter([100_000, 100_001])

    def count(_):
        if (size := next(sizes)) > 100_000:
            release.wait(30)
        return attrs.evolve(stats, memories=size)

    monkeypatch.setattr(MemoryStore, "stats", count)
    monkeypatch.setattr(counts, "time", SimpleNamespace(monotonic=lambda: seconds[0]))
    assert "100,000" in client.get("/").text
    seconds[0] += 60
    assert "100,000" in client.get("/").text
    release.set()
    assert any("100,001" in client.get("/").text for _ in range(500))


def test_a_proposal_that_no_longer_holds_is_not_carried_out(client, store, add):
    one, other = add("The cache is warm"), add("Cache is warm.")
    store.edit(other.id, content="The cache is cold")
    answer = client.post("/review/accept?review=merge", data={"id": [one.id, other.id]})
    assert "no longer holds" in answer.text
    assert len(list(store.list())) == 2


def test_a_secret_is_listed_until_it_is_purged(client, store):
    text = "The database is at postgres://app:" + "s3cr3tPassw0rd@db.internal/app"
    memory = store.view(secrets="keep").add(text).memory
    store.forget(memory.id)
    assert f"id={memory.id}" in client.get("/review?kind=secret").text
    answer = press(client, client.get(f"/purge?id={memory.id}&review=secret"), "Erase for good")
    assert "Nothing needs a look" in answer.text


def test_a_purge_counts_what_was_made_from_the_memory(client, store, add):
    memory = add("Tea at four")
    store.archivist.consolidate(memory.id, "We have tea")
    answer = press(client, client.get(f"/purge?id={memory.id}"), "Erase for good")
    assert "erased too: 1 memory" in answer.text


def test_the_prompt_reads_the_personal_scope_when_it_is_ticked(client, store):
    store.view(project="@personal").add("Answer briefly", type="directive")
    assert "Also read" in client.get("/prompt").text
    assert "Answer briefly" not in client.get("/prompt?query=hello&budget=99").text
    assert "Answer briefly" in client.get("/prompt?query=hello&budget=99&also=@personal").text


@given(st.text("ab \n.é", max_size=60), st.text("ab \n.é", max_size=60))
def test_marked_changes_spell_both_texts(old, new):
    pieces = changes.marked(old + "x", new + "y")
    assert "".join(each.text for each in pieces if each.kind != "added") == old + "x"
    assert "".join(each.text for each in pieces if each.kind != "removed") == new + "y"


def test_changes_far_apart_in_a_long_text_are_marked_alone():
    lines = [f"Line {number} has a few words.\n" for number in range(1_000)]
    pieces = changes.marked("".join(lines), "".join(["First.\n", *lines[1:-1], "Last.\n"]))
    assert [each.kind for each in pieces if "First" in each.text or "Last" in each.text] == [
        "added"
    ] * 2
    assert sum(len(each.text) for each in pieces) < 500
