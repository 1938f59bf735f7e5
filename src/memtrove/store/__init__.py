"""`MemoryStore`: the public methods and their documentation. The subjects' folders do the work."""

from memtrove.store.memory_store import MemoryStore, handle_of
from memtrove.store.opening import default_location

__all__ = ["MemoryStore", "default_location", "handle_of"]
