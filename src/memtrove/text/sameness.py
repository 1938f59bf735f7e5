"""When two texts count as the same. Never by similarity: one character can be the point."""

import json
import re
import unicodedata

from memtrove.model.filters import Space
from memtrove.model.memory import Memory
from memtrove.text import patterns

_MEANINGFUL_FORMS = ("<super>", "<sub>", "<fraction>")
_ARTICLE = patterns.lazy(r"^(?:a|an|the) (?=\w)")
_PUNCTUATION = patterns.lazy(
    r"""
    (?<=[\w)\]"'’”+\#%])
    (?<!\bno)(?<!\bnot)(?<!\bnever)(?<!n't)(?<!n’t)  # "no, deploy" is not "no deploy"
    [.,;:!?]+ (?=\s|$)
    | [。、] | (?<=[぀-鿿])[,!?;:]
    """,
    re.VERBOSE,
)


def matching_form(text: str) -> str:
    """*text* without its case, spacing and Unicode form. "10²" stays apart from "102"."""
    if not unicodedata.is_normalized("NFKC", text):
        text = "".join(map(_plain, unicodedata.normalize("NFC", text)))
    return " ".join(unicodedata.normalize("NFC", text.casefold()).split())


def collapsing_form(text: str) -> str:
    """The matching form, also without sentence punctuation and a leading article."""
    form = _PUNCTUATION.sub("", matching_form(text))
    return _ARTICLE.sub("", form.removesuffix(".") if form[-2:-1].isalpha() else form)


def circumstances(memory: Memory) -> str:
    """All but the text that two memories must share to be one."""
    return json.dumps(
        [
            memory.type,
            memory.project,
            Space.of(memory).owner,
            memory.domain and memory.domain.casefold(),
            memory.metadata,
            memory.occurred_at and memory.occurred_at.isoformat(),
        ],
        sort_keys=True,
    )


def identity(memory: Memory) -> str | None:
    """Equal for memories that `add` takes for one; `None` for those that it never matches."""
    if memory.status is not None or memory.key is not None or memory.thread is not None:
        return None
    return circumstances(memory) + matching_form(memory.content)


def _plain(character: str) -> str:
    if unicodedata.decomposition(character).startswith(_MEANINGFUL_FORMS):
        return character
    return unicodedata.normalize("NFKC", character)
