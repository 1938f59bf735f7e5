"""The fitted weights: for a sentence's English cues, and for its vector under two known models.

`python -m benchmarks.fit_profile` fits them.
"""

import functools
import json
import math
from collections.abc import Callable, Mapping
from itertools import repeat
from pathlib import Path

import attrs
import numpy as np

from memtrove.model.records import Vectors
from memtrove.profile import features

CUES = Path(__file__).with_name("weights.json")
HEADS = {
    "Xenova/all-MiniLM-L6-v2": CUES.with_name("heads-english.json"),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": CUES.with_name(
        "heads-multilingual.json"
    ),
}
"""By an embedder's id. With any other, the cues decide alone."""
CAUTION = 0.9
"""In log odds. A head is fitted with far less idle talk than conversations have."""


@attrs.frozen
class Reader:
    """A second opinion, from a model's vectors. Each question has a linear head that answers it."""

    model: str
    embed: Callable[[str], Vectors | None]

    @property
    def is_multilingual(self) -> bool:
        return "change" in _heads(self.model)

    def odds(self, text: str, question: str, cues: float | None = None) -> float:
        """The log odds of a yes. *cues* are those that the English cues gave, if they apply."""
        if (vector := self.embed(text)) is None:
            return -math.inf if cues is None else cues
        head = _heads(self.model)[question]
        own = float(head.weights @ vector) + head.bias
        if cues is None:
            return own
        return head.blend[0] * cues + head.blend[1] * own + head.blend[2] - CAUTION


@attrs.frozen
class _Head:
    weights: Vectors
    bias: float
    blend: list[float]
    """What the cues' odds and the head's own count for together, and their bias."""


def odds(question: str, clause: set[str]) -> float:
    """The log odds of a yes to *question*, by the cues of a clause or a sentence."""
    return merit(_cues()[question], clause)


def merit(weights: Mapping[str, int], clause: set[str]) -> float:
    return sum(map(weights.get, clause, repeat(0))) * features.scale(clause) / 100


def chance(log_odds: float) -> float:
    return 1 / (1 + math.exp(-max(-30, log_odds)))


@functools.cache
def _cues() -> dict[str, dict[str, int]]:
    """By question, in hundredths."""
    weights: dict[str, dict[str, int]] = json.loads(CUES.read_bytes())
    return weights


@functools.cache
def _heads(model: str) -> dict[str, _Head]:
    return {
        question: _Head(
            np.divide(it["weights"], 100, dtype=np.float32), it["bias"], it.get("blend", [])
        )
        for question, it in json.loads(HEADS[model].read_bytes()).items()
    }
