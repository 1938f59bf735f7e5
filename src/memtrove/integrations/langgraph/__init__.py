"""A store as LangGraph's long-term memory."""

from memtrove.errors import missing_extra

try:
    import langgraph.store.base  # noqa: F401
except ImportError as error:
    raise missing_extra("langchain", "The LangGraph store") from error

from memtrove.integrations.langgraph.store import MemtroveStore

__all__ = ["MemtroveStore"]
