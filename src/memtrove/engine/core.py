"""What all the handles on one open store share."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

import attrs

from memtrove.engine.embedding import Embedding
from memtrove.engine.settings import UNSET, StoredSettings
from memtrove.errors import InvalidInput
from memtrove.model import checks, times
from memtrove.model.limits import Limits
from memtrove.model.weights import Weights
from memtrove.model.writes import Write
from memtrove.protocols import Backend, Follower, Synthesizer

Clock = Callable[[], datetime]

_ROLES = {"storage": "commit", "text_index": "match", "vector_index": "nearest"}


def system_clock() -> datetime:
    return datetime.now(UTC)


@attrs.define(kw_only=True, eq=False)
class Core:
    """A backend, an embedder and the options that the store was opened with."""

    backend: Backend
    embedding: Embedding
    clock: Clock
    limits: Limits
    weights: Weights
    session_idle: timedelta
    synthesizer: Synthesizer | None
    followers: list[Follower] = attrs.field(init=False)
    closed: bool = attrs.field(default=False, init=False)
    _settings: StoredSettings = attrs.field(default=StoredSettings(UNSET), init=False)

    def __attrs_post_init__(self) -> None:
        for name, method in _ROLES.items():
            if not callable(getattr(getattr(self.backend, name), method, None)):
                raise InvalidInput(
                    f"{name} has no {method}(): give an object that follows memtrove.protocols, "
                    "or use MemoryStore.open() for a location."
                )
        if not isinstance(self.backend.folder, Path | None):
            raise InvalidInput("folder must be a pathlib.Path, or None.")
        self.followers = self.backend.followers
        for name, kind in (("limits", Limits), ("weights", Weights), ("session_idle", timedelta)):
            if not isinstance(getattr(self, name), kind):
                raise InvalidInput(f"{name} must be a {kind.__name__}.")
        if self.session_idle <= timedelta(0):
            raise InvalidInput("session_idle must be longer than zero.")
        if not callable(self.clock):
            raise InvalidInput("clock must be a callable that returns an aware datetime.")
        checks.optional_callable(self.synthesizer, "synthesizer", "(directives, memories) -> text")

    def now(self) -> datetime:
        return times.moment(self.clock(), "The clock's time")

    def settings(self) -> StoredSettings:
        """The settings as they are now: another process may have changed them."""
        stored = self.backend.storage.items(UNSET.project, UNSET.kind, UNSET.key)
        settings = self._settings
        if stored and stored[0] != settings.item:
            self._settings = settings = StoredSettings(stored[0])
        return settings

    def commit(self, writes: Sequence[Write]) -> None:
        self.backend.storage.commit(writes)
        for follower in self.followers:
            follower.nudge()

    def close(self) -> None:
        self.closed = True
        self.backend.close()
