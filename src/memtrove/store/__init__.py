"""`MemoryStore`: the public methods and their documentation. The subjects' folders do the work."""

from memtrove.store.memory_store import MemoryStore, handle_of

__all__ = ["MemoryStore", "handle_of"]
