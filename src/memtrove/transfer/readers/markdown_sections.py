"""A note as a tree of sections, each with the author, date and status that hold for it."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from datetime import date

import attrs

from memtrove.errors import InvalidInput
from memtrove.transfer.readers import dates, front_matter
from memtrove.transfer.readers import markdown_groups as groups
from memtrove.transfer.readers.markdown_blocks import TAG, Block, is_only_labels
from memtrove.transfer.readers.values import folded

DECISION = re.compile(
    r"(?:the |our )?(?:decision(?: outcome| made)?|décision|decisión|decisão|entscheidung"
    r"|решение|決定|决策|决定|결정)(?: ?#?\d+)?"
)

_LONGEST_HEADING = 1000  # it is repeated in each memory below it
_LONGEST_STATUS = 300
_NAMES = {
    "status": "status|statut|estado|статус|ステータス|状态|상태",
    "date": "date|datum|fecha|дата|日付|日期|날짜",
    "author": "authors?|autor|auteur|автор|作者|著者|작성자",
}
_FIELDS = {
    field: re.compile(
        rf"(?im)^[-*+>|_ ]*(?:{names})[*_ ]*(?:[:：|]|\*\*$)(?:[*_]+(?=\s))?\s*+(.{{1,300}})$\n?"
    )
    for field, names in _NAMES.items()
}
_NAME = re.compile(r"(?=.{,100}$)(?:[^\s:|]+ ){0,5}[^\s:|]*[^\s:|.!?]|[^\s:|]{1,50} \w\w?\.")
_VERDICT = re.compile(r"(?i)\W*(accepted|proposed|super[sc]eded|deprecated|rejected|adopted)\b")
_DECORATION = re.compile(
    rf"`([^`]*)`|\[([^\[\]]*)\]\([^()]*\)|\*\*|<!--.*?-->|{TAG}|\{{#[^{{}}]*\}}"
)


@attrs.define
class Section:
    """A heading, the blocks below it, and its subsections. A note is a section without heading."""

    heading: Block | None = None
    blocks: list[Block] = attrs.Factory(list)
    children: list["Section"] = attrs.Factory(list)
    day: date | None = None
    author: str = ""
    is_decision: bool = False
    """Whether it and its subsections are a decision record. Only then can it have a status."""
    status: str = ""

    @property
    def level(self) -> int:
        return self.heading.level if self.heading else 0

    @functools.cached_property
    def has_entries(self) -> bool:
        return bool(self.children) or any(block.kind == "item" for block in self.blocks)

    @functools.cached_property
    def name(self) -> str:
        text = front_matter.PLACEHOLDER.sub("", self.heading.text) if self.heading else ""
        return " ".join(front_matter.tidy(_DECORATION.sub(r"\1\2", text)).split())

    @functools.cached_property
    def label(self) -> str:
        """The name without its number, its symbols, and what follows a colon."""
        return folded(re.sub(r"^[\W\d_]+|[:：].*", "", self.name))

    def walk(self, above: tuple["Section", ...] = ()) -> Iterator[tuple["Section", ...]]:
        """The way down to each section, in the order of the text."""
        yield (*above, self)
        for child in self.children:
            yield from child.walk((*above, self))


def outline(blocks: Iterable[Block], status: str) -> Section:
    """*status* is that of the front matter."""
    path = [Section()]
    for block in blocks:
        if block.kind == "heading" and len(block.text) <= _LONGEST_HEADING:
            while path[-1].level >= block.level:
                path.pop()
            path[-1].children.append(Section(block))
            path.append(path[-1].children[-1])
        else:
            path[-1].blocks.append(block)
    for *above_it, section in path[0].walk():
        _read_status(section, "" if above_it else status)
        _read_byline(section)
        _fold_reasons(section)
        if not any(each.is_decision for each in (*above_it, section)):
            _fold_parts(section)
    return path[0]


def day_of(text: str) -> date | None:
    """The day in the one "Date: …" line of *text*."""
    values = _FIELDS["date"].findall(text)
    return dates.find(values[0]) if len(values) == 1 else None


def _read_status(section: Section, status: str) -> None:
    """A decision's status is no memory: each of its sections is given it."""
    status = _stated(section, "status") or status
    labels = [child.label for child in section.children]
    section.is_decision = len(labels) > 1 and any(map(DECISION.fullmatch, labels))
    if not status or re.match(r"(?:\W*\w+ ?[,|/]){2}", status):  # a template lists the choices
        return
    labels += (each.label for child in section.children for each in child.children)
    labels += (groups.label_of(block.body) for block in section.blocks)
    is_verdict = _VERDICT.match(status) or any(map(DECISION.fullmatch, labels))
    if is_verdict and _take_out(section, "status"):
        section.is_decision, section.status = True, status


def _read_byline(section: Section) -> None:
    """Lines that give only a date or an author describe the section. Any others are its text."""
    day, author = _stated(section, "date"), front_matter.tidy(_stated(section, "author"))
    section.day = dates.find(day) or dates.find(section.name) or dates.find(section.status)
    if _NAME.fullmatch(author) and _take_out(section, "author"):
        section.author = author.strip("*_`")
    with contextlib.suppress(InvalidInput):
        is_date = dates.find(day) and dates.parse("date", front_matter.tidy(day).strip("*_`"))
        if is_date and not _take_out(section, "date") and section.author and section.heading:
            # An entry with a byline and no text says all in its heading.
            section.blocks.insert(0, Block("paragraph", section.heading.line, section.name))
            _take_out(section, "date")


def _stated(section: Section, field: str) -> str:
    """The value of the one "Status: …" line, or of the one short subsection with that name."""
    prose = (block.text for block in section.blocks if _may_state(block, field))
    values = [value for text in prose for value in _FIELDS[field].findall(text)]
    values += filter(None, (_as_value(child, field) for child in section.children))
    return " ".join(values[0].strip("| ").split()) if len(values) == 1 else ""


def _may_state(block: Block, field: str) -> bool:
    """A date or an author that nests in a bullet is that bullet's, and not the section's."""
    is_nested = block.kind == "item" and field != "status" and not _FIELDS[field].match(block.text)
    return not (block.kind == "code" or block.boxes or is_nested)


def _as_value(section: Section, field: str) -> str:
    if section.children or not re.fullmatch(_NAMES[field], section.label):
        return ""
    texts = [section.name.partition(":")[2], *(block.body for block in section.blocks)]
    value = "; ".join(filter(None, map(str.strip, texts)))
    if len(value) > _LONGEST_STATUS:  # then the section is a memory as well
        return f"{value[:_LONGEST_STATUS]}…"
    return value


def _take_out(section: Section, field: str) -> bool:
    """Remove the line or the subsection that states *field*, unless no other text would be left."""
    blocks = [
        attrs.evolve(block, text=_FIELDS[field].sub("", block.text).strip())
        if _may_state(block, field) and _FIELDS[field].search(block.text)
        else block
        for block in section.blocks
    ]
    blocks = [block for block in blocks if block.text or block.kind == "too long"]
    children = [each for each in section.children if _as_value(each, field)[-1:] in ("", "…")]
    left = [block for *_, each in Section(None, blocks, children).walk() for block in each.blocks]
    if all(block.text and is_only_labels(block.text) for block in left):
        return False
    section.blocks, section.children = blocks, children
    return True


def _fold_reasons(section: Section) -> None:
    """A section such as "Rationale" becomes part of the decision above it, or of its parent."""
    children, section.children = section.children, []
    for above, child in itertools.pairwise([section, *children]):
        is_reason = child.blocks and groups.REASON.fullmatch(child.label)
        is_subject = DECISION.fullmatch(above.label) or (above is section and above.level > 1)
        if child.heading and is_reason and is_subject:
            joined = *above.blocks, *_as_text(child)
            above.blocks = [attrs.evolve(block, part=child.heading.line) for block in joined]
        else:
            section.children.append(child)


def _fold_parts(section: Section) -> None:
    """Subsections such as "Step 2" or "Fix" are parts of one memory, so they become its text."""
    labels = [re.sub(r"^step \d+.*", "step", child.label) for child in section.children]
    if labels.count("step") < 2 and not any(map(groups.FIX.fullmatch, labels)):
        return
    children, section.children = section.children, []
    part = 0
    for child, label in zip(children, labels, strict=True):
        begins = groups.QUESTION.fullmatch(label) or (label == "step" and not part)
        if not (child.heading and (begins or label == "step" or groups.SEQUEL.fullmatch(label))):
            section.children.append(child)
            part = 0
            continue
        if not (begins or part):  # it follows up on the text just above it
            host = section.children[-1] if section.children else section
            part = child.heading.line
            host.blocks = [attrs.evolve(block, part=part) for block in host.blocks]
        elif begins:
            host, part = section, child.heading.line
        host.blocks += (attrs.evolve(block, part=part) for block in _as_text(child))


def _as_text(section: Section) -> Iterator[Block]:
    if heading := section.heading:
        yield Block("paragraph", heading.line, f"{'#' * heading.level} {heading.text}")
    yield from section.blocks
    for child in section.children:
        yield from _as_text(child)
