"""Text to terms: the one analysis that every index and the ranking share."""

import re
import threading
from functools import cache, lru_cache

import tantivy

from memtrove.errors import InvalidInput
from memtrove.text import english, words

VERSION = 3
"""Raised whenever a memory's terms, traits or labels change, so that stored ones are made again."""

MOST_QUERY_TERMS = 64

_ACRONYM = re.compile(r"\W*(?!(?:AND|OR|NOT)\b)[A-Z]{2,4}\W*")
_WITH_STOP_WORDS = (
    *("danish", "dutch", "finnish", "french", "german", "hungarian", "italian", "norwegian"),
    *("portuguese", "russian", "spanish", "swedish"),
)
LANGUAGES = (
    *sorted((*_WITH_STOP_WORDS, "arabic", "english", "greek", "romanian", "tamil", "turkish")),
    "none",
)


class Analyzer:
    """Turns text into terms, with the stemmer and stop words of *language*. Thread-safe."""

    def __init__(self, language: str = "english") -> None:
        if language not in LANGUAGES:
            raise InvalidInput(
                f"language: there is no stemmer for {language!r}; "
                f"use one of {', '.join(LANGUAGES)}."
            )
        self._language = language

    def __repr__(self) -> str:
        return f"Analyzer({self._language!r})"

    @property
    def language(self) -> str:
        """The name of the stemmer, or ``"none"``."""
        return self._language

    def terms(self, text: str) -> list[str]:
        """Return a document's terms in order, with repeats and stop words."""
        language = self._language
        terms: list[str] = []
        for chunk in text.split():
            analyse = _cached_terms if len(chunk) <= words.LONGEST_WORD else _terms
            terms += analyse(chunk, language)
        return terms

    def query_terms(self, text: str) -> list[str]:
        """Return a query's distinct terms; stop words count only if there is nothing else."""
        return self.content_terms(text) or list(dict.fromkeys(self.terms(text)))[:MOST_QUERY_TERMS]

    def content_terms(self, text: str) -> list[str]:
        """Return the first `MOST_QUERY_TERMS` distinct terms that are not stop words."""
        terms: dict[str, None] = {}
        for chunk in (text.lower() if text.isupper() else text).split():
            short = len(chunk) <= words.LONGEST_WORD
            analyse = _cached_content_terms if short else _content_terms
            for term in analyse(chunk, self._language):
                terms[term] = None
            if len(terms) >= MOST_QUERY_TERMS:
                break
        return list(terms)[:MOST_QUERY_TERMS]


def _words(chunk: str, language: str) -> list[str]:
    word = chunk.rstrip(",.?!")
    if word.isascii() and word.isalpha() and (len(word) == 1 or word[1:].islower()):  # most words
        return [word.lower()[: words.LONGEST_WORD]]
    text = words.normalise(chunk)
    if language == "english":
        text = english.without_clitics(text)
    return list(words.split(text))


def _terms(chunk: str, language: str) -> tuple[str, ...]:
    return tuple(_stem(word, language) for word in _words(chunk, language))


def _content_terms(chunk: str, language: str) -> tuple[str, ...]:
    if _ACRONYM.fullmatch(chunk):  # US and IT are not "us" and "it"
        return _terms(chunk, language)
    return tuple(
        _stem(word, language)
        for word in _words(chunk, language)
        if not _is_stop_word(word, chunk, language)
    )


_cached_terms = lru_cache(maxsize=65_536)(_terms)
_cached_content_terms = lru_cache(maxsize=4_096)(_content_terms)


@lru_cache(maxsize=32_768)
def _stem(word: str, language: str) -> str:
    if language == "none":
        return word
    if language == "english":
        word = english.BASE_FORMS.get(word, word)
    stems = _per_thread.analyzer("stemmer", language).analyze(word)
    return "".join(stems)[: words.LONGEST_WORD] or word


def _is_stop_word(word: str, chunk: str, language: str) -> bool:
    if language == "english":
        return word in english.STOP_WORDS
    if language not in _WITH_STOP_WORDS:
        return False
    # The lists keep their accents, so the word as it was typed is tried too.
    keep = _per_thread.analyzer("stopword", language).analyze
    return not keep(word) or (words.fold(chunk) == word and not keep(chunk.lower()))


class _PerThread(threading.local):
    """tantivy's analyzers keep state, so each thread has its own."""

    def __init__(self) -> None:
        self.analyzer = cache(self._build)

    @staticmethod
    def _build(kind: str, language: str) -> tantivy.TextAnalyzer:
        step = tantivy.Filter.stemmer if kind == "stemmer" else tantivy.Filter.stopword
        return tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw()).filter(step(language)).build()


_per_thread = _PerThread()
