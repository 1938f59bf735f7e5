"""Long-term memory for AI agents."""

from typing import TYPE_CHECKING

from memtrove.model.checklist import Step
from memtrove.model.drafts import NewMemory
from memtrove.model.limits import Limits
from memtrove.model.memory import Event, Memory
from memtrove.model.policies import TypePolicy
from memtrove.model.results import Added, Context, Edited, Hit, Outcome, Page, Purged, Stats
from memtrove.retrieval.weights import Weights
from memtrove.services.archivist import Report
from memtrove.services.audit import Finding
from memtrove.services.inbox import Signal
from memtrove.services.sessions import Session
from memtrove.services.working_state import Note
from memtrove.store import MemoryStore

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
    "Purged",
    "Report",
    "Session",
    "Signal",
    "Stats",
    "Step",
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
