"""The words of a query: which count, how much, and in which other forms they may be stored."""

from collections.abc import Iterable, Mapping
from typing import Self

import attrs

from memtrove.text import common_words, languages, patterns, stems, unspaced, words
from memtrove.text.analysis import MOST_QUERY_TERMS, Analyzer, is_grammar

COMMON = 0.14
"""The share of a word that may be only grammar. It is less than any other."""
_WHOLE, _SYLLABLE, _GRAMMAR = 0.6, 0.7, 0.001
_MOST_CHUNKS, _LONGEST_CHUNK = 4 * MOST_QUERY_TERMS, 400
_JOINT = patterns.lazy(r"(?<=[^\W\d_])['’-](?=[^\W\d_])")


@attrs.frozen
class Keywords:
    """A query's terms, in order."""

    shares: Mapping[str, float]
    """How much of a word each term is. A compound with its parts is little more than one."""
    stems: Mapping[str, tuple[str, ...]]
    """For a term, the loose stems that count as that term."""
    guess: languages.Guess

    @classmethod
    def of(cls, text: str, analyzer: Analyzer, guess: languages.Guess) -> Self:
        chunks = text.split(maxsplit=_MOST_CHUNKS)[:_MOST_CHUNKS]
        shares = _foreign_shares(chunks, analyzer, guess) if guess.is_foreign else {}
        if not shares:
            known = _by_compound(
                map(analyzer.terms, filter(str.isascii, chunks[:MOST_QUERY_TERMS]))
            )
            shares = {term: known.get(term, 1.0) for term in analyzer.query_terms(text)}
            if guess.is_foreign:  # It is all grammar.
                shares = dict.fromkeys(shares, _GRAMMAR)
        forms: dict[str, tuple[str, ...]] = {}
        if analyzer.language != "none" and (guess.latin or not text.isascii()):
            for word in words.prose(" ".join(chunk[:_LONGEST_CHUNK] for chunk in chunks)):
                terms = [] if words.is_unspaced(word) else analyzer.terms(word)
                for term in filter(shares.__contains__, terms):
                    forms[term] = stems.to_look_for(word, guess.latin)
        return cls(shares, {term: each for term, each in forms.items() if each}, guess)

    def forms(self) -> dict[str, float]:
        """All that is looked up, terms and stems, each with its share."""
        shares = sorted(self.shares.items(), key=lambda each: each[1])
        loose = {stem: share for term, share in shares for stem in self.stems.get(term, ())}
        return {**self.shares, **loose}

    def held_in(self, text: str, analyzer: Analyzer) -> list[str]:
        """The terms of *text*, and those of the query of which it has another form."""
        terms = analyzer.terms(text)
        if self.stems or self.guess.is_foreign:
            found = {s for word in words.prose(text) for s in stems.of_word(word, self.guess.latin)}
            terms += [*found, *(t for t, each in self.stems.items() if not found.isdisjoint(each))]
        return terms


def is_small_talk(text: str) -> bool:
    """Whether it greets, thanks or agrees in a language other than English, and does no more."""
    prose = words.prose(text)
    if common_words.small_talk().isdisjoint(prose) and (
        text.isascii() or not unspaced.SMALL_TALK.search(text)
    ):
        return False
    guess = languages.guess(text)
    return guess.is_foreign and all(
        share <= COMMON for share in _foreign_shares(text.split(), Analyzer(), guess).values()
    )


def _foreign_shares(
    chunks: list[str], analyzer: Analyzer, guess: languages.Guess
) -> dict[str, float]:
    found: list[tuple[str, float]] = []
    for chunk in chunks:
        runs, rest = words.unspaced_runs(words.normalise(chunk[:_LONGEST_CHUNK]))
        found += [each for run in runs for each in unspaced.shares(run)]
        for piece in rest.split():
            # Elisions and the like come apart, as in "l'école" and "est-ce".
            parts = _JOINT.split(piece)
            is_joined = "'" in piece or any(map(guess.is_common, words.prose(piece)))
            for part in parts if is_joined else [piece]:
                terms, prose = analyzer.content_terms(part), words.prose(part)
                word = prose[0] if len(terms) == len(prose) == 1 else None
                if word and guess.is_common(word):
                    found += [] if is_grammar(word, guess) else [(terms[0], COMMON)]
                elif word and stems.is_tonal(word, guess.latin):
                    found += [(stem, _SYLLABLE) for stem in stems.of_word(word, guess.latin)]
                else:
                    known = _by_compound([terms])
                    found += [(term, known[term]) for term in terms]
    shares: dict[str, float] = {}
    for term, share in found:
        shares[term] = max(share, shares.get(term, 0.0))
    most = set(sorted(shares, key=lambda term: -shares[term])[:MOST_QUERY_TERMS])
    return {term: share for term, share in shares.items() if term in most}


def _by_compound(by_word: Iterable[list[str]]) -> dict[str, float]:
    shares: dict[str, float] = {}
    for terms in by_word:
        if len(terms) == 1:
            shares[terms[0]] = 1.0
        elif terms:
            whole = max(terms, key=len)
            for term in terms:
                share = _WHOLE if term == whole else _WHOLE / (len(terms) - 1)
                shares[term] = max(share, shares.get(term, 0.0))
    return shares
