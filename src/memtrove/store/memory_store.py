"""Opening a store, and making handles on it."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import Path
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Self

import attrs

from memtrove import opening
from memtrove.engine import offloading, upkeep
from memtrove.engine.core import Core
from memtrove.engine.embedding import Embedding
from memtrove.engine.handle import Handle, Scope
from memtrove.engine.options import Clock, Options
from memtrove.logs import log, warn
from memtrove.memories.drafts import Names
from memtrove.model.limits import Limits
from memtrove.model.policies import TypePolicy
from memtrove.model.weights import Weights
from memtrove.opening import EmbedderSpec, Location
from memtrove.projects import users
from memtrove.protocols import (
    Backend,
    Extractor,
    Reranker,
    Storage,
    Synthesizer,
    TextIndex,
    VectorIndex,
)
from memtrove.store.conversing import Conversing
from memtrove.store.maintenance import Maintenance
from memtrove.store.reading import Reading
from memtrove.store.searching import Searching
from memtrove.store.writing import Writing

if TYPE_CHECKING:  # These are imported on first use, which spares a command that only searches.
    from memtrove.agents.inbox import Inbox
    from memtrove.agents.sessions import Sessions
    from memtrove.agents.working_state import WorkingState
    from memtrove.archivist.run import Archivist


class MemoryStore(Writing, Reading, Searching, Conversing, Maintenance):
    """One project's and one agent's handle on a store. It may be shared among threads.

    Most programs get one from `open`. The constructor is for those who compose their own
    backend. Any method raises `BackendError` if the backend fails or the handle is closed.

    Args:
        storage: Keeps the records.
        text_index: Finds them by their terms.
        vector_index: Finds them by meaning.
        embedder: As in `open`, but there is none by default.
        folder: Where the working state may be kept as a file.
        project, agent, also_reads, clock, limits, types, weights, session_idle, synthesizer,
            reranker, extractor, language, secrets, defer_embedding: As in `open`.

    Raises:
        InvalidInput: An argument is refused, or the store has another embedder or language.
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
        reranker: Reranker | None = None,
        extractor: Extractor | None = None,
        language: str | None = None,
        secrets: str | None = None,
        defer_embedding: bool = False,
    ) -> None:
        choice = opening.choose(embedder)
        options = Options(
            clock=clock,
            limits=limits,
            types=types,
            weights=weights,
            session_idle=session_idle,
            synthesizer=synthesizer,
            reranker=reranker,
            extractor=extractor,
            language=language,
            secrets=secrets,
            defer_embedding=defer_embedding,
        )
        core = Core(
            backend=Backend(storage, text_index, vector_index, folder),
            embedding=Embedding(opening.finder(embedder, choice)),
            options=options,
        )
        self._handle = Handle(core, Scope.parse(project, agent, also_reads))
        self._core: Core | None = core
        upkeep.prepare(self._handle, choice)
        log.info("Opened a store on %s.", type(storage).__name__)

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
        reranker: Reranker | None = None,
        extractor: Extractor | None = None,
        language: str | None = None,
        secrets: str | None = None,
        defer_embedding: bool = False,
    ) -> Self:
        """Open a store, and make it if it is new.

        Args:
            location: A folder, `"memory://"` or a database URL. By default `$MEMTROVE_STORE`, or
                else the user's data folder.
            project: The project whose memories the handle reads and writes.
            agent: Who is writing. It also sees its own private memories.
            also_reads: Other projects that the handle reads, and cannot change.
            embedder: `"auto"` for the store's own or the default model, `None` for keywords alone,
                an ONNX model's hub name or folder, or an `Embedder`.
            clock: Returns the present time as an aware datetime.
            limits: The sizes above which input is refused.
            types: Types to add to the store, each with a `TypePolicy` or a half-life in days.
            weights: How much each ranking signal counts.
            session_idle: How long a session may be idle before it closes.
            synthesizer: Writes the archivist's summaries.
            reranker: Gives a second opinion on each search's best hits, which adds to their scores.
            extractor: Draws facts from the messages that `add_messages` stores.
            language: The language of stemming and stop words in a new store.
            secrets: What to do with a token, a key or a password that is about to be stored:
                `"mask"` it, `"keep"` it, or `"refuse"` the write. By default it is masked, except
                in an imported export of memtrove's and in a LangGraph value.
            defer_embedding: Whether a write returns without waiting for the embedder. Its text is
                durable and found by keywords at once, and its vector follows.

        Returns:
            A handle to `close`, or to use in a `with` block.

        Raises:
            InvalidInput: An argument is refused, or the store has another embedder or language.
            BackendError: The store cannot be reached, is damaged, or has a newer format.
        """
        options: dict[str, Any] = {
            "clock": clock,
            "limits": limits,
            "types": types,
            "weights": weights,
            "session_idle": session_idle,
            "synthesizer": synthesizer,
            "reranker": reranker,
            "extractor": extractor,
            "language": language,
            "secrets": secrets,
            "defer_embedding": defer_embedding,
        }
        # Checked here too, so that a bad argument is refused before a store is made.
        Options(**options)
        opening.choose(embedder)
        scope = Scope.parse(project, agent, also_reads)
        backend = opening.open_backend(location)
        options |= attrs.asdict(scope) | {"folder": backend.folder}
        try:
            return cls(
                backend.storage, backend.text_index, backend.vector_index, embedder, **options
            )
        except BaseException:
            backend.close()
            raise

    def view(
        self,
        *,
        project: str | EllipsisType | None = ...,
        agent: str | EllipsisType | None = ...,
        also_reads: Names | None = None,
    ) -> Self:
        """Make a cheap handle on the same store. It inherits what it is not given.

        Args:
            project: The project that the view reads and writes. `None` inherits it too, but warns,
                since that is usually a missing id.
            agent: Its agent, or `None` for no agent.
            also_reads: Other projects that it reads.

        Returns:
            A handle that closes with the store.

        Raises:
            InvalidInput: A name is blank, too long or not text.
        """
        if project is None:
            warn(
                f"project is None, so this view reads and writes {self.project!r}. If you mean "
                "that, leave project out; for one user's memories, use for_user(id)."
            )
        view = object.__new__(type(self))
        view._core = None
        scope = Scope.parse(
            self.project if project is None or project is ... else project,
            self.agent if agent is ... else agent,
            self.also_reads if also_reads is None else also_reads,
        )
        view._handle = Handle(self._handle.core, scope)
        return view

    def for_user(self, id: users.UserId) -> Self:
        """Make a view on one user's memories: the project `PROJECT/users/ID`.

        Args:
            id: Any text, a whole number or a UUID. Different ids never share a project.

        Returns:
            A cheap handle with this one's agent and `also_reads`. It needs no closing.

        Raises:
            InvalidInput: *id* is `None`, blank or of another type.
        """
        return self.view(project=users.project_of(users.user_name(id, self.limits), self.project))

    def close(self) -> None:
        """Close the store and its views. On a view, close only that view.

        Closing twice is harmless. Other calls on a closed handle raise `BackendError`. An
        asynchronous call that has begun is waited for, even if it was cancelled. A signal
        handler may call this.
        """
        offloading.finish_calls(self)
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
        """The project that this handle reads and writes."""
        return self._handle.project

    @property
    def agent(self) -> str | None:
        """The agent that this handle writes as, if any."""
        return self._handle.agent

    @property
    def also_reads(self) -> tuple[str, ...]:
        """The other projects that this handle reads."""
        return self._handle.also_reads

    @property
    def limits(self) -> Limits:
        """The sizes above which input is refused."""
        return self._handle.limits

    @property
    def types(self) -> Mapping[str, TypePolicy]:
        """Every type that the store knows, built in or added."""
        return dict(self._handle.core.settings().policies)

    @property
    def sessions(self) -> "Sessions":
        """The sessions of this handle's agent."""
        from memtrove.agents.sessions import Sessions

        return Sessions(self._handle)

    @property
    def inbox(self) -> "Inbox":
        """The unread signals for this handle's agent."""
        from memtrove.agents.inbox import Inbox

        return Inbox(self._handle)

    @property
    def working_state(self) -> "WorkingState":
        """The project's scratch note."""
        from memtrove.agents.working_state import WorkingState

        return WorkingState(self._handle)

    @property
    def archivist(self) -> "Archivist":
        """Tidies and audits the project."""
        from memtrove.archivist.run import Archivist

        return Archivist(self._handle)

    def now(self) -> datetime:
        """Read the store's clock.

        Returns:
            The time, in UTC.

        Raises:
            InvalidInput: The clock did not return an aware datetime.
        """
        return self._handle.now()


def handle_of(store: MemoryStore) -> Handle:
    """For memtrove's own functions that take a store, such as `export_memories`. Not public."""
    return store._handle
