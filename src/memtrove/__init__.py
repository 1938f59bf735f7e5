"""Long-term memory for AI agents."""

import gc
from typing import TYPE_CHECKING

from memtrove import address_space

address_space.require_for_numpy()

# Importing makes many objects and no garbage, so collecting meanwhile only costs time.
_was_collecting = gc.isenabled()
gc.disable()
try:
    from memtrove.agents.sessions import Session
    from memtrove.agents.working_state import Note
    from memtrove.archivist.audit import Finding
    from memtrove.archivist.run import Report
    from memtrove.conversations.recording import Recorded
    from memtrove.conversations.threads import Thread
    from memtrove.memories.drafts import NewMemory
    from memtrove.memories.signals import Signal
    from memtrove.model.limits import Limits
    from memtrove.model.memory import Event, Memory, Step
    from memtrove.model.policies import TypePolicy
    from memtrove.model.results import Added, Context, Edited, Hit, Outcome, Page, Purged, Stats
    from memtrove.model.weights import Weights
    from memtrove.projects.listing import Project
    from memtrove.store import MemoryStore
finally:
    if _was_collecting:
        gc.enable()

__all__ = [
    "Added",
    "AsyncMemoryStore",
    "Context",
    "Edited",
    "Event",
    "Finding",
    "Hit",
    "Limits",
    "Memory",
    "MemoryStore",
    "NewMemory",
    "Note",
    "Outcome",
    "Page",
    "Project",
    "Purged",
    "Recorded",
    "Report",
    "Session",
    "Signal",
    "Stats",
    "Step",
    "Thread",
    "TypePolicy",
    "Weights",
]

if TYPE_CHECKING:
    from memtrove.aio import AsyncMemoryStore

    __version__: str
else:

    def __getattr__(name: str) -> object:
        """Loads on first use what would slow down every `import memtrove`."""
        if name == "AsyncMemoryStore":
            from memtrove.aio import AsyncMemoryStore

            return AsyncMemoryStore
        if name == "__version__":
            from importlib.metadata import version

            return version("memtrove")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__, "__version__"})
