"""Which of a section's blocks make one memory: those that would mislead, or say nothing, apart."""

import itertools
import re
from collections.abc import Iterator, Sequence

from memtrove.transfer.readers.markdown_blocks import Block, is_only_labels, is_unfilled
from memtrove.transfer.readers.values import folded

OBSERVATION = re.compile(r"\[([^\W\d][\w -]{1,60})\][ \t]+(?=\S)")
QUESTION = re.compile(r"(?:the )?(?:symptoms?|problem|issue|error|question|q)(?: ?\d+)?")
FIX = re.compile(r"(?:the )?(?:fix|solutions?|resolution|workaround|remedy|answer|a)")
REASON = re.compile(
    r"(?:the |decision )?(?:why|reason(?:s|ing)?|rationale|justification|motivation)\W*"
)
SEQUEL = re.compile(
    rf"{FIX.pattern}|{REASON.pattern}|(?:root |likely )?causes?|diagnosis|prevention"
    r"|how to apply|examples?|exceptions?|result|instead|good|bad|right|wrong|correct|incorrect"
)
"""The labels of what only makes sense with the text above it."""

_LABEL = re.compile(
    r"\W{0,6}?(\*\*|__)?(\w[^:：*`\n]{0,40}?)(?:\*\*|__)?[:：](?:\*\*|__)?(?!//)\s*"
)
_STEP = re.compile(r"(?i)[\W_]{0,6}step (\d{1,4})\b|[ *]{0,3}(\d{1,9})[.)]\s")
_ALL_BOLD = re.compile(r"(\*\*|__)[^*\n]{1,80}(?<![.!])\1")
_POINTS_AHEAD = re.compile(r"(?i)\b(?:following|follows|these|below)\b[^.]*\.$")
_POINTS_BACK = re.compile(r"(?:This|That|These|Those|It|They|Then|Otherwise|Instead|However|Or)\b")
_FEW_LINES = 12


def grouped(blocks: Sequence[Block], longest: int, *, whole: bool) -> Iterator[Block]:
    """Join blocks, as far as the limit allows. With *whole*, all of the prose is one memory."""
    steps = [(at, n) for at, b in enumerate(blocks) if (n := _step_number(b.text)) is not None]
    between_steps = {  # the lines of the blocks that follow a step, up to and with the next step
        block.line
        for (start, number), (end, following) in itertools.pairwise(steps)
        if following == number + 1
        or end == start + 1
        or (following == number and all(b.kind == "code" for b in blocks[start + 1 : end]))
        for block in blocks[start + 1 : end + 1]
    }
    group: list[Block] = []
    size = 0
    for block in blocks:
        size += len(block.text) + 2
        must = whole or block.line in between_steps
        if group and (size > longest + 2 or not _belongs(block, group, must)):
            yield from _merged(group)
            group, size = [], len(block.text) + 2
        group.append(block)
    yield from _merged(group)


def _step_number(text: str) -> int | None:
    match = _STEP.match(text)
    return int(match[1] or match[2]) if match else None


def label_of(text: str) -> str:
    """The "fix" of "**Fix**: tilt the hive", or nothing."""
    match = _LABEL.match(text)
    return folded(match[2]) if match else ""


def _belongs(block: Block, group: list[Block], must: bool) -> bool:
    last = group[-1]
    if "too long" in (block.kind, last.kind) or _is_statement(block) or _is_statement(last):
        return False
    if last.boxes:
        return all(b.kind == "item" and b.body[:3] in ("[ ]", "[x]", "[X]") for b in (block, last))
    if block.boxes:
        return len(group) == 1 and last.kind == "paragraph" and leads_in(last)
    if must or (block.part and block.part == last.part):
        return True
    label = label_of(block.body)
    if SEQUEL.fullmatch(label) and (block.kind == "paragraph" or label_of(group[0].body)):
        return True
    if block.kind == "item":
        return _continues_list(block, group)
    if block.kind == "code" or block.text.startswith("|"):
        return last.kind != "item" or leads_in(last) or _step_number(last.text) is not None
    if leads_in(last):
        return not is_unfilled(block.text) or not is_unfilled(last.text)
    if _is_field(block) and _is_field(group[0]):  # until the next record's first field
        is_new = all(label != label_of(each.text) for each in group)
        return is_new and not QUESTION.fullmatch(label) and block.line - group[0].line < _FEW_LINES
    return bool(_POINTS_BACK.match(block.text)) or (last.kind == "code" and block.text[0].islower())


def _continues_list(item: Block, group: list[Block]) -> bool:
    """A lead-in such as "Never do these:" changes the meaning of each item that follows it."""
    last = group[-1]
    if last.kind == "paragraph":
        is_attached = item.line == last.last_line + 1 or last.text[-1] not in ".!。|"
        return is_attached or leads_in(last) or bool(_POINTS_AHEAD.search(last.text[-200:]))
    if last.kind != "item":
        return False
    if group[0].kind != "item":
        return True
    return leads_in(group[0]) and not label_of(item.body)


def leads_in(block: Block) -> bool:
    if block.kind == "code":
        return False
    return block.text.rstrip("*_").endswith((":", "：")) or bool(_ALL_BOLD.fullmatch(block.text))


def _is_field(block: Block) -> bool:
    """A paragraph such as "**Symptom**: grey dust"."""
    match = _LABEL.match(block.text) if block.kind == "paragraph" else None
    return bool(match and match[1] and match.end() < len(block.text))


def _is_statement(block: Block) -> bool:
    """A bullet such as "- [hazard] Silica". A step that begins with "[optional]" is none."""
    is_bullet = block.kind == "item" and _step_number(block.text) is None
    return is_bullet and bool(OBSERVATION.match(block.body))


def _merged(group: list[Block]) -> Iterator[Block]:
    if all(block.kind in ("item", "paragraph") and is_only_labels(block.text) for block in group):
        return
    texts = [group[0].text]
    for above, block in itertools.pairwise(group):
        texts += ["\n" * max(1, min(block.line - above.last_line, 2)), block.text]
    boxes = tuple(box for block in group for box in block.boxes)
    kind = group[0].kind if len(group) == 1 else "paragraph"
    yield Block(kind, group[0].line, "".join(texts), boxes=boxes)
