"""A real Chromium uses the page as a person would.

All such tests are in this file, so that they share one browser. Playwright's event loop must be
gone again before other tests start their own.
"""

import pytest
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from memtrove.errors import NotFound
from tests.listening import serving
from tests.web import chromium
from tests.web.chromium import follow, go, listed, press

browser, page, store = chromium.browser, chromium.page, chromium.store

HOSTILE = (
    "</textarea></title>\"'><script>document.title='owned'</script><img src=/trap onerror=alert(1)>"
    "<meta http-equiv=refresh content=0;/trap>![a](/trap) [b](javascript:alert(1)) {{7*7}} &lt;#?"
)


def test_a_memory_from_its_first_day_to_its_purge(page, store):
    follow(page, "Add the first memory")
    page.get_by_label("Text").fill("Logins last 30 minutes")
    page.get_by_label("Type").select_option("fact")
    page.get_by_label("Topics").fill("Auth, web")
    press(page, "Add")
    (memory,) = store.list()
    assert (memory.type, memory.topics, memory.agent) == ("fact", ("auth", "web"), None)

    follow(page, "Edit")
    page.get_by_label("Text").fill("Logins last 45 minutes")
    press(page, "Save")
    expect(page.locator(".history del")).to_have_text("30")
    expect(page.locator(".history ins")).to_have_text("45")
    press(page, "Pin")
    assert store.get(memory.id).pinned

    follow(page, "Replace")
    page.get_by_label("Text").fill("Logins last all day")
    press(page, "Replace")
    newer = store.get(store.get(memory.id).superseded_by)
    assert (newer.content, newer.topics) == ("Logins last all day", ("auth", "web"))
    page.get_by_role("region", name="It replaced").get_by_text("45 minutes").click()
    page.get_by_role("region", name="Replaced by").get_by_text("all day").click()

    press(page, "Forget")
    assert [each.id for each in store.list(forgotten=True)] == [newer.id]
    follow(page, "Memories")
    follow(page, "Forgotten")
    follow(page, "all day")
    press(page, "Restore")
    follow(page, "Purge")
    assert store.get(newer.id)
    press(page, "Erase for good")
    expect(listed(page)).to_have_text("Logins last 45 minutes")
    with pytest.raises(NotFound):
        store.history(newer.id)


def test_hostile_text_stays_text_on_every_page(page, store, clock):
    there = store.view(project=HOSTILE, agent=HOSTILE)
    names = dict.fromkeys(("topics", "thread", "author", "key"), HOSTILE[:120])
    old = there.add(f"{HOSTILE} old", visibility="agent", metadata={HOSTILE: HOSTILE}).memory
    text = f"\n{HOSTILE}\n- [ ] {HOSTILE}\n{'x' * 300}"
    task = there.add(text, type="task", supersedes=old.id, domain=HOSTILE, **names).memory
    there.edit(task.id, content=f"{text} {HOSTILE}")
    clock.advance(days=31)
    there.working_state.write(HOSTILE)
    page.set_viewport_size({"width": 360, "height": 700})

    def check():
        page.wait_for_load_state()  # The width depends on the style sheets.
        expect(page.locator("main")).to_contain_text("<script>document.title=")
        assert page.locator("main :is(script, img, meta, [href^=javascript])").count() == 0
        assert page.title().endswith("memtrove")
        assert page.evaluate("document.documentElement.scrollWidth") == 360

    follow(page, "atlas")
    check()
    follow(page, "with the private memories of")
    expect(listed(page)).to_have_count(2)
    for name in ("Threads", "Working state", "Review", "Memories"):
        page.get_by_role("navigation", name="Sections").get_by_text(name).click()
        check()
    page.get_by_role("searchbox").fill(HOSTILE)
    press(page, "Search")
    check()
    follow(page, "Prompt")
    page.get_by_label("Prompt").fill(HOSTILE)
    press(page, "Show what it gets")
    check()
    page.get_by_text("Open the").click()
    with page.expect_navigation():
        listed(page).first.click()
    check()
    for link in ("a[href*='/thread?']", "a[href*='/purge']", ".row .text"):
        with page.expect_navigation():
            page.locator(link).first.click()
        check()
        page.go_back()
    before = there.get(task.id)
    follow(page, "Edit")
    expect(page.get_by_label("Text")).to_have_value(before.content)
    press(page, "Save")
    assert there.get(task.id) == before


def test_another_local_server_gets_nothing_that_opens_the_page(page, browser, add):
    add("Tea at four")
    page.reload()
    tab, home, received = page.context.new_page(), page.url, []

    def record(request):
        received.append(request.headers)
        return PlainTextResponse("Another server")

    with serving(Starlette(routes=[Route("/{path:path}", record)])) as other:
        tab.goto(home)
        expect(listed(tab)).to_have_text("Tea at four")
        with tab.expect_navigation():
            tab.evaluate("address => { location = address }", other)
        tab.goto(f"{other}/review")
        tab.close()
    assert len(received) >= 2
    assert not any("cookie" in each or home in each.get("referer", "") for each in received)
    assert "referer" not in received[0]
    with browser.new_context() as elsewhere:
        assert elsewhere.new_page().goto(home).status == 401


def test_invisible_characters_are_spelled_out(page, add):
    go(page, f"/memory?id={add('Be kind' + chr(0x202E) + chr(0xE0041)).id}")
    expect(page.locator("#content")).to_have_text("Be kindU+202EU+E0041")


def test_an_edit_leaves_alone_what_was_not_touched(page, store, add):
    fields = {"topics": ["a, b", 'c"d'], "expires_at": "2999-01-01T10:20:30Z", "confidence": 1 / 3}
    memory = add("One\r\ntwo\r\n", **fields)
    go(page, f"/edit?id={memory.id}")
    page.get_by_label("Topics").fill(page.get_by_label("Topics").input_value() + ", new")
    press(page, "Save")
    edited = store.get(memory.id)
    assert edited.topics == (*memory.topics, "new")
    for name in ("content", "expires_at", "confidence"):
        assert getattr(edited, name) == getattr(memory, name)


def test_an_error_stands_beside_its_cause_and_the_text_is_kept(page, store):
    go(page, "/add")
    page.get_by_label("Text").fill("Tea at four")
    page.get_by_label("Expires").fill("soon")
    press(page, "Add")
    expect(page.get_by_label("Expires")).to_be_focused()
    expect(page.locator(".field", has_text="Expires").get_by_role("alert")).to_contain_text("day")
    expect(page.get_by_label("Text")).to_have_value("Tea at four")
    assert list(store.list()) == []


def test_an_agents_change_meanwhile_is_caught(page, store, add):
    memory = add("Staging is on port 5433", topics="ops")
    go(page, f"/edit?id={memory.id}")
    page.get_by_label("Text").fill("Staging is on port 5433, behind the VPN")
    store.edit(memory.id, content="Staging is on port 6000", add_topics="db")
    press(page, "Save")
    expect(page.get_by_role("alert").locator("ins").first).to_have_text("6000")
    expect(page.get_by_label("Text")).to_have_value("Staging is on port 5433, behind the VPN")
    assert store.get(memory.id).content == "Staging is on port 6000"

    add("Staging is gone", supersedes=memory.id)
    press(page, "Save")
    expect(listed(page)).to_have_text("Staging is gone")
    store.forget(memory.id)
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("forgotten")
    store.restore(memory.id)
    press(page, "Save")
    press(page, "Save")
    saved = store.get(memory.id)
    assert (saved.content, saved.topics) == (
        "Staging is on port 5433, behind the VPN",
        ("ops", "db"),
    )


def test_browsing_with_filters_links_and_the_back_button(page, store, add):
    add("Tea at four", type="fact", topics="food", occurred_at="2020-05-01")
    add("Where is the key?", thread="chat", author="visitor")
    add("Under the mat.", thread="chat", author="guide")
    store.for_user("a/b").add("Prefers paperbacks")
    page.reload()
    follow(page, "Fact")
    expect(listed(page)).to_have_text(["Tea at four"])
    page.go_back()
    expect(listed(page)).to_have_count(3)
    for label, value, found in [
        ("Topic", "food", ["Tea at four"]),
        ("Author", "guide", ["Under the mat."]),
        ("Thread", "chat", ["Under the mat.", "Where is the key?"]),
        ("To", "2020-05-01", ["Tea at four"]),
    ]:
        page.get_by_text("Filter by").click()
        page.get_by_label(label, exact=True).fill(value)
        press(page, "Apply")
        expect(listed(page)).to_have_text(found)
        follow(page, "Clear the filters")
    follow(page, "Threads")
    follow(page, "chat")
    expect(page.locator(".turn .text")).to_have_text(["Where is the key?", "Under the mat."])
    follow(page, "atlas")
    follow(page, "a/b")
    expect(listed(page)).to_have_text(["Prefers paperbacks"])


def test_search_by_keyboard_shows_relevance_and_reasons(page, store, add):
    add("Backups run every night")
    add("A backup takes ten minutes to restore")
    hits = store.search("restore backup").hits
    page.reload()
    page.keyboard.press("/")
    page.keyboard.type("restore backup")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(listed(page)).to_have_text([hit.snippet for hit in hits])
    expect(page.locator(".relevance")).to_have_text([f"{h.relevance:.0%} relevant" for h in hits])
    page.get_by_text("Why?").first.click()
    expect(page.locator(".reasons").first).to_contain_text("“backup”, “restore”")
    expect(page.locator(".why table").first).to_be_hidden()
    page.get_by_text("The numbers").first.click()
    expect(page.get_by_role("row", name="Score")).to_contain_text(f"{hits[0].score:.2f}")
    page.evaluate("document.activeElement.blur()")
    for keys in (["j", "j", "k", "Enter"], ["e"], ["End", "!", "Control+Enter"]):
        with page.expect_navigation():
            for key in keys:
                page.keyboard.press(key)
    assert store.get(hits[0].memory.id).content == f"{hits[0].memory.content}!"


def test_a_prompt_shows_exactly_what_the_agent_is_given(page, store, add):
    add("Never push to main", type="directive")
    add("Logins last 45 minutes", visibility="agent")
    follow(page, "Prompt")
    page.get_by_label("Prompt").fill("How long do logins last?")
    page.get_by_label("Agent", exact=True).fill("planner")
    page.get_by_label("Budget").fill("300")
    press(page, "Show what it gets")
    context = store.context("How long do logins last?", budget=300)
    assert len(context.memories) == 2
    assert page.locator("pre").text_content() == context.text
    expect(page.locator(".cost")).to_have_text(f"about {context.est_tokens} tokens")

    page.get_by_label("Prompt", exact=True).fill("Something else")
    press(page, "Show what it gets")
    page.go_back()
    expect(page.get_by_label("Prompt", exact=True)).to_have_value("How long do logins last?")
    assert page.locator("pre").text_content() == context.text

    follow(page, "A coding agent's hook")
    expect(page.locator("pre")).to_contain_text("Never push to main")
    page.get_by_label("Prompt").fill("How long do logins last?")
    press(page, "Show what it gets")
    expect(page.locator("pre")).to_contain_text(["Logins last 45", "Never push to main"])
    expect(page.locator("pre").first).to_contain_text("[memtrove notes]")
    expect(page.locator("pre").first).not_to_contain_text("Never push")


def test_strength_is_plotted_from_the_history(page, store, add, clock):
    memory = add("Tea at four")
    clock.advance(days=90)
    store.feedback(memory.id, "used")
    clock.advance(days=45)
    go(page, f"/memory?id={memory.id}")
    expect(page.get_by_role("region", name="Strength")).to_contain_text("50%")
    points = page.locator("polyline.past").get_attribute("points").split()
    depths = [float(point.split(",")[1]) for point in points]
    assert max(depths) / depths[-1] == pytest.approx(0.75 / 0.5, rel=0.02)


def test_ticking_steps(page, store, task):
    go(page, f"/memory?id={task.id}")
    page.get_by_role("checkbox", name="tests").click()
    expect(page.get_by_role("checkbox", name="tests")).to_be_checked()
    store.edit(task.id, remove_steps=[0])
    page.get_by_role("checkbox", name="callback").click()
    expect(page.get_by_role("alert")).to_contain_text("changed meanwhile")
    page.get_by_label("Status").select_option("done")
    press(page, "Set")
    done = store.get(task.id)
    assert (done.status, [step.done for step in done.steps]) == ("done", [True, True])


def test_the_working_state(page, store):
    state = store.working_state
    state.write("Goal: login\r\nNext: tests", ttl_days=30)
    follow(page, "Working state")
    expect(page.get_by_text("Written by planner")).to_be_visible()
    page.get_by_label("Note", exact=True).fill("Mine")
    press(page, "Save")
    note = state.read()
    assert (note.content, (note.expires_at - note.updated_at).days) == ("Mine", 30)
    page.get_by_label("Note", exact=True).fill("Mine again")
    state.write("Theirs")
    press(page, "Save")
    expect(page.get_by_role("alert").locator("ins")).to_have_text("Theirs")
    assert state.read().content == "Theirs"
    press(page, "Save")
    assert state.read().content == "Mine again"
    press(page, "Bring back the earlier note")
    assert state.read().content == "Theirs"
    follow(page, "Clear…")
    press(page, "Clear for good")
    assert state.read() is None


def test_working_through_the_review(page, store, add, task, clock):
    faded, expired = add("The printer jams"), add("Sale ends soon", type="note", ephemeral=True)
    clock.advance(days=100)
    wrong, right = add("Staging is on port 5433"), add("Staging is on port 5434")
    kept, copy = add("The cache is warm"), add("Cache is warm.")
    add("Room one has a red door"), add("Room two has a red door")
    follow(page, "Review")
    for tab, button in [
        ("To merge", "Accept"),
        ("To retire", "Accept"),
        ("Faded", "Still true"),
        ("Neglected tasks", "Mark as done"),
        ("Look-alikes", "Both are right"),
    ]:
        follow(page, tab)
        press(page, button)
    page.locator(".row", has_text="5434").get_by_role("button").click()
    expect(page.get_by_text("Nothing needs a look")).to_be_visible()
    assert {each.id for each in store.list(forgotten=True)} == {copy.id, expired.id}
    assert store.get(kept.id).sources == (copy.id,)
    assert (store.strength(faded.id), store.get(task.id).status) == (1, "done")
    assert store.get(wrong.id).superseded_by == right.id
    assert store.archivist.audit() == []
    press(page, "Bring back what was left as it is")
    expect(listed(page)).to_contain_text(["red door"] * 2)


def test_looking_as_an_agent_does_not_sign_with_its_name(page, store, add):
    shared, private = add("Tea at four"), add("Perhaps the cache", visibility="agent")
    for memory in (shared, private):
        go(page, f"/memory?agent=planner&id={memory.id}")
        press(page, "Pin")
    assert [store.history(each.id)[-1].agent for each in (shared, private)] == [None, "planner"]


def test_it_follows_the_systems_colours(page):
    def brightness(scheme):
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0])

    assert brightness("dark") < 64 < 192 < brightness("light")


def test_the_keys_go_on_from_where_a_jump_led(page, add):
    for text in ("First", "Filler. " * 900 + "A zebra.", "Third"):
        add(text, thread="chat")
    go(page, "/?query=zebra")
    follow(page, "in chat")
    expect(page.locator("#passage")).to_be_in_viewport()
    page.keyboard.press("j")
    expect(page.locator(".turn", has_text="Third").get_by_role("link")).to_be_focused()


def test_no_cut_hides_a_matched_word_or_what_tells_look_alikes_apart(page, add):
    steps = "\n".join(f"Step {n} checks a service and its dashboards." for n in range(12))
    add(f"{steps}\nThe limit is 30"), add(f"{steps}\nThe limit is 90")
    for address in ("/review", "/?query=limit"):
        go(page, address)
        shown = sorted(text[-11:] for text in listed(page).all_inner_texts())
        assert shown == ["limit is 30", "limit is 90"]
        assert listed(page).evaluate_all("all => all.every(e => e.scrollHeight <= e.clientHeight)")


def test_a_double_click_ticks_once(page, store, task):
    go(page, f"/memory?id={task.id}")
    step = page.get_by_role("checkbox", name="tests")
    step.dblclick(delay=150)
    expect(step).to_be_checked()
    assert store.get(task.id).version == 2


def test_typed_text_outlasts_the_server(browser, app):
    with browser.new_context() as context:
        with serving(app) as url:
            page = context.new_page()
            page.goto(f"{url}/add?token=secret")
            page.get_by_label("Text").fill("Hard to write")
        page.get_by_role("button", name="Add").click()
        expect(page.get_by_role("alert")).to_contain_text("stopped or restarted")
        expect(page.get_by_label("Text")).to_have_value("Hard to write")
