"""A replica that starts from a snapshot on disk, and writes a new one now and then."""

import abc
import contextlib
import functools
import logging
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from memtrove.backends.indexes.replica import PATIENCE_SECONDS, Replica, T, V
from memtrove.backends.indexes.snapshots import Patches, Snapshot, Snapshots
from memtrove.backends.indexes.tuning import Tuning
from memtrove.backends.locks import FileLock
from memtrove.errors import BackendError, closed_error
from memtrove.model.filters import Filter
from memtrove.protocols import ChangeFeed, Mark
from memtrove.system import forks, waiting

_REST_AFTER_FAILURE_SECONDS = 30
_REST_WHILE_BUSY_SECONDS = 0.25
BULK_COMMIT = 64
"""Commits that average more memories than this are a bulk load."""
UNUSABLE = (OSError, ValueError, RuntimeError)
"""What tantivy and numpy raise about files."""

log = logging.getLogger("memtrove")


def _give_back_memory() -> None:
    """glibc keeps what a build's short-lived threads have freed: tens of megabytes a build."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).malloc_trim(0)


class Checkpointed(Replica[V], abc.ABC):
    """Its view is a snapshot with the changes since, the tail, laid over it.

    Searches are right whatever the snapshot's age; a new one only makes them quick again.
    In the background the snapshots advance in steps, and `close` waits for one step at most.
    """

    _BULK_SHARE = 1 / 32
    """During a bulk load, the tail may grow to this share of all changes. A snapshot costs more in
    a larger store, so with a tail of fixed length the load's cost would grow with its square."""

    def __init__(
        self,
        source: ChangeFeed,
        snapshots: Snapshots,
        blank: Callable[[], V],
        tuning: Tuning,
        *,
        vectors: bool,
    ) -> None:
        self._snapshots = snapshots
        self._tuning = tuning
        self._building = FileLock(snapshots.path.with_suffix(".lock"), "lock for building an index")
        self._working = waiting.Lock("The lock that a fork takes on an index")
        self._base: Snapshot | None = None
        self._snapshot_changes = self._taken_in = 0
        self._nudged_at: Mark | None = None
        self._worker: threading.Thread | None = None
        self._starting = threading.RLock()
        self._rests_until = 0.0
        self._closed = False
        super().__init__(source, blank, vectors=vectors)
        forks.register(self)

    @abc.abstractmethod
    def _load(self, folder: Path) -> V:
        """A view of the intact snapshot in *folder*."""

    @abc.abstractmethod
    def _build(self, previous: Path | None, numbers: list[int], draft: Path) -> None:
        """Write into *draft* what *previous* holds, with *numbers* as they are now."""

    @abc.abstractmethod
    def _longest_tail(self, changes: int) -> int:
        """How many changes call for a new snapshot, in a store that has seen *changes*."""

    def _patches(self, snapshot: Path, erased: list[int]) -> Patches | None:
        """What clears the *erased* memories from it in place, or `None` if it takes a new one.

        Searches may be reading it, and some of the memories may have been cleared before.
        """
        return None

    def nudge(self) -> None:
        with contextlib.suppress(BackendError):
            head, last = self._feed.head(), self._nudged_at
            self._nudged_at = head
            is_bulk = last and head.changes - last.changes > BULK_COMMIT * (
                head.commits - last.commits
            )

            def is_due() -> bool:
                tail = head.changes - self._snapshot_changes
                can_wait = is_bulk and 0 <= tail < self._BULK_SHARE * head.changes
                return not can_wait and self._is_far(self._snapshot_changes, head)

            if is_due():
                newest = self._snapshots.newest()
                self._snapshot_changes = (
                    newest.mark.changes if newest and not newest.is_partial else 0
                )
                if is_due():
                    self._work_in_background()

    def flush(self) -> None:
        self._in_turn(lambda: self._adopt(self._advance(afresh=False)))

    def rebuild(self) -> None:
        self._in_turn(lambda: self._adopt(self._advance(afresh=True)))

    def close(self) -> None:
        with self._starting:
            self._closed = True
        # A signal handler may have interrupted a search, for which the worker would be waiting.
        if self._worker and not self._lock.is_mine:
            self._worker.join(PATIENCE_SECONDS)
        self._state = None

    def pause(self) -> None:
        """Wait for a build. A child would keep its files and tantivy's locks on them."""
        self._working.pause()

    def resume(self, *, child: bool) -> None:
        self._working.resume(child=child)
        if child:
            self._worker, self._starting = None, threading.RLock()

    def scrub(self) -> None:
        """A process that opens the store during a purge scrubs too, and skips what is done."""

        def scrub() -> None:
            kept = self._snapshots.newest()
            if not (kept and self._clear_in_place(kept)):
                kept = self._advance(afresh=False)
            self._adopt(kept)  # First, as Windows cannot delete the files that our view has mapped.
            self._snapshots.keep_only(kept)
            if not self._snapshots.is_tidy():
                raise BackendError(f"Old files in {self._snapshots.path} could not be removed.")

        self._in_turn(scrub)

    def _clear_in_place(self, snapshot: Snapshot) -> bool:
        """Says whether it now holds nothing of what was erased."""
        changed = self._changed(snapshot.mark)
        if not changed or snapshot.is_partial or not self._snapshots.seems_intact(snapshot):
            return False
        if snapshot.mark.commits < self._feed.last_exposure():
            return False  # A rewrite also drops the times and hashes that patches leave.
        stored = self._feed.numbers(Filter(spaces=None, numbers=changed[1], hidden=None))
        if erased := sorted(set(changed[1]).difference(stored)):
            if (patches := self._patches(snapshot.path, erased)) is None:
                return False
            self._snapshots.patch(snapshot, patches)
        return True

    def _is_far(self, changes: int, head: Mark) -> bool:
        return not 0 <= head.changes - changes < self._longest_tail(head.changes)

    def _behind(self, known: tuple[V, Mark] | None) -> tuple[V, Mark, list[int]]:
        if self._closed:
            raise closed_error()
        changed = self._changed(known[1]) if known else None
        if known and changed and not self._is_far(known[1].changes, changed[0]):
            view = known[0]
        elif (loaded := self._load_newest()) and (fresh := self._changed(loaded[1].mark)):
            view, self._base, backlog = loaded
            changed = fresh[0], sorted({*fresh[1], *backlog})
        else:
            view, self._base, changed = self._blank(), None, self._feed.everything()
            if self._snapshots.newest():  # It is damaged, or belongs to another database.
                self._work_in_background()
        base = self._base
        if (base and base.is_partial) or self._is_far(base.mark.changes if base else 0, changed[0]):
            self._work_in_background()
        return view, *changed

    def _load_newest(self) -> tuple[V, Snapshot, list[int]] | None:
        """With its backlog. Tries again if the snapshot is replaced while it is being read."""
        tried = None
        while (snapshot := self._snapshots.newest()) and snapshot != tried:
            if self._is_usable(snapshot):
                with contextlib.suppress(*UNUSABLE):
                    return self._load(snapshot.path), snapshot, snapshot.backlog()
            tried = snapshot
        return None

    def _is_usable(self, snapshot: Snapshot) -> bool:
        return bool(self._changed(snapshot.mark)) and self._snapshots.seems_intact(snapshot)

    def _in_turn(self, work: Callable[[], T], seconds: float = PATIENCE_SECONDS) -> T:
        """Do *work* while no other thread or process changes the snapshots."""
        try:
            return self._building.run(lambda: self._working.run(work), seconds)
        except UNUSABLE as error:
            raise BackendError(
                f"Cannot write the index in {self._snapshots.path} ({error}): "
                "check that the folder is writable, and that the disk has room."
            ) from error

    def _advance(self, *, afresh: bool, most: int | None = None) -> Snapshot:
        """An intact snapshot at the head. It takes in *most* memories; the rest are its backlog."""

        def publish(previous: Path | None, mark: Mark, numbers: list[int]) -> Snapshot:
            taken = numbers[:most]
            self._taken_in += len(taken)
            write = functools.partial(self._build, previous, taken)
            return self._snapshots.publish(mark, write, numbers[len(taken) :])

        previous = self._snapshots.newest()
        self._snapshots.keep_only(previous)  # Leftovers go first, as they may be filling the disk.
        changed = None if afresh or previous is None else self._changed(previous.mark)
        if previous and changed and self._snapshots.is_intact(previous):
            numbers = sorted({*changed[1], *previous.backlog()})
            if not (numbers or self._is_far(previous.mark.changes, changed[0])):
                return previous
            with contextlib.suppress(*UNUSABLE):
                return publish(previous.path, changed[0], numbers)
        return publish(None, *self._feed.everything())

    def _adopt(self, snapshot: Snapshot) -> None:
        """Move a view that is in use onto a whole, intact snapshot, and drop its tail."""

        def is_needed() -> bool:
            return not self._closed and self._state is not None and snapshot != self._base

        def switch(view: V) -> None:
            if not self._closed:
                self._state, self._base = (view, snapshot.mark), snapshot

        # Asked under the lock, so as to wait for a search that is still filling its view.
        if self._lock.run(is_needed, PATIENCE_SECONDS):
            self._lock.run(functools.partial(switch, self._load(snapshot.path)), PATIENCE_SECONDS)

    def _work_in_background(self) -> None:
        """Unless the index's one thread is already at it."""
        with self._starting:
            is_busy = self._worker and self._worker.is_alive()
            if not (self._closed or is_busy or time.monotonic() < self._rests_until):
                worker = threading.Thread(target=self._work, name="memtrove-index")
                with contextlib.suppress(RuntimeError):  # the interpreter is shutting down
                    worker.start()
                    self._worker = worker

    def _work(self) -> None:
        try:
            while not (self._in_turn(self._step, 0) or self._is_leaving()):
                pass
        except waiting.Busy:  # Another thread or process is building.
            self._rests_until = time.monotonic() + _REST_WHILE_BUSY_SECONDS
        except BackendError as error:
            self._rests_until = time.monotonic() + _REST_AFTER_FAILURE_SECONDS
            if not self._closed:
                log.warning("Cannot update the index in %s: %s", self._snapshots.path, error)
        _give_back_memory()

    def _step(self) -> bool:
        """Says whether the snapshot is now whole.

        It takes in at most what all earlier steps did, and so not much longer than we have lived.
        """
        most = self._tuning.first_step + self._taken_in
        newest = self._snapshots.newest()
        recent = newest and not self._is_far(newest.mark.changes, self._feed.head())
        if not (newest and recent and not newest.is_partial and self._is_usable(newest)):
            newest = self._advance(afresh=False, most=most)
        if not newest.is_partial:
            self._adopt(newest)
        return not newest.is_partial

    def _is_leaving(self) -> bool:
        return self._closed or not threading.main_thread().is_alive()
