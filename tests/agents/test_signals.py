import attrs
import pytest

from memtrove.errors import InvalidInput, NotFound


@pytest.mark.parametrize("recipient", ["coder", "ada@example.org"])
def test_a_signal_reaches_its_recipient_alone(store, task, clock, recipient):
    store.edit(task.id, set_status="review", signal=recipient, collection="atlas")
    (signal,) = store.view(agent=recipient).inbox.list()
    assert (signal.memory_id, signal.sender) == (task.id, "planner")
    assert (signal.version, signal.sent_at) == (2, clock())
    assert store.history(task.id)[-1].detail == recipient
    stranger = store.view(project="other", agent=recipient, also_reads="atlas")
    for handle in (store, store.view(agent=None), stranger):
        assert handle.inbox.list() == []


def test_owner_is_the_agent_that_created_the_memory(store, other, task):
    other.edit(task.id, signal="owner")
    assert [signal.sender for signal in store.inbox.list()] == ["coder"]
    with pytest.raises(InvalidInput, match="owner"):
        store.edit(store.view(agent=None).add("x").memory.id, signal="owner")


def test_a_private_memory_cannot_be_signalled(store, add):
    with pytest.raises(InvalidInput, match="private"):
        store.edit(add("x", visibility="agent").id, signal="coder")


def test_signals_wait_in_order_until_they_are_acknowledged(store, other, add):
    memories = [add(f"n{n}").id for n in range(6)]
    for id in memories:
        store.edit(id, signal="coder")
    signals = other.inbox.list()
    assert [signal.memory_id for signal in signals] == memories
    assert other.inbox.ack(signals[0], signals[1].id, memories[2]) == 3
    assert other.inbox.list() == signals[3:]
    assert other.inbox.ack(other.inbox.list()) == 3
    assert other.inbox.list() == []


def test_only_the_recipient_acknowledges_and_an_unknown_id_removes_nothing(store, other, task):
    store.edit(task.id, signal="coder")
    (signal,) = other.inbox.list()
    with pytest.raises(NotFound):
        store.inbox.ack(signal)
    with pytest.raises(NotFound):
        other.inbox.ack(signal, "unknown")
    assert other.inbox.list() == [signal]


def test_a_signal_about_a_forgotten_memory_waits_for_its_return(store, other, task):
    store.edit(task.id, signal="coder")
    store.forget(task.id)
    assert other.inbox.list() == []
    store.restore(task.id)
    assert len(other.inbox.list()) == 1


def test_a_signal_about_a_merged_memory_points_to_the_one_that_was_kept(store, other, add):
    oldest, older, copy = (
        add(text) for text in ("Cache is warm", "Cache is warm.", "A cache is warm")
    )
    store.edit(copy.id, signal="coder")
    (sent,) = other.inbox.list()

    store.forget(oldest.id)
    store.archivist.run()
    store.edit(older.id, add_topics="later")
    assert other.inbox.list() == [attrs.evolve(sent, memory_id=older.id, version=2)]

    store.restore(oldest.id)
    store.archivist.run()
    assert other.inbox.list() == [attrs.evolve(sent, memory_id=oldest.id, version=4)]

    store.forget(oldest.id)
    assert other.inbox.list() == []
    store.restore(copy.id)
    assert other.inbox.list() == [sent]


@pytest.mark.parametrize("named", [0, 1], ids=["kept", "merged"])
def test_such_a_signal_is_acknowledged_by_either_memory(store, other, add, named):
    twins = add("Cache is warm"), add("Cache is warm.")
    store.edit(twins[1].id, signal="coder")
    assert store.archivist.run().merged
    assert other.inbox.ack(twins[named].id) == 1
    assert other.inbox.list() == []
