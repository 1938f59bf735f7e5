"""The cues in a sentence, clause by clause, as names that a weight can be looked up by."""

import functools
import math
import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from memtrove.text import english, memo, patterns

_QUOTED = patterns.lazy(
    r"```.*?(?:```|\Z)|\"\"\".*?(?:\"\"\"|\Z)|^[ \t]*>[^\n]*"
    r"|(?<!\w)\"[^\"]*(?:\"|\Z)|“[^”]*(?:”|\Z)|«[^»]*(?:»|\Z)|「[^」]*(?:」|\Z)"
    r"|„[^“”]*(?:[“”]|\Z)"
    r"|(?<!\w)['‘](?=\w)(?>[^'‘’\n]|(?<=\w)['’](?=\w))*+['’]",
    re.DOTALL | re.MULTILINE,
)
_MAY_QUOTE = patterns.lazy(r"[`\">“«「„‘'](?<!\w')")
"""Few texts have such a mark, and a search for it is many times quicker."""
OF_OTHERS = "only another's health"
"""A feature of a sentence in which an illness or a diet is that of someone outside the family."""

_WORD = patterns.lazy(r"[^\W_]+(?:['-][^\W_]+)*|[,;:(—–]|\s-\s")
_BREAKS = frozenset([*",;:(—–", " - "])
_JOINTS = frozenset({"because", "cause", "cuz", "but", "so", "although", "though", "which", "btw"})
_BEFORE_A_SUBJECT = frozenset({"and", "as", "since", "given", "while"})
_SUBJECTS = frozenset({"I", "MY", "THEY"})
_PERSONS = frozenset({"HOUSEHOLD", "PARENT", "PET", "OTHER", "CONTACT"})
_OUTSIDERS = frozenset({"OTHER", "CONTACT", "JOB"})
_CONDITIONS = frozenset({"ILLNESS", "ALLERGY", "DIET"})
_GROUPS = {
    kind: group
    for group, kinds in {
        "HEALTH": "ILLNESS ALLERGY DRUG DIET CARE",
        "LIFE": "HOUSEHOLD PET CONTACT FAITH JOB WORK STUDY HOME GEAR PASTIME STATUS",
        "MANNER": "ANSWER FORM UNIT LANGUAGE",
        "STATE": "AILMENT MOOD TODAY",
        "TIME": "HABIT SPAN MONTH",
    }.items()
    for kind in kinds.split()
}
_GRAMMAR = frozenset(
    """a an the am is are was were be been being have has had got get do does did can could would
    will should i'd i'll me us you your it it's that this these to of in on at for from with by as
    and or now only all any just please use give take need want like here up off out""".split()  # noqa: SIM905
)
_ENDING = patterns.lazy(
    r"(?P<ILLNESS>itis|osis|a?emia|opathy|algia|plegia|phobia|ectomy|trophy)$"
    r"|(?P<DRUG>pril|olol|statin|sartan|azole|cillin|mycin|[xt]etine|azepam|dipine|[uim]mab|xaban"
    r"|glutide|flozin|triptan|tyline|apine|idone|faxine|opram)$"
    r"|(?P<JOB>ologist|ician|keeper|smith|wright|worker)$|(?P<ING>ing)$|(?P<ED>ed)$"
)


@functools.lru_cache(maxsize=4)  # A sentence is weighed as an opening, and then as a statement.
def clauses(sentence: str, question: str = "") -> list[set[str]]:
    """The features of each clause. A fact in passing is one clause, whatever the others ask.

    *question* is the assistant's, if *sentence* answers one.
    """
    parts = _split(sentence)
    classes = {kind for part in parts for _, kind in part}
    shared = {"*", *[f"in {kind}" for kind in filter(str.isupper, classes)]}
    if sentence.endswith("?"):
        shared.add("in ?")
    if not classes & {"I", "MY"}:
        shared.add("in nobody")
    if question:
        asked = {kind for part in _split(question) for _, kind in part}
        shared |= {f"asked {kind}" for kind in asked if kind.isupper()}
    found = []
    subject, patients = "nobody", set()
    for part in parts:
        words, kinds = zip(*part, strict=True)
        # A clause that names nobody goes on about whoever came before.
        subject = _subject(kinds) or subject
        if not _CONDITIONS.isdisjoint(kinds):
            is_shared = not {"I", "me", "us"}.isdisjoint(kinds) or kinds.count("MY") > 1
            patients.add("I" if is_shared else subject)
        topics = set(filter(str.isupper, kinds))
        topics.update([_GROUPS[kind] for kind in topics if kind in _GROUPS])
        features = {*words, *kinds, *topics, *shared, f"^ {words[0]}", f"^ {' '.join(kinds[:2])}"}
        features.update(map(" ".join, pairwise(kinds)))
        features.update(map(" ".join, zip(kinds, kinds[1:], kinds[2:], strict=False)))
        features.update([f"{subject}: {topic}" for topic in ("", *topics)])
        found.append(features)
    if patients and patients <= _OUTSIDERS and not classes & {"HOUSEHOLD", "PARENT", "PET", "us"}:
        found[0].add(OF_OTHERS)
    return found


@functools.lru_cache(maxsize=1)  # Each step asks about the same message.
def is_english(text: str) -> bool:
    """Whether the cues can read it: over a quarter of its words are English that they know."""
    words = _WORD.findall(text[:400].lower().replace("’", "'"))
    return sum(map(_for_english, words)) > 0


def quotations(text: str) -> Iterable[re.Match[str]]:
    """The code and the quoted passages in *text*."""
    return _QUOTED.finditer(text) if _MAY_QUOTE.search(text) else ()


def scale(clause: set[str]) -> float:
    """What a clause's weights are multiplied by, so that length alone does not convince."""
    return math.sqrt(40 / (len(clause) + 10))


@memo.by_word
def _for_english(word: str) -> int:
    """Four for a word that the cues know, less one for any word of three letters or more."""
    if len(word) <= 2:
        return 4 * (word in ("i", "my"))
    return 4 * (word in english.STOP_WORDS or word in _classes()) - 1


def _split(sentence: str) -> list[list[tuple[str, str]]]:
    """The clauses, as each word and its class."""
    parts: list[list[tuple[str, str]]] = [[]]
    last = ""
    for written in _words(sentence):
        if written in _BREAKS:
            parts.append([])
            continue
        word, kind = _classify(written)
        if kind == "NAME" and not last:
            kind = _classify(word)[1]
        if kind in _PERSONS and _is_an_outsiders(parts[-1]):
            kind = "OTHER"
        if word in _JOINTS:
            parts.append([])
        elif kind in _SUBJECTS and last in _BEFORE_A_SUBJECT and parts[-1]:
            parts.append([parts[-1].pop()])
        parts[-1].append((word, kind))
        last = word
    return [part for part in parts if part]


def _is_an_outsiders(before: list[tuple[str, str]]) -> bool:
    """Whether the next word belongs to someone outside the family, as in "a colleague's wife"."""
    word, kind = before[-1] if before else ("", "")
    return word.endswith("'s") and kind in ("_", *_OUTSIDERS) and word not in english.STOP_WORDS


def _words(sentence: str) -> list[str]:
    """The words and breaks. A phrase that has a class is one word, and a quotation is a name."""
    if _MAY_QUOTE.search(sentence):
        sentence = _QUOTED.sub("Quoted", sentence)
    words = _WORD.findall(sentence.replace("’", "'"))
    openings, known = _openings(), _classes()
    for at in reversed([at for at, word in enumerate(words) if word.lower() in openings]):
        for end in (at + 3, at + 2):
            if (phrase := "_".join(words[at:end]).lower()) in known:
                words[at:end] = [phrase]
                break
    return words


def _subject(kinds: tuple[str, ...]) -> str | None:
    """Whom a clause is about: the first one named. "My sister" is not "I", but "my knee" is."""
    for at, kind in enumerate(kinds):
        if kind == "MY":
            owned = kinds[at + 1 : at + 3]
            if len(owned) == 2 and owned[1] in ("has", "is") and owned[0] in ("_", "JOB"):
                return "JOB" if owned[0] == "JOB" else "MY THING"
            return next((each for each in owned if each in _PERSONS), "I")
        if kind in ("I", "THEY", "OTHER", "you"):
            return kind
    return None


@memo.by_word
def _classify(written: str) -> tuple[str, str]:
    """A word in lower case, and its class. A word of grammar is a class of its own."""
    word = written.lower()
    if word in _GRAMMAR:
        return word, word
    known = _classes()
    stem = word.removesuffix("'s")
    for form in (word, stem, stem.removesuffix("s"), stem.partition("-")[0]):
        if form in known:
            return word, known[form]
    if word[0].isdigit():
        return word, "NUMBER"
    ending = _ENDING.search(stem[max(3, len(stem) - 9) :])
    if written[0].isupper() and not (ending and ending.lastgroup in ("ILLNESS", "DRUG")):
        return word, "NAME"
    return word, (ending and ending.lastgroup) or "_"


@functools.cache
def _classes() -> dict[str, str]:
    text = Path(__file__).with_name("classes.txt").read_text("utf-8")
    _, *sections = re.split(r"\[([A-Z]+)\]", text)
    named = zip(sections[::2], sections[1::2], strict=True)
    return {word: name for name, words in named for word in words.split()}


@functools.cache
def _openings() -> frozenset[str]:
    return frozenset(phrase.partition("_")[0] for phrase in _classes() if "_" in phrase)
