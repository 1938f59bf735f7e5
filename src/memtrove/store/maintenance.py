"""The methods of `MemoryStore` that look after the whole store."""

import os
from collections.abc import Iterable
from pathlib import Path

from memtrove.engine.handle import Handle
from memtrove.errors import BackendError
from memtrove.maintenance import backup, upkeep
from memtrove.model import checks
from memtrove.store import opening
from memtrove.store.opening import EmbedderSpec
from memtrove.vectors.embedding import PROBE, how_to_get


class Maintenance:
    """A part of `MemoryStore`."""

    _handle: Handle

    def load_model(self) -> str | None:
        """Load the embedder now, and fetch it if need be, so that no later call waits for that.

        Returns:
            Its id once it has answered, or `None` if the handle uses keywords alone.

        Raises:
            BackendError: The embedder is down, or the store's is not installed.
        """
        core = self._handle.core
        recorded = core.settings().values.model
        if choice := core.embedding.choice(recorded):
            choice.embed([PROBE], "query", recorded)
            return choice.model.id
        if recorded and core.embedding.find:
            raise BackendError(how_to_get(recorded))
        return None

    def flush(self) -> None:
        """Bring vectors and indexes up to date now. Searches are right without it.

        With an extractor, it first waits for the deferred facts of all of the project's users.

        Raises:
            BackendError: The embedder or the extractor is down, or an index cannot be written.
        """
        try:
            if self._handle.core.options.extractor is not None:
                from memtrove.conversations import deferring

                deferring.flush(self._handle)
        finally:
            upkeep.flush_and_compact(self._handle)

    def make_vectors(
        self, projects: Iterable[str] | None = None, *, progress: upkeep.Progress | None = None
    ) -> None:
        """Make the vectors that memories lack now. If it is cut short, those that it made stay.

        Args:
            projects: The projects that need them. By default, the whole store.
            progress: Called with how many memories are done, and of how many.

        Raises:
            InvalidInput: An argument is refused.
            BackendError: The embedder is down, or the store cannot be written.
        """
        checks.optional_callable(progress, "progress", "(done, total) -> None")
        names = None if projects is None else checks.identifiers(projects, "projects", 2**31)
        upkeep.make_vectors(self._handle, names, progress, insist=True)

    def reindex(
        self,
        embedder: EmbedderSpec = None,
        *,
        language: str | None = None,
        progress: upkeep.Progress | None = None,
        vector_progress: upkeep.Progress | None = None,
    ) -> None:
        """Rebuild the indexes of the whole store.

        Args:
            embedder: Another embedder to change to, as in `open`.
            language: Another language to change to.
            progress: Called with how many memories have their keywords, and of how many.
            vector_progress: The same for the vectors, which follow. By default, *progress*.

        Raises:
            InvalidInput: An argument is refused.
            BackendError: The embedder is down, or an index cannot be written.
        """
        checks.optional_callable(progress, "progress", "(done, total) -> None")
        checks.optional_callable(vector_progress, "vector_progress", "(done, total) -> None")
        choice = opening.choose_now(embedder)
        upkeep.reindex(self._handle, choice, language, progress, vector_progress)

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
