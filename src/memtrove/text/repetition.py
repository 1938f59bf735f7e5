"""Whether one text repeats another, in its own words or in the other's."""

import functools

from memtrove.text import small_talk
from memtrove.text.analysis import Analyzer
from memtrove.text.patterns import lazy

_MOST = 0.6
_FEWEST_TERMS = 3
_WORD = lazy(r"\w+")
_SENTENCE_END = lazy(r"[.!?]\s|(?<!:)\n(?!\s*```)|[\u3002\uff01\uff1f]")


def repeats(text: str, content: str) -> bool:
    """Whether a sentence of *text* has most words of one of *content*'s, with a name or number."""
    claims = _sentences(content)
    claims = [terms for terms in claims if len(terms) >= _FEWEST_TERMS] or claims
    for claim in claims:
        exact = {term for term in claim if not term.isalpha()}
        for said in _sentences(text):
            if len(claim & said) >= _MOST * len(claim) and (exact & said or not exact):
                return True
    return False


def quotes(text: str, content: str) -> bool:
    """Whether *text* has all of *content* word for word, and that is too long to be chance."""
    said, claim = (" ".join(_WORD.findall(each.casefold())) for each in (text, content))
    return f" {claim} " in f" {said} " and sum(map(len, _sentences(content))) >= _FEWEST_TERMS


@functools.lru_cache(maxsize=4096)
def _sentences(text: str) -> list[frozenset[str]]:
    analyzer = Analyzer()
    terms = (frozenset(analyzer.content_terms(each)) for each in _SENTENCE_END.split(text))
    return [each - small_talk.terms() for each in terms if each - small_talk.terms()]
