"""Carrying out some of the archivist's proposals."""

import pytest

from memtrove.errors import InvalidInput


def test_only_whole_proposals_among_the_ids_are_carried_out(store, add, clock):
    warm = add("The cache is warm").id, add("Cache is warm.").id
    full = add("The disk is full").id, add("Disk is full.").id
    expired = [add(text, ephemeral=True).id for text in ("Lunch at noon", "Rain today")]
    clock.advance(days=91)

    assert store.archivist.run(only=[]).retired == ()
    done = store.archivist.run(only=[*warm, full[0], expired[0]])
    assert (done.merged, done.retired) == ((warm,), (expired[0],))
    left = store.archivist.run(dry_run=True)
    assert (left.merged, left.retired) == ((full,), (expired[1],))
    with pytest.raises(InvalidInput, match="only"):
        store.archivist.run(only=[1])
