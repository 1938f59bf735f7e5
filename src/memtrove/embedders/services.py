"""Models that OpenAI, Ollama or a compatible server runs, through the provider's own client."""

import functools
import importlib
import os
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from memtrove.errors import BackendError, InvalidInput, missing_extra
from memtrove.model import checks
from memtrove.model.batches import batched, by_weight
from memtrove.protocols import Purpose

__all__ = ["ServiceEmbedder"]

T = TypeVar("T")

_VARIABLES = {
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "ollama": ("OLLAMA_HOST", "OLLAMA_API_KEY"),
}
PREFIXES = tuple(f"{provider}:" for provider in _VARIABLES)
_MOST_TEXTS, _MOST_BYTES = 2_048, 300_000
"""OpenAI's limits on one request. The second is on tokens, and no token is shorter than a byte."""
_SHORTEST_KEY = 8
"""A shorter one is a placeholder, for a server that asks for none."""
_EMBEDDING_SECONDS, _ANSWER_SECONDS = 60, 110


class Service:
    """One model of one provider. Its errors name the cause, and never hold the key."""

    def __init__(self, name: str, base_url: str | None, api_key: str | None, seconds: int) -> None:
        provider, _, model = checks.identifier(name, "The model's name").partition(":")
        if provider not in _VARIABLES or not model.strip() or "://" in model:
            raise InvalidInput(
                'Name the model as "openai:MODEL" or "ollama:MODEL", and give a URL as base_url.'
            )
        url_variable, self._key_variable = _VARIABLES[provider]
        for field, value in (("base_url", base_url), ("api_key", api_key)):
            if not (value is None or (isinstance(value, str) and value.strip())):
                raise InvalidInput(f"{field} must be text that is not blank, or None.")
        self._url = base_url or os.environ.get(url_variable) or None
        self._key = (api_key or os.environ.get(self._key_variable, "")).strip()
        if "@" in (self._url or ""):  # The clients log each request's URL.
            raise InvalidInput("The base URL holds a password: leave it out, and give api_key.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise InvalidInput("The API key has a character that no key has: copy it again.")
        if provider == "openai" and not self._key:
            raise InvalidInput(
                f"{name!r} needs a key: set OPENAI_API_KEY, or give api_key. "
                "For a server that asks for none, any text will do."
            )
        try:
            self._library = importlib.import_module(provider)
        except ImportError as error:
            raise missing_extra(provider, f"The model {name!r}") from error
        self._provider, self._model, self._seconds = provider, model, seconds
        self._clients: dict[int, Any] = {}

    def embed(self, texts: list[str]) -> list[Sequence[float]]:
        if self._provider == "ollama":  # By default it would drop the end of a long text.
            return list(self._ask(lambda it: it.embed(self._model, texts, False)).embeddings)
        rows = self._ask(lambda it: it.embeddings.create(model=self._model, input=texts)).data
        return [row.embedding for row in sorted(rows, key=lambda row: row.index or 0)]

    def complete(self, prompt: str) -> str:
        request = {"model": self._model, "messages": [{"role": "user", "content": prompt}]}
        if self._provider == "ollama":
            return self._ask(lambda it: it.chat(**request)).message.content or ""
        answer = self._ask(lambda it: it.chat.completions.create(**request))
        return answer.choices[0].message.content or ""

    def _ask(self, request: Callable[[Any], T]) -> T:
        try:
            return request(self._client())
        except Exception as error:
            status, said = getattr(error, "status_code", None), str(error)
            if status == 401:  # The answer quotes a part of the key.
                raise BackendError(
                    f"The server refused the API key: check {self._key_variable} or api_key."
                ) from None
            # The cause tells whether the server is throttling, but a traceback would print it.
            cause = None if len(self._key) >= _SHORTEST_KEY and self._key in said else error
            said = said if cause else said.replace(self._key, "[key]")
            if status == 404:
                said = f"The server has no model {self._model!r}, or the base URL is wrong: {said}"
            elif status is None:
                said = f"The server gave no answer: check the base URL. {said}"
            raise BackendError(f"{said.rstrip('. ')}.") from cause

    def _client(self) -> Any:
        """Each process has its own, or forked workers would read each other's answers."""
        pid = os.getpid()
        if pid not in self._clients:
            if self._provider == "ollama":
                headers = {"authorization": f"Bearer {self._key}"} if self._key else None
                client = self._library.Client(self._url, headers=headers, timeout=self._seconds)
            else:
                options = {"base_url": self._url, "api_key": self._key, "timeout": self._seconds}
                client = self._library.OpenAI(**options)
            weakref.finalize(self, client.close)
            self._clients[pid] = client
        return self._clients[pid]


def completion(name: str, base_url: str | None, api_key: str | None) -> Callable[[str], str]:
    return Service(name, base_url, api_key, _ANSWER_SECONDS).complete


class ServiceEmbedder:
    """An embedder that sends each memory and each query to a server.

    `embedder="openai:MODEL"` and `"ollama:MODEL"` are short for this. The store records only that
    name, and `embedder="auto"` never calls a server: name the model at each opening.

    Args:
        name: `"openai:MODEL"` or `"ollama:MODEL"`. Each needs the extra of that name.
        base_url: By default `$OPENAI_BASE_URL` or `$OLLAMA_HOST`, or else the client's own.
        api_key: By default `$OPENAI_API_KEY` or `$OLLAMA_API_KEY`.

    Raises:
        InvalidInput: An argument is refused, or OpenAI's key is missing.
        BackendError: The extra is not installed.
    """

    def __init__(
        self, name: str, *, base_url: str | None = None, api_key: str | None = None
    ) -> None:
        self._service = Service(name, base_url, api_key, _EMBEDDING_SECONDS)
        self.id = name

    @functools.cached_property
    def dimensions(self) -> int:
        return len(self.embed(["How long is a vector?"], purpose="query")[0])

    def embed(self, texts: Sequence[str], *, purpose: Purpose) -> list[Sequence[float]]:
        """Embed some texts, in as many requests as the provider's limits call for.

        Args:
            texts: The texts to embed.
            purpose: These services treat queries and documents alike.

        Returns:
            A vector for each text.

        Raises:
            BackendError: The key is wrong, the model is missing, a text is too long for it, or
                the server is down.
        """
        vectors = [vector for batch in _batches(texts) for vector in self._service.embed(batch)]
        if vectors:
            self.dimensions = len(vectors[0])
        return vectors


def _batches(texts: Sequence[str]) -> Iterator[list[str]]:
    for few in batched(texts, _MOST_TEXTS):
        yield from by_weight(few, lambda text: len(text.encode(errors="replace")), _MOST_BYTES)
