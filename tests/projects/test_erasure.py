def test_a_project_is_purged_with_its_captured_conversations_and_no_other(location, open_store):
    store = open_store(location, project="shop")
    names = "shop", "shop/@captured", "shop/users/ada", "blog/@captured"
    views = [store.view(project=name, agent=None) for name in names]
    ids = [view.add("The quokka sleeps by day").memory.id for view in views]
    for view in views:
        view.working_state.write("Feeding the quokka")

    assert set(views[0].purge_project("shop").erased) == set(ids[:2])
    assert [len(view.search("quokka").hits) for view in views] == [0, 0, 1, 1]
    assert [bool(view.working_state.read()) for view in views] == [False, False, True, True]
