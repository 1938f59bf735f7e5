"""Reading a whole project does not look into the spaces of the others."""

from memtrove.model.filters import Filter
from memtrove.store.memory_store import handle_of


def test_a_narrowed_filter_reaches_every_space_of_its_project_alone(postgres_location, open_store):
    store = open_store(postgres_location)
    store.add("Shared")
    store.add("Private", visibility="agent")
    store.view(project="other").add("Another tenant's")
    storage = handle_of(store).storage
    where = storage.narrowed(Filter(spaces=None), store.project)
    for limit in (None, 5):
        found = storage.records(where, limit=limit)
        assert [record.memory.content for record in found] == ["Private", "Shared"]
