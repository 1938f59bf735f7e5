"""Memory for LangChain: a middleware for agents, and a retriever."""

from typing import TYPE_CHECKING

from memtrove.integrations.langchain.retriever import MemtroveRetriever

if TYPE_CHECKING:
    from memtrove.integrations.langchain.middleware import MemtroveMiddleware

__all__ = ["MemtroveMiddleware", "MemtroveRetriever"]


def __getattr__(name: str) -> object:
    """The middleware needs all of `langchain`, and the retriever only `langchain-core`."""
    if name != "MemtroveMiddleware":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from memtrove.integrations.langchain.middleware import MemtroveMiddleware

    return MemtroveMiddleware
