"""Where a model's cosines lie, so that thresholds mean the same for every model."""

from typing import TypeVar

import attrs
import numpy as np
from numpy.typing import NDArray

from memtrove.model.records import Vectors

C = TypeVar("C", float, NDArray[np.float64])


@attrs.frozen
class Scale:
    """The usual cosine of a question with an unrelated text, and with a reworded answer."""

    unrelated: float
    related: float
    usual_query: Vectors | None = attrs.field(default=None, eq=False)
    """The mean vector of the sample questions, if the scale was measured."""
    generality: Vectors | None = attrs.field(default=None, eq=False)
    """Points from questions about someone's life and work to those that anyone could answer."""

    @property
    def is_narrow(self) -> bool:
        """Whether even unrelated texts are near each other, as with the E5 and BGE models."""
        return self.unrelated > 0.2

    def __call__(self, cosine: C) -> C:
        """What *cosine* would be with the default model, for which all thresholds are given."""
        stretch = (DEFAULT.related - DEFAULT.unrelated) / (self.related - self.unrelated)
        return DEFAULT.unrelated + (cosine - self.unrelated) * stretch


DEFAULT = Scale(0.04, 0.46)
