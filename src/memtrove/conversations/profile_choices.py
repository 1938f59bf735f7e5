"""The lines that a user has pinned in their profile, or taken out of it.

A choice is kept by a short hash of the sentence. So it holds no text, outlives the message, and
applies when the sentence is said again.
"""

from collections.abc import Mapping

from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction, transact

KIND = "profile choices"
PINNED, REMOVED = "pinned", "removed"


def of(handle: Handle) -> dict[str, str]:
    """By a line's id, `PINNED` or `REMOVED`."""
    return dict(handle.item(KIND).data.get("lines", {}))


def change(handle: Handle, choices: Mapping[str, str | None]) -> None:
    transact(handle, lambda transaction: stage(transaction, choices))


def stage(transaction: Transaction, choices: Mapping[str, str | None]) -> None:
    """In *choices*, `None` withdraws a pin. What was taken out stays out."""
    item = transaction.handle.item(KIND)
    old = item.data.get("lines", {})
    new = old | {id: choice for id, choice in choices.items() if old.get(id) != REMOVED}
    if new != old:
        transaction.put_item(item, {"lines": {id: each for id, each in new.items() if each}})
