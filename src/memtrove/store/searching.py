"""The methods of `MemoryStore` that find memories."""

from collections.abc import Mapping
from typing import Any

from memtrove.engine.handle import Handle
from memtrove.memories.drafts import Names
from memtrove.model.results import Context, Hit, Page
from memtrove.model.times import When
from memtrove.search import context, pipeline, similar
from memtrove.search.request import Request


class Searching:
    """A part of `MemoryStore`."""

    _handle: Handle

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        offset: int = 0,
        mode: str = "hybrid",
        types: Names | None = None,
        topics: Names | None = None,
        domain: str | None = None,
        author: str | None = None,
        thread: str | None = None,
        since: When | None = None,
        until: When | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Page:
        """Find memories by their words and their meaning.

        Args:
            query: Plain text, never syntax.
            limit: The most hits to return.
            offset: How many hits to skip: the `next_offset` of the page before.
            mode: `"hybrid"`, `"keyword"` or `"semantic"`.
            types: Keep memories of any of these types.
            topics: Keep those that have all of these topics.
            domain: Keep those at or below this path.
            author: Keep those by this author.
            thread: Keep those in this thread.
            since: Keep those that happened at this time or later.
            until: Keep those that happened at this time or earlier.
            metadata: Keep those whose metadata holds these values.

        Returns:
            A page of hits, best first.

        Raises:
            InvalidInput: An argument is refused, or the mode needs an embedder and there is none.
            BackendError: The embedder fails in the mode `"semantic"`.
        """
        filters = {
            "types": types,
            "topics": topics,
            "domain": domain,
            "author": author,
            "thread": thread,
            "since": since,
            "until": until,
            "metadata": metadata,
        }
        request = Request.parse(
            self._handle, query, limit=limit, offset=offset, mode=mode, filters=filters
        )
        return pipeline.search(request)

    def recall(
        self, query: str, *, domain: str | None = None, limit: int = 10, offset: int = 0
    ) -> Page:
        """Search the memories of type `note` by keywords.

        Args:
            query: Plain text, never syntax.
            domain: Keep notes at or below this path.
            limit: The most hits to return.
            offset: How many hits to skip: the `next_offset` of the page before.

        Returns:
            A page of hits, best first.

        Raises:
            InvalidInput: An argument is refused.
        """
        return self.search(
            query, limit=limit, offset=offset, mode="keyword", types="note", domain=domain
        )

    def similar(self, id: str, *, limit: int = 5) -> list[Hit]:
        """Find the memories that one perhaps repeats or contradicts.

        Args:
            id: The memory's id.
            limit: The most hits to return.

        Returns:
            Current memories that look like it, the closest first.

        Raises:
            InvalidInput: *limit* is out of range.
            NotFound: The memory is unknown, forgotten, or not visible to this handle.
        """
        return similar.similar(self._handle, id, limit)

    def context(self, query: str, *, budget: int = 2000) -> Context:
        """Pack the directives, pinned memories, open tasks and best hits for a prompt.

        Args:
            query: What the user typed.
            budget: The most tokens that the text may take, by estimate.

        Returns:
            Markdown, and the memories in it.

        Raises:
            InvalidInput: An argument is refused.
        """
        return context.context(self._handle, query, budget)
