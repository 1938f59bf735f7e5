"""An import files each person's memories under that person."""

import json

import pytest

from memtrove.errors import InvalidInput
from memtrove.transfer import import_memories
from tests.transfer.reading import counts, live, saved


def chat(account, id=None):
    message = {"uuid": "m", "sender": "human", "text": f"Of {account}"}
    return {"uuid": id or account, "account": {"uuid": account}, "chat_messages": [message]}


@pytest.mark.parametrize(
    "text",
    [
        "content,username\nOf u1,u1\n",
        "content,User Name,project\nOf u1,u1,kilns\n",
        "content,USERID\nOf u1,u1\n",
        '{"text": "Of u1", "userName": "u1"}',
        '{"memory": "Of u1", "username": "u1", "agent_id": "bot"}',
        '{"user_id": "u1", "results": [{"memory": "Of u1"}]}',
    ],
)
def test_a_single_person(store, tmp_path, text):
    report = import_memories(store, saved(tmp_path, text))
    assert (live(store), live(store.for_user("u1"))) == ([], ["Of u1"])
    assert report.projects == ("atlas/users/u1",)
    again = import_memories(store.for_user("u1"), saved(tmp_path, text))
    assert (counts(again), again.projects) == ({"already_there": 1}, report.projects)
    with pytest.raises(InvalidInput, match="another user's project"):
        import_memories(store.for_user("u2"), saved(tmp_path, text))


@pytest.mark.parametrize(
    "text",
    [
        "content,project\nOf u1,kilns\n",
        "content,customer_id\nOf u1,7\n",
        '{"memory": "Of u1", "agent_id": "bot"}',
        json.dumps([chat("u1")]),
    ],
)
def test_what_names_no_other_person_goes_into_the_handles_project(store, tmp_path, text):
    for each in store, store.for_user("ines"):
        assert import_memories(each, saved(tmp_path, text)).projects == (each.project,)
        assert live(each) == ["Of u1"]


def test_a_column_that_may_name_people_is_refused(store, tmp_path):
    with pytest.raises(InvalidInput, match="customer_id"):
        import_memories(store, saved(tmp_path, "content,Customer ID\nTea,1\nRye,2\n"))
    assert live(store) == []
    assert import_memories(store, saved(tmp_path, "content,user,email\nTea,a,x\nRye,b,y\n")).ok


def test_a_teams_accounts_stay_apart_and_take_their_earlier_messages_along(store, tmp_path):
    import_memories(store, saved(tmp_path, json.dumps([chat("u1")]), "alone"))
    (earlier,) = store.list()
    store.edit(earlier.id, pinned=True)
    team = saved(tmp_path, json.dumps([chat("u1"), chat("u2")]), "team")
    assert counts(import_memories(store, team)) == {"added": 1, "already_there": 1}
    assert counts(import_memories(store, tmp_path / "alone")) == {"already_there": 1}
    assert (live(store), live(store.for_user("u2"))) == ([], ["Of u2"])
    assert [e.kind for e in store.for_user("u1").history(earlier.id)] == ["created", "edited"]
    with pytest.raises(InvalidInput, match="another user's project"):
        import_memories(store.for_user("u1"), team)


def test_a_teams_conversation_without_an_account_is_refused(store, tmp_path):
    team = [chat("u1"), chat("u2"), chat(None, "t")]
    with pytest.raises(InvalidInput, match="several accounts"):
        import_memories(store, saved(tmp_path, json.dumps(team)))


def test_a_shared_memory_is_not_taken_by_a_user_who_says_the_same(store, tmp_path):
    store.add("Rye")
    import_memories(store, saved(tmp_path, "content\nTea\n", "shared"))
    import_memories(store, saved(tmp_path, "content,user\nTea,u1\nRye,u1\n", "own"))
    assert live(store) == live(store.for_user("u1")) == ["Rye", "Tea"]
