"""Whose words a query is after: the user's, the assistant's or an agent's. The cues are English."""

import re

from memtrove.text import patterns

USER, ASSISTANT = "user", "assistant"

_ROLES = {"user": USER, "human": USER, "assistant": ASSISTANT, "ai": ASSISTANT}
_TELL = (
    "say|tell|give|write|make|come up|mention|suggest|recommend|list|explain|propose|provide"
    "|describe|answer|advise|share|draft|create|generate|outline|show|offer|quote|call|mean"
)
_TOLD = "said|told|gave|given|wrote|made|came up|sent|taught|[a-z]{3,}(?<!e)ed"
_SPEAKS = (
    "says?|said|tells?|told|writes?|wrote|thinks?|thought|knows?|knew|finds?|found|wants?|likes?"
    "|(?:mention|suggest|recommend|learn|prefer|ask|remember)(?:s|ed)?|(?:decid|propos)e[sd]?"
    "|reported|noted|stored|saved"
)
_ABOUT_THE_ASSISTANT = patterns.lazy(
    rf"\b(?:you|assistant)(?: had| have|'d|'ve| once| also| previously| earlier)? (?:{_TOLD})\b"
    rf"|\bdid(?:n't)? (?:you|the assistant) (?:{_TELL})\b"
    r"|\b(?:your|assistant's) (?:\w+ )?(?:answer|advice|suggestion|recommendation|list|reply"
    r"|response|explanation|tip|idea|draft)s?\b"
    r"|\b(?:our|that) (?:last|previous|earlier|past) (?:\w+ )?(?:chat|conversation|discussion)"
    r"|\bwe (?:had )?(?:discussed|talked|spoke|went over)\b"
)


def role_of(author: str | None) -> str | None:
    """`USER` or `ASSISTANT`, if *author* is a role and not a name."""
    return _ROLES.get(author.lower()) if author else None


def asked_about(query: str) -> str:
    """Whose words *query* is after. Mostly the user's: they hold the facts and the preferences."""
    return ASSISTANT if _ABOUT_THE_ASSISTANT.search(query.lower().replace("’", "'")) else USER


def is_quoted(author: str, query: str) -> bool:
    """Whether *query* asks what *author* said or did, and not about a subject of that name."""
    name = re.escape(author.lower())
    cue = rf"\b(?:by|according to) (?:the )?{name}\b|\b{name}(?:'s)? (?:agent|bot|{_SPEAKS})\b"
    return bool(re.search(cue, query.lower())) or any(map(str.isdigit, author))
