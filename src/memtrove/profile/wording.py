"""When two statements are one, and which words they share."""

import hashlib
import re

from memtrove.model.unicode import normalized
from memtrove.text import english, patterns

_WORD = patterns.lazy(r"[^\W_]+(?:[.,/]\d+)*[+#%]*|(?<!\w)-(?=\d)")
_ASIDE = (
    "by the way|btw|fyi|oh|also|and|again|remember(?: that)?|as i said|like i said|please"
    "|just so you know|(?:as a |just a )?reminder"
)
_ASIDES = patterns.lazy(rf"^(?:(?:{_ASIDE}) )+|(?: (?:by the way|btw|fyi|please|thanks))+$")
_SENTENCE_END = patterns.lazy(r"(?<=[.!?])\s+|\n")
_STEM = 5
_VAGUE = frozenset(
    """now new year years week weeks month months day days time last next want need like really
    please thanks help good way thing things get got make think know also still one two since
    always never actually ago anymore instead going looking recently lot bit just""".split()  # noqa: SIM905
)


def key(text: str) -> str:
    """A short hash that case, punctuation and a "by the way" do not change."""
    plain = re.sub("['’]", "", normalized("NFKC", text).casefold()).replace("i am ", "im ")
    form = _ASIDES.sub("", " ".join(_WORD.findall(plain)))
    return hashlib.blake2b((form or text).encode(), digest_size=6).hexdigest()


def fingerprint(text: str) -> str:
    """Enough to tell *text* from its neighbours, and too little to find it out after a purge."""
    return key(text)[:4]


def keys(text: str) -> set[str]:
    """The key of *text*, and that of each of its sentences."""
    return {key(each) for each in {text, *_SENTENCE_END.split(text)} if each.strip()}


def stems(text: str) -> frozenset[str]:
    """The beginnings of the words that say what *text* is about."""
    words = set(_WORD.findall(text.casefold())) - english.STOP_WORDS - _VAGUE
    return frozenset(word.removesuffix("s")[:_STEM] for word in words if len(word) > 2)
