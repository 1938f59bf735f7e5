"""Long-term memory for AI agents."""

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
