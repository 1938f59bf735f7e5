"""A LangChain retriever over a store."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from memtrove import Secrets
from memtrove.aio import AsyncMemoryStore, in_thread
from memtrove.errors import missing_extra
from memtrove.integrations.stores import synchronous
from memtrove.model import checks
from memtrove.model.results import Hit
from memtrove.model.times import When
from memtrove.store import MemoryStore

try:
    from langchain_core.callbacks import (
        AsyncCallbackManagerForRetrieverRun,
        CallbackManagerForRetrieverRun,
    )
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever
    from pydantic import ConfigDict, Field, SkipValidation
except ImportError as error:
    raise missing_extra("langchain", "The LangChain retriever") from error

_FILTERS = ("types", "topics", "domain", "author", "thread", "since", "until")
_OPTIONS = ("k", "mode", "min_relevance", "filter", "include_superseded", *_FILTERS)


class MemtroveRetriever(BaseRetriever):
    """The *k* best memories for a query, as documents.

    A call can override any option but the store: `retriever.invoke(query, k=1, topics="auth")`.

    Args:
        store: The store to search, of either kind.
        k: The most documents to return.
        mode, min_relevance, types, topics, domain, author, thread, since, until: As in `search`.
        filter: The `metadata` filter. LangChain has taken that name for what it tells callbacks.
        include_superseded: Whether to return superseded memories. A prompt shows a document's
            text alone, so they would pass for current.
    """

    model_config = ConfigDict(extra="forbid")  # a misspelt filter would widen the search

    store: MemoryStore | AsyncMemoryStore
    k: int = Field(default=4, ge=1)
    mode: str = "hybrid"
    min_relevance: float = Field(default=0.0, ge=0, le=1)
    types: str | Sequence[str] | None = None
    topics: str | Sequence[str] | None = None
    domain: str | None = None
    author: str | None = None
    thread: str | None = None
    since: SkipValidation[When | None] = None
    until: SkipValidation[When | None] = None
    filter: Mapping[str, Any] | None = None
    include_superseded: bool = False

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **overrides: Any
    ) -> list[Document]:
        return self._retrieve(query, overrides)

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **overrides: Any
    ) -> list[Document]:
        return await in_thread(self._retrieve, query, overrides)

    def _retrieve(self, query: str, overrides: Mapping[str, Any]) -> list[Document]:
        checks.arguments(overrides, "The retriever", known=(*_OPTIONS, "verbose"))
        options = {name: overrides.get(name, getattr(self, name)) for name in _OPTIONS}
        k = checks.integer(options["k"], "k", least=1)
        superseded_too = checks.flag(options["include_superseded"], "include_superseded")
        store = synchronous(self.store)
        hits = _hits(
            store,
            query,
            limit=min(k, store.limits.results),
            mode=options["mode"],
            min_relevance=options["min_relevance"],
            metadata=options["filter"],
            **{name: options[name] for name in _FILTERS},
        )
        wanted = (hit for hit in hits if superseded_too or not hit.succeeded_by)
        policy = Secrets(store.secrets or Secrets.MASK)
        return [_document(hit, policy) for hit in itertools.islice(wanted, k)]


def _hits(store: MemoryStore, query: str, **options: Any) -> Iterator[Hit]:
    offset: int | None = 0
    while offset is not None:
        page = store.search(query, offset=offset, **options)
        yield from page.hits
        offset = page.next_offset


def _document(hit: Hit, policy: Secrets) -> Document:
    """Its metadata is plain JSON, and the memory's own is kept apart so that no name clashes."""
    memory = hit.memory
    return Document(
        policy.hide(memory.content),  # It goes into a prompt, and may have been stored unmasked.
        id=memory.id,
        metadata={
            "id": memory.id,
            "score": hit.score,
            "relevance": hit.relevance,
            "type": memory.type,
            "project": memory.project,
            "topics": [*memory.macro_topics, *memory.topics],
            "domain": memory.domain,
            "author": memory.author,
            "thread": memory.thread,
            "created_at": memory.created_at.isoformat(),
            "occurred_at": memory.occurred_at and memory.occurred_at.isoformat(),
            "superseded_by": memory.superseded_by,
            "metadata": memory.metadata,
        },
    )
