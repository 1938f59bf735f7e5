"""Erasing records, and then clearing what they have left in files.

In a folder store, the cost is in proportion to the project that is erased from:

- The database overwrites the erased cells, and empties its write-ahead log.
- Its table of labels and the keyword index cannot be sure to remove an entry, so they hold only
  hashes under a secret key. The project's keys are erased, and what is left of it gets new ones.
- The card index and the vector index overwrite the erased rows.

If what is left of the project is an eighth of the store, or a quarter of the database is unused,
the database and all indexes are written anew instead.
"""

from collections.abc import Collection

from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import BackendError
from memtrove.maintenance import tombstones
from memtrove.model.memory import new_id
from memtrove.model.records import Item, Record
from memtrove.model.writes import Erase, EraseItem
from memtrove.system.logs import warn

_PENDING = "unscrubbed"
"""An item that is committed with each erasure, and removed once the files are clean."""


def finish(handle: Handle) -> None:
    """Scrub the files, if an erasure is waiting for that."""
    if not (pending := handle.storage.items("", _PENDING)):
        return
    for part in handle.core.backend.parts:
        if not any(item in pending for item in handle.storage.items("", _PENDING)):
            return  # someone else has finished it meanwhile
        part.scrub()

    def decide(transaction: Transaction) -> None:
        for item in handle.storage.items("", _PENDING):
            if item in pending:
                transaction.write(EraseItem(item))

    transact(handle, decide)


def try_to_finish(handle: Handle) -> bool:
    """As `finish`, but a failure is a warning. Says whether the files are clean."""
    try:
        finish(handle)
    except BackendError as error:
        warn(
            f"It is erased, but files may still hold its text: {error} "
            "The next open, flush or purge tries again."
        )
        return False
    return True


def erase(
    transaction: Transaction, records: Collection[Record], wiped: Collection[str] = ()
) -> None:
    """Stage the erasure of *records*, with a note that the files have to be scrubbed.

    *wiped* names the projects that are purged as a whole.
    """
    tombstones.leave(transaction, records, wiped)
    for record in records:
        transaction.write(Erase(record))
    transaction.put_item(Item("", _PENDING, new_id(), {}), {})
