"""Where an embedder's cosines lie, so that thresholds mean the same for every model."""

import time
from typing import TypeVar

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.engine.embedding import Choice
from memtrove.errors import BackendError
from memtrove.protocols import Calibrated

T = TypeVar("T", float, NDArray[np.float64])

_REST_SECONDS = 60
"""An embedder that fails on the samples is taken to have the default scale for this long."""
_PROBES = {
    "When does the library close?": "The reading room shuts at eight on weekdays.",
    "Why is the build so slow?": "Compiling takes ages because nothing is cached.",
    "What can I cook for Sam?": "Sam eats no meat and is allergic to nuts.",
    "How do customers get their money back?": "Refunds go to the original card within a week.",
    "Where should we stay on the trip?": "The hotel by the harbour was quiet and cheap.",
    "Does my knee still hurt?": "I had pain in the leg after running last month.",
    "Which instrument does she play?": "Her violin lesson is on Saturday.",
    "Who may read the contract?": "Legal documents are restricted to the managers.",
    "How often do the plants need water?": "Keep the fern's soil moist, but let the cactus dry.",
    "What broke the car?": "The mechanic replaced a worn clutch.",
    "Is the dog vaccinated?": "The vet gave the puppy its shots in spring.",
    "How did the exam go?": "He passed algebra with good marks.",
}
"""Questions, each with an answer in other words. The others' answers are unrelated to it."""


@attrs.frozen
class Scale:
    """The usual cosine of a question with an unrelated text, and with a reworded answer."""

    unrelated: float
    related: float

    def __call__(self, cosine: T) -> T:
        """What *cosine* would be with the default model, for which all thresholds are given."""
        stretch = (DEFAULT.related - DEFAULT.unrelated) / (self.related - self.unrelated)
        return DEFAULT.unrelated + (cosine - self.unrelated) * stretch


DEFAULT = Scale(0.04, 0.46)


@attrs.define
class Calibration:
    """Knows the scale of each embedder that a store has used."""

    _scales: dict[str, Scale] = attrs.field(factory=dict, init=False)
    _retries_at: float = attrs.field(default=0.0, init=False)

    def scale(self, choice: Choice) -> Scale:
        """The scale that the embedder states, or else the one that it shows on sample texts."""
        name = str(choice.embedder.id)
        if name not in self._scales and time.monotonic() >= self._retries_at:
            try:
                self._scales[name] = _measured(choice)
            except BackendError:
                self._retries_at = time.monotonic() + _REST_SECONDS
        return self._scales.get(name, DEFAULT)


def _measured(choice: Choice) -> Scale:
    if isinstance(choice.embedder, Calibrated) and choice.embedder.cosine_range:
        unrelated, related = choice.embedder.cosine_range
    else:
        questions = choice.embed(list(_PROBES), "query")
        cosines = questions @ choice.embed(list(_PROBES.values()), "document").T
        is_answer = np.eye(len(_PROBES), dtype=bool)
        unrelated, related = float(cosines[~is_answer].mean()), float(cosines[is_answer].mean())
        if related - unrelated < 2 * cosines[~is_answer].std():  # it knows words, and no meaning
            related = unrelated + (1 - unrelated) * (DEFAULT.related - DEFAULT.unrelated)
    return Scale(unrelated, related) if related > unrelated + 1e-6 else DEFAULT
