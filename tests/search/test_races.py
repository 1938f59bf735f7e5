"""A user is purged between any two reads of a call, which then answers from what is left."""

import itertools

import pytest

from memtrove.store import handle_of

CALLS = {
    "context": lambda user: user.context("Where do I live now, and my sister?").memories,
    "timeline": lambda user: user.context("What did we talk about today?").memories,
    "search": lambda user: [hit.memory for hit in user.search("live in Oslo").hits],
}


@pytest.mark.parametrize("call", CALLS)
def test_a_purge_may_come_before_any_read(store, monkeypatch, call):
    storage, reads = handle_of(store).storage, []

    def after_a_purge_in_its_turn(read):
        def counted(*arguments, **options):
            if reads and reads.pop() == "last":
                store.purge_user("ada")
            return read(*arguments, **options)

        return counted

    for name in "records", "candidates", "values":
        monkeypatch.setattr(storage, name, after_a_purge_in_its_turn(getattr(storage, name)))
    for earlier in itertools.count():
        ada = store.for_user("ada")
        said = "I live in Oslo with my sister Ann", "I moved, and now I live in Bergen"
        ada.add_messages([("user", each) for each in said], thread=f"t{earlier}")
        reads[:] = ["last", *["earlier"] * earlier]
        found = {memory.content for memory in CALLS[call](ada)}
        assert found <= set(said)
        if reads:  # The call has ended before the purge's turn.
            break
    assert earlier > 1
    assert found
