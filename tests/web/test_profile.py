from tests.web.forms import press


def test_the_profile_is_shown_as_text_and_can_be_changed(store, client):
    assert "Nothing yet" in client.get("profile").text
    said = [
        ("user", "I take warfarin every day."),
        ("user", "I live in <b>Ghent</b> with my wife."),
    ]
    store.add_messages(said, thread="t")
    drug, _ = store.profile()
    assert "I live in &lt;b&gt;Ghent" in client.get("profile").text
    pinned = press(client, client.get("profile"), "Pin", 1)
    assert "Unpin" in pinned.text
    assert "Ghent" not in press(client, pinned, "Take out for good").text
    assert [(line.id, line.pinned) for line in store.profile()] == [(drug.id, True)]
