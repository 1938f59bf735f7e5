"""Findings and proposals that a person has decided to leave."""

import pytest

from memtrove.errors import InvalidInput, NotFound
from memtrove.store import handle_of


def kinds(store):
    return [finding.kind for finding in store.archivist.audit()]


@pytest.fixture
def pair(store, add):
    ids = [add(f"Staging is on port {port}").id for port in (5433, 5434)]
    assert kinds(store) == ["look_alike"]
    store.archivist.dismiss("look_alike", ids)
    return ids


def test_a_dismissal_holds_for_everyone_until_a_text_changes(store, pair):
    store.edit(pair[0], add_topics="ops", confidence=0.9)
    store.feedback(pair[1], "used")
    assert kinds(store) == kinds(store.view(agent="another")) == []
    store.edit(pair[1], content="Staging is on port 5435")
    assert kinds(store) == ["look_alike"]
    store.archivist.dismiss("look_alike", pair[::-1])
    assert kinds(store) == []


def test_it_covers_neither_a_third_memory_nor_another_kind(store, pair, add, clock):
    third = add("Staging is on port 5435")
    assert [third.id in each.memory_ids for each in store.archivist.audit()] == [True, True]
    clock.advance(days=100)
    assert kinds(store).count("faded") == 3


def test_dismissals_can_be_taken_back(store, pair):
    store.archivist.reconsider()
    assert kinds(store) == ["look_alike"]


def test_it_holds_no_text_and_goes_with_a_purge(store, pair, add):
    def stored():
        return handle_of(store).storage.items(store.project, "dismissal")

    store.purge(add("Tea at four").id)
    (item,) = stored()
    assert item.data == {"versions": dict.fromkeys(pair, 1), "state": ""}
    store.purge(pair[0])
    assert not stored()


def test_what_fades_a_second_time_is_found_again(store, add, clock):
    memory = add("The printer jams")
    clock.advance(days=100)
    store.archivist.dismiss("faded", memory.id)
    assert kinds(store) == []
    store.feedback(memory.id, "used")
    clock.advance(days=100)
    assert kinds(store) == ["faded"]


def test_a_finding_on_the_working_state_returns_with_the_next_note(store, clock):
    for note in ("Half way", "Nearly done"):
        store.working_state.write(note)
        clock.advance(days=8)
        assert kinds(store) == ["expired_working_state"]
        store.archivist.dismiss("expired_working_state")
        assert kinds(store) == []


def test_a_run_leaves_dismissed_proposals_alone(store, add, clock):
    warm = add("The cache is warm").id, add("Cache is warm.").id
    full = add("The disk is full").id, add("Disk is full.").id
    expired = [add(text, ephemeral=True).id for text in ("Lunch at noon", "Rain today")]
    clock.advance(days=91)
    store.archivist.dismiss("merge", warm)
    store.archivist.dismiss("retire", expired[0])
    done = store.archivist.run()
    assert (done.merged, done.retired) == ((full,), (expired[1],))


def test_bad_arguments_are_refused(store, add):
    private = add("Perhaps the cache", visibility="agent")
    with pytest.raises(InvalidInput, match="kind must be one of"):
        store.archivist.dismiss("boring", private.id)
    with pytest.raises(InvalidInput, match="ids is empty"):
        store.archivist.dismiss("faded")
    with pytest.raises(NotFound):
        store.view(agent="another").archivist.dismiss("faded", private.id)
