"""What each imported file gave last time, so that the next import knows what has changed.

A ledger holds a path, salted hashes and ids, and never a memory's text. It is kept as items of the
importing project: a page for each commit of an import, which its end gathers into one.
"""

import collections
import functools
import itertools
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction
from memtrove.maintenance.tombstones import LEDGER, salted_page
from memtrove.model.batches import batched
from memtrove.model.filters import Filter, Space
from memtrove.model.memory import Memory
from memtrove.model.records import Item, Record
from memtrove.model.writes import EraseItem
from memtrove.transfer.readers.records import fingerprint


class Receipt(NamedTuple):
    """The memory that a record became. If that is not stored any more, it was purged."""

    id: str
    space: int
    version: int
    """The version that the record made. Any edit after it is somebody's own."""
    is_own: bool
    """False for a memory that somebody had added by hand, and that the record only repeats."""
    text: str = ""
    """The hash that knows the record again when all but its text has changed."""

    @classmethod
    def of(cls, memory: Memory, version: int | None = None, *, is_own: bool = True) -> Self:
        return cls(memory.id, Space.of(memory).code, version or memory.version, is_own)


@attrs.frozen(eq=False)
class Ledger:
    """One file's receipts, by the hashes of their records. All streams share one with no path."""

    handle: Handle
    origin: str
    pages: list[Item]

    @classmethod
    def load(cls, handle: Handle, origin: str, salt: str) -> Self:
        return cls(handle, origin, [salted_page(page, salt) for page in _pages(handle, origin)])

    @functools.cached_property
    def receipts(self) -> dict[str, Receipt]:
        written = (each for page in self.pages for each in page.data.get("receipts", {}).items())
        return {key: Receipt(*receipt) for key, receipt in written}

    @property
    def summary(self) -> Mapping[str, Any]:
        """What `close` was told, unless an import has been cut short since."""
        return self.pages[-1].data.get("summary", {}) if self.pages else {}

    @functools.cached_property
    def is_missing(self) -> bool:
        """Whether the file is known to be gone. One that cannot be reached is not."""
        try:
            os.lstat(self.origin)
        except OSError as error:
            return isinstance(error, FileNotFoundError)
        return False

    def add_page(
        self, transaction: Transaction, receipts: Mapping[str, Receipt], after: int
    ) -> None:
        """*after* is how many pages have been added since it was loaded."""
        numbers = itertools.count(len(self.pages) + after)
        pages = (self.handle.item(LEDGER, _key(self.origin, number)) for number in numbers)
        transaction.put_item(next(page for page in pages if not page.version), self._data(receipts))

    def close(
        self, transaction: Transaction, receipts: Mapping[str, Receipt], summary: Mapping[str, Any]
    ) -> None:
        """Make *receipts* all that it holds. Without any, it is erased."""
        pages = _pages(self.handle, self.origin)
        if receipts:
            first = pages.pop(0) if pages else self.handle.item(LEDGER, _key(self.origin, 0))
            data = self._data(receipts) | {"summary": dict(summary)}
            if first.data != data:
                transaction.put_item(first, data)
        for page in pages:
            transaction.write(EraseItem(page))

    def _data(self, receipts: Mapping[str, Receipt]) -> dict[str, Any]:
        written = {key: list(receipt) for key, receipt in receipts.items()}
        return {"origin": self.origin, "entries": {}, "receipts": written}


def all_of(handle: Handle, salt: str) -> list[Ledger]:
    pages = collections.defaultdict(list)
    for page in sorted(handle.storage.items(handle.project, LEDGER), key=lambda page: page.key):
        pages[page.data["origin"]].append(salted_page(page, salt))
    return [Ledger(handle, origin, pages[origin]) for origin in sorted(pages)]


def stored(handle: Handle, receipts: Iterable[Receipt]) -> dict[Receipt, Record]:
    """The records of those *receipts* that still have one."""
    found: dict[Receipt, Record] = {}
    own = {space.code for space in handle.own().spaces or ()}
    for batch in batched(receipts, 500):
        ids = {receipt.id for receipt in batch}
        where = Filter(spaces=None, ids=ids, hidden=None)
        if own.issuperset(receipt.space for receipt in batch):  # which is quicker
            where = handle.own(ids=ids, hidden=None)
        records = {(r.memory.id, Space.of(r.memory).code): r for r in handle.records(where)}
        found |= {r: records[r.id, r.space] for r in batch if (r.id, r.space) in records}
    return found


def _pages(handle: Handle, origin: str) -> list[Item]:
    pages = (handle.item(LEDGER, _key(origin, number)) for number in itertools.count())
    return list(itertools.takewhile(lambda page: page.version, pages))


def _key(origin: str, page: int) -> str:
    return f"{fingerprint(origin)}:{page:06}"
