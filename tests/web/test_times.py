"""The page shows times in the project's zone."""


def test_times_are_local_and_a_date_stays_that_day(store, client):
    store.set_timezone("Pacific/Honolulu")
    late = store.add("The late ferry", occurred_at="2024-03-02T09:30:00Z").memory
    day = store.add("The regatta", occurred_at="2024-03-02", expires_at="2030-06-01").memory
    page = client.get("memory", params={"id": late.id}).text
    assert "<time>1 Mar 2024, 23:30</time>" in page
    assert "Times are in Pacific/Honolulu." in page
    page = client.get("memory", params={"id": day.id}).text
    assert "<time>2 Mar 2024</time>" in page
    assert "1 Jun 2030, end of day" in page
    assert 'value="2030-06-01"' in client.get("edit", params={"id": day.id}).text
