"""No button loses text, or acts on what was not on the screen."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.testclient import TestClient

from memtrove.web import changes, create_app
from tests.web.forms import form, link, press, texts


def test_a_secret_in_an_earlier_note_is_shown_and_erased_alone(client, store):
    state = store.working_state
    for text in ("postgres://app:" + "s3cr3tPassw0rd@db/app", "Current"):
        store.view(secrets="keep").working_state.write(text)
    asked = client.get(link(client.get("/review?kind=secret"), "/state/clear"))
    assert all(each in asked.text for each in ("Holds a secret", "Current"))
    assert "Nothing needs a look" in press(client, asked, "Erase only the earlier notes").text
    assert (state.read().content, state.earlier()) == ("Current", [])


@pytest.mark.parametrize(
    ("address", "button"),
    [("/state/clear", "Clear for good"), ("/state", "Bring back the earlier note")],
)
def test_a_note_that_was_not_shown_is_left_alone(client, store, address, button):
    for text in ("One", "Two"):
        store.working_state.write(text)
    shown = client.get(address)
    store.working_state.write("Unseen")
    answer = press(client, shown, button)
    assert (answer.status_code, "Unseen" in answer.text) == (409, True)
    assert store.working_state.read().content == "Unseen"
    assert press(client, answer, button).status_code == 200


def test_an_expired_note_is_shown_and_saving_renews_it(client, store, clock):
    for text in ("Earlier", "Goal\r\nNext"):
        store.working_state.write(text)
    clock.advance(days=8)
    shown = client.get("/state")
    assert all(each in shown.text for each in ("This note expired", "Goal", "Earlier"))
    assert store.working_state.read() is None
    press(client, shown, "Save")
    assert store.working_state.read().content == "Goal\r\nNext"


@pytest.mark.parametrize(
    ("address", "button"),
    [
        ("/review?kind=look_alike", "This one is right"),
        ("/review?kind=look_alike", "Both are right"),
        ("/purge?id={}", "Erase for good"),
        *(("/memory?id={}", button) for button in ("Forget", "Pin", "Still true")),
    ],
)
def test_a_memory_that_changed_meanwhile_is_left_alone(client, store, add, address, button):
    memory, _ = add("Staging is on port 5433"), add("Staging is on port 5434")
    shown = client.get(address.format(memory.id))
    store.edit(memory.id, content="Staging is on port 6000")
    before = list(store.list())
    answer = press(client, shown, button)
    assert (answer.status_code, texts(answer, "<ins>(.*?)</ins>")) == (409, ["6000"])
    assert list(store.list()) == before


@pytest.mark.parametrize(
    ("address", "button", "typed"),
    [
        ("/edit?id={}", "Save", {"content": "New"}),
        ("/replace?id={}", "Replace", {"content": "New"}),
        ("/memory?id={}", "tests", {"step": "1"}),
        ("/purge?id={}", "Erase for good", {}),
        ("/state", "Save", {"content": "New"}),
        ("/state", "Bring back the earlier note", {}),
    ],
)
def test_a_form_that_is_sent_twice_acts_once(client, store, task, address, button, typed):
    def state():
        return list(store.list()), store.working_state.version()

    for text in ("One", "Two", "Three"):
        store.working_state.write(text)
    before, shown = state(), client.get(address.format(task.id))
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: press(client, shown, button, **typed), range(2)))
    after = state()
    answers.append(press(client, shown, button, **typed))
    assert [each.status_code for each in answers] == [200] * 3
    assert before != after == state()


def test_a_restarted_page_hands_the_text_back(client, store):
    address, fields = form(client.get("/add"), "Add")
    answer = TestClient(create_app(store, "new")).post(
        address, data=fields | {"content": "<b>Long & hard"}, headers=client.headers
    )
    assert (answer.status_code, answer.text.endswith("<b>Long & hard")) == (401, True)
    assert answer.headers["Content-Type"].startswith("text/plain")


def test_picking_the_wrong_look_alike_can_be_undone(client, store, add):
    add("Staging is on port 5433"), add("Staging is on port 5434")
    done = press(client, client.get("/review"), "This one is right")
    assert any(each.superseded_by for each in store.list())
    assert "This one is right" in press(client, done, "Undo").text
    assert not any(each.superseded_by for each in store.list())


def test_a_replaced_memory_offers_only_what_has_an_effect(client, store, add):
    old = add("Tea at four")
    add("Tea at five", supersedes=old.id)
    shown = client.get(f"/memory?id={old.id}")
    assert {"Pin", "Still true"}.isdisjoint(texts(shown, "<button.*?>(.*?)</button>"))
    for path in ("/pin", "/confirm"):
        assert client.post(f"{path}?id={old.id}", data={"pinned": "yes"}).status_code == 400
    assert "Still true" in press(client, shown, "Undo the replacement").text


def test_purging_a_replacement_says_what_comes_back(client, add):
    new = add("Tea at five", supersedes=add("Tea at four").id)
    asked = client.get(f"/purge?id={new.id}")
    for answer in (asked, press(client, asked, "Erase for good")):
        assert "into prompts again" in answer.text
        assert "Tea at four" in answer.text


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo", "America/Los_Angeles"])
def test_an_edit_keeps_the_day_and_the_line_ends_and_drops_the_last_topic(client, store, add, zone):
    store.set_timezone(zone)
    memory = add("One\r\ntwo\nthree\r\n", topics="a", macro_topics="m")
    address, typed = f"/edit?id={memory.id}", "One\r\ntwo\r\nnew\r\nthree\r\n"
    press(client, client.get(address), "Save", content=typed, topics="", expires_at="2030-12-31")
    edited = store.get(memory.id)
    assert (edited.content, edited.topics) == ("One\r\ntwo\nnew\r\nthree\r\n", ())
    assert edited.macro_topics == ("m",)
    assert form(client.get(address), "Save")[1]["expires_at"] == ["2030-12-31"]


@pytest.mark.parametrize("text", ["https://example.com/a", "Postgres"])
def test_any_text_replaces_a_task_and_it_stays_blocked(client, store, task, text):
    store.edit(task.id, set_status="blocked")
    press(client, client.get(f"/replace?id={task.id}"), "Replace", content=text)
    new = store.get(store.get(task.id).superseded_by)
    assert (new.content, new.status) == (text, "blocked")


@pytest.mark.parametrize("distinct", [7, 5_000])
@pytest.mark.parametrize("length", [400, 20_000])
def test_two_typos_far_apart_are_marked_alone(length, distinct):
    words = [f"w{number % distinct}" for number in range(length)]
    fixed = [*words[:5], "first", *words[6:-6], "second", *words[-5:]]
    pieces = changes.marked(" ".join(words), " ".join(fixed))
    assert [each.text for each in pieces if each.kind == "added"] == ["first ", "second "]
    assert [each.text.strip() for each in pieces if each.kind == "removed"] == [words[5], words[-6]]
