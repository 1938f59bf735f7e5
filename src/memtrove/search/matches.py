"""Where a query's words stand in a text."""

from memtrove.engine.handle import Handle
from memtrove.model import checks
from memtrove.search import retrieval
from memtrove.search.request import Request
from memtrove.text.snippets import matched_words


def matches(handle: Handle, query: str, texts: object) -> list[list[tuple[int, int]]]:
    limits = handle.limits
    query = checks.text(query, "query", limits.query)
    asked = retrieval.parse(Request.parse(handle, query, limit=1, mode="keyword", filters={}))[0]
    analyzer, found = asked.analyzer, []
    for each in checks.several(texts, "texts", limits.batch):
        text = checks.text(each, "texts", limits.content, blank=True)
        # As in ranking, the stems of other languages do not count between English texts.
        by_stems = not query.isascii() or analyzer.guess(text).is_foreign
        found.append(
            matched_words(text, asked.terms, asked.held_in if by_stems else analyzer.terms)
        )
    return found
