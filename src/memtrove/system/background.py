"""Upkeep in small steps, on a thread of its own."""

import contextvars
import threading
from collections.abc import Callable

from memtrove.errors import MemtroveError
from memtrove.system import forks, waiting
from memtrove.system.logs import log

_PAUSE_SECONDS = 0.25
"""The pause before each step. It lets writes gather, and a short process end without a step."""
_MOST_PAUSES = 8
"""A step slows the writes beside it, so it waits this many pauses for a burst of them to end."""


class Background:
    """Calls *step* for as long as that returns true. Each step must be small, and stand alone."""

    def __init__(self, step: Callable[[], bool]) -> None:
        self._step = step
        self._reset()
        forks.register(self)

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._thread: threading.Thread | None = None
        self._is_due = self._is_overdue = self._is_leisurely = False
        self._nudges = 0
        self._holds: set[object] = set()
        # Steps are numbered. These are the last that was begun, ended, promised and waited for.
        self._begun = self._ended = self._promised = self._awaited = 0

    def nudge(self, *, leisurely: bool = False) -> None:
        """Have at least one more step taken, if *leisurely* after all the pauses."""
        with self._lock:
            self._is_due, self._is_leisurely = True, leisurely
            self._nudges += 1
            if self._thread is None or not self._thread.is_alive():
                # The context names an asynchronous embedder's event loop.
                work = contextvars.copy_context().run
                self._thread = threading.Thread(
                    target=work, args=[self._run], name="memtrove-later"
                )
                try:
                    self._thread.start()
                except RuntimeError:  # The interpreter is shutting down.
                    self._thread = None

    def promise(self, seconds: float) -> None:
        """As `nudge`, but `close` waits for that step, and so does this for up to *seconds*.

        Once such a wait has run out, there is no other until a step has ended.
        """
        with self._lock:
            self._promised = self._begun + 1
            self.nudge()
            if seconds and not self._is_overdue:
                self._is_overdue = not self._finish(seconds)

    def close(self) -> None:
        """Wait for the promised step, if any, and let the thread end without another."""
        with self._lock:
            self._finish(waiting.SECONDS)
            self._is_due = False
            self._changed.notify_all()

    def _finish(self, seconds: float) -> bool:
        """Have the promised step taken without a pause. Says whether it ended in time."""
        step = self._awaited = self._promised
        self._changed.notify_all()
        return self._changed.wait_for(lambda: self._ended >= step or not self._thread, seconds)

    def hold(self, work: Callable[[], object]) -> None:
        """Do *work* with no step beside it, so that nothing is done twice."""
        try:
            with self._lock:
                self._holds.add(work)
                step = self._begun
                self._changed.wait_for(lambda: self._ended >= step, waiting.limited())
            work()
        finally:
            self._holds.discard(work)

    def pause(self) -> None:
        """See `forks.Pausable`. What a step uses is paused in its own right."""

    def resume(self, *, child: bool) -> None:
        if child:
            self._reset()

    def _run(self) -> None:
        while self._take_turn():
            try:
                if self._holds or self._step():
                    self._is_due = True
            except MemtroveError as error:  # Such as a closed store. The next nudge tries again.
                log.debug("Background work stopped with %s.", type(error).__name__)
            finally:
                with self._lock:
                    self._ended, self._is_overdue = self._begun, False
                    self._changed.notify_all()

    def _take_turn(self) -> bool:
        def is_settled() -> bool:
            is_ending = not threading.main_thread().is_alive()
            return self._awaited > self._begun or is_ending or not self._is_due

        with self._lock:
            for _ in range(_MOST_PAUSES):
                nudges = self._nudges
                self._changed.wait_for(is_settled, _PAUSE_SECONDS)
                if nudges == self._nudges and not self._is_leisurely:
                    break
            self._is_leisurely = False
            is_wanted = self._awaited > self._begun or threading.main_thread().is_alive()
            is_due, self._is_due = self._is_due and is_wanted, False
            if is_due:
                self._begun += 1
            else:
                self._thread = None
                self._changed.notify_all()
            return is_due
