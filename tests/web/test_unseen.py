"""A button does nothing if an agent was quicker, however narrowly."""

import pytest

from memtrove.engine.transaction import Transaction
from memtrove.web import review
from tests.looking import everything
from tests.web.forms import press, texts


@pytest.fixture
def store(location, open_store):
    return open_store(location)


@pytest.fixture(params=["before the click", "just before the commit"])
def refused(request, client, store, clock, monkeypatch):
    """Presses a button while an agent makes a change, and checks that only the agent acted."""

    def race(address, button, change, whose=store, **typed):
        shown, writes, after = client.get(address), Transaction.writes, []

        def interfere():
            clock.advance(days=1)
            change()
            after.append(everything(whose))

        def late(*args):
            monkeypatch.setattr(Transaction, "writes", writes)
            interfere()
            return writes(*args)

        if request.param == "before the click":
            interfere()
        else:
            monkeypatch.setattr(Transaction, "writes", late)
        answer = press(client, shown, button, **typed)
        assert (answer.status_code, [everything(whose)]) == (409, after)
        return answer

    return race


@pytest.mark.parametrize("nth", [0, 1])
@pytest.mark.parametrize("button", ["This one is right", "Both are right"])
def test_either_look_alike_is_edited(refused, store, add, button, nth):
    pair = add("Staging is on port 5433"), add("Staging is on port 5434")
    answer = refused(
        "/review", button, lambda: store.edit(pair[nth].id, content="Staging is on port 6000")
    )
    assert texts(answer, "<ins>(.*?)</ins>") == ["6000"]


@pytest.mark.parametrize(
    ("address", "button", "typed"),
    [
        ("/purge", "Erase for good", {}),
        ("/edit", "Save", {"content": "Mine"}),
        ("/replace", "Replace", {"content": "Mine"}),
        *(("/memory", button, {}) for button in ("Forget", "Pin", "Still true")),
    ],
)
def test_a_memory_is_edited(refused, store, add, address, button, typed):
    id = add("Tea at four").id
    answer = refused(
        f"{address}?id={id}", button, lambda: store.edit(id, content="Tea at five"), **typed
    )
    assert texts(answer, "<ins>(.*?)</ins>") == ["five"]


@pytest.mark.parametrize("earlier", [0, 1, 2])
def test_an_agent_replaces_it_first(refused, client, store, add, earlier):
    first = last = add("Tea at four")
    for number in range(earlier):
        last = store.replace(last.id, f"Tea in room {number}")
    answer = refused(
        f"/replace?id={first.id}", "Replace", lambda: store.replace(last.id, "Theirs"), content="Me"
    )
    assert "Theirs" in answer.text
    press(client, answer, "Replace")
    assert [each.content for each in store.list() if not each.superseded_by] == ["Me"]


def test_an_expired_memory_is_rewritten_before_it_is_retired(refused, store, add):
    id = add("Tea at four", expires_at="2001-01-01").id
    refused("/review?kind=retire", "Accept", lambda: store.edit(id, content="Tea at five"))


def test_something_is_made_from_a_memory_before_its_purge(refused, store, add):
    id = add("Tea at four").id
    refused(f"/purge?id={id}", "Erase for good", lambda: store.edit(id, output="Never shown"))


@pytest.mark.parametrize("change", ["add", "edit"])
@pytest.mark.parametrize(
    ("address", "button"),
    [
        ("/thread", "Forget this thread"),
        ("/thread/purge", "Erase for good"),
        ("/user/purge", "Erase for good"),
    ],
)
def test_a_conversation_goes_on(refused, store, address, button, change):
    ada = store.for_user("ada")
    id = ada.add("Tea?", thread="chat").memory.id
    changes = {
        "add": lambda: ada.add("Never shown", thread="chat"),
        "edit": lambda: ada.edit(id, content="Never shown"),
    }
    refused(f"{address}?project={ada.project}&name=chat", button, changes[change], ada)


@pytest.mark.parametrize("button", ["Pin", "Take out for good"])
def test_a_line_of_the_profile_is_reworded(refused, store, add, button):
    id = add("Prefers green tea", type="preference").id
    refused("/profile", button, lambda: store.edit(id, content="Prefers black tea"))
    store.edit(id, content="Prefers green tea")
    assert [(line.text, line.pinned) for line in store.profile()] == [("Prefers green tea", False)]


def test_a_kept_review_drops_a_look_alike_that_was_replaced(client, store, add, monkeypatch):
    one, other = add("Staging is on port 5433"), add("Staging is on port 5434")
    kept = review.Check([review.Concern("look_alike", (one.id, other.id))], store.now(), True)
    monkeypatch.setattr(review.Reviews, "check", lambda *_: kept)
    assert "This one is right" in client.get("/review").text
    store.replace(one.id, "Never shown")
    assert "This one is right" not in client.get("/review").text


def test_undo_leaves_a_later_replacement(client, store, add):
    add("Staging is on port 5433"), add("Staging is on port 5434")
    done = press(client, client.get("/review"), "This one is right")
    (wrong,) = (each for each in store.list() if each.superseded_by)
    store.replace(wrong.id, "Staging is gone")
    assert press(client, done, "Undo").status_code == 409
    assert store.get(wrong.id).superseded_by
