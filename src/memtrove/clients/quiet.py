"""Running the hook so that it never breaks the user's work."""

import contextlib
import os
import threading
import warnings
from collections.abc import Callable, Iterator

from memtrove.errors import MemtroveWarning
from memtrove.system import waiting

_SHARE_FOR_A_LOCK = 0.3


def run(work: Callable[[], None], seconds: float, log: Callable[[str], None]) -> None:
    """Run *work* without the network. What goes wrong is logged, and never raised or shown.

    If it takes over *seconds*, the process ends with 0. Nothing else stops a thread that waits
    for input or for a server, and a store loses nothing by it.
    """

    def guarded() -> None:
        try:
            waiting.at_most(seconds * _SHARE_FOR_A_LOCK, work)
        except BaseException as error:  # tantivy's panics are no `Exception`
            log(f"{type(error).__name__}: {error}")

    with warnings.catch_warnings(), offline():
        warnings.simplefilter("ignore")
        warnings.simplefilter("default", MemtroveWarning)
        warnings.showwarning = lambda message, *_, **__: log(str(message))
        thread = threading.Thread(target=guarded, name="memtrove-hook", daemon=True)
        thread.start()
        thread.join(seconds)
    if thread.is_alive():
        log(f"Gave up after {seconds:g} s: the store is locked or slow, or no event came.")
        os._exit(0)


@contextlib.contextmanager
def offline() -> Iterator[None]:
    """No model is downloaded, provided that the hub's client has not been imported before."""
    before = os.environ.get("HF_HUB_OFFLINE")
    os.environ["HF_HUB_OFFLINE"] = "1"
    try:
        yield
    finally:
        del os.environ["HF_HUB_OFFLINE"]
        os.environ.update({} if before is None else {"HF_HUB_OFFLINE": before})
