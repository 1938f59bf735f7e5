"""Words that keep a conversation going and name no subject."""

import functools
import re

from memtrove.text import keywords
from memtrove.text.analysis import Analyzer

_WORDS = """
    hi hiya hello hey heya howdy yo sup greetings welcome morning afternoon evening night goodnight
    bye goodbye cya ciao later soon today tonight tomorrow day weekend
    thanks thank thankful thx ty tysm cheers appreciate appreciated grateful please pls plz kindly
    sorry apologies apologize apologise pardon excuse oops whoops mistake worries worry bother
    yes yeah yea yep yup nope nah ok okay okey k kk alright aight sure right correct exactly agree
    agreed indeed absolutely definitely certainly totally true fair maybe perhaps probably lgtm
    good great nice cool fine well perfect perfectly awesome amazing excellent brilliant wonderful
    fantastic lovely beautiful sweet neat super best better bad terrible awful interesting funny
    hilarious helpful useful glad happy legend genius star job love wow whoa yay congrats
    ah aha oh ooh uh um umm hm hmm huh meh ugh phew ha hah haha hehe lol lmao rofl omg brb btw np
    idk mate buddy dude man bro pal friend folks guys
    really actually anyway anyways still quite pretty lot lots ton bunch million bit little kinda
    now next one thing things stuff something anything everything nothing whatever never always
    already almost enough even yet far
    continue proceed carry ahead go keep try retry redo repeat stop wait hold hang moment second
    sec minute let lets start ready finish finished back leave skip ignore forget nevermind mind
    see look sound seem feel get gotcha understand understood know think guess hope mean sense make
    say tell talk chat speak ask hear meet catch take care help sleep noted roger
"""
_OF_ANY_WORK = """
    fix fixed hotfix repair solve resolve debug patch handle address investigate figure
    error bug issue problem failure fail broken break crash exception warning wrong weird odd happen
    same other another different new old last previous first remaining rest whole all both else
    work run rerun test check verify review change update edit add remove delete undo revert apply
    implement write rewrite refactor clean improve explain show find use need want put move commit
    push code file line function output result message step part way time once properly
"""
_LONGEST = 200
"""A text with more characters than this is never small talk."""
_DRAWN_OUT = re.compile(r"(\w)\1{2,}|(?<=haha)(?:ha)+")
_NO_WORD = re.compile(r"[^\w\s'’.+#$-]+")
_NAME = re.compile(r"(?<=\w )[A-Z][a-z]")


@functools.cache
def terms(words: str = _WORDS) -> frozenset[str]:
    """The words, as the English analyzer gives them."""
    return frozenset(Analyzer().terms(words))


def says_nothing(prompt: str) -> bool:
    """Whether *prompt* is only a greeting, thanks, an emoji or the like."""
    return _has_only(terms(), prompt)


def is_vague(prompt: str) -> bool:
    """Whether *prompt* would fit any piece of work, as "fix it" and "same error" do."""
    return _has_only(terms() | terms(_OF_ANY_WORK), prompt)


def _has_only(idle: frozenset[str], prompt: str) -> bool:
    if len(prompt) > _LONGEST:
        return prompt.isspace()
    if keywords.is_small_talk(prompt):
        return True
    plain = _DRAWN_OUT.sub(r"\1", _NO_WORD.sub(" ", prompt))
    return idle.issuperset(Analyzer().content_terms(plain)) and not _NAME.search(prompt)
