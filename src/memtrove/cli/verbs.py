"""The command with all of its verbs."""

from memtrove.cli import (  # noqa: F401 (each adds its verbs)
    clients,
    conversations,
    coordination,
    hooking,
    profile,
    reading,
    serving,
    sharing,
    switching,
    tasks,
    tokens,
    transferring,
    upkeep,
    writing,
)
from memtrove.cli.invocation import memtrove

__all__ = ["memtrove"]
