def test_a_model_reads_the_profile_and_changes_a_line(store, connect):
    said = [("user", "I take warfarin every day."), ("user", "I live in Ghent with my wife.")]
    store.add_messages(said, thread="t")
    call = connect(store)
    home, drug = call("profile")["results"]
    assert drug["text"] == "I take warfarin every day."
    call("profile", action="remove", line_id=home["line_id"])
    call("profile", action="pin", line_id=drug["line_id"])
    assert call("profile")["results"] == [drug | {"pinned": True}]
    assert "line_id" in call.refused("profile", action="remove")
