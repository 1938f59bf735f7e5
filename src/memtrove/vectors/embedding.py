"""Gets vectors from an embedder that may be missing, failing or wrong.

No lock is held while it runs. A batch with a text that it rejects is halved until the others have
their vectors. An overloaded service's batch is not: the service is left alone for its
`Retry-After`, or for a time that doubles up to a minute.
"""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence

import attrs
import numpy as np

from memtrove.errors import BackendError, InvalidInput
from memtrove.model import precision
from memtrove.model.records import Vectors
from memtrove.protocols import Embedder, Purpose
from memtrove.system.background import Background
from memtrove.system.logs import log, warn
from memtrove.system.offloading import awaited
from memtrove.vectors import throttling

BATCH = 256
"""The most texts that an embedder is handed at once."""

PROBE = "Does this model work?"
"""A text that every working embedder takes."""

_QUICK_SECONDS = 0.1
_REST_FACTOR = 30
"""An embedder that is slow to fail, say for want of a network, rests this many times as long."""

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.25, 60
"""A throttled service is left alone for a time that doubles with each refusal in a row."""
_RETRIES = 5
_MOST_FAILURES_IN_A_ROW = 16
"""Halving a batch finds a bad text in fewer failures. With more, the texts are not the cause."""


@attrs.frozen
class Model:
    """The embedder whose vectors the store holds."""

    id: str
    dimensions: int
    loadable: bool
    """Whether `embedder="auto"` can make it from its id."""


@attrs.frozen
class Choice:
    """An embedder, and whether another process could make it again from its id."""

    embedder: Embedder
    loadable: bool = False
    as_recorded: Callable[[str], Embedder] | None = None
    """Gives the embedder with the settings of a store's id, where it has none of its own."""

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

    def fitting(self, recorded: Model | None) -> "Choice | None":
        """The choice that makes vectors of the *recorded* kind, unless this is another model."""
        if recorded is None:
            return self
        embedder = self.as_recorded(recorded.id) if self.as_recorded else self.embedder
        if recorded.id != str(embedder.id):
            return None
        with contextlib.suppress(Exception):  # failing for now; each vector's size is checked too
            if not self.loadable and recorded.dimensions != embedder.dimensions:
                return None
        return attrs.evolve(self, embedder=embedder)

    def embed(
        self, texts: Sequence[str], purpose: Purpose, recorded: Model | None = None
    ) -> Vectors:
        """A unit vector for each text, of the size that is *recorded*, or a `BackendError`."""
        try:
            return self._checked(list(texts), purpose, recorded)
        except Exception as error:
            # Its message may quote the text, so only the kind of error is logged each time.
            log.warning("The embedder %r failed with %s.", self.embedder.id, type(error).__name__)
            raise BackendError(f"The embedder {self.embedder.id!r} failed: {error}") from error

    def _checked(self, texts: list[str], purpose: Purpose, recorded: Model | None) -> Vectors:
        rows = np.asarray(awaited(self.embedder.embed(texts, purpose=purpose)), dtype=np.float64)
        expected = (len(texts), (recorded or self.embedder).dimensions)
        if rows.shape != expected or not rows.size:
            raise ValueError(f"it returned the shape {rows.shape} in place of {expected}.")
        lengths = np.sqrt(np.vecdot(rows, rows))[:, None]
        if not np.isfinite(lengths).all():
            raise ValueError("it returned NaN or infinity.")
        unit: Vectors = (rows / np.where(lengths > 0, lengths, 1)).astype(np.float32)
        return precision.rounded(unit) if purpose == "document" else unit


Finder = Callable[[Model | None], Choice | None]
"""Picks the embedder for a store that has recorded the given model, or none yet."""


def how_to_get(model: Model) -> str:
    return (
        f"The store's vectors need the embedder {model.id!r}: install it, or name it with "
        "embedder= or --embedder."
    )


@attrs.define
class Embedding:
    """A store's source of vectors. If the embedder fails, it warns once and goes on without."""

    find: Finder | None
    later: Background = attrs.Factory(lambda: Background(lambda: False))
    """Makes the vectors that are missing, once `backfill.prepare` has given it that work."""
    wanted: set[int] = attrs.field(factory=set, init=False)
    """The numbers of the memories that a search found without vectors."""
    refused: set[tuple[int, int]] = attrs.field(factory=set, init=False)
    """Number and version of the memories whose text fails while the embedder works. Only an
    edit or a flush retries them."""
    is_down: bool = attrs.field(default=False, init=False)
    """Whether the last failure was the embedder's own, and it has not answered since."""
    _found: dict[Model | None, Choice | None] = attrs.field(factory=dict, init=False)
    _warned: bool = attrs.field(default=False, init=False)
    _rests_until: float = attrs.field(default=0.0, init=False)
    _refusals: int = attrs.field(default=0, init=False)

    def choice(self, recorded: Model | None) -> Choice | None:
        """The embedder, unless there is none that fits the store's vectors."""
        if self.find is None:
            return None
        if recorded not in self._found:
            found = self.find(recorded)
            self._found[recorded] = found and found.fitting(recorded)
        choice = self._found[recorded]
        if choice is None and recorded is not None:
            self._warn(how_to_get(recorded))
        return choice

    def attempt(
        self, recorded: Model | None, texts: Sequence[str], purpose: Purpose
    ) -> list[Vectors | None]:
        """For each text its vector, or `None` if that cannot be had now. It never sleeps."""
        vectors: list[Vectors | None] = [None] * len(texts)
        if time.monotonic() >= self._rests_until and (choice := self.choice(recorded)):
            failures = 0
            for span, result in self._requests(choice, recorded, texts, purpose):
                if isinstance(result, BackendError):
                    failures += 1
                    self._warn(str(result))
                    if self.is_down or failures == _MOST_FAILURES_IN_A_ROW:
                        break
                else:
                    vectors[span], failures = result, 0
        return vectors

    def insist(
        self, recorded: Model | None, texts: Sequence[str], purpose: Purpose
    ) -> list[Vectors | None]:
        """As `attempt`, but `None` only for a text that the working embedder rejects.

        It ignores a rest and waits for a throttled service. If the embedder stays down, it raises.
        """
        vectors: list[Vectors | None] = [None] * len(texts)
        if choice := self.choice(recorded):
            self._refusals = 0
            for span, result in self._requests(choice, recorded, texts, purpose):
                if not isinstance(result, BackendError):
                    vectors[span] = result
                elif not self.is_down:
                    self._warn(str(result))
                elif 0 < self._refusals <= _RETRIES:
                    time.sleep(max(self._rests_until - time.monotonic(), 0))
                else:
                    raise result
        return vectors

    def _requests(
        self, choice: Choice, recorded: Model | None, texts: Sequence[str], purpose: Purpose
    ) -> Iterator[tuple[slice, Vectors | BackendError]]:
        """Send *texts* in batches, and yield what came of each request.

        A batch is sent again if the embedder was down. If the embedder works, the batch is halved
        instead, so that one bad text costs the others nothing.
        """
        spans = [(at, min(at + BATCH, len(texts))) for at in reversed(range(0, len(texts), BATCH))]
        is_known_to_work = False
        while spans:
            start, end = spans.pop()
            middle = (start + end) // 2
            result: Vectors | BackendError
            try:
                result = choice.embed(texts[start:end], purpose, recorded)
                self.is_down, self._rests_until, self._refusals = False, 0, 0
                is_known_to_work = False  # The next failure may be the start of an outage.
            except BackendError as error:
                result = error
                if throttling.is_throttled(error):
                    self._back_off(error)
                elif not is_known_to_work or middle == start:
                    self._probe(choice, recorded, purpose)
                is_known_to_work = not self.is_down
                if self.is_down:
                    spans.append((start, end))
                elif middle > start:
                    spans += [(middle, end), (start, middle)]
            yield slice(start, end), result

    def _probe(self, choice: Choice, recorded: Model | None, purpose: Purpose) -> None:
        """Find out whether a failure lies with the embedder or with a text."""
        started = time.monotonic()
        try:
            choice.embed([PROBE], purpose, recorded)
            self.is_down = False
        except BackendError as error:
            if throttling.is_throttled(error):
                self._back_off(error)
            else:
                ended, self.is_down, self._refusals = time.monotonic(), True, 0
                self._rests_until = ended + _REST_FACTOR * max(ended - started - _QUICK_SECONDS, 0)

    def _back_off(self, error: BackendError) -> None:
        pause = throttling.retry_after(error)
        if pause is None:
            pause = _FIRST_PAUSE_SECONDS * 2 ** min(self._refusals, 16)
        self.is_down, self._refusals = True, self._refusals + 1
        self._rests_until = time.monotonic() + min(pause, _LONGEST_PAUSE_SECONDS)

    def _warn(self, cause: str) -> None:
        if not self._warned:
            self._warned = True
            warn(f"{cause} Going on with keywords alone; memories get their vectors later.")
