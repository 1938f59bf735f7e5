"""`as_of=`: the store as it was, rebuilt from the memories' histories."""

from memtrove.past.backend import as_of

__all__ = ["as_of"]
