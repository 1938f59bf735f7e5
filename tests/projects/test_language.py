import pytest

from memtrove.errors import BackendError, InvalidInput
from memtrove.store import handle_of


def finds(store, query):
    return [hit.memory.content for hit in store.search(query, mode="keyword").hits]


def test_each_project_has_its_own(store):
    french, english = store.for_user("fr"), store.for_user("en")
    for user in french, english, french.view(agent="coder"):
        user.add("Les chevaux galopent", visibility="agent")
    french.set_language("French")
    french.add("Les journaux arrivent")
    assert finds(french, "cheval") == finds(french.view(agent="coder"), "cheval") != []
    assert finds(french, "journal") == ["Les journaux arrivent"]
    assert finds(english, "cheval") == []
    assert (french.stats().language, english.stats().language) == ("french", "english")
    store.reindex(language="german")
    assert finds(french, "cheval") != []
    french.set_language(None)
    assert (finds(french, "cheval"), french.stats().language) == ([], "german")


def test_a_query_reads_each_project_in_its_language(store):
    store.view(project="handbook").add("Running is forbidden")
    user = store.view(also_reads="handbook").for_user("fr")
    user.set_language("french")
    user.add("Les chevaux galopent")
    assert finds(user, "running") == ["Running is forbidden"]
    assert finds(user, "le cheval") == ["Les chevaux galopent"]


def test_another_process_follows(shared_location, open_store):
    one, other = open_store(shared_location), open_store(shared_location)
    one.set_language("french")
    other.add("Les chevaux galopent")
    assert finds(one, "cheval") == ["Les chevaux galopent"]


def test_a_change_that_broke_off_leaves_everything_findable(open_store, monkeypatch):
    store = open_store("memory://")
    store.add("Running chevaux")
    storage = handle_of(store).storage
    commits = iter([storage.commit])

    def fail(writes):
        raise BackendError("The disk is full.")

    monkeypatch.setattr(storage, "commit", lambda writes: next(commits, fail)(writes))
    with pytest.raises(BackendError):
        store.set_language("french")
    monkeypatch.undo()
    assert finds(store, "running") != []
    store.set_language("french")
    assert finds(store, "cheval") != []


def test_an_unknown_language_is_refused(store):
    with pytest.raises(InvalidInput, match="no stemmer"):
        store.set_language("klingon")
