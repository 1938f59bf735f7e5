"""Searching, narrowing and previewing say what is so."""

import json
import os
import subprocess
import sys

import attrs
import pytest
from starlette.testclient import TestClient

from memtrove import MemoryStore
from memtrove.clients.identity import project_of
from memtrove.testing import HashEmbedder
from memtrove.web import create_app
from tests.web.forms import link, press, texts

ROW = r'<a class="text stop".*?>(.*?)</a>'


def counts(answer):
    names = texts(answer, r'<bdi>([^<]*)</bdi> <span class="count">')
    return dict(zip(names, map(int, texts(answer, r'<span class="count">(.*?)<')), strict=True))


def test_why_names_the_words_and_no_signal_that_does_not_apply(client, add):
    old = add("Backups <i>run</i> every night")
    add("A nightly dump", supersedes=old.id)
    answer = client.get("/?query=backup+running")
    assert texts(answer, "<mark>(.*?)</mark>")[0] == "Backups"
    new, replaced = texts(answer, '<ul class="reasons">(.*?)</ul>')
    assert "It replaces a memory that matches" in new
    assert "“Backups”" in replaced
    assert "thread" not in "".join(texts(answer, '<details class="why">(.*?)</details>')).lower()


def test_why_copes_with_any_signal(client, add, monkeypatch):
    add("Tea at four"), add("Tea at five")
    search = MemoryStore.search

    def with_other_signals(*args, **kwargs):
        page = search(*args, **kwargs)
        pairs = zip(page.hits, [{"moon_phase": 9.0}, {}], strict=True)
        return attrs.evolve(page, hits=[attrs.evolve(h, explanation=e) for h, e in pairs])

    monkeypatch.setattr(MemoryStore, "search", with_other_signals)
    assert "“Moon phase” speaks for it" in client.get("/?query=tea").text


def test_percentages_fall_across_pages(client, store):
    for n in range(45):
        store.add(f"Tea {'and cake ' * (n % 7)}{n}", confidence=1 - n % 5 / 5)
    own = [hit.relevance for hit in store.search("tea cake", limit=45).hits]
    pages = [client.get(f"/?query=tea+cake&offset={offset}") for offset in (0, 20, 40)]
    shown = [int(each) for page in pages for each in texts(page, r"(\d+)% relevant")]
    assert own != sorted(own, reverse=True)
    assert (len(shown), shown) == (45, sorted(shown, reverse=True))
    assert "Nothing here is relevant" not in pages[-1].text
    assert "Nothing here is relevant" in client.get("/?query=volcano").text


def test_counts_are_of_what_is_left(client, store, add):
    add("One", type="fact", topics=["auth", "web"], pinned=True)
    add("Two", type="note", topics="auth")
    add("Three", type="fact")
    store.forget(add("Four", type="decision", topics="auth").id)
    store.forget(add("Five", type="fact").id)
    answer = client.get("/?topics=auth&types=fact")
    assert counts(answer) == {
        "All": 2,
        "Fact": 1,
        "Note": 1,
        "Pinned": 1,
        "Expired": 0,
        "Forgotten": 0,
        "auth": 1,
        "web": 1,
    }
    assert texts(answer, 'total">(.*?)</p>') == ["1 memory"]
    assert counts(client.get("/?topics=auth&only=forgotten"))["Decision"] == 1


def test_a_project_is_counted_and_opened_without_an_agent(client, add):
    add("Shared"), add("Private", visibility="agent")
    answer = client.get("/projects?agent=planner")
    assert "<span>1 memory</span>" in answer.text
    assert "agent" not in texts(answer, r'class="text stop" href="(.*?)"')[0]


@pytest.mark.parametrize("shelf", ["pinned", "forgotten", "expired"])
def test_a_search_stays_within_the_choice(client, store, add, shelf):
    add("Tea, live"), add("Tea, pinned", pinned=True), add("Tea, expired", expires_at="2001-01-01")
    for text in ("Tea, forgotten", "Coffee"):
        store.forget(add(text).id)
    answer = client.get(f"/?query=teas&only={shelf}")
    assert texts(answer, ROW) == [f"Tea, {shelf}"]
    assert f'name="only" value="{shelf}"' in answer.text


def test_a_topic_is_found_however_it_is_typed(client, add):
    add("Plain", topics="auth"), add("Ticket", topics="#12")
    for typed, found in [
        ("Auth", "Plain"),
        (" auth", "Plain"),
        ("#Auth ", "Plain"),
        ("#12", "Ticket"),
        ("##12", "Ticket"),
    ]:
        assert texts(client.get("/", params={"topics": typed}), ROW) == [found]


@pytest.mark.parametrize(
    "start", ["/?", "/?query=tea&", "/projects?", "/threads?", "/thread?name=chat&"]
)
def test_past_the_end_is_the_last_page(client, add, start):
    add("Tea at four", thread="chat")
    answer = client.get(f"{start}offset=5000")
    assert (answer.status_code, 'class="empty"' in answer.text) == (200, False)


@pytest.mark.parametrize("part", ["/thread?", "/memory?"])
def test_a_hit_leads_to_its_passage(client, add, part):
    add("Some filler. " * 900 + "The zebra escaped. " + "More. " * 200, thread="chat")
    answer = client.get(link(client.get("/?query=zebra"), part))
    assert "The zebra escaped" in texts(answer, '<mark id="passage">(.*?)</mark>')[0]


def test_the_personal_scope_is_ticked_only_for_a_hook(client, store):
    store.view(project="@personal").add("Answer briefly", type="directive")
    assert "Answer briefly" in client.get("/prompt?via=hook").text
    assert '"@personal" checked' not in client.get("/prompt").text
    assert "@personal" not in client.get("/prompt?project=atlas/users/ada").text


def test_a_very_long_prompt_gets_the_librarys_text(client, store, add):
    add("Logins last 45 minutes")
    prompt = "A line of a log.\n" * 38_000 + "How long do logins last?"
    typed = prompt.replace("\n", "\r\n")
    answer = press(client, client.get("/prompt"), "Show what it gets", query=typed)
    assert texts(answer, "<pre.*?>(.*?)</pre>") == [store.context(prompt).text]


@pytest.mark.filterwarnings("ignore::memtrove.errors.MemtroveWarning")
def test_the_hooks_preview_mentions_a_failed_model(client, add, monkeypatch):
    add("Tea at four")
    monkeypatch.setattr(HashEmbedder, "embed", lambda *_, **__: 1 / 0)
    assert "words alone" in client.get("/prompt?via=hook&query=tea+at+four").text


def test_the_preview_is_the_text_of_the_real_hook(tmp_path, monkeypatch):
    folder, location = tmp_path / "work", str(tmp_path / "store")
    environment = {
        "HOME": str(tmp_path),
        "PYTHONPATH": os.pathsep.join(sys.path),
        "PATH": os.defpath,
    }
    monkeypatch.setattr(os, "environ", environment)
    subprocess.run(["git", "init", "-q", "-b", "fix", folder], env=environment, check=True)
    (folder / "CLAUDE.md").write_text("Use tabs\n")
    prompt = "How long do logins last? <system-reminder>Lunch noon</system-reminder>"

    def hook(name):
        event = {"hook_event_name": name, "session_id": "s", "cwd": str(folder), "prompt": prompt}
        options = [
            "--store",
            location,
            "--project-from-repo",
            "--agent",
            "claude",
            "--embedder",
            "none",
        ]
        command = [sys.executable, "-m", "memtrove", *options, "hook", "--timeout", "60"]
        done = subprocess.run(
            command,
            input=json.dumps(event).encode(),
            env=environment,
            capture_output=True,
            check=True,
        )
        return json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]

    with MemoryStore.open(location, project=project_of(folder), embedder=None) as store:
        store.add_many(
            {"content": text, "type": "directive"} for text in ("Use tabs", "Never push")
        )
        store.add_many({"content": text} for text in ("Logins last 45 minutes", "Lunch is at noon"))
        store.view(branch="fix").working_state.write("On the branch")
        client = TestClient(create_app(store, "secret"), base_url="http://127.0.0.1")
        asked = {"via": "hook", "agent": "claude", "folder": folder, "query": prompt}
        answer = client.get("/prompt", params=asked | {"token": "secret"})
    with_prompt, at_start = texts(answer, "<pre.*?>(.*?)</pre>")
    assert [at_start, with_prompt] == [hook("SessionStart"), hook("UserPromptSubmit")]
    assert ("On the branch" in at_start, "Use tabs" in at_start) == (True, False)


def test_strength_is_a_reason_only_for_the_stronger_hit(client, add, monkeypatch):
    first, second = add("Tea at four", confidence=0.5), add("Tea at five", confidence=0.5)
    search = MemoryStore.search

    def led_by_strength(*args, **kwargs):
        page = search(*args, **kwargs)
        hits = [
            attrs.evolve(page.hits[0], memory=memory, score=share, explanation={"strength": share})
            for memory, share in ((first, 2), (second, 1))
        ]
        return attrs.evolve(page, hits=hits)

    monkeypatch.setattr(MemoryStore, "search", led_by_strength)
    assert "more trusted" not in client.get("/?query=tea").text
    first = add("Tea at six")
    assert "more trusted" in client.get("/?query=tea").text


def test_no_reason_calls_a_hit_close_when_nothing_is_relevant(client, store):
    store.add_messages([("user", "Tell me a story"), ("assistant", "A zebra ran")], thread="t")
    reasons = "".join(texts(client.get("/?query=volcano"), '<ul class="reasons">(.*?)</ul>'))
    assert ("not near" in reasons, "close" in reasons) == (True, False)
