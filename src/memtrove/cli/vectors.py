"""Waiting for the vectors of memories that keywords find already."""

import contextlib
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from memtrove.cli import terminal
from memtrove.errors import BackendError, MemtroveWarning
from memtrove.text.plurals import counted

if TYPE_CHECKING:
    from memtrove.store import MemoryStore

_LABEL = "Making vectors (safe to interrupt)"


def make(store: "MemoryStore", projects: Sequence[str]) -> None:
    """After an import, which has succeeded whatever happens here."""
    try:
        with terminal.progress(_LABEL) as bar, watching(bar) as progress:
            store.make_vectors(projects, progress=progress)
    except BackendError as error:
        message = f"Everything is stored, and keywords find it. Its vectors follow later: {error}"
        warnings.warn(message, MemtroveWarning, stacklevel=2)


@contextlib.contextmanager
def watching(bar: terminal.Bar) -> Iterator[Callable[[int, int], None]]:
    """Show the vectors' progress on *bar*, and say what an interrupt leaves."""
    left = 0

    def progress(done: int, total: int) -> None:
        nonlocal left
        left = total - done
        bar(done, total, _LABEL)

    try:
        yield progress
    except KeyboardInterrupt:
        if left:
            terminal.note(
                f"Everything is stored, and keywords find it. Up to {counted(left)} will get "
                "vectors while the store is in use, or at once if you run this command again."
            )
        raise
