"""The findings and proposals that a person has looked at and left as they are.

A dismissal keeps ids and version numbers, and no text: the history says what has changed since.
"""

import hashlib
import json
import operator
from collections.abc import Collection, Mapping, Sequence

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction, transact
from memtrove.model.records import Item, Record
from memtrove.model.writes import EraseItem

_KIND = "dismissal"
_ALSO_RESTS_ON = {
    "expired": ("expires_at",),
    "retire": ("expires_at",),
    "faded": ("confirmed_at",),
    "secret": ("topics", "macro_topics", "domain", "author", "metadata"),
}
"""The fields, besides the text, whose change makes it a new question."""


@attrs.frozen
class Dismissals:
    """A project's dismissals, as they were when they were read."""

    _handle: Handle
    _items: Mapping[str, Item]

    @classmethod
    def of(cls, handle: Handle) -> "Dismissals":
        return cls(handle, {item.key: item for item in handle.storage.items(handle.project, _KIND)})

    def cover(self, kind: str, ids: Sequence[str], state: str = "") -> bool:
        """Whether this was dismissed, and what it rests on has stayed the same."""
        item = self._items.get(_key(kind, ids))
        if item is None or item.data["state"] != state:
            return False
        basis = operator.attrgetter("content", *_ALSO_RESTS_ON.get(kind, ()))
        for record in self._handle.records(self._handle.own(ids=ids, hidden=None)):
            seen = item.data["versions"][record.memory.id]
            if record.memory.version != seen:
                versions = [event.memory for event in self._handle.storage.history(record)]
                then = max((each.version for each in versions if each.version <= seen), default=0)
                if any(basis(e) != basis(record.memory) for e in versions if e.version >= then):
                    return False
        return True


def dismiss(handle: Handle, kind: str, ids: Sequence[str], state: str = "") -> None:
    """*state* stands for what a finding rests on if it names no memory."""

    def decide(transaction: Transaction) -> None:
        transaction.read(handle.own(ids=ids, hidden=None))  # A purge meanwhile is a conflict.
        versions = {id: handle.find_own(id, hidden=None).memory.version for id in ids}
        item = handle.item(_KIND, _key(kind, ids))
        transaction.put_item(item, {"versions": versions, "state": state})

    transact(handle, decide)


def erase(transaction: Transaction, records: Collection[Record] | None = None) -> None:
    """Stage the erasure of the project's dismissals, or of those that name one of *records*."""
    handle, ids = transaction.handle, {record.memory.id for record in records or ()}
    for item in handle.storage.items(handle.project, _KIND):
        if records is None or not ids.isdisjoint(item.data["versions"]):
            transaction.write(EraseItem(item))


def _key(kind: str, ids: Sequence[str]) -> str:
    return f"{kind}:{hashlib.sha256(json.dumps(sorted(set(ids))).encode()).hexdigest()[:32]}"
