"""A backend as a third party would have written it for the first release."""

import pytest

from memtrove import MemoryStore
from memtrove.backends.memory import open_backend

_METHODS = {
    "storage": "commit records cards vectors count history items scrub close",
    "text_index": "statistics match",
    "vector_index": "nearest vectors",
}


def _parts():
    """They have the first release's required methods, and no others."""
    backend = open_backend("memory://")
    for role, names in _METHODS.items():
        methods = {name: getattr(getattr(backend, role), name) for name in names.split()}
        yield type(role, (), methods)()


@pytest.fixture(name="store", params=["memory", "folder", "postgres", "released"])
def store_on_any_backend(request, open_store, embedder, clock):
    """A test module that imports this runs over such a backend too."""
    if request.param != "released":
        yield open_store(request.getfixturevalue(f"{request.param}_location"))
        return
    with MemoryStore(*_parts(), embedder, project="atlas", agent="planner", clock=clock) as store:
        yield store
