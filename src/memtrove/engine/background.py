"""Work that follows a write, in small steps on a thread of its own."""

import contextlib
import contextvars
import threading
import time
from collections.abc import Callable

from memtrove import forks
from memtrove.errors import MemtroveError
from memtrove.logs import log

_PAUSE_SECONDS = 0.25
"""The pause before each step. It lets writes gather, and a short process end without a step."""
_MOST_PAUSES = 8
"""A step slows the writes beside it, so it waits this many pauses for a burst of them to end."""


class Background:
    """Calls *step* for as long as that returns true. Each step must be small, and stand alone."""

    def __init__(self, step: Callable[[], bool]) -> None:
        self._step = step
        self._lock = threading.RLock()
        self._is_due = False
        self._nudges = 0
        self._thread: threading.Thread | None = None
        forks.register(self)

    def nudge(self) -> None:
        """Have at least one more step taken. It is quick, and never raises."""
        with self._lock:
            self._is_due = True
            self._nudges += 1
            if self._thread is None or not self._thread.is_alive():
                # The context names an asynchronous embedder's event loop.
                work = contextvars.copy_context().run
                self._thread = threading.Thread(
                    target=work, args=[self._run], name="memtrove-later"
                )
                with contextlib.suppress(RuntimeError):  # The interpreter is shutting down.
                    self._thread.start()

    def pause(self) -> None:
        """See `forks.Pausable`. What a step uses is paused in its own right."""

    def resume(self, *, child: bool) -> None:
        if child:
            self._lock, self._thread = threading.RLock(), None

    def _run(self) -> None:
        while self._take_turn():
            try:
                if self._step():
                    self._is_due = True
            except MemtroveError as error:  # Such as a closed store. The next nudge tries again.
                log.debug("Background work stopped with %s.", type(error).__name__)

    def _take_turn(self) -> bool:
        for _ in range(_MOST_PAUSES if self._is_due else 0):
            nudges = self._nudges
            time.sleep(_PAUSE_SECONDS)
            if nudges == self._nudges:
                break
        with self._lock:
            is_due, self._is_due = self._is_due and threading.main_thread().is_alive(), False
            if not is_due:
                self._thread = None
            return is_due
