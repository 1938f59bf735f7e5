from tests.web.forms import link, press


def test_a_thread_is_forgotten_or_after_a_confirmation_purged(store, client):
    name = "<b>a&b</b>"
    for thread in (name, "other"):
        store.add_messages([("user", "Tea?")], thread=thread)
    press(client, client.get("thread?name=other"), "Forget this thread")
    assert [memory.thread for memory in store.list(forgotten=True)] == ["other"]

    asked = client.get(link(client.get("thread", params={"name": name}), "/thread/purge"))
    assert ("has 1 memory" in asked.text, name in asked.text) == (True, False)
    store.add_messages([("assistant", "Green")], thread=name)
    refused = press(client, asked, "Erase for good")
    assert store.stats().memories == 2
    asked = client.get(link(refused, "/thread/purge"))
    assert "has 2 memories" in asked.text
    assert "The thread is erased" in press(client, asked, "Erase for good").text
    assert (store.stats().memories, store.stats().forgotten) == (0, 1)


def test_a_user_is_purged_after_a_confirmation(store, client):
    store.for_user("a/b").add("Private", visibility="agent")
    store.for_user("bob").add("Tea")
    url = link(client.get("projects"), "/user/purge")
    assert client.post(url).status_code == 409
    assert "The user is erased" in press(client, client.get(url), "Erase for good").text
    assert [each.user for each in store.projects(whole_store=True)] == ["bob"]
    assert client.post("user/purge").status_code == 400
