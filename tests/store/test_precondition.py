import pytest

from memtrove.errors import InvalidInput


def test_a_check_that_raises_stops_the_change_of_a_view_and_of_its_views(store, add):
    def refuse():
        raise InvalidInput("No")

    memory, view = add("Tea at four"), store.view(before_change=refuse)
    for change in (lambda: view.forget(memory.id), lambda: view.for_user("ada").add("Tea")):
        with pytest.raises(InvalidInput, match="No"):
            change()
    assert list(view.list()) == [memory]
    assert store.forget(memory.id)


def test_the_check_is_repeated_until_what_it_saw_is_what_is_changed(store, add):
    id, seen = add("Tea at four").id, []

    def check():
        seen.append(store.get(id).content)
        store.edit(id, content="Tea at five")

    view = store.view(before_change=check)
    view.forget(id)
    view.restore(id)
    assert seen == ["Tea at four", "Tea at five"]
