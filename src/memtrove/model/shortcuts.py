"""What our own backends offer beyond `memtrove.protocols`, to be quicker. These are not public.

They are base classes, since a search cannot afford to test an object against a protocol.
"""

import abc
from collections.abc import Sequence

from memtrove.model.deck import Chunks, Deck, Integers
from memtrove.model.filters import Filter, Space


class Dealing(abc.ABC):
    """A storage that has cards as arrays."""

    @abc.abstractmethod
    def deck(self, where: Filter) -> Deck:
        """As `Storage.cards`. *where* has `spaces`, and either `numbers` or disjoint `spans`."""


class Stacking(abc.ABC):
    """A vector index that has vectors as one matrix."""

    @abc.abstractmethod
    def chunks(self, spaces: Sequence[Space], numbers: Integers, size: int) -> Chunks:
        """As `Chunks.of` the result of `VectorIndex.vectors`."""


class Followed(abc.ABC):
    """A storage with an index of its own, which has to be kept up like the other two."""

    @property
    @abc.abstractmethod
    def follower(self) -> object:
        """That index."""


class Compacting(abc.ABC):
    """A text index that a load leaves in pieces, each of which slows a search."""

    @abc.abstractmethod
    def compact(self) -> None:
        """Join them, if that is worth its cost."""


class Narrowing(abc.ABC):
    """A storage that looks into every space for a filter that names none."""

    @abc.abstractmethod
    def narrowed(self, where: Filter, project: str) -> Filter:
        """*where*, with the knowledge that only the matches in *project* are wanted."""
