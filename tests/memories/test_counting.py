"""`count` agrees with `list`."""

import itertools


def test_a_count_is_the_length_of_the_list(store, other, add):
    store.set_timezone("America/Los_Angeles")
    other.add("Private", visibility="agent")
    for day, time in itertools.product((1, 5, 9), ("", "T03:00:00Z", "T20:00:00Z")):
        when = f"2020-05-0{day}{time}"
        add(f"At {when}", occurred_at=when, topics=f"d{day}", metadata={"n": day}, domain="a/b")
    add("We met Ann Lee"), add("We met Lee Ann")
    store.forget(add("Forgotten", topics="d1").id)
    add("Expired", topics="d1", expires_at="2001-01-01")
    for shelf, filters in itertools.product(
        [{}, {"forgotten": True}, {"expired": True}],
        [
            {},
            {"topics": "d1"},
            {"since": "2020-05-05"},
            {"until": "2020-05-04"},
            {"domain": "b"},
            {"entity": "Lee Ann"},
            {"where": {"n": {"$gt": 1}}},
        ],
    ):
        assert store.count(**shelf, **filters) == len(list(store.list(**shelf, **filters)))
