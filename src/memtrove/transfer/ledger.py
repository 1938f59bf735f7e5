"""What each imported file gave last time, so that the next import knows what has changed.

A ledger holds a path, hashes and ids, and never a memory's text. It is kept as items of the
importing project: a page for each commit of an import, which its end gathers into one.
"""

import collections
import functools
import itertools
import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction
from memtrove.model.filters import Space
from memtrove.model.memory import Memory
from memtrove.model.records import Item
from memtrove.model.writes import EraseItem
from memtrove.transfer.readers.records import fingerprint

KIND = "import"


class Receipt(NamedTuple):
    """The memory that a record became."""

    id: str
    space: int
    version: int
    """The version that the record made. Any edit after it is somebody's own."""
    is_own: bool
    """False for a memory that somebody had added by hand, and that the record only repeats."""

    @classmethod
    def of(cls, memory: Memory, version: int | None = None, *, is_own: bool = True) -> Self:
        return cls(memory.id, Space.of(memory).code, version or memory.version, is_own)


@attrs.frozen
class Ledger:
    """One file's receipts, by the fingerprints of their records."""

    origin: str
    pages: tuple[Item, ...]

    @classmethod
    def load(cls, handle: Handle, origin: str) -> Self:
        pages = (handle.item(KIND, _key(origin, number)) for number in itertools.count())
        return cls(origin, tuple(itertools.takewhile(lambda page: page.version, pages)))

    @functools.cached_property
    def receipts(self) -> dict[str, Receipt]:
        written = (each for page in self.pages for each in page.data["entries"].items())
        return {print_: Receipt(*receipt) for print_, receipt in written}

    @property
    def summary(self) -> Mapping[str, object]:
        """What `close` was told, unless an import has been cut short since."""
        return self.pages[-1].data.get("summary", {}) if self.pages else {}

    def add_page(
        self, transaction: Transaction, receipts: Mapping[str, Receipt], after: int
    ) -> None:
        """*after* is how many pages have been added since it was loaded."""
        numbers = itertools.count(len(self.pages) + after)
        pages = (transaction.handle.item(KIND, _key(self.origin, number)) for number in numbers)
        page = next(page for page in pages if not page.version)
        transaction.put_item(page, {"origin": self.origin, "entries": _as_json(receipts)})

    def close(
        self,
        transaction: Transaction,
        receipts: Mapping[str, Receipt],
        summary: Mapping[str, object],
    ) -> None:
        """Make *receipts* all that it holds."""
        data = {"origin": self.origin, "entries": _as_json(receipts), "summary": dict(summary)}
        first, *rest = Ledger.load(transaction.handle, self.origin).pages or [
            transaction.handle.item(KIND, _key(self.origin, 0))
        ]
        if first.data != data:
            transaction.put_item(first, data)
        for page in rest:
            transaction.write(EraseItem(page))

    def erase(self, transaction: Transaction) -> None:
        for page in Ledger.load(transaction.handle, self.origin).pages:
            transaction.write(EraseItem(page))

    @property
    def is_missing(self) -> bool:
        return not os.path.lexists(self.origin)


def all_of(handle: Handle) -> list[Ledger]:
    pages = collections.defaultdict(list)
    for page in handle.storage.items(handle.project, KIND):
        pages[page.data["origin"]].append(page)
    return [
        Ledger(origin, tuple(sorted(each, key=lambda page: page.key)))
        for origin, each in sorted(pages.items())
    ]


def ids_in(ledgers: Iterable[Ledger]) -> set[str]:
    return {
        receipt.id for ledger in ledgers for receipt in ledger.receipts.values() if receipt.is_own
    }


def _key(origin: str, page: int) -> str:
    return f"{fingerprint(origin)}:{page:06}"


def _as_json(receipts: Mapping[str, Receipt]) -> dict[str, list[object]]:
    return {print_: list(receipt) for print_, receipt in receipts.items()}
