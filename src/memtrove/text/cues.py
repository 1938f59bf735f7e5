"""What a prompt needs beside its own words: the turns before it, or the past. It reads English."""

from enum import IntEnum, auto

from memtrove.text import occasions, patterns, roles, small_talk, traits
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
    r"\b(?:it|they|them|he|him|his|she|her|th[eo]se|there\b(?<!is there)(?<!are there)"
    r"(?! is| are|'s)|(?:that|this)\b"
    r"(?!:| (?:i|you|we|the|an?|morning|evening|week|weekend|month|year)\b))\b"
)
_EMPTY_IT = patterns.lazy(
    r"\b(?:time|day|date|year) is it\b|\bit takes? (?:to|for)\b|\bit (?:rain|snow)"
    r"|\b(?:is it|it's|it is|would it be) (?:\w+ ){1,2}(?:to|that|if)\b|\bit worth \w+ing\b"
)
_OWN_ANTECEDENT = patterns.lazy(
    r"\b(?:an?|the|my|our|some) \w+.*(?:[,.;:?!]| (?:and|but|so|if|when|because|before|after)) "
)
_GOES_ON = patterns.lazy(r"\W*(?:and|(?:what|how) about)\b")
_OF_ANY_SUBJECT = """
    buy pay order choose pick use end decide settle suggest recommend advise advice remind mention
    normally usually generally brand kind type sort size price cost cause reason problem trouble
    matter wrong fix solution answer result turn happen best option
"""
"""A question with only these words asks them of something else."""
_OPENS_WITH_THANKS = patterns.lazy(r"[^.!?,;]{0,40}[.!?,;]\s+(?=\w)")
_OF_PEOPLE = ("he", "him", "his", "she", "her", "they", "them")
_NAME = patterns.lazy(r" [A-Z][a-z]")

_ENDS = 400
"""Characters at each end of a prompt. What lies between was probably pasted."""
_CURT = 2
_OF_THE_ASKER = patterns.lazy(r"\b(?:i|my|me)\b")
_ENDS_IN_A_PRONOUN = patterns.lazy(r"\b(?:it|this|that|them|these|those)(?: \w+)?\W*$")
_ASKS = patterns.lazy(r"\?|\b(?:wh(?:at|en|ere|ich|o|y)|how|did|tell me|remind)\b")
_OF_THE_LISTENER = patterns.lazy(r"\b(?:you|your|u|up|going)\b")
_OF_THE_PAST = patterns.lazy(
    r"\b(?:did|have|had|was|were)(?:n'?t)? (?:i|we)\b|\b(?:did|was|were) (?:my|our)\b"
    r"|\b(?:i|we)(?:'ve| have| had)?(?: \w+)? "
    r"(?:said|told|mentioned|asked|talked|discussed|spoke)\b"
    r"|\b(?:which|what|where|how many)\b[^.?!,]* (?:i|we)(?:'ve| have(?! to)| had) \w+"
    r"|\bremind me\b(?! to\b)|\b(?:you|u) (?:remember|recall)\b"
)
_OF_THE_USER = patterns.lazy(
    r"\b(?:about|on|concerning|regarding|know of|describe|summari[sz]e) (?:me|myself|my life)\b"
    r"|\bsum me up\b|\b(?:on file|stored|saved|picture|profile|summary|rundown) (?:of|for) me\b"
    r"|\b(?:what|everything|all)(?: \w+){0,3} (?:you|u)(?:'ve| have)? "
    r"(?:know|remember|learned|learnt|gathered|picked up)(?: about us| so far)?\W*$"
    r"|\b(?:sort|kind) of person i\b|\bwhat am i like\b"
    r"|\bwho (?:am i|i am)\b|\b(?:you|u) (?:know|remember) (?:me\b|about (?:us|my family))"
)
_OF_A_HABIT = patterns.lazy(
    r"\b(?:wh(?:at|en|ere|ich|o)|how (?:old|often|many|much))\b[^.?!,]*"
    r"\b(?:do|am|are) (?:i|we)\b(?! (?:need|have to|get|find|do if|do when|do about|supposed))"
    r"|\b(?:i|we) (?:usually|normally)\b|\b(?:do|are) we\b|^do i\b(?! (?:need|have to))"
)
_POSSESSIVE = patterns.lazy(
    r"\b(?:my|our|mine|ours)\b(?! (?:bad|god|goodness|pleasure|friend\W*$))"
)
_OF_ONESELF = patterns.lazy(
    r"(?<=\w )(?<!can )(?<!ould )(?<!all )(?<!ill )(?<!may )(?<!do )(?<!if )(?:i|we)\b"
    r"(?!'d|'ll| (?:can|could|should|would|will|might|need|want|have to|wonder|think|guess))"
    r"|\bam i\b(?! (?:allowed|supposed|right))"
)
"""As in "the hotel I liked". A sentence that begins with "I" is more often small talk."""
_OF_THE_WORLD = patterns.lazy(
    r"(?!.*\b(?:i|me|my|we|us|our|user)\b)(?:wh(?:at|en|ere|ich|o|y)|how)\b"
)
_HOW_TO = patterns.lazy(r"\b(?:how (?:do|can|should|to)|why|what should)\b")
_FOR_A_LIST = patterns.lazy(
    r"\b(?:all|list|count|every|everything|how many|total|altogether|so far|times"
    r"|(?:which|what) (?:\w+ ){0,2}(?!was\b|is\b|does\b|has\b)\w+[^su\W]s)\b"
)


class Need(IntEnum):
    """What a prompt's wording says of its need for memories, from the least to the most."""

    NOTHING = auto()
    """Small talk."""
    LITTLE = auto()
    """It names no subject, as "fix it"."""
    ABOVE_THE_FLOOR = auto()
    """A word or two, which look something up."""
    OF_THE_WORLD = auto()
    """A question that does not mention the user."""
    SOMETHING = auto()
    PERSONAL = auto()
    """It speaks of something that the user has."""
    THE_PAST = auto()
    """Only a memory could answer it."""
    A_LIST = auto()
    """Only several could."""
    THE_USER = auto()
    """It asks for all that is known of the user."""


def leans_on_earlier_turns(prompt: str) -> bool:
    """As "And what was wrong with mine?": it has no subject, or points at one that came before."""
    if len(prompt) > _LONGEST or _NEW_SUBJECT.search(prompt.lower()):
        return False
    # "That's great, thanks. Who wrote Emma?" has finished with "that".
    while (opening := _OPENS_WITH_THANKS.match(prompt)) and small_talk.says_nothing(opening[0]):
        prompt = prompt[opening.end() :]
    lower = prompt.lower().replace("’", "'")
    own = set(Analyzer().content_terms(prompt)) - small_talk.terms()
    if not own or occasions.names_only_a_time(prompt):
        return True
    if len(own) == 1 and _GOES_ON.match(lower):
        return True
    if own <= set(Analyzer().terms(_OF_ANY_SUBJECT)) and not _POSSESSIVE.search(lower):
        return True
    cue = _REFERS_BACK.search(lower)
    if not (cue or len(own) > _MOST_OWN_WORDS or _EMPTY_IT.search(lower)):
        cue = _PRONOUN.search(lower)
    if cue and cue[0] in _OF_PEOPLE and _NAME.search(prompt, 0, cue.start()):
        return False
    return bool(cue and not _OWN_ANTECEDENT.search(lower, 0, cue.start()))


def need(prompt: str, *, follows_up: bool) -> Need:
    """*follows_up* says that earlier turns give *prompt* a subject."""
    lower = f"{prompt[:_ENDS]}\n{prompt[_ENDS:][-_ENDS:]}".lower().replace("’", "'")
    if _OF_THE_USER.search(lower):
        return Need.THE_USER
    of_the_past = _OF_THE_PAST.search(lower) or roles.asked_about(lower) == roles.ASSISTANT
    if small_talk.says_nothing(prompt):
        goes_on = follows_up and _ASKS.search(lower) and not _OF_THE_LISTENER.search(lower)
        is_asked = of_the_past and _ASKS.search(lower)
        return Need.THE_PAST if is_asked else Need.SOMETHING if goes_on else Need.NOTHING
    own = set(Analyzer().content_terms(lower)) - small_talk.terms()
    is_curt = prompt.isascii() and len(own) <= _CURT and not _ASKS.search(lower)
    points_nowhere = is_curt and len(own) == 1 and _ENDS_IN_A_PRONOUN.search(lower)
    is_own_question = _ASKS.search(lower) and _OF_THE_ASKER.search(lower)
    if (points_nowhere or small_talk.is_vague(prompt)) and not (follows_up or is_own_question):
        return Need.LITTLE
    if of_the_past or _OF_A_HABIT.search(lower):
        return Need.A_LIST if _FOR_A_LIST.search(lower) else Need.THE_PAST
    if (_POSSESSIVE.search(lower) or _OF_ONESELF.search(lower)) and not _HOW_TO.search(lower):
        return Need.A_LIST if _FOR_A_LIST.match(lower) else Need.PERSONAL
    if _OF_THE_WORLD.match(lower) and not (follows_up or traits.asks_for_advice(lower)):
        return Need.OF_THE_WORLD
    return Need.ABOVE_THE_FLOOR if is_curt and not follows_up else Need.SOMETHING
