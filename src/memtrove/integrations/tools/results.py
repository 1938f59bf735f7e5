"""What the tools return: JSON data, small enough for a model's context whatever is stored."""

import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from typing import Any

from memtrove.errors import MemtroveError, NotFound
from memtrove.model import checks, codec, times
from memtrove.model.memory import Memory, happened
from memtrove.model.results import Added, Disposition, Hit
from memtrove.model.zones import in_zone
from memtrove.screening import secrets
from memtrove.store import MemoryStore
from memtrove.text.snippets import estimate_tokens, snippet

Result = dict[str, Any]

PAGE_TOKENS = 8_000
"""For the entries of a page, or one part of a long memory."""
FIELD_TOKENS = 2_000
"""For anything that comes beside those: steps, metadata, signals."""

_PAGE_ENTRIES = 100
_LISTED = 16
"""The most topics or ids that one entry shows."""
_LINE_TOKENS = 60
_LOOK_ALIKES = 3


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def cost(value: object) -> int:
    return estimate_tokens(as_json(value))


def head(text: str, tokens: int) -> str:
    """A start of *text* that costs at most *tokens*."""
    part = text[: 4 * tokens]
    while cost(part) > tokens:
        part = part[: len(part) * 9 // 10]
    return part


def fitting(entries: Iterable[Result], tokens: int) -> list[Result]:
    """The first entries that fit in *tokens*. One at least, so that paging always moves on."""
    kept: list[Result] = []
    for entry in entries:
        tokens -= cost(entry) + 1
        if kept and tokens < 0:
            break
        kept.append(entry)
    return kept


def page_size(store: MemoryStore, limit: int) -> int:
    return min(checks.integer(limit, "limit", least=1, most=store.limits.results), _PAGE_ENTRIES)


def page(entries: Sequence[Result], offset: int, *, more: bool) -> Result:
    """What is cut for its size is not lost: `next_offset` leads to it."""
    results = fitting(entries, PAGE_TOKENS)
    if more or len(results) < len(entries):
        return {"results": results, "next_offset": offset + len(results)}
    return {"results": results}


def page_of(entries: Iterable[Result], size: int, offset: int) -> Result:
    offset = checks.integer(offset, "offset", least=0)
    found = list(itertools.islice(entries, offset, offset + size + 1))
    return page(found[:size], offset, more=len(found) > size)


def brief(memory: Memory, zone: tzinfo, excerpt: str | None = None) -> Result:
    """Enough to decide whether to fetch the whole."""
    return present(
        memory_id=memory.id,
        content=_excerpt(memory, excerpt),
        est_tokens=estimate_tokens(memory.content),
        type=memory.type,
        status=memory.status and memory.status.value,
        project=memory.project,
        topics=list((memory.macro_topics + memory.topics)[:_LISTED]),
        domain=memory.domain,
        author=memory.author,
        date=times.local(happened(memory), zone).date().isoformat(),
        superseded_by=memory.superseded_by,
    )


def found(hit: Hit, zone: tzinfo) -> Result:
    return brief(hit.memory, zone, hit.snippet) | {
        "score": round(hit.score, 4),
        "relevance": round(hit.relevance, 2),
        "succeeded_by": list(hit.succeeded_by[:_LISTED]),
        "collapsed": list(hit.collapsed[:_LISTED]),
    }


def whole(memory: Memory, zone: tzinfo, offset: int) -> Result:
    """Every field that is set, with the content from the character at *offset*."""
    offset = checks.integer(offset, "offset", least=0, most=len(memory.content))
    fields = codec.to_json(in_zone(memory, zone))
    for in_the_content in ("content", "steps", "summary"):
        del fields[in_the_content]
    omitted = [name for name, value in fields.items() if cost(value) > FIELD_TOKENS]
    content = head(memory.content[offset:], PAGE_TOKENS)
    end = offset + len(content)
    return present(
        memory_id=fields.pop("id"),
        content=content,
        next_offset=end if end < len(memory.content) else None,
        **{name: value for name, value in fields.items() if name not in omitted},
        **progress(memory),
        omitted=omitted,
    )


def progress(memory: Memory) -> Result:
    """A task's steps, with the indices that an edit takes."""
    steps = (
        {"index": index, "text": _line(step.text), "done": step.done}
        for index, step in enumerate(memory.steps)
    )
    shown = fitting(steps, FIELD_TOKENS)
    return present(steps=shown, more_steps=len(memory.steps) - len(shown) or None)


def look_alikes(store: MemoryStore, added: Added) -> list[Result]:
    """What a new memory may have made out of date."""
    if added.disposition != Disposition.CREATED:
        return []
    try:
        hits = store.similar(added.memory.id, limit=min(_LOOK_ALIKES, store.limits.results))
    except MemtroveError:  # the memory is stored, so the call must not be reported as failed
        return []
    return [
        {"memory_id": h.memory.id, "content": _line(_excerpt(h.memory, h.snippet))} for h in hits
    ]


def signals(stores: Iterable[MemoryStore]) -> Iterator[Result]:
    for store in stores:
        zone = store.timezone()
        for signal in store.inbox.list():
            try:
                memory = store.get(signal.memory_id)
            except NotFound:  # forgotten a moment ago
                continue
            sent_at = times.local(signal.sent_at, zone).isoformat()
            yield brief(memory, zone) | present(sender=signal.sender, sent_at=sent_at)


def _excerpt(memory: Memory, given: str | None) -> str:
    """A cut may halve a secret that is stored, and the reply's masking would miss that half."""
    excerpt = given or snippet(memory.content, (), str.split)
    masked = memory.content if excerpt == memory.content else secrets.masked(memory.content)
    return excerpt if masked == memory.content else snippet(masked, (), str.split)


def _line(text: str) -> str:
    is_whole = head(text, _LINE_TOKENS) == text
    return text if is_whole else f"{head(secrets.masked(text), _LINE_TOKENS)}…"


def present(**fields: object) -> Result:
    """The fields that have a value."""
    return {name: value for name, value in fields.items() if value not in (None, [], {})}
