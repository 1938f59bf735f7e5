"""Opening a store, and making handles on it."""

from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path
from types import EllipsisType
from typing import TYPE_CHECKING, Self, Unpack

import memtrove.errors  # for the name "memtrove", by which the hints below are resolved
from memtrove.engine.core import Core
from memtrove.engine.handle import Handle, Scope
from memtrove.engine.options import OpenOptions, Options
from memtrove.errors import InvalidInput
from memtrove.maintenance import upkeep
from memtrove.memories.drafts import Names
from memtrove.model import checks, users
from memtrove.model.limits import Limits
from memtrove.model.policies import TypePolicy
from memtrove.protocols import (
    Backend,
    Storage,
    TextIndex,
    VectorIndex,
)
from memtrove.store import opening
from memtrove.store.conversations import Conversations
from memtrove.store.maintenance import Maintenance
from memtrove.store.opening import EmbedderSpec, Location
from memtrove.store.profile import Profile
from memtrove.store.reading import Reading
from memtrove.store.searching import Searching
from memtrove.store.writing import Writing
from memtrove.system import offloading
from memtrove.system.logs import log
from memtrove.vectors.embedding import Embedding

if TYPE_CHECKING:  # These are imported on first use, which spares a command that only searches.
    import memtrove.access.tokens
    import memtrove.agents.inbox
    import memtrove.agents.sessions
    import memtrove.agents.working_state
    import memtrove.archivist.run


class MemoryStore(Writing, Reading, Searching, Conversations, Profile, Maintenance):
    """One project's and one agent's handle on a store. It may be shared among threads.

    Most programs get one from `open`. The constructor is for those who compose their own
    backend. Any method raises `BackendError` if the backend fails or the handle is closed.

    Args:
        storage: Keeps the records.
        text_index: Finds them by their terms.
        vector_index: Finds them by meaning.
        embedder: As in `open`, but there is none by default.
        folder: Where the working state may be kept as a file.
        **options: As in `open`.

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
        **options: Unpack[OpenOptions],
    ) -> None:
        choice, checked = opening.choose(embedder), Options.parse(options)
        core = Core(
            backend=Backend(storage, text_index, vector_index, folder),
            embedding=Embedding(opening.finder(embedder, choice)),
            options=checked,
        )
        self._handle = Handle(core, Scope(checked.project, checked.agent, checked.also_reads))
        self._core: Core | None = core
        upkeep.prepare(self._handle, choice)
        if checked.defer_extraction:
            from memtrove.conversations import deferring

            deferring.prepare(self._handle)
        log.info("Opened a store on %s.", type(storage).__name__)

    @classmethod
    def open(
        cls,
        location: Location = None,
        *,
        embedder: EmbedderSpec = "auto",
        **options: Unpack[OpenOptions],
    ) -> Self:
        """Open a store, and make it if it is new.

        Args:
            location: A folder, `"memory://"` or a database URL. By default `$MEMTROVE_STORE`, or
                else the user's data folder.
            embedder: `"auto"` for the store's own or the default model, `None` for keywords alone,
                an ONNX model's hub name or folder, `"openai:MODEL"`, `"ollama:MODEL"`, or an
                `Embedder`.
            **options: Any of the `OpenOptions`, such as `project`, `agent` or `extractor`.

        Returns:
            A handle to `close`, or to use in a `with` block.

        Raises:
            InvalidInput: An argument is refused, or the store has another embedder or language.
            BackendError: The store cannot be reached, is damaged, or has a newer format.
        """
        # Checked here too, so that a bad argument is refused before a store is made.
        options["also_reads"] = Options.parse(options).also_reads  # an iterator is read only once
        opening.choose(embedder)
        backend = opening.open_backend(location)
        parts = backend.storage, backend.text_index, backend.vector_index
        try:
            return cls(*parts, embedder, folder=backend.folder, **options)
        except BaseException:
            backend.close()
            raise

    def view(
        self,
        *,
        project: str | EllipsisType = ...,
        agent: str | EllipsisType | None = ...,
        also_reads: Names | None = None,
        secrets: str | None = None,
        branch: str | EllipsisType | None = ...,
        before_change: Callable[[], object] | None = None,
    ) -> Self:
        """Make a cheap handle on the same store. It inherits what it is not given.

        Args:
            project: The project that the view reads and writes.
            agent: Its agent, or `None` for no agent.
            also_reads: Other projects that it reads.
            secrets: What it does with secrets, as in `open`.
            branch: A line of work that has a working state of its own. A view of another
                project does not inherit it.
            before_change: Is called when the view's first change has read what it rests on, and
                again if that is outdated by the commit. It raises to stop the change.

        Returns:
            A handle that closes with the store.

        Raises:
            InvalidInput: A name is blank, too long or not text, or *project* is `None`.
        """
        if project is None:
            raise InvalidInput(
                f"project is None, which is usually a missing id. To stay in {self.project!r}, "
                "leave project out; for one user's memories, use for_user(id)."
            )
        checks.optional_callable(before_change, "before_change", "() -> None")
        if branch is ...:
            branch = self.branch if project in (..., self.project) else None
        view = object.__new__(type(self))
        view._core = None
        scope = Scope.parse(
            self.project if project is ... else project,
            self.agent if agent is ... else agent,
            self.also_reads if also_reads is None else also_reads,
            self.secrets if secrets is None else secrets,
            branch,
        )
        view._handle = self._handle.on(scope, before_change)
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
    def branch(self) -> str | None:
        """The branch whose working state this handle uses, if any."""
        return self._handle.branch

    @property
    def also_reads(self) -> tuple[str, ...]:
        """The other projects that this handle reads."""
        return self._handle.also_reads

    @property
    def secrets(self) -> str | None:
        """The `secrets` that this handle was given, or `None` if it goes by the default."""
        return self._handle.given_secrets

    @property
    def limits(self) -> Limits:
        """The sizes above which input is refused."""
        return self._handle.limits

    @property
    def types(self) -> Mapping[str, TypePolicy]:
        """Every type that the store knows, built in or added."""
        return dict(self._handle.core.settings().policies)

    @property
    def sessions(self) -> "memtrove.agents.sessions.Sessions":
        """The sessions of this handle's agent."""
        from memtrove.agents.sessions import Sessions

        return Sessions(self._handle)

    @property
    def inbox(self) -> "memtrove.agents.inbox.Inbox":
        """The unread signals for this handle's agent."""
        from memtrove.agents.inbox import Inbox

        return Inbox(self._handle)

    @property
    def working_state(self) -> "memtrove.agents.working_state.WorkingState":
        """The scratch note of the project, or of the handle's branch."""
        from memtrove.agents.working_state import WorkingState

        return WorkingState(self._handle)

    @property
    def archivist(self) -> "memtrove.archivist.run.Archivist":
        """Tidies and audits the project."""
        from memtrove.archivist.run import Archivist

        return Archivist(self._handle)

    @property
    def tokens(self) -> "memtrove.access.tokens.Tokens":
        """The bearer tokens of MCP over HTTP."""
        from memtrove.access.tokens import Tokens

        return Tokens(self._handle)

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
    if not isinstance(store, MemoryStore):
        raise InvalidInput(
            f"store must be a MemoryStore, not {type(store).__name__}: give what "
            "MemoryStore.open(location) returns, or an AsyncMemoryStore's .sync."
        )
    return store._handle
