"""Loose stems, by which the forms of a word find each other in languages other than English.

They are terms of their own, beside the plain ones, and begin with a mark that no word has. So they
never match English text. They are cut short, which evens out what stemmers miss or disagree on.
"""

import functools
import re
import threading
import unicodedata
from collections.abc import Iterator

import Stemmer

from memtrove.text import languages, patterns, words

_MARK = "~"
_SHORTEST, _LONGEST = 3, 6
_MOST_ENDING = 3

BY_SCRIPT = {
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "TAMIL": "tamil",
}
_AS_RUSSIAN = str.maketrans("іїєґ", "ииег")
_LAST_VOWELS = patterns.lazy("(?<=...)[aeiouyаеиоуыэюяйьαεηιουω]+$")

_PARTICIPLE, _DOUBLED = ("^ge(.{3,}?)(?:[dt]|en|te[nmrs]?)$", r"\1en"), (r"(.)\1", r"\1")
_DIPHTHONGS = ("(?<![jqg])ue", "o"), ("(?<=j)ue", "u"), ("(?<=.)ie", "e")
_MISSED = {
    "german": [_PARTICIPLE, ("(?<=...[^s])t$", "en")],
    "dutch": [_PARTICIPLE, _DOUBLED],
    "finnish": [_DOUBLED],
    "swedish": [("(?<=..)e([lnr])$", r"\1"), ("(?<=...)an$", "a")],
    "spanish": [(f"{two}(?=[^aeiou]+[aeo][sn]?$)", one) for two, one in _DIPHTHONGS],
    "italian": [("(?<=[cg])h(?=[ei]$)", "")],
    "portuguese": [("[ãõ]es$", "ão")],
    "turkish": [("(?<=..[aeıioöuü])s[ıiuü](?:n.*)?$", "")],
    "polish": [("(?<=.)i?e([kcsńw])$", r"\1a")],
    "czech": [("(?<=.)e([kcsň])$", r"\1a")],
    "russian": [("(?<=..)[еёо]([кц])ь?$", r"\1а")],
    "indonesian": [
        ("^[mp]en(?=[aeiou])", "t"),
        ("^[mp]em(?=[aeiou])", "p"),
        ("^be(?=r[aeiou])", ""),
    ],
}
"""Changes of form that Snowball leaves alone. Undoing one gives a word a second reading."""

# Hebrew and Arabic join articles, prepositions and pronouns to a word. Whether a letter is one of
# those cannot be told, so a word has a stem for each reading.
_AFFIXES = {
    "HEBREW": (
        patterns.lazy("ו?(?:כש|ש)?[בלמכ]?ה?"),
        patterns.lazy("(?<=...)(?:(?:ות|י|ת)?(?:ימ|יות|ות|ית|נו|המ|הנ|כמ|[הויתכ]))$"),
    ),
    "ARABIC": (
        patterns.lazy("[وف]?(?:لل|[بكل]?(?:ال)?)"),
        patterns.lazy(
            "(?:(?<=...)(?:ات|ون|ين|ان|ت)?(?:هاي|ها|هم|هن|كم|نا|يه|[هيكا])?|(?<=..)(?:ه|ت(?:ها|هم|نا|[هيك])))$"
        ),
    ),
}
_ONE_SPELLING = str.maketrans("ךםןףץأإآىةیک", "כמנפצااايهيك")
_LONG_VOWELS = patterns.lazy("(?<=.)[اوي]|(?<=.)ו")


@functools.lru_cache(maxsize=32_768)
def of_word(word: str, latin: tuple[str, ...]) -> tuple[str, ...]:
    """The stems of a word in lower case, as `words.prose` gives it.

    One in Latin letters is read in each of the languages *latin*.
    """
    script = unicodedata.name(word[0], "").partition(" ")[0]
    if words.is_unspaced(word):
        return tuple(_MARK + each for each in words.triples(word))
    if is_tonal(word, latin):
        return (_MARK + word[:_LONGEST],)
    if not _SHORTEST <= len(word) <= words.LONGEST_WORD:
        return ()
    if script in _AFFIXES:
        found = list(_without_affixes(word.translate(_ONE_SPELLING), script))
    elif script == "LATIN":
        stemmers = dict.fromkeys(languages.LATIN[name].stemmer or name for name in latin)
        found = [stem for name in stemmers for stem in _snowball(word, name)]
    else:
        found = _snowball(word.translate(_AS_RUSSIAN), BY_SCRIPT.get(script, "none"))
    return tuple(dict.fromkeys(map(_loose, found)))


def to_look_for(word: str, latin: tuple[str, ...]) -> tuple[str, ...]:
    """A query's word also finds the stems that it begins with, in case an ending was missed."""
    own = of_word(word, latin)
    if not own or is_tonal(word, latin):
        return own
    shortest = max(min(len(word) - _MOST_ENDING, _LONGEST - 1), _SHORTEST + 1)
    starts = [_loose(word[:end]) for end in range(shortest, min(len(word), 2 * _LONGEST) + 1)]
    return tuple(dict.fromkeys((*own, *(each for each in starts if len(each) > shortest))))


def is_tonal(word: str, latin: tuple[str, ...]) -> bool:
    """In Vietnamese, a word without its accents is many other words. Its stem keeps them."""
    return latin[:1] == ("vietnamese",) and words.is_latin(word) and len(word) <= _LONGEST


def _loose(stem: str) -> str:
    return _MARK + _LAST_VOWELS.sub("", words.fold(stem))[:_LONGEST]


def _snowball(word: str, language: str) -> list[str]:
    if language == "none":
        return [word]
    readings = {word: None} | {re.sub(*each, word): None for each in _MISSED.get(language, ())}
    stemmer = _per_thread.stemmer(language)
    return [max(stemmer.stemWord(each), each[:_SHORTEST], key=len) for each in readings]


def _without_affixes(word: str, script: str) -> Iterator[str]:
    prefix, suffix = _AFFIXES[script]
    for start in range(len(word) - _SHORTEST + 1):
        if prefix.fullmatch(word, 0, start):
            yield (stem := suffix.sub("", word[start:], count=1))
            # Many plurals and verbs change only the vowels inside the word.
            if len(bare := _LONG_VOWELS.sub("", stem)) >= _SHORTEST:
                yield bare


class _PerThread(threading.local):
    """A stemmer keeps state, so each thread has its own."""

    def __init__(self) -> None:
        self.stemmer = functools.cache(functools.partial(Stemmer.Stemmer, maxCacheSize=0))


_per_thread = _PerThread()
