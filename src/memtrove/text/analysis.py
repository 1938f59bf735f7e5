"""Text to terms: the one analysis that every index and the ranking share.

Only tantivy's stemmers are used. Its tokenizers keep a run of CJK whole and turn `C++` into `c`,
and PostgreSQL must get the same terms.
"""

import re
import threading
from collections.abc import Callable
from functools import cache, lru_cache, partial
from itertools import chain

import tantivy

from memtrove.errors import InvalidInput
from memtrove.text import english, languages, memo, stems, words

VERSION = 4
"""Raised whenever a memory's terms, traits or labels change, so that stored ones are made again."""

MOST_QUERY_TERMS = 64

_ACRONYM = re.compile(r"\W*(?!(?:AND|OR|NOT)\b)[A-Z]{2,4}\W*")
_WITH_STOP_WORDS = (
    *("danish", "dutch", "finnish", "french", "german", "hungarian", "italian", "norwegian"),
    *("portuguese", "russian", "spanish", "swedish"),
)
_WITH_STEMMERS = {*_WITH_STOP_WORDS, "arabic", "english", "greek", "romanian", "tamil", "turkish"}
"""In tantivy, which makes the plain terms. Other languages have only their loose stems."""
AUTO = "auto"
LANGUAGES = (AUTO, *sorted({*_WITH_STEMMERS, *languages.LATIN, *stems.BY_SCRIPT.values()}), "none")

NOT_ENGLISH = "~"
"""A term of each text that is not English, by which such texts are counted."""
_MOST_READINGS = 2


class Analyzer:
    """Turns text into terms, with the stemmer and stop words of *language*. Thread-safe.

    With "auto", those are English, and each text's own language is guessed for its loose stems.
    """

    def __init__(self, language: str = AUTO) -> None:
        if language not in LANGUAGES:
            raise InvalidInput(
                f"language: there is no stemmer for {language!r}; "
                f"use one of {', '.join(LANGUAGES)}."
            )
        self._name = language
        self._language = "english" if language == AUTO else language

    def __repr__(self) -> str:
        return f"Analyzer({self._name!r})"

    @property
    def language(self) -> str:
        """One of `LANGUAGES`."""
        return self._name

    def guess(self, text: str) -> languages.Guess:
        """The language of *text*. A stated one stands, unless the text is plainly English."""
        guess = languages.guess(text)
        if self._name == "english":
            return languages.Guess(guess.is_foreign and not guess.latin)
        if self._name in languages.LATIN and guess != languages.ENGLISH:
            return languages.Guess(True, (self._name,))
        return guess

    def stored_terms(self, text: str, guess: languages.Guess) -> list[str]:
        """`terms`, and after them the loose stems of all that is not English."""
        terms = self.terms(text)
        if self._name != "none" and (guess.is_foreign or not text.isascii()):
            likeliest = guess._replace(latin=guess.latin[: _MOST_READINGS * guess.is_foreign])
            for word in words.prose(text):
                if not is_grammar(word, likeliest):
                    terms += stems.of_word(word, likeliest.latin)
        return [*terms, NOT_ENGLISH] if guess.is_foreign else terms

    def terms(self, text: str) -> list[str]:
        """Return a document's terms in order, with repeats and stop words."""
        return list(chain.from_iterable(map(_by_word(_terms, self._language), text.split())))

    def query_terms(self, text: str) -> list[str]:
        """Return a query's distinct terms; stop words count only if there is nothing else."""
        return self.content_terms(text) or list(dict.fromkeys(self.terms(text)))[:MOST_QUERY_TERMS]

    def content_terms(self, text: str) -> list[str]:
        """Return the first `MOST_QUERY_TERMS` distinct terms that are not stop words."""
        terms: dict[str, None] = {}
        analyse = _by_word(_content_terms, self._language)
        for chunk in (text.lower() if text.isupper() else text).split():
            for term in analyse(chunk):
                terms[term] = None
            if len(terms) >= MOST_QUERY_TERMS:
                break
        return list(terms)[:MOST_QUERY_TERMS]


@lru_cache(maxsize=16_384)
def is_grammar(word: str, guess: languages.Guess) -> bool:
    """Whether *word* surely names no subject. Snowball's lists are the strict ones."""
    if not guess.is_common(word):
        return False
    names = guess.latin if words.is_latin(word) else ("russian",)
    return len(word) <= 3 or any(_is_stop_word(words.fold(word), word, name) for name in names)


def _words(chunk: str, language: str) -> list[str]:
    word = chunk.lstrip('*"([').rstrip(',.?!:;*")]')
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


@cache
def _by_word(
    analyse: Callable[..., tuple[str, ...]], language: str
) -> Callable[[str], tuple[str, ...]]:
    return memo.by_word(partial(analyse, language=language))


@lru_cache(maxsize=32_768)
def _stem(word: str, language: str) -> str:
    if language not in _WITH_STEMMERS:
        return word
    if language == "english":
        word = english.BASE_FORMS.get(word, word)
    stemmed = _per_thread.analyzer("stemmer", language).analyze(word)
    return "".join(stemmed)[: words.LONGEST_WORD] or word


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
