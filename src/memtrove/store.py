"""`MemoryStore`: the everyday verbs. The folders beside it do the work."""

import builtins
import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from pathlib import Path
from types import EllipsisType
from typing import Any, Self, Unpack

import attrs

from memtrove import opening
from memtrove.agents import feedback
from memtrove.agents.inbox import Inbox
from memtrove.agents.sessions import Sessions
from memtrove.agents.working_state import WorkingState
from memtrove.archivist.run import Archivist
from memtrove.engine import backup, upkeep
from memtrove.engine.core import Core
from memtrove.engine.embedding import Embedding
from memtrove.engine.handle import Handle, Scope
from memtrove.engine.options import Clock, Options
from memtrove.memories import adding, editing, erasure, reading
from memtrove.memories.drafts import Names, NewMemory
from memtrove.memories.edits import Changes
from memtrove.model import checks
from memtrove.model.limits import Limits
from memtrove.model.memory import Event, Memory
from memtrove.model.policies import TypePolicy
from memtrove.model.results import Added, Context, Edited, Hit, Outcome, Page, Purged, Stats
from memtrove.model.times import When
from memtrove.model.weights import Weights
from memtrove.opening import EmbedderSpec, Location
from memtrove.projects.erasure import purge_project
from memtrove.protocols import Backend, Storage, Synthesizer, TextIndex, VectorIndex
from memtrove.search import context, pipeline, similar


class MemoryStore:
    """One project's and one agent's handle on a store. It may be shared among threads.

    Most programs get one from `open`. The constructor is for those who compose their own
    backend; *folder* is where it may keep the working state as a file.
    """

    def __init__(
        self,
        storage: Storage,
        text_index: TextIndex,
        vector_index: VectorIndex,
        embedder: EmbedderSpec = None,
        *,
        folder: Path | None = None,
        project: str = "default",
        agent: str | None = None,
        also_reads: Names = (),
        clock: Clock | None = None,
        limits: Limits | None = None,
        types: Mapping[str, TypePolicy | float | None] | None = None,
        weights: Weights | None = None,
        session_idle: timedelta = timedelta(hours=24),
        synthesizer: Synthesizer | None = None,
        language: str | None = None,
    ) -> None:
        choice = opening.choose(embedder)
        options = Options(
            clock=clock,
            limits=limits,
            types=types,
            weights=weights,
            session_idle=session_idle,
            synthesizer=synthesizer,
            language=language,
        )
        core = Core(
            backend=Backend(storage, text_index, vector_index, folder),
            embedding=Embedding(opening.finder(embedder, choice)),
            options=options,
        )
        self._handle = Handle(core, Scope.parse(project, agent, also_reads))
        self._core: Core | None = core
        upkeep.prepare(self._handle, choice)

    @classmethod
    def open(
        cls,
        location: Location = None,
        *,
        project: str = "default",
        agent: str | None = None,
        also_reads: Names = (),
        embedder: EmbedderSpec = "auto",
        clock: Clock | None = None,
        limits: Limits | None = None,
        types: Mapping[str, TypePolicy | float | None] | None = None,
        weights: Weights | None = None,
        session_idle: timedelta = timedelta(hours=24),
        synthesizer: Synthesizer | None = None,
        language: str | None = None,
    ) -> Self:
        """Open the store at a path, `"memory://"` or a database URL, making it if it is new.

        Without a *location* that is `$MEMTROVE_STORE`, or else the user's data folder.
        """
        options: dict[str, Any] = {
            "clock": clock,
            "limits": limits,
            "types": types,
            "weights": weights,
            "session_idle": session_idle,
            "synthesizer": synthesizer,
            "language": language,
        }
        # Checked here too, so that a bad argument is refused before a store is made.
        Options(**options)
        opening.choose(embedder)
        scope = Scope.parse(project, agent, also_reads)
        backend = opening.open_backend(location)
        parts = backend.storage, backend.text_index, backend.vector_index, embedder
        try:
            return cls(*parts, folder=backend.folder, **attrs.asdict(scope), **options)
        except BaseException:
            backend.close()
            raise

    def view(
        self,
        *,
        project: str | None = None,
        agent: str | EllipsisType | None = ...,
        also_reads: Names | None = None,
    ) -> Self:
        """A cheap handle on the same store. It inherits what it is not given."""
        view = object.__new__(type(self))
        view._core = None
        scope = Scope.parse(
            self.project if project is None else project,
            self.agent if agent is ... else agent,
            self.also_reads if also_reads is None else also_reads,
        )
        view._handle = Handle(self._handle.core, scope)
        return view

    def close(self) -> None:
        """Close the store and its views. On a view, close only that view."""
        self._handle.closed = True
        if self._core:
            self._core.close()

    def __enter__(self) -> Self:
        self._handle.require_open()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<MemoryStore project={self.project!r} agent={self.agent!r}>"

    @property
    def project(self) -> str:
        return self._handle.project

    @property
    def agent(self) -> str | None:
        return self._handle.agent

    @property
    def also_reads(self) -> tuple[str, ...]:
        return self._handle.also_reads

    @property
    def limits(self) -> Limits:
        return self._handle.limits

    @property
    def types(self) -> Mapping[str, TypePolicy]:
        """Every type that the store knows, built in or added."""
        return dict(self._handle.core.settings().policies)

    @property
    def sessions(self) -> Sessions:
        return Sessions(self._handle)

    @property
    def inbox(self) -> Inbox:
        return Inbox(self._handle)

    @property
    def working_state(self) -> WorkingState:
        return WorkingState(self._handle)

    @property
    def archivist(self) -> Archivist:
        return Archivist(self._handle)

    def now(self) -> datetime:
        """The time by the store's clock, in UTC."""
        return self._handle.now()

    def add(
        self,
        content: str,
        *,
        type: str = "memory",
        topics: Names = (),
        macro_topics: Names = (),
        domain: str | None = None,
        visibility: str = "project",
        confidence: float = 1.0,
        author: str | None = None,
        thread: str | None = None,
        occurred_at: When | None = None,
        expires_at: When | None = None,
        ephemeral: bool = False,
        pinned: bool = False,
        key: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        supersedes: Names | None = None,
    ) -> Added:
        """Store a memory. The very same one again is matched, and a known *key* is replaced."""
        new = NewMemory(
            content,
            type=type,
            topics=topics,
            macro_topics=macro_topics,
            domain=domain,
            visibility=visibility,
            confidence=confidence,
            author=author,
            thread=thread,
            occurred_at=occurred_at,
            expires_at=expires_at,
            ephemeral=ephemeral,
            pinned=pinned,
            key=key,
            metadata=metadata,
            supersedes=supersedes,
        )
        return adding.add(self._handle, new)

    def add_many(self, items: Iterable[Mapping[str, Any] | NewMemory]) -> builtins.list[Outcome]:
        """Store many memories quickly. Each has its own outcome: a bad one stops no other."""
        return adding.add_many(self._handle, items)

    def get(self, id: str | None = None, *, key: str | None = None) -> Memory:
        """The memory with this id or key, even if it has expired."""
        return reading.get(self._handle, id, key)

    def list(
        self,
        *,
        types: Names | None = None,
        topics: Names | None = None,
        domain: str | None = None,
        author: str | None = None,
        thread: str | None = None,
        since: When | None = None,
        until: When | None = None,
        metadata: Mapping[str, Any] | None = None,
        pinned: bool | None = None,
        id_prefix: str | None = None,
        forgotten: bool = False,
    ) -> Iterator[Memory]:
        """Every match, lazily, newest first. With *forgotten*, those that `restore` could bring."""
        filters = {
            "types": types,
            "topics": topics,
            "domain": domain,
            "author": author,
            "thread": thread,
            "since": since,
            "until": until,
            "metadata": metadata,
            "pinned": pinned,
        }
        return reading.listing(self._handle, filters, id_prefix=id_prefix, forgotten=forgotten)

    def history(self, id: str) -> builtins.list[Event]:
        """Every event of a memory, oldest first, each with the version that it left."""
        return reading.history(self._handle, id)

    def strength(self, id: str) -> float:
        """Its confidence, decayed by the time since it was last confirmed."""
        return reading.strength(self._handle, id)

    def stats(self) -> Stats:
        """Counts over what this handle can see."""
        return reading.stats(self._handle)

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        offset: int = 0,
        mode: str = "hybrid",
        types: Names | None = None,
        topics: Names | None = None,
        domain: str | None = None,
        author: str | None = None,
        thread: str | None = None,
        since: When | None = None,
        until: When | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Page:
        """Find memories by their words and their meaning. *query* is plain text, never syntax."""
        filters = {
            "types": types,
            "topics": topics,
            "domain": domain,
            "author": author,
            "thread": thread,
            "since": since,
            "until": until,
            "metadata": metadata,
        }
        return pipeline.search(
            self._handle, query, limit=limit, offset=offset, mode=mode, filters=filters
        )

    def recall(
        self, query: str, *, domain: str | None = None, limit: int = 10, offset: int = 0
    ) -> Page:
        """A keyword search of the memories of type `note`."""
        return self.search(
            query, limit=limit, offset=offset, mode="keyword", types="note", domain=domain
        )

    def similar(self, id: str, *, limit: int = 5) -> builtins.list[Hit]:
        """Memories that look like this one, and that it perhaps repeats or contradicts."""
        return similar.similar(self._handle, id, limit)

    def context(self, query: str, *, budget: int = 2000) -> Context:
        """Directives, pinned memories, open tasks and the best hits, in *budget* tokens."""
        return context.context(self._handle, query, budget)

    def edit(self, id: str, **changes: Unpack[Changes]) -> Edited:
        """Change a memory atomically. What is not named stays as it is."""
        return editing.edit(self._handle, id, changes)

    def feedback(
        self,
        id: str,
        verdict: str,
        *,
        replacement: str | None = None,
        session_id: str | None = None,
    ) -> Memory:
        """Say that a memory was 'used', 'irrelevant' or 'stale'.

        A stale one is superseded by *replacement*, which is an id or the corrected sentence.
        """
        return feedback.feedback(self._handle, id, verdict, replacement, session_id)

    def forget(self, id: str) -> Memory:
        """Hide a memory from everything but `history` and `restore`."""
        return editing.forget(self._handle, id)

    def restore(self, id: str) -> Memory:
        """Bring back a memory that was forgotten, retired or merged, or has expired."""
        return editing.restore(self._handle, id)

    def purge(self, *ids: str) -> Purged:
        """Erase memories and their history from every file. This cannot be undone."""
        return erasure.purge(self._handle, ids)

    def purge_project(self, project: str) -> Purged:
        """Erase all that this handle's project holds. Name it, to show that you mean it."""
        return purge_project(self._handle, checks.identifier(project, "project"))

    def flush(self) -> None:
        """Bring vectors and indexes up to date now. Searches are right without it."""
        upkeep.flush(self._handle)

    def reindex(
        self,
        embedder: EmbedderSpec = None,
        *,
        language: str | None = None,
        progress: upkeep.Progress | None = None,
    ) -> None:
        """Rebuild the whole store's indexes, perhaps with another *embedder* or *language*."""
        checks.optional_callable(progress, "progress", "(done, total) -> None")
        upkeep.reindex(self._handle, opening.choose_now(embedder), language, progress)

    def backup(self, path: str | os.PathLike[str]) -> Path:
        """Copy the whole store into a new folder, which then opens as a store."""
        return backup.backup(self._handle, path)


def handle_of(store: MemoryStore) -> Handle:
    """For memtrove's own functions that take a store, such as `export_memories`. Not public."""
    return store._handle
