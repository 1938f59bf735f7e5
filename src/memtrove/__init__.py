"""Long-term memory for AI agents."""

import gc
import importlib

from memtrove.system import address_space

address_space.require_for_numpy()

TYPE_CHECKING = False  # Importing typing would slow each hook.

__all__ = [  # noqa: F405
    "Added",
    "AsyncMemoryStore",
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

if TYPE_CHECKING:
    from memtrove._library import *  # noqa: F403
    from memtrove.aio import AsyncMemoryStore

    __version__: str
else:

    def __getattr__(name: str) -> object:
        """Loads the library on first use, so that a command can start with the part it needs."""
        if name == "AsyncMemoryStore":
            _imported("_library")
            globals()[name] = _imported("aio").AsyncMemoryStore
        elif name in __all__:
            globals()[name] = getattr(_imported("_library"), name)
        elif name in ("embedders", "protocols"):
            _imported("_library")
        elif name == "__version__":
            from importlib.metadata import version

            return version("memtrove")
        else:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__, "__version__"})

    def _imported(module: str) -> object:
        """Importing makes many objects and no garbage, so collecting meanwhile only costs time."""
        was_collecting = gc.isenabled()
        try:
            if was_collecting:  # Or another thread could enable it just before, and leave it off.
                gc.disable()
            return importlib.import_module(f"memtrove.{module}")
        finally:
            if was_collecting:
                gc.enable()
