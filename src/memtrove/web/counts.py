"""The counts beside the list of memories. Counting a large project must not hold up its list."""

import contextlib
import threading
import time

import attrs

from memtrove.errors import BackendError
from memtrove.model.results import Stats
from memtrove.store import MemoryStore

_LARGE = 10_000
_FRESH_SECONDS = 5


@attrs.define
class Counts:
    """Exact for a small project. A large one's are the last known, and renewed afterwards."""

    _kept: dict[object, tuple[Stats, float]] = attrs.Factory(dict)

    def of(self, store: MemoryStore) -> Stats:
        scope = store.project, store.agent
        if (kept := self._kept.get(scope)) is None:
            return self._count(store)
        stats, counted_at = kept
        if time.monotonic() - counted_at > _FRESH_SECONDS:
            self._kept[scope] = stats, time.monotonic()
            threading.Thread(target=self._renew, args=[store], daemon=True).start()
        return stats

    def _count(self, store: MemoryStore) -> Stats:
        stats, scope = store.stats(), (store.project, store.agent)
        if stats.memories + stats.expired + stats.forgotten >= _LARGE:
            self._kept[scope] = stats, time.monotonic()
        else:
            self._kept.pop(scope, None)
        return stats

    def _renew(self, store: MemoryStore) -> None:
        with contextlib.suppress(BackendError):  # the next page that reads the store reports it
            self._count(store)
