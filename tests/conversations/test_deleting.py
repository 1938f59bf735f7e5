import pytest

from memtrove.errors import InvalidInput, NotFound
from memtrove.extraction import Fact

CHAT = [("user", "I am allergic to walnuts"), ("assistant", "Noted"), ("user", "Thanks")]


@pytest.fixture
def store(location, open_store):
    return open_store(location, extractor=lambda new, _: [Fact(f"Said: {new[0].content}")])


def contents(store, **filters):
    return {memory.content for memory in store.list(**filters)}


@pytest.mark.parametrize("verb", ["forget_thread", "purge_thread"])
def test_a_thread_goes_with_its_facts_and_nothing_else_does(store, verb):
    ada, bob = store.for_user("ada"), store.for_user("bob")
    for user in (ada, bob):
        user.add_messages(CHAT, thread="food")
    ada.add_messages([("user", "Book a train")], thread="food 2")
    getattr(ada, verb)("food")
    assert contents(ada) == {"Book a train", "Said: Book a train"}
    assert "walnuts" not in ada.context("Which nuts may I eat?").text
    assert len(contents(bob)) == 4
    assert ada.add_messages(CHAT, thread="food").messages == []


def test_a_forgotten_thread_can_be_restored(store):
    store.add_messages(CHAT, thread="food")
    before = contents(store)
    for id in store.forget_thread("food"):
        store.restore(id)
    assert contents(store) == before


def test_a_discarded_branch_stays_forgotten(store):
    store.add_messages([*CHAT, ("assistant", "Bye")], thread="food")
    store.forget(store.add_messages([*CHAT, ("assistant", "Ciao")], thread="food").messages[0].id)
    store.forget_thread("food")
    store.add_messages([*CHAT, ("assistant", "Bye")], thread="food")
    assert contents(store) == set()


def test_a_purge_takes_what_was_forgotten_or_has_expired(store):
    recorded = store.add_messages(CHAT, thread="food", expires_at="2001-01-01")
    store.forget(recorded.messages[0].id)
    purged = store.purge_thread("food")
    assert purged.erased == tuple(message.id for message in recorded.messages)
    assert (purged.derived, purged.complete) == ((recorded.facts[0].id,), True)
    for id in purged.erased + purged.derived:
        with pytest.raises(NotFound):
            store.history(id)


def test_a_thread_of_a_project_that_is_only_read_stays(store):
    store.add_messages(CHAT, thread="food")
    reader = store.view(project="other", also_reads=store.project)
    assert reader.forget_thread("food") == reader.purge_thread("food").erased == ()
    assert len(contents(store)) == 4


def test_a_user_goes_with_every_agents_memories(store):
    ada = store.for_user("ada")
    ada.add_messages(CHAT, thread="food")
    ada.view(agent="coder").add("Private", visibility="agent")
    ada.working_state.write("Ordering")
    store.for_user("ada/2").add("Another user's")
    store.add("The product's")
    assert len(store.purge_user("ada").erased) == 5
    assert ada.working_state.read() is None
    assert [each.user for each in store.projects(whole_store=True)] == [None, "ada/2"]
    assert store.purge_user("ada").erased == ()


@pytest.mark.parametrize("verb", ["forget_thread", "purge_thread", "purge_user"])
@pytest.mark.parametrize("name", [None, " "])
def test_a_missing_name_deletes_nothing(store, add, verb, name):
    add("Without a thread")
    with pytest.raises(InvalidInput):
        getattr(store, verb)(name)
    assert contents(store) == {"Without a thread"}
