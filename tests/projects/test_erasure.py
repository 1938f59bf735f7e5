import pytest

from memtrove.errors import InvalidInput


def test_a_project_is_purged_with_its_captured_conversations_and_users(location, open_store):
    store = open_store(location, project="shop")
    names = "shop", "shop/@captured", "shop/users/ada", "blog/@captured", "shop2/users/ada"
    views = [store.view(project=name, agent=None) for name in names]
    ids = [view.add("The quokka sleeps by day").memory.id for view in views]
    for view in views:
        view.working_state.write("Feeding the quokka")
    views[2].forget(ids[2])

    with pytest.raises(InvalidInput, match=r"shop/users/ada.*users=True"):
        views[0].purge_project("shop")
    assert all(view.working_state.read() for view in views)

    assert set(views[0].purge_project("shop", users=True).erased) == set(ids[:3])
    assert [len(view.search("quokka").hits) for view in views] == [0, 0, 0, 1, 1]
    assert [bool(view.working_state.read()) for view in views] == [False, False, False, True, True]
