"""Everything that memtrove raises. A call that fails has changed nothing."""

__all__ = [
    "BackendError",
    "Conflict",
    "InvalidInput",
    "MemtroveError",
    "MemtroveWarning",
    "NotFound",
]


class MemtroveError(Exception):
    """The base of memtrove's errors."""


class InvalidInput(MemtroveError, ValueError):
    """An argument was refused. The message names it, the cause and the remedy."""


class NotFound(MemtroveError):
    """The id is unknown, or not visible to this handle: the two look the same."""


class Conflict(MemtroveError):
    """Someone else changed it first."""


class BackendError(MemtroveError):
    """The database, a file or a model could not do its part."""


class MemtroveWarning(UserWarning):
    """The call went through, with less than was asked for: without vectors, say."""


def missing_extra(extra: str, purpose: str) -> BackendError:
    """The error to raise when *purpose* needs packages that are not installed."""
    return BackendError(
        f"{purpose} needs the '{extra}' extra. Install it with: pip install \"memtrove[{extra}]\""
    )


def closed_error() -> BackendError:
    return BackendError("The store is closed: open it again with MemoryStore.open().")
