"""Every integration takes a store of either kind, and works on the synchronous one."""

from memtrove.aio import AsyncMemoryStore
from memtrove.errors import InvalidInput
from memtrove.store import MemoryStore

AnyStore = MemoryStore | AsyncMemoryStore


def synchronous(store: object) -> MemoryStore:
    """*store* itself, or the one behind an `AsyncMemoryStore`."""
    if isinstance(store, AsyncMemoryStore):
        return store.sync
    if not isinstance(store, MemoryStore):
        raise InvalidInput(
            f"store must be a MemoryStore, not {type(store).__name__}: "
            "give what MemoryStore.open(location) returns."
        )
    return store
