def test_entities_are_listed_as_text_and_lead_to_their_memories(store, client):
    assert "No entities yet" in client.get("entities").text
    store.add("We fly to Oslo", metadata={"named_entities": ["<b>Norway"]})
    store.add("We fly to Rome")
    listed = client.get("entities").text
    assert "&lt;b&gt;Norway" in listed
    assert "entity=Oslo" in listed
    assert "Rome" not in client.get("entities?name=osl").text
    shown = client.get("?entity=Oslo").text
    assert "fly to Oslo" in shown
    assert "fly to Rome" not in shown
    assert client.get("?entity=/").status_code == 400
