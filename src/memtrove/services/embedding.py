"""Stands between the store and an embedder that may be missing, failing or wrong."""

import time
import warnings
from collections.abc import Callable, Sequence

import attrs
import numpy as np

from memtrove.errors import BackendError, InvalidInput, MemtroveWarning
from memtrove.model.records import Vectors
from memtrove.protocols import Embedder, Purpose
from memtrove.services.settings import Model

BATCH = 256
"""The most texts that an embedder is handed at once."""

_QUICK_SECONDS = 0.1
_REST_FACTOR = 30
"""An embedder that is slow to fail, say for want of a network, rests this many times as long."""


@attrs.frozen
class Choice:
    """An embedder, and whether another process could make it again from its id."""

    embedder: Embedder
    loadable: bool = False

    def __attrs_post_init__(self) -> None:
        # Looked up on the class first: asking for `dimensions` may load a model.
        for name in ("id", "dimensions", "embed"):
            if not (hasattr(type(self.embedder), name) or hasattr(self.embedder, name)):
                raise InvalidInput(
                    f"embedder has no {name!r}: give 'auto', None, a model's name or folder, "
                    "or an object with id, dimensions and embed(texts, *, purpose)."
                )

    @property
    def model(self) -> Model:
        return Model(str(self.embedder.id), int(self.embedder.dimensions), self.loadable)

    def fits(self, recorded: Model | None) -> bool:
        return recorded is None or (
            recorded.id == str(self.embedder.id)
            and (self.loadable or recorded.dimensions == self.embedder.dimensions)
        )

    def embed(self, texts: Sequence[str], purpose: Purpose) -> Vectors:
        """A unit vector for each text, or a `BackendError`."""
        batches = (texts[start : start + BATCH] for start in range(0, len(texts), BATCH))
        try:
            return np.concatenate([self._checked(list(batch), purpose) for batch in batches])
        except Exception as error:
            raise BackendError(f"The embedder {self.embedder.id!r} failed: {error}") from error

    def _checked(self, texts: list[str], purpose: Purpose) -> Vectors:
        rows = np.asarray(self.embedder.embed(texts, purpose=purpose), dtype=np.float64)
        expected = (len(texts), self.embedder.dimensions)
        if rows.shape != expected or not rows.size:
            raise ValueError(f"it returned the shape {rows.shape} in place of {expected}.")
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
        if not np.isfinite(lengths).all():
            raise ValueError("it returned NaN or infinity.")
        unit: Vectors = (rows / np.where(lengths > 0, lengths, 1)).astype(np.float32)
        return unit


Finder = Callable[[Model | None], Choice | None]
"""Picks the embedder for a store that has recorded the given model, or none yet."""


@attrs.define
class Embedding:
    """A process's source of vectors. Where it has none to give, it warns once and goes on."""

    find: Finder | None
    _found: dict[Model | None, Choice | None] = attrs.field(factory=dict, init=False)
    _warned: bool = attrs.field(default=False, init=False)
    _rests_until: float = attrs.field(default=0.0, init=False)

    def choice(self, recorded: Model | None) -> Choice | None:
        """The embedder, unless there is none that fits the store's vectors."""
        if self.find is None:
            return None
        if recorded not in self._found:
            found = self.find(recorded)
            self._found[recorded] = found if found and found.fits(recorded) else None
        choice = self._found[recorded]
        if choice is None and recorded is not None:
            self._warn(f"The store's vectors need the embedder {recorded.id!r}, which isn't here.")
        return choice

    def attempt(
        self, recorded: Model | None, texts: Sequence[str], purpose: Purpose
    ) -> Vectors | None:
        """Vectors for *texts*, or `None` if they cannot be had now."""
        if time.monotonic() < self._rests_until or (choice := self.choice(recorded)) is None:
            return None
        started = time.monotonic()
        try:
            return choice.embed(texts, purpose)
        except BackendError as error:
            ended = time.monotonic()
            self._rests_until = ended + _REST_FACTOR * max(ended - started - _QUICK_SECONDS, 0)
            self._warn(str(error))
            return None

    def _warn(self, cause: str) -> None:
        if not self._warned:
            self._warned = True
            warnings.warn(
                f"{cause} Going on with keywords alone; memories get their vectors later.",
                MemtroveWarning,
                stacklevel=2,
            )
