"""The methods of `MemoryStore` that look after the whole store."""

import os
from pathlib import Path

from memtrove import opening
from memtrove.engine import backup, upkeep
from memtrove.engine.handle import Handle
from memtrove.model import checks
from memtrove.opening import EmbedderSpec


class Maintenance:
    """A part of `MemoryStore`."""

    _handle: Handle

    def flush(self) -> None:
        """Bring vectors and indexes up to date now. Searches are right without it.

        Raises:
            BackendError: The embedder is down, or an index cannot be written.
        """
        upkeep.flush_and_compact(self._handle)

    def reindex(
        self,
        embedder: EmbedderSpec = None,
        *,
        language: str | None = None,
        progress: upkeep.Progress | None = None,
    ) -> None:
        """Rebuild the indexes of the whole store.

        Args:
            embedder: Another embedder to change to, as in `open`.
            language: Another language to change to.
            progress: Called with how many memories are done, and of how many.

        Raises:
            InvalidInput: An argument is refused.
            BackendError: The embedder is down, or an index cannot be written.
        """
        checks.optional_callable(progress, "progress", "(done, total) -> None")
        upkeep.reindex(self._handle, opening.choose_now(embedder), language, progress)

    def backup(self, path: str | os.PathLike[str]) -> Path:
        """Copy the whole store, while others may go on writing.

        Args:
            path: A new or empty folder, outside the store.

        Returns:
            That folder, which opens as a store.

        Raises:
            InvalidInput: This is not a folder store, or *path* is in use.
            BackendError: The copy cannot be written.
        """
        return backup.backup(self._handle, path)
