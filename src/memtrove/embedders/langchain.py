"""LangChain's `Embeddings` as an embedder. They are known by their methods, not imported."""

import functools
import hashlib
import re
from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from memtrove.errors import BackendError, InvalidInput
from memtrove.model import checks
from memtrove.protocols import Purpose

__all__ = ["LangChainEmbedder"]

_NAMING = ("model", "model_name", "model_id", "repo_id", "deployment", "deployment_name")
"""The only attributes that are read: any other could hold a key."""

_PLAIN_NAME = re.compile(r"[\w.+-]+(?:[/:][\w.+-]+)*")
"""Leaves out URLs, which can carry credentials, and paths, which differ between machines."""

_PROBE = "The quick brown fox jumps over 13 lazy dogs."
"""Fingerprints are stored, so this text must never change."""

_FINGERPRINT_BITS = 16


@runtime_checkable
class Embeddings(Protocol):
    """What we use of `langchain_core.embeddings.Embeddings`."""

    def embed_documents(self, texts: list[str], /) -> list[list[float]]: ...

    def embed_query(self, text: str, /) -> list[float]: ...


class LangChainEmbedder:
    """Makes an embedder of LangChain's `Embeddings`.

    Args:
        embeddings: An object with `embed_documents` and `embed_query`.
        id: Names the model in the store. By default it is made of the class, the model's name and
            the length of a vector.
        dimensions: The length of a vector. By default it is measured by embedding one sentence.

    Raises:
        InvalidInput: An argument is refused.
    """

    def __init__(
        self, embeddings: Embeddings, *, id: str | None = None, dimensions: int | None = None
    ) -> None:
        if isinstance(embeddings, type) or not isinstance(embeddings, Embeddings):
            raise InvalidInput(
                "embeddings must be an object with embed_documents and embed_query: "
                "give an instance of a LangChain Embeddings class."
            )
        self._embeddings = embeddings
        if id is not None:
            self.id = checks.identifier(id, "id")
        if dimensions is not None:
            self.dimensions = checks.integer(dimensions, "dimensions", least=1)

    def __repr__(self) -> str:
        return f"<LangChainEmbedder of {type(self._embeddings).__name__}>"

    @functools.cached_property
    def id(self) -> str:
        # A cache in front of a model changes none of its vectors.
        model = getattr(self._embeddings, "underlying_embeddings", self._embeddings)
        values = (getattr(model, attribute, None) for attribute in _NAMING)
        names = dict.fromkeys(value for value in values if isinstance(value, str) and value)
        is_safe = names and all(map(_PLAIN_NAME.fullmatch, names))
        name = ",".join(names) if is_safe else _fingerprint(self._probe)
        return f"langchain:{type(model).__name__}:{name}:{self.dimensions}"

    @functools.cached_property
    def dimensions(self) -> int:
        return len(self._probe)

    def embed(self, texts: Sequence[str], *, purpose: Purpose) -> list[list[float]]:
        """Embed some texts. Errors of the LangChain object pass through.

        Args:
            texts: The texts to embed.
            purpose: `"query"` to use `embed_query`, or `"document"` to use `embed_documents`.

        Returns:
            A vector for each text.
        """
        if purpose == "query":
            return [self._embeddings.embed_query(text) for text in texts]
        return self._embeddings.embed_documents(list(texts))

    @functools.cached_property
    def _probe(self) -> NDArray[np.float64]:
        try:
            (vector,) = self._embeddings.embed_documents([_PROBE])
            return np.fromiter(vector, np.float64)
        except Exception as error:
            raise BackendError(
                f"The embedder {type(self._embeddings).__name__} failed on a test sentence "
                f"({error}): check it, or give LangChainEmbedder(embeddings, id=…, dimensions=…)."
            ) from error


def _fingerprint(vector: NDArray[np.float64]) -> str:
    """Tells nameless models apart by the side of fixed planes on which *vector* lies.

    A hash of the vector would change with the last digit, and so between processors.
    """
    noise = hashlib.shake_128(_PROBE.encode()).digest(_FINGERPRINT_BITS * len(vector))
    planes = np.frombuffer(noise, np.uint8).reshape(_FINGERPRINT_BITS, len(vector)) - 127.5
    return np.packbits(planes @ vector > 0).tobytes().hex()
