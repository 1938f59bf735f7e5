"""One item of each namespace of a project, so that listing them need not read every item.

An item never changes its namespace, and numbers only grow, so each item has to be read only once.
Writers do that now and then, and a listing reads what they have left. The stored census holds
numbers and no names, which a purge would have to find.
"""

import contextlib
import math
from collections.abc import Iterable
from datetime import datetime
from typing import Self

import attrs

from memtrove import waiting
from memtrove.engine.handle import Handle
from memtrove.engine.labels import By
from memtrove.errors import BackendError, Conflict
from memtrove.integrations.langgraph import items
from memtrove.integrations.langgraph.items import Namespace, Stored
from memtrove.model.batches import batched
from memtrove.model.filters import Filter, Space, digest
from memtrove.model.records import Item, Record
from memtrove.model.writes import PutItem

KIND = "langgraph_census"
FEW = 32
"""So few items are simply read, and are not worth a write to the census."""

_PAGE, _BATCH = 64, 500
_PERIOD = 128
"""Writers take a step for about this many new items, or for as many as there are namespaces."""
_PERIODS_A_STEP = 16
_PATIENCE_SECONDS = 0.5


@attrs.define
class Census:
    """What has been read of a project."""

    now: datetime
    samples: dict[Namespace, Record] = attrs.Factory(dict)
    """An item of each namespace, which may be deleted or expired."""
    untagged: int = 0
    """The highest number of an item that `items.exactly_in` would not find."""
    _through: int = 0
    _unread: list[tuple[int, int | None]] = attrs.Factory(list)
    """The numbers between these pairs have not been read, nor those above `_through`."""
    _is_worth_saving: bool = False

    @classmethod
    def resume(cls, handle: Handle, stored: Item, most: float = math.inf) -> Self:
        """Go on from the *stored* census, with about *most* items at most."""
        numbers, through = stored.data.get("samples", ()), stored.data.get("through", 0)
        census = cls(handle.now())
        for batch in batched(numbers, _BATCH):
            census.count(handle.records(attrs.evolve(below(handle, ()), labels=(), numbers=batch)))
        if len(census.samples) < len(numbers):  # One was purged, and its namespace is not known.
            census._is_worth_saving = True
        else:
            census._through, census._unread = through, list(stored.data.get("unread", ()))
            census.untagged = stored.data.get("untagged", through)
        census._read(handle, most)
        return census

    def count(self, records: Iterable[Record]) -> None:
        for record in records:
            if item := Stored.of(record.memory):
                other = self.samples.get(item.namespace, record)
                self.samples[item.namespace] = max(record, other, key=self._durability)
                if not item.is_tagged:
                    self.untagged = max(self.untagged, record.number)

    def writes(self, stored: Item) -> list[PutItem]:
        """What puts this in the place of the *stored* census, if that is worth a write."""
        if not self._is_worth_saving:
            return []
        data = {
            "samples": sorted(each.number for each in self.samples.values()),
            "through": self._through,
            "unread": [list(span) for span in self._unread],
            "untagged": self.untagged,
        }
        return [PutItem(attrs.evolve(stored, data=data))]

    def _read(self, handle: Handle, most: float) -> None:
        everything, read = below(handle, ()), 0
        self._is_worth_saving |= bool(self._unread)
        self._unread.append((self._through, None))
        while self._unread and read < most:
            after, before = self._unread.pop()
            page = handle.records(everything, before=before, limit=_PAGE)
            if new := [each for each in page if each.number > after]:
                self.count(new)
                self._through, read = max(self._through, new[0].number), read + len(new)
            if len(new) == _PAGE:
                self._unread.append((after, new[-1].number))
        self._is_worth_saving |= read > FEW

    def _durability(self, record: Record) -> tuple[bool, int]:
        return record.is_live(self.now), record.number


def keep_up(handle: Handle, new_keys: list[str]) -> None:
    """Perhaps take a step, after a put of new items.

    Their keys' hashes decide, so that no process has to count, and most puts read nothing.
    """
    if not (lots := [lot for lot in map(digest, new_keys) if lot % _PERIOD == 0]):
        return
    with contextlib.suppress(BackendError, Conflict):  # The put is safe, and a later step goes on.
        stored = handle.item(KIND)
        period = _PERIOD * (1 + len(stored.data.get("samples", ())) // _PERIOD)
        if any(lot % period == 0 for lot in lots):
            census = Census.resume(handle, stored, len(new_keys) + _PERIODS_A_STEP * period)
            if writes := census.writes(stored):
                waiting.at_most(_PATIENCE_SECONDS, lambda: handle.core.commit(writes))


def below(handle: Handle, prefix: Namespace) -> Filter:
    """Deleted and expired items too, since they can be put again under their old numbers."""
    labels = handle.label(By.DOMAIN, items.filters(prefix)["domain"].casefold())
    return Filter(spaces=[Space(handle.project)], labels=labels, hidden=None)
