"""Whether a text is English, and what else it may be, by its common words, letters and endings.

A wrong guess costs little: every text keeps its plain terms, and only gains stems.

It is no library's, since it has to leave terse English with code and names alone, and load in
milliseconds.
"""

import collections
import functools
from typing import NamedTuple

from memtrove.text import common_words, english, memo, patterns, words


class Latin(NamedTuple):
    """A language that is written in Latin letters."""

    code: str
    letters: str = ""
    """Its letters beyond those of English."""
    marks: str = ""
    """A pattern that many of its words have, and few English ones."""
    stemmer: str = ""
    """A near relative's Snowball stemmer, if it has none of its own."""


LATIN = {
    "german": Latin(
        "de", "äöüß", "ung(en)?$|[hk]eit|lich|isch|^sch[lmnrw]|cht|..tags?$|^ge.{3,}[^s]t$"
    ),
    "spanish": Latin("es", "áéíóúñü", "ción|...[ai]d[oa]s?$|dad$|iendo$|ando$|...[^eo]os$"),
    "french": Latin("fr", "àâçéèêëîïôùûœ", "eaux?$|eux$|...ez$|aient$|...ait$|...eurs?$"),
    "portuguese": Latin("pt", "áàâãçéêíóôõú", "ção|ões$|[ln]h[ao]|...[ai]d[oa]s?$|...ou$"),
    "italian": Latin("it", "àèéìòù", "zion[ei]|gli|cch|...(tt|ll|ss)[aio]$|...(ano|ono|at[oi])$"),
    "dutch": Latin("nl", "ëïé", "ij|aa[^s]|uu[rt]|sch[au]|ui[sk].*en$|^ge.{3,}[^e]d$"),
    "swedish": Latin("sv", "åäöé", "[aoe]rna$|ningen$"),
    "danish": Latin("da", "æøåé", "erne$|^hv"),
    "norwegian": Latin("no", "æøåé", "^hv|[ks]j[eø]"),
    "finnish": Latin("fi", "äö", "(ss|ll|st|lt)ä$|...(ssa|lla|sta)$|ää|yy|kk|aa|ii.|uu[^m]|nen$"),
    "polish": Latin("pl", "ąćęłńóśźż", "rz|cz|sz|dz|owy$|[ay]ch$(?<!each)(?<!tach)(?<!oach)"),
    "czech": Latin("cs", "áčďéěíňóřšťúůýž", "uje$|ovat$"),
    "turkish": Latin("tr", "çğıöşüâ", "[ıiuü]yor|l[ae]r[ıi]n?|[dt][ıi]r$(?<!stir)"),
    "hungarian": Latin(
        "hu", "áéíóöőúüű", "sz|gy[aeo]|zs|ny[aeá]|[áé]b[ae]|...(b[ae]n|n[ae]k|v[ae]l|ként|[^t]ik)$"
    ),
    "romanian": Latin("ro", "ăâîșțşţ", "ului$|ilor$(?<!ailor)"),
    "indonesian": Latin("id", "", "nya$|..kan$|^me(ng[aeghiu]|ny|mp)|^ber[^r].{3}"),
    "catalan": Latin("ca", "àçèéíïòóúü"),
    "serbian": Latin("hr", "čćđšž", "ije|[ln]j[aeu](?<!inje)(?<!inju)"),
    "slovak": Latin("sk", "áäčďéíĺľňóôŕšťúýž", stemmer="czech"),
    "slovenian": Latin("sl", "čšž", stemmer="serbian"),
    "lithuanian": Latin("lt", "ąčęėįšųūž"),
    "latvian": Latin("lv", "āčēģīķļņšūž", stemmer="lithuanian"),
    "estonian": Latin("et", "äöõüšž"),
    "basque": Latin("eu", "ñ", "tx[aeiou]|tze"),
    "irish": Latin("ga", "áéíóú"),
    "esperanto": Latin("eo", "ĉĝĥĵŝŭ"),
    "afrikaans": Latin("af", "êëô", stemmer="dutch"),
    "tagalog": Latin("tl", "ñ", stemmer="none"),
    "swahili": Latin("sw", stemmer="none"),
    "vietnamese": Latin(
        "vi", "àáâãèéêìíòóôõùúýăđĩũơư" + "".join(map(chr, range(0x1EA1, 0x1EFA, 2))), stemmer="none"
    ),
}

_READ = 600
"""Characters. The start of a text stands for the rest."""
_WORD = patterns.lazy(r"(?<![^\s(\"“„«¿¡'’-])[^\W\d_]+(?=[.,;:!?)\"”“»]*(?:\s|$)|['’-]\w)")
"""A word of prose, and no part of a path or an identifier."""
_KNOWN = english.STOP_WORDS | english.EVERYDAY
_MARKS = {name: patterns.lazy(language.marks) for name, language in LATIN.items() if language.marks}
_OTHER_SCRIPT = patterns.lazy(r"[^\W\d_\x00-\u036f\u1e00-\u1eff\u2070-\u218f\uff00-\uff5e]")
_LETTERS_PER_KNOWN_WORD = 4
_ONE_IN = 6
"""A text is English if one in so many of its words is only English."""
_LOOKS_ENGLISH = patterns.lazy(
    r"..(?:ing|[^e]ed|ly|ness|ful|ment|ship|tion|cy)s?$|^wh|ght|th|sh|ow|ea"
)
_ENOUGH, _LEAST_SHARE, _CLOSE = 0.88, 0.1, 0.75
_WEAK, _SHARED, _UNKNOWN_WORD = 0.45, 0.25, 0.1
"""What counts for less than a common word: a short one or an ending, one that English has too,
and any other word."""


class Guess(NamedTuple):
    """What is known of a text's language."""

    is_foreign: bool
    """Whether it is plainly not English."""
    latin: tuple[str, ...] = ()
    """The languages that its Latin words may be in, the likeliest first; none for English."""

    def is_common(self, word: str) -> bool:
        """Whether *word*, in lower case, is among the common words of such a language."""
        if not words.is_latin(word):
            return words.fold(word) in common_words.in_other_scripts()
        return any(word in common_words.by_language()[LATIN[name].code] for name in self.latin)


ENGLISH = Guess(False)
UNDECIDED = Guess(False, tuple(LATIN))
"""As for a few keywords, in which nothing tells."""


@functools.lru_cache(maxsize=4)  # Each step of a search asks about the same query.
def guess(text: str) -> Guess:
    """Names and code say nothing about the language around them."""
    text = text[:_READ]
    other_script = 0 if text.isascii() else len(_OTHER_SCRIPT.findall(text))
    if not other_script and sum(map(_least_margin, text.split())) > 0:  # as most English is
        return ENGLISH
    prose = _WORD.findall(text.lower() if text.isupper() else text)
    if other_script:
        if not english.EVERYDAY.isdisjoint(map(str.lower, prose)):  # Then these are names.
            other_script -= len(_OTHER_SCRIPT.findall("".join(filter(str.istitle, prose))))
        prose = [word for word in prose if not _OTHER_SCRIPT.match(word)]
    prose = [word for at, word in enumerate(prose) if word.islower() or not at or word.istitle()]
    lower = list(map(str.lower, prose))
    known = list(filter(_KNOWN.__contains__, lower))
    if other_script > len(prose) + _LETTERS_PER_KNOWN_WORD * len(known):
        return Guess(True)
    if _ONE_IN * sum(map(english.ONLY_ENGLISH.__contains__, lower)) >= max(len(prose), 1):
        return ENGLISH
    if sum(map(_least_for_english, prose)) > 1.01:  # No language needs to be scored.
        return ENGLISH

    scores = _scores(prose)
    ranked = sorted(LATIN, key=scores.__getitem__, reverse=True)
    best, rival = scores[ranked[0]], Guess(True, (ranked[0],))
    for_english = _WEAK * sum(map(_looks_english, prose))
    for_english += sum(_WEAK if rival.is_common(word) else 1 for word in known)
    lead = best - for_english
    if best and not for_english:  # An English sentence would have shown itself.
        plain = [word for word in prose if word.islower() and word not in english.ALSO_ENGLISH]
        lead += _UNKNOWN_WORD * sum(1 + (word[-1] in "aiou") for word in plain if len(word) > 3)
    if lead >= max(_ENOUGH, _LEAST_SHARE * len(prose)):
        return Guess(True, tuple(name for name in ranked if scores[name] >= _CLOSE * best))
    return ENGLISH if for_english >= best + 1 else UNDECIDED


@memo.by_word
def _least_margin(chunk: str) -> int:
    """The least by which *chunk* brings a text past `_ONE_IN`. Words in capitals may not count."""
    prose = _WORD.findall(chunk)
    only = sum(word.lower() in english.ONLY_ENGLISH for word in prose if word[1:].islower())
    return _ONE_IN * only - len(prose)


def _looks_english(word: str) -> bool:
    return word.isascii() and bool(_LOOKS_ENGLISH.search(word))


@memo.by_word
def _least_for_english(word: str) -> float:
    """The least that *word* adds to the lead of English, whichever language is its rival."""
    against = max((weight for _, weight in _evidence(word.lower())), default=0)
    return _WEAK * (_looks_english(word) + (word.lower() in _KNOWN)) - against


def _scores(prose: list[str]) -> dict[str, float]:
    """How many of the words speak for each language."""
    scores: dict[str, float] = collections.defaultdict(float)
    in_names: dict[str, float] = {}
    for at, word in enumerate(prose):
        lower = word.lower()
        is_name = word.istitle() and (at or not (word.isascii() or UNDECIDED.is_common(lower)))
        # The "de la" of Maria de la Cruz.
        if lower in english.IN_NAMES and any(map(str.istitle, prose[at - 1 : at])):
            continue
        for name, weight in _evidence(lower):
            if is_name:  # or a German noun. However many there are, they only tip the balance.
                in_names[name] = min(in_names.get(name, 0.0) + weight * _WEAK, _WEAK)
            else:
                scores[name] += weight
    return {name: scores[name] + in_names.get(name, 0.0) for name in LATIN}


@memo.by_word
def _evidence(word: str) -> tuple[tuple[str, float], ...]:
    """What *word* counts for a language: as a common word or by its marks, and by its letters."""
    is_shared = word in english.ALSO_ENGLISH or word in english.STOP_WORDS
    weight = _SHARED if is_shared else _WEAK if len(word) < 3 and word.isascii() else 1.0
    letters = {letter for letter in word if not letter.isascii()}
    lists, may_be_common = common_words.by_language(), len(word) > 1 or word in "aeiouyvwzàèé"
    found = {name: weight for name, it in LATIN.items() if may_be_common and word in lists[it.code]}
    for name, marks in _MARKS.items() if len(word) > 3 else ():
        if marks.search(word):
            found.setdefault(name, _WEAK)
    for name, language in LATIN.items() if letters else ():
        if letters.issubset(language.letters):
            found[name] = found.get(name, 0) + weight
    return tuple(found.items())
