"""Connections to one database, shared among threads and never across a fork.

psycopg's own pool connects in background threads, which a fork loses and which turn a wrong
password into a timeout. This one also serves SQLite, and keeps connections for reads.
"""

import functools
import itertools
import threading
import time
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from memtrove.errors import closed_error
from memtrove.system import forks, waiting

T = TypeVar("T")

MOST_CONNECTIONS = 8

_KEPT_FOR_READS = 2
"""Writers cannot have these, so that reads go on while every writer is waiting for a lock."""
_POLL_SECONDS = (0, 0.005, 0.05, 0.25)
"""How long to wait for each slot, round by round. Hundreds of threads that all kept polling
quickly would leave the interpreter no time for those that hold the connections."""


class Connection(Protocol):
    """What a pool asks of a connection."""

    def is_ready(self) -> bool:
        """Whether it is open, and in no transaction."""

    def close(self) -> None: ...


C = TypeVar("C", bound=Connection)


class _Slot(Generic[C]):
    """The place for one connection. Only the holder of the lock may touch it."""

    def __init__(self) -> None:
        self.lock = waiting.Lock("A connection")
        self.connection: C | None = None
        self.used_at = 0.0

    def empty(self, unused_for: float = 0) -> None:
        if self.connection and time.monotonic() - self.used_at >= unused_for:
            connection, self.connection = self.connection, None
            connection.close()


class Pool(Generic[C]):
    """Connects on demand, and hands out the first free connection, whose cache is the warmest.

    With *idle_seconds*, a background thread closes those that go unused for that long.
    """

    def __init__(
        self, connect: Callable[[], C], name: str, *, idle_seconds: float | None = None
    ) -> None:
        self._connect = connect
        self._name = name
        self._idle_seconds = idle_seconds
        self._slots = [_Slot[C]() for _ in range(MOST_CONNECTIONS)]
        self._closed = False
        self._reset_sweeper()
        forks.register(self)

    def run(self, work: Callable[[C], T], *, writing: bool = False) -> T:
        """Call *work* with a connection that no other thread uses meanwhile."""
        slots = self._slots[:-_KEPT_FOR_READS] if writing else self._slots
        started, seconds = time.monotonic(), waiting.limited()
        try:
            for turn in itertools.count():
                slot, round = slots[turn % len(slots)], turn // len(slots)
                if round and time.monotonic() - started >= seconds:
                    break
                use = functools.partial(self._use, slot, work)
                patience = _POLL_SECONDS[min(round, len(_POLL_SECONDS) - 1)]
                result: list[T] = slot.lock.run(use, patience, list)
                if result:
                    return result[0]
        finally:
            if self._closed:
                self.close_idle()
        raise waiting.Busy(
            f"Every connection to {self._name} is still held by another thread after "
            f"{seconds:g} s: try again."
        )

    def close_idle(self, unused_for: float = 0) -> None:
        """Close the connections that are not in use. This never waits."""
        for slot in self._slots:
            slot.lock.run(functools.partial(slot.empty, unused_for), 0, lambda: None)

    def close(self) -> None:
        """A connection that is in use is closed when its call ends."""
        if not self._closed:  # A signal handler's call may have interrupted the first one.
            self._closed = True
            self._stop.set()
            if sweeper := self._sweeper:
                sweeper.join(1)
        self.close_idle()

    def pause(self) -> None:
        """Close them all. A child would share a socket, or believe that it holds SQLite's locks."""
        for slot in self._slots:
            is_in_a_call = slot.lock.is_mine
            slot.lock.pause()
            if slot.lock.is_mine and not is_in_a_call:
                slot.empty()

    def resume(self, *, child: bool) -> None:
        for slot in self._slots:
            slot.lock.resume(child=child)
        if child:
            self._reset_sweeper()

    def _use(self, slot: _Slot[C], work: Callable[[C], T]) -> list[T]:
        """The result is in a list, to tell it from the empty one of a slot that is taken."""
        if self._closed:
            raise closed_error()
        try:
            if not (slot.connection and slot.connection.is_ready()):
                slot.empty()
                slot.connection = self._connect()
            return [work(slot.connection)]
        except BaseException as error:
            # After an interrupt, the driver's state is unknown.
            if not (
                isinstance(error, Exception) and slot.connection and slot.connection.is_ready()
            ):
                slot.empty()
            raise
        finally:
            if self._idle_seconds is not None:
                slot.used_at = time.monotonic()
                self._start_sweeper(self._idle_seconds)

    def _reset_sweeper(self) -> None:
        self._sweeper: threading.Thread | None = None
        self._starting = threading.RLock()
        self._stop = threading.Event()

    def _start_sweeper(self, seconds: float) -> None:
        with self._starting:
            if self._sweeper is None and not self._closed:
                sweeper = threading.Thread(
                    target=self._sweep, args=[seconds], name="memtrove-pool", daemon=True
                )
                try:
                    sweeper.start()
                except RuntimeError:  # The interpreter is shutting down.
                    return
                self._sweeper = sweeper

    def _sweep(self, seconds: float) -> None:
        """Ends with the last connection, so that an idle store has no thread either."""
        while not self._stop.wait(seconds / 4):
            self.close_idle(seconds)
            with self._starting:
                if not any(slot.connection for slot in self._slots):
                    self._sweeper = None
                    return
