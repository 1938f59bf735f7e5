"""Cutting text into words, in any script, with identifiers whole and in parts.

Python's ``re`` has no Unicode categories, so patterns here run over a text's *shape*: a string of
the same length in which each character stands for its class.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from memtrove.model.unicode import normalized
from memtrove.text import patterns

LONGEST_WORD = 64

# Thai, Lao, Myanmar, Hangul, Khmer, kana and Han: spaces, if any, don't mark where words end.
_UNSPACED = patterns.lazy(
    "[\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff"
    "\u3400-\u9fff\uac00-\ud7ff\uf900-\ufaff\U00020000-\U000323af]"
)
_WITHOUT_BREAKS = patterns.lazy("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")
"""Those of them that are alphabets, in which a pair of letters says little."""
_EMOJI = patterns.lazy("[\u2600-\u27bf\U0001f300-\U0001faff]")
# Soft hyphen, joiners, variation selectors; the optional vowels of Hebrew and Arabic.
_SILENT = patterns.lazy(
    "[\u00ad\u200c\u200d\u2060\ufe00-\ufe0f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u0652]"
)
# Each would grow to a whole phrase, up to eighteen times as long.
_PHRASE_LIGATURES = patterns.lazy("[\ufdfa\ufdfb]")
# Only on Latin and Greek letters: elsewhere a mark makes another letter.
_ACCENTS = patterns.lazy("(?<=[a-z\u00df-\u02af\u0370-\u03ff])[\u0300-\u036f]+")
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe"}
    | {"\u0131": "i", "\u0451": "\u0435"}  # dotless i; Cyrillic io
)

_TOKEN = patterns.lazy(
    r"(?P<unspaced>U+)|E"
    r"|(?P<sigil>(?<![-.$@_aA0U)])(?:[.$@]|--)(?=[aA]))?"  # .NET, $PATH, --force; not "...so"
    r"[aA0]++(?>(?:[-./\\@:']|::|://|_++)[aA0]++)*+(?:(?:\+\+|\#)(?![aA0]))?"
)
_DOTTED_PART = patterns.lazy(r"^\.[aA0]+(?=[./\\])|(?<=[aA0])\.A{2,}\b")
"""The .env of .env.local, and the .NET of ASP.NET."""
# From the loosest joint of an identifier to the tightest; each pattern finds the parts.
_PARTS = tuple(
    patterns.lazy(pattern)
    for pattern in (
        r"[^/\\@:]+",
        r"[^.]+",
        r"[^-_']+",
        r"A{2,}a$|A+(?!a)[0+#]*|A?[a0+#]+",  # URLs, HTTP2, Server
    )
)
_PROSE = patterns.lazy(r"U+|(?<![aA0_/\\@$])(?:A?a+|A+)(?![aA0_/\\@]|\.[aA])")
_NAME_AND_NUMBER = patterns.lazy(r"[aA]+0+|0+[aA]+")
_NAME_NUMBER_NAME = patterns.lazy(r"[aA]+0+[aA]+")


def normalise(text: str) -> str:
    """Return *text* in NFKC, without characters that readers don't see or writers leave out."""
    if text.isascii():
        return text
    text = _PHRASE_LIGATURES.sub(" ", text)
    return _SILENT.sub("", normalized("NFKC", text)).replace("\u2019", "'")


def fold(word: str) -> str:
    """Return *word* without case or accents, cut to `LONGEST_WORD`."""
    word = word[: 2 * LONGEST_WORD].casefold()
    if not word.isascii():
        bare = _ACCENTS.sub("", unicodedata.normalize("NFD", word))
        word = unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)
    return word[:LONGEST_WORD]


def split(text: str) -> Iterator[str]:
    """Yield the folded words of normalised *text*, each compound followed by its parts."""
    shape = "".join(map(_shape, text))
    for token in _TOKEN.finditer(shape):
        word = text[token.start() : token.end()]
        if token["unspaced"]:
            yield from _characters_and_pairs(word)
            continue
        if bare := len(token["sigil"] or ""):
            yield fold(word)
        yield from map(fold, _whole_and_parts(word[bare:], token[0][bare:], 0))
        if "." in word:
            dotted = _DOTTED_PART.finditer(token[0])
            yield from (fold(word[part.start() : part.end()]) for part in dotted)


def prose(text: str) -> list[str]:
    """The words of *text* that are no part of an identifier, in lower case, with their accents."""
    text = normalise(text).replace("\u0130", "i")
    found = _PROSE.finditer("".join(map(_shape, text)))
    return [text[word.start() : word.end()].lower() for word in found]


def unspaced_runs(text: str) -> tuple[list[str], str]:
    """The stretches of *text* in scripts that don't mark where words end, and the rest of it."""
    runs = [run for run in prose(text) if is_unspaced(run)]
    return runs, _UNSPACED.sub(" ", text)


def is_unspaced(word: str) -> bool:
    return bool(_UNSPACED.match(word))


def is_latin(word: str) -> bool:
    return word[0] < "\u0250" or "\u1e00" <= word[0] <= "\u1eff"


def triples(run: str) -> list[str]:
    """The letters of Thai, Lao, Burmese or Khmer, three at a time. Other scripts have none."""
    return [run[at : at + 3] for at in range(len(run) - 2) if _WITHOUT_BREAKS.match(run, at)]


@lru_cache(maxsize=16_384)
def _shape(character: str) -> str:
    if character in "-./\\@:'_+#$)":
        return character
    category = unicodedata.category(character)
    if category[0] not in "LMN":
        return "E" if _EMOJI.match(character) else " "
    if not character.isascii() and _UNSPACED.match(character):
        return "U"
    if category[0] == "N":
        return "0"
    return "A" if category == "Lu" else "a"


def _characters_and_pairs(run: str) -> Iterator[str]:
    for index, character in enumerate(run):
        if index:
            yield run[index - 1 : index + 1]
        yield character


def _names_within(word: str, shape: str, humps: list[re.Match[str]]) -> Iterator[str]:
    """Find the camel-case names within a word: OAuth in OAuth2, GitHub in GitHubActions."""
    ends = {humps[1].end(), len(shape[: humps[1].end()].rstrip("0")), len(shape.rstrip("0"))}
    yield from (word[:end] for end in sorted(ends) if humps[0].end() < end < len(word))


def _whole_and_parts(word: str, shape: str, level: int) -> Iterator[str]:
    yield word
    for tighter, pattern in enumerate(_PARTS[level:], level + 1):
        parts = list(pattern.finditer(shape))
        if len(parts) > 1:
            for part in parts:
                yield from _whole_and_parts(word[part.start() : part.end()], part[0], tighter)
            if tighter == len(_PARTS):
                yield from _names_within(word, shape, parts)
            return
    if _NAME_NUMBER_NAME.fullmatch(shape):
        yield word[: len(shape.rstrip("aA"))]
    if _NAME_AND_NUMBER.fullmatch(shape):
        cut = len(shape.rstrip("0") if shape[-1] == "0" else shape.rstrip("aA"))
        yield word[:cut]
        yield word[cut:]
