def test_the_profile_is_shown_as_text_and_can_be_changed(store, client):
    assert "Nothing yet" in client.get("profile").text
    said = [
        ("user", "I take warfarin every day."),
        ("user", "I live in <b>Ghent</b> with my wife."),
    ]
    store.add_messages(said, thread="t")
    drug, home = store.profile()
    assert "I live in &lt;b&gt;Ghent" in client.get("profile").text
    assert "Unpin" in client.post("profile/pin", data={"id": drug.id, "pinned": "yes"}).text
    assert "Ghent" not in client.post("profile/remove", data={"id": home.id}).text
    assert [(line.id, line.pinned) for line in store.profile()] == [(drug.id, True)]
    assert client.post("profile/pin", data={"id": home.id}).status_code == 404
