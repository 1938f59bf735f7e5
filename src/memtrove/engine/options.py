"""The options that a store is opened with. They are checked before any file is touched."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta

import attrs
from attrs.converters import default_if_none

from memtrove.engine.screening import Secrets
from memtrove.engine.settings import known_language
from memtrove.errors import InvalidInput
from memtrove.model import checks, policies, times
from memtrove.model.limits import Limits
from memtrove.model.policies import TypePolicy
from memtrove.model.weights import Weights
from memtrove.protocols import Extractor, Reranker, Synthesizer

Clock = Callable[[], datetime]


def _system_clock() -> datetime:
    return datetime.now(UTC)


def _added_types(types: object) -> Mapping[str, TypePolicy]:
    return {} if types is None else policies.added_types(types)


def _language(name: str | None) -> str | None:
    return name and known_language(name)


def _secrets(policy: object) -> Secrets | None:
    return None if policy is None else checks.choice(policy, "secrets", Secrets)


@attrs.frozen(kw_only=True)
class Options:
    """See `MemoryStore.open`. `None` stands for the default."""

    clock: Clock = attrs.field(converter=default_if_none(_system_clock))  # type: ignore[misc]
    limits: Limits = attrs.field(converter=default_if_none(Limits()))  # type: ignore[misc]
    types: Mapping[str, TypePolicy] = attrs.field(converter=_added_types)
    weights: Weights = attrs.field(converter=default_if_none(Weights()))  # type: ignore[misc]
    session_idle: timedelta
    synthesizer: Synthesizer | None
    reranker: Reranker | None
    language: str | None = attrs.field(converter=_language)
    secrets: Secrets | None = attrs.field(default=None, converter=_secrets)
    extractor: Extractor | None = None
    defer_embedding: bool = False

    def __attrs_post_init__(self) -> None:
        for name, kind in (("limits", Limits), ("weights", Weights), ("session_idle", timedelta)):
            if not isinstance(getattr(self, name), kind):
                raise InvalidInput(f"{name} must be a {kind.__name__}.")
        if not isinstance(self.defer_embedding, bool):
            raise InvalidInput("defer_embedding must be True or False.")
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
        return times.moment(self.clock(), "The clock's time")
