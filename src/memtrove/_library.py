"""The names that `memtrove` exports. Importing this loads all that a store's methods need.

`import memtrove` loads nothing until a name is used, so a command imports only its part. A program
then gets all of it at once, and has none of our modules left to import in its threads.
"""

# A command does without these. A program gets them now, so that no thread is importing at a fork.
import memtrove.agents.feedback
import memtrove.checklist.surgery
import memtrove.conversations.given
import memtrove.conversations.purged
import memtrove.projects.erasure
import memtrove.search.matches
import memtrove.search.similar  # noqa: F401
from memtrove.access.tokens import Token
from memtrove.agents.sessions import Session
from memtrove.agents.working_state import Note
from memtrove.archivist.audit import Finding
from memtrove.archivist.run import Report
from memtrove.conversations.recording import Recorded
from memtrove.conversations.threads import Thread
from memtrove.engine.options import OpenOptions
from memtrove.filters.selection import Filters
from memtrove.memories.drafts import NewMemory
from memtrove.memories.signals import Signal
from memtrove.model.limits import Limits
from memtrove.model.memory import Event, Memory, Step
from memtrove.model.policies import TypePolicy
from memtrove.model.results import Added, Context, Edited, Hit, Outcome, Page, Purged, Stats
from memtrove.model.statements import ProfileLine
from memtrove.model.weights import Weights
from memtrove.projects.listing import Project
from memtrove.screening.policy import Secrets
from memtrove.store import MemoryStore

__all__ = [
    "Added",
    "Context",
    "Edited",
    "Event",
    "Filters",
    "Finding",
    "Hit",
    "Limits",
    "Memory",
    "MemoryStore",
    "NewMemory",
    "Note",
    "OpenOptions",
    "Outcome",
    "Page",
    "ProfileLine",
    "Project",
    "Purged",
    "Recorded",
    "Report",
    "Secrets",
    "Session",
    "Signal",
    "Stats",
    "Step",
    "Thread",
    "Token",
    "TypePolicy",
    "Weights",
]
