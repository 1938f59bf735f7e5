"""The methods of `MemoryStore` that find memories."""

from collections.abc import Iterable
from typing import Any, Unpack

from memtrove import past
from memtrove.conversations.profile import best as best_lines
from memtrove.engine.handle import Handle
from memtrove.filters.selection import Filters
from memtrove.memories.drafts import Names
from memtrove.model import checks
from memtrove.model.results import Context, Hit, Page
from memtrove.search import context, timeline
from memtrove.search.prompts import Prompt
from memtrove.search.request import Request
from memtrove.system.tracing import traced


class Searching:
    """A part of `MemoryStore`."""

    _handle: Handle

    @traced(hits=lambda page: len(page.hits), tokens=lambda page: page.est_tokens)
    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        offset: int = 0,
        mode: str = "hybrid",
        min_relevance: float = 0.0,
        collapse: bool = True,
        **filters: Unpack[Filters],
    ) -> Page:
        """Find memories by their words and their meaning.

        Args:
            query: Plain text, never syntax.
            limit: The most hits to return.
            offset: How many hits to skip: the `next_offset` of the page before.
            mode: `"hybrid"`, `"keyword"` or `"semantic"`.
            min_relevance: Leave out hits whose `relevance`, from 0 to 1, is lower.
            collapse: Whether hits that say the same are folded into one.
            **filters: Any of the `Filters`, such as `types`, `topics`, `since` or `where`.

        Returns:
            A page of hits, best first.

        Raises:
            InvalidInput: An argument is refused, or the mode needs an embedder and there is none.
            BackendError: The embedder fails in the mode `"semantic"`.
        """
        request = Request.parse(
            past.as_of(self._handle, filters.get("as_of")),
            checks.text(query, "query", self._handle.limits.query),
            limit=limit,
            offset=offset,
            mode=mode,
            min_relevance=min_relevance,
            collapse=collapse,
            filters=filters,
        )
        return timeline.search(request)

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

    def matches(self, query: str, texts: Names) -> list[list[tuple[int, int]]]:
        """Find a query's words in some texts, in any form that a search would match.

        Args:
            query: Plain text, never syntax.
            texts: Such as the snippets of its hits.

        Returns:
            For each text, where each matched word starts and ends.

        Raises:
            InvalidInput: An argument is refused.
        """
        from memtrove.search import matches

        return matches.matches(self._handle, query, texts)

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
        from memtrove.search import similar

        return similar.similar(self._handle, id, limit)

    @traced(memories=lambda result: len(result.memories), tokens=lambda result: result.est_tokens)
    def context(
        self,
        query: str | Iterable[Any],
        *,
        budget: int = 2000,
        min_relevance: float | None = None,
        standing: bool = True,
        profile: bool = True,
        exclude_thread: str | None = None,
        exclude_ids: Names | None = None,
        **filters: Unpack[Filters],
    ) -> Context:
        """Pack what an agent should know for a prompt: what always holds, and what bears on it.

        The filters narrow the search, and not the standing sections.

        An entry's date is when its present text was last stated, or its `occurred_at` with the date
        of any later edit. It is marked `low confidence` below 0.5, and `reported stale` until it is
        corrected or confirmed. A message is `outdated` once all its facts are superseded or stale.

        Hits below the usual relevance never hold what a user pasted or pretended, as far as can be
        told. A prompt without a subject, such as "fix it", gets two at most. Of a query of more
        than a million characters, half a million at each end are read.

        Args:
            query: The conversation, in any format that `add_messages` takes. The user's last
                message asks, and all that are given are left out. Or one message's text or
                content blocks. If it is blank, nothing is searched.
            budget: The most tokens that the text may take, by estimate.
            min_relevance: The `relevance` that a hit needs. By default 0.3; with 0, any will do.
            standing: Whether to give the profile and all directives, pinned memories and open
                tasks, and not only those that bear on the query.
            profile: `False` leaves out the profile alone.
            exclude_thread: Leave out this thread, which the model has already.
            exclude_ids: Leave out these memories, which the model has already.
            **filters: Any of the `Filters`, such as `types`, `topics`, `since` or `where`.

        Returns:
            Markdown, and the memories in it. Both may be empty.

        Raises:
            InvalidInput: An argument is refused.
        """
        handle = past.as_of(self._handle, filters.get("as_of"))
        if isinstance(query, str):
            prompt = Prompt(query)
        else:
            from memtrove.conversations import given

            prompt = given.read(handle, query)
        with_profile = checks.flag(profile, "profile") and checks.flag(standing, "standing")
        return context.context(
            handle,
            prompt,
            budget=budget,
            min_relevance=min_relevance,
            standing=standing,
            profile=best_lines(handle, prompt.given) if with_profile else (),
            exclude_thread=exclude_thread,
            exclude_ids=exclude_ids,
            filters=filters,
        )
