"""What a prompt needs beside its own words: the turns before it, or the past. It reads English."""

from memtrove.text import patterns, small_talk
from memtrove.text.analysis import Analyzer

_LONGEST = 240
"""Characters. A longer prompt brings its own subject."""
_MOST_OWN_WORDS = 4

_NEW_SUBJECT = patterns.lazy(
    r"\b(?:unrelated|by the way|btw|moving on|never ?mind|forget (?:that|it|about)|that aside"
    r"|(?:different|new|another|other|separate|change of|changing(?: the)?|switching|off)[ -]"
    r"(?:topics?|subject|question|matter|note|thing)|(?:something|anything) (?:else|different))\b"
)
_REFERS_BACK = patterns.lazy(
    r"\b(?:mine|ours|hers|theirs|(?:that|this|which|the (?:same|other|first|second|last|old)) ones?"
    r"|the (?:same|usual|former|latter)|in that regard|last time)\b|\b(?:before|again)\W*$"
)
_PRONOUN = patterns.lazy(
    r"\b(?:its?|they|them|their|he|him|his|she|her|th[eo]se|there\b(?<!is there)(?<!are there)"
    r"(?! is| are|'s)|(?:that|this)\b(?! (?:i|you|we|morning|evening|week|weekend|month|year)\b))\b"
)
_EMPTY_IT = patterns.lazy(
    r"\b(?:time|day|date|year) is it\b|\bit takes? (?:to|for)\b|\bit (?:rain|snow)"
    r"|\b(?:is it|it's|it is|would it be) (?:\w+ ){1,2}(?:to|that|if)\b|\bit worth \w+ing\b"
)
_OWN_ANTECEDENT = patterns.lazy(
    r"\b(?:an?|the|my|our|some) \w+.*(?:[,.;:?!]| (?:and|but|so|if|when|because|before|after)) "
)
_OPENS_WITH_THANKS = patterns.lazy(r"[^.!?,;]{0,40}[.!?,;]\s+(?=\w)")


def leans_on_earlier_turns(prompt: str) -> bool:
    """As "And what was wrong with mine?": it has no subject, or points at one that came before."""
    if len(prompt) > _LONGEST or _NEW_SUBJECT.search(prompt.lower()):
        return False
    # "That's great, thanks. Who wrote Emma?" has finished with "that".
    while (opening := _OPENS_WITH_THANKS.match(prompt)) and small_talk.says_nothing(opening[0]):
        prompt = prompt[opening.end() :]
    lower = prompt.lower().replace("’", "'")
    own = set(Analyzer().content_terms(prompt)) - small_talk.terms()
    if not own:
        return True
    cue = _REFERS_BACK.search(lower)
    if not (cue or len(own) > _MOST_OWN_WORDS or _EMPTY_IT.search(lower)):
        cue = _PRONOUN.search(lower)
    return bool(cue and not _OWN_ANTECEDENT.search(lower, 0, cue.start()))
