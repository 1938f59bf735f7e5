from datetime import timedelta

import pytest

from memtrove.errors import InvalidInput

WEEK = timedelta(days=7)


def test_only_an_unchanged_memory_that_expires_is_renewed(store, add):
    soon = store.now() + timedelta(days=1)
    read, edited, lasting = add("A", expires_at=soon), add("B", expires_at=soon), add("C")
    store.edit(edited.id, content="Another text")
    store.renew((memory, WEEK) for memory in (read, edited, lasting))
    expiries = [store.get(memory.id).expires_at for memory in (read, edited, lasting)]
    assert expiries == [store.now() + WEEK, soon, None]
    assert len(store.history(read.id)) == 1


@pytest.mark.parametrize("lifetimes", [None, "an id", [("an id", WEEK)]])
def test_anything_but_pairs_is_refused(store, lifetimes):
    with pytest.raises(InvalidInput, match="pairs of a Memory and a timedelta"):
        store.renew(lifetimes)
