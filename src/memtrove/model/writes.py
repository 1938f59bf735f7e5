"""Writes as data. A commit applies a list of them in order: all, or none."""

import attrs

from memtrove.errors import Conflict
from memtrove.model.filters import Filter
from memtrove.model.memory import Event
from memtrove.model.records import Entry, Item, Record, Vectors


@attrs.frozen
class Expect:
    """Conflicts unless the filter selects exactly these (number, version) pairs."""

    where: Filter
    versions: frozenset[tuple[int, int]]


@attrs.frozen
class ExpectItem:
    """Conflicts unless the stored item still has this one's version."""

    item: Item


@attrs.frozen(eq=False)
class Put:
    """Stores a record under its project and id.

    A memory that enters a thread takes the position after the thread's last.
    """

    record: Record
    entry: Entry
    expected: int
    """The stored version that this replaces, or zero if there must be none."""
    vectors: Vectors | None = None
    """`None` keeps those stored; a matrix with no rows removes them."""


@attrs.frozen
class Log:
    """Appends to the history of a memory. Conflicts if that memory is not stored."""

    event: Event


@attrs.frozen
class Erase:
    """Removes a stored record with its vectors and history. Conflicts if it has changed."""

    record: Record


@attrs.frozen
class PutItem:
    """Stores the item as the version after its own. Conflicts as `ExpectItem` does."""

    item: Item


@attrs.frozen
class EraseItem:
    """Removes the item. Conflicts as `ExpectItem` does."""

    item: Item


@attrs.frozen
class DropVectors:
    """Removes every vector in the store. Those that follow may have another size."""


Write = Expect | ExpectItem | Put | Log | Erase | PutItem | EraseItem | DropVectors


def conflict() -> Conflict:
    return Conflict("Someone else changed this first: read it again, and retry.")


def require(expectation: object) -> None:
    """For backends: conflict unless *expectation* holds."""
    if not expectation:
        raise conflict()
