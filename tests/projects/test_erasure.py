import pytest

from memtrove.errors import InvalidInput
from memtrove.transfer import export_memories, import_memories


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


def test_a_user_without_memories_is_purged_with_the_project_too(location, open_store):
    shop = open_store(location, project="shop").view(agent=None)
    shop.for_user("ada").working_state.write("Feeding the quokka")
    shop.for_user("bob").view(agent="bot").tokens.create()
    kept, _ = shop.view(project="shop2", agent="bot").tokens.create()

    with pytest.raises(InvalidInput, match="shop/users/ada"):
        shop.purge_project("shop")
    shop.purge_project("shop", users=True)
    assert shop.for_user("ada").working_state.read() is None
    assert shop.tokens.list() == [kept]


@pytest.mark.parametrize("whole", [False, True])
def test_other_projects_summaries_go_with_their_source(location, open_store, whole):
    shop = open_store(location, project="shop").view(agent=None)
    source = shop.add("The quokka sleeps by day").memory.id
    made = [source]
    for project, reads in ("blog", "shop"), ("news", "blog"):
        reader = shop.view(project=project, also_reads=reads)
        own = reader.add("The wombat digs").memory.id
        made.append(reader.archivist.consolidate([made[-1], own], "Quokka and wombat").id)

    purged = shop.purge_project("shop") if whole else shop.purge(source)
    assert purged.derived == tuple(made[1:])
    for project in "blog", "news":
        assert [m.content for m in shop.view(project=project).list()] == ["The wombat digs"]


def test_the_summary_in_an_imported_copy_of_the_project_stays(store, tmp_path):
    ids = [store.add(text).memory.id for text in ("Quokkas sleep", "Wombats dig")]
    summary = store.archivist.consolidate(ids, "They sleep and dig")
    export_memories(store, tmp_path / "copy.jsonl")
    import_memories(store.view(project="copy"), tmp_path / "copy.jsonl")

    assert store.purge(ids[0]).derived == (summary.id,)
    assert len(list(store.view(project="copy").list())) == 3


def test_the_users_of_its_captured_conversations_go_with_a_project(location, open_store):
    store = open_store(location, project="app", agent=None)
    ada = store.view(project="app/@captured").for_user("ada")
    id = ada.add("Likes tea").memory.id
    with pytest.raises(InvalidInput, match="users=True"):
        store.purge_project("app")
    assert store.purge_project("app", users=True).erased == (id,)
    assert list(ada.list()) == []
