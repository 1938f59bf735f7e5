import html
import re


def target(page, label):
    """Where the link or the button with this label leads."""
    pattern = rf'(?:href|action)="([^"]*)">\s*(?:<input[^>]*>\s*)*(?:<button[^>]*>)?{label}<'
    return "http://127.0.0.1:4000" + html.unescape(re.search(pattern, page.text)[1])


def test_a_thread_is_forgotten_or_after_a_confirmation_purged(store, client):
    name = "<b>a&b</b>"
    for thread in (name, "other"):
        store.add_messages([("user", "Tea?")], thread=thread)
    client.post(target(client.get("thread?name=other"), "Forget this thread"))
    assert [memory.thread for memory in store.list(forgotten=True)] == ["other"]

    url = target(client.get("thread", params={"name": name}), "Purge this thread")
    asked = client.get(url).text
    assert 'name="confirmed" value="1"' in asked
    assert name not in asked
    store.add_messages([("assistant", "Green")], thread=name)
    assert client.post(url, data={"confirmed": "1"}).status_code == 409
    assert store.stats().memories == 2
    assert "The thread is erased" in client.post(url, data={"confirmed": "2"}).text
    assert (store.stats().memories, store.stats().forgotten) == (0, 1)


def test_a_user_is_purged_after_a_confirmation(store, client):
    store.for_user("a/b").add("Private", visibility="agent")
    store.for_user("bob").add("Tea")
    url = target(client.get("projects"), "Purge this user")
    assert client.post(url).status_code == 409
    assert "The user is erased" in client.post(url, data={"confirmed": "1"}).text
    assert [each.user for each in store.projects(whole_store=True)] == ["bob"]
    assert client.post("user/purge", data={"confirmed": "0"}).status_code == 400
