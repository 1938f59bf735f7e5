import json
import uuid

import pytest

from memtrove import AsyncMemoryStore
from memtrove.errors import InvalidInput
from memtrove.transfer import import_memories

IDS = ["a", "A", "a ", "a/b", "a%2Fb", "a/users/b", "..", "é", "x" * 300, "x" * 301, "None"]


def test_a_user_is_a_project_below_the_handles(store):
    user = store.view(also_reads="handbook").for_user("ada")
    assert (user.project, user.agent) == ("atlas/users/ada", "planner")
    assert user.also_reads == ("handbook",)
    assert AsyncMemoryStore(store).for_user("ada").project == "atlas/users/ada"


def test_different_ids_never_meet(store):
    for number, id in enumerate(IDS):
        store.for_user(id).add(f"secret {number}")
    store.for_user("a").for_user("b").add("secret below")
    for number, id in enumerate(IDS):
        hits = store.for_user(id).search("secret").hits
        assert [hit.memory.content for hit in hits] == [f"secret {number}"]
    assert store.search("secret").hits == []


def test_one_id_written_in_two_ways_is_one_user(store):
    id = uuid.UUID(int=7)
    for one, other in (7, "7"), (0, "0"), (id, str(id)), ("e\u0301", "é"):
        assert store.for_user(one).project == store.for_user(other).project


@pytest.mark.parametrize("id", [None, "", " \t", True, 1.5, b"ada", ["ada"], "a\0", 10**50])
def test_what_is_no_id_is_refused(store, id):
    with pytest.raises(InvalidInput, match="user id"):
        store.for_user(id)


def test_the_names_that_stores_hold_do_not_change(store):
    assert store.for_user("50%/a").project == "atlas/users/50%25%2Fa"
    long = f"atlas/users/{'x' * 211}~87dcdb06e43f2ee4b49b190b0a626dc1"
    assert store.for_user("x" * 300).project == long


def test_imported_users_are_found(store, tmp_path):
    ids = [*IDS, 7, "o\u0308"]
    rows = [{"memory": f"secret {n}", "user_id": id} for n, id in enumerate(ids)]
    (tmp_path / "mem0.json").write_text(json.dumps({"results": rows}))
    assert import_memories(store, tmp_path / "mem0.json").ok
    for number, id in enumerate(ids):
        assert [memory.content for memory in store.for_user(id).list()] == [f"secret {number}"]


def test_a_project_of_none_is_refused(store):
    with pytest.raises(InvalidInput, match="for_user"):
        store.view(project=None)
    with pytest.raises(InvalidInput, match="project"):
        type(store).open("memory://", project=None)
    assert store.view(agent="coder").project == "atlas"
