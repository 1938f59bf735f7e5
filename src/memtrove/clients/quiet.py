"""Running the hook so that it never breaks the user's work."""

import os
import threading
import warnings
from collections.abc import Callable

from memtrove.embedders.model_files import offline
from memtrove.errors import MemtroveWarning
from memtrove.system import waiting

_SHARE_FOR_A_LOCK = 0.3
_LEAST_SHARE = 0.1
"""However long the process took to start, it gets to read its event."""


def run(
    work: Callable[[], None],
    seconds: float,
    log: Callable[[str], None],
    when_late: Callable[[], None],
    spent: float = 0,
) -> None:
    """Run *work* `briefly`. What goes wrong is logged, and never raised or shown.

    If it takes over *seconds*, of which *spent* are gone, the process ends with 0. Nothing else
    stops a thread that waits for input or for a server, and a store loses nothing by it.
    *when_late* is called before that, and when *work* has given up on a lock.
    """
    failures: list[BaseException] = []

    def guarded() -> None:
        try:
            briefly(work, seconds)
        except BaseException as error:  # tantivy's panics are no `Exception`
            failures.append(error)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("default", MemtroveWarning)
        warnings.showwarning = lambda message, *_, **__: log(str(message))
        thread = threading.Thread(target=guarded, name="memtrove-hook", daemon=True)
        thread.start()
        thread.join(max(seconds - spent, seconds * _LEAST_SHARE))
        if thread.is_alive():
            try:
                when_late()
                log(f"Gave up after {seconds:g} s: the store is locked or slow, or no event came.")
            finally:
                os._exit(0)
        for error in failures:
            log(f"{type(error).__name__}: {error}")
            if isinstance(error, waiting.Busy | TimeoutError):
                when_late()


def briefly(work: Callable[[], None], seconds: float) -> None:
    """Do *work* with no download, and with no wait for a lock that takes most of *seconds*."""
    with offline():
        waiting.at_most(seconds * _SHARE_FOR_A_LOCK, work)
