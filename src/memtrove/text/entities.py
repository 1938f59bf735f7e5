"""The people, places, products, files and identifiers that a text names, by how they are written.

The labels made of them are stored: changing a rule means a new `analysis.VERSION`.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from memtrove.model.memory import Memory
from memtrove.text import english, memo, patterns, words

KEY = "named_entities"
"""The entry of the metadata that holds the names which an extractor has added."""
LONGEST = 200
_MOST_WORDS = 6
"""A longer run of capitalised words is a headline."""

Key = tuple[str, ...]


class Certainty(IntEnum):
    """How surely something is a name. Any word has a capital at the start of a sentence."""

    DOUBTFUL = 0
    SUBJECT = 1
    """It opens a sentence and is its subject, as "Ann" is in "Ann plants trees"."""
    SURE = 2


class Name(NamedTuple):
    text: str
    certainty: Certainty = Certainty.SURE


_LETTER = r"[^\W\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af]"
"""Not of the scripts that run straight on into a name in Latin letters."""
_TOKEN = patterns.lazy(
    r"\[masked [\w ]{1,30}\]|`(?P<quoted>[\w./@-]{2,100})(?:\(\))?`"
    rf"|(?<!{_LETTER})(?:(?>[a-z]++(?:[\s,!?;)]|[.:]\s)\s*+)++"  # Plain words are passed over.
    r"|[a-z+]{2,16}://(?:[^\s/@]{1,256}@)?(?P<host>[\w.-]*\w)\S*"
    rf"|(?P<word>(?:~?/|(?<!\.)\.|[@#])?{_LETTER}++"
    rf"(?>(?:[-./\\'@&]|::|:\\|/\.){_LETTER}++)*+(?:\+\+|#(?!\w))?))"
)
_CODE = patterns.lazy(
    r"[^\W_]_+[^\W_]|__\w|[A-Za-z]\.[a-z]{2}|\w\w\.[a-z]$|\w::\w|\\\w|^~?/\w+/|[a-z]/.*/[a-z]"
    r"|^[a-z]+[A-Z]|^[A-Z][a-z]+[A-Z]|^[A-Za-z]+\d|^[A-Z]+-\d|^[\da-f]*\d[a-f]+\d[\da-f]{3}"
    r"|^[.@][A-Za-z]{2}|^#\d\d|[A-Z][+#]"
)
_RANDOM_LENGTH = 20
_RANDOM = patterns.lazy(rf"(?<![^\W_])(?=[^\W_]{{{_RANDOM_LENGTH}}})[^\W\d_]*\d")
"""A checksum, or a token of an unknown kind."""
_SENTENCE_ENDS = frozenset('.!?:;\n\r"“«„¿¡([*#>|•–—-…')
_VERB_FOLLOWS = patterns.lazy(
    r"(?P<person>, (?:my|our|who) | and [A-Z])"
    r"| (?:(?:also|always|never|often|just|still|only|now|[a-z]+ly) )?"
    r"(?P<verb>[a-z]+)"
)
_PARTS = patterns.lazy(r"[\s/\\-]+")
_LINKS = frozenset(f" {each} " for each in ("of", "of the", "&", *english.IN_NAMES)) | {" "}
_AUXILIARIES = """
    is was has had does did can cannot will would should must isn doesn didn hasn wasn won
"""
_TITLES = "mr mrs ms dr prof st"
_CALENDAR = """
    monday tuesday wednesday thursday friday saturday sunday january february march april may june
    july august september october november december mon tue tues wed thu thurs fri sat sun
"""
_OPENERS = """
    hi hey hello bye dear thanks thank please sorry yes yeah yep yup nope ok okay oh ah aw aww wow
    woah whoa haha lol omg btw fyi hmm well sure great good nice cool awesome glad congrats right
    maybe perhaps anyway however though although because since unless instead otherwise besides
    plus still even yet always never often sometimes now today tonight tomorrow yesterday last next
    first second every another one two three everyone everything someone something anyone anything
    nobody nothing none people things life let lets like love hope sounds looks seems see look take
    keep use run add ask call tell try make get go check set put give note todo user assistant
    don't can't won't didn't doesn't isn't wasn't haven't couldn't wouldn't am pm
"""
_VERBS = frozenset(_AUXILIARIES.split()).union(english.BASE_FORMS)
_BEFORE_A_NAME = frozenset(_TITLES.split())
_TIMES = frozenset(_CALENDAR.split())
_COMMON = english.STOP_WORDS.union(_OPENERS.split(), _BEFORE_A_NAME) - {"will"}
_DERIVED = patterns.lazy(r"(?:..[^r]ed|...ing|..[^ilr]ly|..ally|fully|tions?|ments?|ness)$")


@memo.by_word
def key(name: str) -> Key:
    """The words of *name*, which are equal however it is spelled."""
    return tuple(words.fold(part) for part in _PARTS.split(words.normalise(name)) if part)


def parts(whole: Key) -> set[Key]:
    """Each run of its words. "Ann Lee" also goes by "Ann", and a path by its file's name."""
    ends = range(len(whole) + 1)
    return {whole[start:end] for end in ends for start in range(end)}


def given(memory: Memory) -> list[str]:
    """The names that an extractor has added. Anything else under that key is a user's own."""
    names = memory.metadata.get(KEY)
    return names if isinstance(names, list) and all(map(is_name, names)) else []


def is_name(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value.strip()) <= len(value) <= LONGEST


def keys(memory: Memory) -> Iterator[Key]:
    """The key of all that *memory* may name."""
    yield from map(key, given(memory))
    yield from (key(name.text) for name in find(memory.content))


def is_named(wanted: Key, memory: Memory) -> bool:
    return any(wanted[0] in each and wanted in parts(each) for each in keys(memory))


def find(text: str) -> Iterator[Name]:
    """The names in *text*, in order and with repeats."""
    text = words.normalise(text)
    run: list[re.Match[str]] = []
    for token in _TOKEN.finditer(text):
        if not (kind := token.lastgroup):
            continue
        word = english.without_clitics(token[kind])
        if len(word) > LONGEST or (len(word) >= _RANDOM_LENGTH and _RANDOM.search(word)):
            continue
        is_code = kind != "word" or _is_code(word)
        is_capitalised = word[0].isupper() and not _is_common(word, token)
        goes_on = run and is_capitalised and text[run[-1].end() : token.start()] in _LINKS
        if run and not (goes_on and not run[-1][0].endswith("'s")):
            yield from _names_in(run)
            run = []
        if is_capitalised and kind == "word" and (not is_code or word.isalnum()):
            run.append(token)
        elif is_code:
            yield Name(word)
    yield from _names_in(run)


@memo.by_word
def _is_code(word: str) -> bool:
    return bool(_CODE.search(word))


def _is_common(word: str, token: re.Match[str]) -> bool:
    """Within a sentence, a capital makes a name even of a common word, as in "Best Buy"."""
    lower = word.lower()
    if len(word) == 1 or lower in _BEFORE_A_NAME:
        return True
    if lower not in _COMMON or word == "US":
        return False
    return lower in english.STOP_WORDS or word.isupper() or _opens_a_sentence(token)


def _opens_a_sentence(token: re.Match[str]) -> bool:
    before = token.string[max(token.start() - 12, 0) : token.start()].rstrip(" \t'")
    if before.endswith(".") and before[:-1].rpartition(" ")[2].lower() in _BEFORE_A_NAME:
        return False
    return not before or before[-1] in _SENTENCE_ENDS or not (before[-1].isalnum() or "," in before)


def _names_in(run: list[re.Match[str]]) -> Iterator[Name]:
    """What a run of capitalised words names: all of it, or all but a word that opens a sentence."""
    if not 0 < len(run) <= _MOST_WORDS:
        return
    text, first, end = run[0].string, run[0][0], run[-1].end()
    whole = english.without_clitics(text[run[0].start() : end])
    around = text[max(run[0].start() - 20, 0) : end + 20]
    is_shouted = whole.isupper() and around.isupper() and around.count(" ") > 2
    if is_shouted or _TIMES.issuperset(whole.lower().split()):
        yield Name(whole, Certainty.DOUBTFUL)
    elif not _opens_a_sentence(run[0]) or _is_code(first) or first.isupper():
        yield Name(whole)
    elif _is_subject(first.lower(), text, end):
        yield Name(whole, Certainty.SUBJECT)
    else:
        yield Name(whole, Certainty.DOUBTFUL)
        yield from _names_in(run[1:])


def _is_subject(first: str, text: str, end: int) -> bool:
    """Whether the words from *first* to *end* own something or do something."""
    if first in english.BASE_FORMS or first in _TIMES or _DERIVED.search(first):
        return False
    after = _VERB_FOLLOWS.match(text, end)
    if text.endswith("'s", 0, end) or (after and after["person"]):
        return True
    verb = after["verb"] if after else ""
    is_inflected = verb.endswith(("s", "ed")) and verb not in english.STOP_WORDS
    return verb in _VERBS or is_inflected
