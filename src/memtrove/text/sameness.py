"""When two texts count as the same. Never by similarity: one character can be the point."""

import json
import unicodedata

from memtrove.model.filters import Space
from memtrove.model.memory import Memory
from memtrove.model.unicode import normalized
from memtrove.text import entities, patterns

_SAME_CHARACTER = ("<wide>", "<narrow>", "<initial>", "<medial>", "<final>", "<isolated>")
_encode = json.JSONEncoder(sort_keys=True).encode
_LIGATURES = "ﬀﬁﬂﬃﬄﬅﬆ"
_ARTICLE = patterns.lazy(r"(?:[Aa]n?|[Tt]he) (?=\w)")
_FULL_STOP = patterns.lazy(r"""[.。]\Z(?<=[\w)\]"'`’”」+#%].)""")
"""Not the last word of `git add .`, nor an ellipsis."""


def matching_form(text: str) -> str:
    """*text* without its outer whitespace and Unicode form. "10²" stays apart from "102"."""
    if not text.isascii():
        text = normalized("NFC", text.translate({ord(each): _plain(each) for each in set(text)}))
    return text.strip()


def collapsing_form(text: str) -> str:
    """Equal for texts that may be copies. `are_copies` has the last word."""
    _, rest = _without_article(text)
    return rest[:1].lower() + rest[1:] if rest[1:2].islower() else rest


def are_copies(*texts: str) -> bool:
    """Whether *texts* differ in no more than a final full stop and a leading article.

    The word after an article may take a capital when the article goes, and at no other time.
    """
    forms = set(map(_without_article, texts))
    has_article = [each for each, _ in forms]
    return len(set(map(collapsing_form, texts))) == 1 and len(set(has_article)) == len(forms)


def circumstances(memory: Memory) -> str:
    """All but the text that two memories must share to be one."""
    metadata = dict(memory.metadata)
    if metadata.get(entities.KEY) == entities.given(memory):  # These are joined on a match.
        del metadata[entities.KEY]
    return _encode(
        [
            memory.type,
            memory.project,
            Space.of(memory).owner,
            memory.domain and memory.domain.casefold(),
            metadata,
            memory.occurred_at and memory.occurred_at.isoformat(),
        ]
    )


def identity(memory: Memory) -> str | None:
    """Equal for memories that `add` takes for one; `None` for those that it never matches."""
    if memory.status is not None or memory.key is not None or memory.thread is not None:
        return None
    return circumstances(memory) + matching_form(memory.content)


def _without_article(text: str) -> tuple[bool, str]:
    """Whether it has a leading article, and the rest of it without a final full stop."""
    form = _FULL_STOP.sub("", matching_form(text))
    article = _ARTICLE.match(form)
    return (True, form[article.end() :]) if article else (False, form)


def _plain(character: str) -> str:
    if character in _LIGATURES or unicodedata.decomposition(character).startswith(_SAME_CHARACTER):
        return unicodedata.normalize("NFKC", character)
    return character
