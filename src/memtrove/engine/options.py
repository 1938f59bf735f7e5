"""The options that a store is opened with. They are checked before any file is touched."""

from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, Self, TypedDict

import attrs
from attrs.converters import optional

from memtrove.engine.settings import known_language
from memtrove.errors import InvalidInput
from memtrove.model import checks, policies, times, zones
from memtrove.model.limits import Limits
from memtrove.model.policies import TypePolicy
from memtrove.model.weights import Weights
from memtrove.protocols import Extractor, Reranker, Synthesizer
from memtrove.screening.policy import Secrets

Clock = Callable[[], datetime]


def _system_clock() -> datetime:
    return datetime.now(UTC)


def _also_reads(names: object) -> tuple[str, ...]:
    return checks.projects(names, "also_reads")


def _secrets(policy: object) -> Secrets:
    return checks.choice(policy, "secrets", Secrets)


class OpenOptions(TypedDict, total=False):
    """The keyword arguments that `MemoryStore.open` and the constructor share."""

    project: str
    """The project whose memories the handle reads and writes. By default `"default"`."""
    agent: str | None
    """Who is writing. It also sees its own private memories."""
    also_reads: str | Iterable[str]
    """Other projects that the handle reads, and cannot change."""
    clock: Clock | None
    """Returns the present time as an aware datetime."""
    limits: Limits | None
    """The sizes above which input is refused."""
    types: Mapping[str, TypePolicy | float | None] | None
    """Types to add to the store, each with a `TypePolicy` or a half-life in days."""
    weights: Weights | None
    """How much each ranking signal counts."""
    session_idle: timedelta
    """How long a session may be idle before it closes. By default a day."""
    synthesizer: Synthesizer | None
    """Writes the archivist's summaries."""
    reranker: Reranker | None
    """Gives a second opinion on each search's best hits, which adds to their scores."""
    extractor: Extractor | None
    """Draws facts from the messages that `add_messages` stores."""
    language: str | None
    """The language of stemming and stop words in a new store."""
    timezone: str | tzinfo | None
    """Sets the store's time zone. A new folder store has the machine's, and any other UTC."""
    secrets: str | None
    """Whether to `"mask"` a token, a key or a password, `"keep"` it, or `"refuse"` the write.
    By default it is masked, except in an imported export of memtrove's and a LangGraph value."""
    defer_embedding: bool
    """Whether a write returns without waiting for its vector. Keywords find it at once."""
    defer_extraction: bool
    """Whether `add_messages` returns without waiting for the extractor, which then runs in the
    background. What is pending is stored. Any process that opens the same project with this
    option takes it up, and so does `flush` with an extractor. After six failures in about eleven
    minutes, a warning gives the ids for `extract`. `close` waits for the call that is under way."""


@attrs.frozen(kw_only=True)
class Options:
    """`OpenOptions`, checked and with their defaults."""

    project: str = "default"
    agent: str | None = None
    also_reads: tuple[str, ...] = attrs.field(default=(), converter=_also_reads)
    clock: Clock = _system_clock
    limits: Limits = attrs.Factory(Limits)
    types: Mapping[str, TypePolicy] = attrs.field(factory=dict, converter=policies.added_types)
    weights: Weights = attrs.Factory(Weights)
    session_idle: timedelta = timedelta(hours=24)
    synthesizer: Synthesizer | None = None
    reranker: Reranker | None = None
    extractor: Extractor | None = None
    language: str | None = attrs.field(default=None, converter=optional(known_language))
    timezone: str | None = attrs.field(default=None, converter=optional(zones.name_of))
    secrets: Secrets | None = attrs.field(default=None, converter=optional(_secrets))
    defer_embedding: bool = False
    defer_extraction: bool = False

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """`None` stands for the default, but not for the project: it is usually a missing id."""
        checks.arguments(given, "A store", known=OpenOptions.__annotations__)
        checks.identifier(given.get("project", "default"), "project")
        return cls(**{name: value for name, value in given.items() if value is not None})

    def __attrs_post_init__(self) -> None:
        for name, kind in (("limits", Limits), ("weights", Weights), ("session_idle", timedelta)):
            if not isinstance(getattr(self, name), kind):
                raise InvalidInput(f"{name} must be a {kind.__name__}.")
        if self.agent is not None:
            checks.identifier(self.agent, "agent")
        checks.flag(self.defer_embedding, "defer_embedding")
        if checks.flag(self.defer_extraction, "defer_extraction") and self.extractor is None:
            raise InvalidInput("defer_extraction needs an extractor: give extractor=… too.")
        if self.session_idle <= timedelta(0):
            raise InvalidInput("session_idle must be longer than zero.")
        if not callable(self.clock):
            raise InvalidInput("clock must be a callable that returns an aware datetime.")
        self.now()
        if self.reranker is not None and not callable(getattr(self.reranker, "rerank", None)):
            raise InvalidInput("reranker must be None, or have a method rerank(query, texts).")
        checks.optional_callable(self.synthesizer, "synthesizer", "(directives, memories) -> text")
        checks.optional_callable(self.extractor, "extractor", "(messages, related) -> facts")

    def now(self) -> datetime:
        return times.moment(self.clock(), "The clock's time").replace(tzinfo=UTC)
