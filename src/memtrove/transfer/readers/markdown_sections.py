"""A note as a tree of sections, each with the date and the status that hold for it."""

import re
from collections.abc import Iterable, Iterator
from datetime import date

import attrs

from memtrove.transfer.readers import dates, front_matter
from memtrove.transfer.readers import markdown_groups as groups
from memtrove.transfer.readers.markdown_blocks import TAG, Block
from memtrove.transfer.readers.values import folded

DECISION = re.compile(
    r"(?:the |our )?(?:decision(?: outcome| made)?|décision|decisión|decisão|entscheidung"
    r"|решение|決定|决策|决定|결정)"
)

_LONGEST_HEADING = 1000  # it is repeated in each memory below it
_LONGEST_STATUS = 300
_NAMES = {
    "status": "status|statut|estado|статус|ステータス|状态|상태",
    "date": "date|datum|fecha|дата|日付|日期|날짜",
}
_FIELDS = {
    field: re.compile(
        rf"(?im)^[-*+>|_ ]*(?:{names})[*_ ]*(?:[:：|]|\*\*$)(?:[*_]+(?=\s))?\s*+(.{{1,300}})$\n?"
    )
    for field, names in _NAMES.items()
}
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
    is_decision: bool = False
    """Whether it and its subsections are a decision record. Only then can it have a status."""
    status: str = ""

    @property
    def name(self) -> str:
        text = front_matter.PLACEHOLDER.sub("", self.heading.text) if self.heading else ""
        return " ".join(front_matter.tidy(_DECORATION.sub(r"\1\2", text)).split())

    @property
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
            while (above := path[-1].heading) and above.level >= block.level:
                path.pop()
            path[-1].children.append(Section(block))
            path.append(path[-1].children[-1])
        else:
            path[-1].blocks.append(block)
    for *above_it, section in path[0].walk():
        _read_fields(section, "" if above_it else status)
        if not any(each.is_decision for each in (*above_it, section)):
            _fold_parts(section)
    return path[0]


def _read_fields(section: Section, status: str) -> None:
    """A decision's status and date are no memories: each of its sections is given them."""
    stated = {field: _stated(section, field) for field in _FIELDS}
    status = stated["status"] or status
    section.day = dates.find(stated["date"]) or dates.find(section.name)
    labels = [child.label for child in section.children]
    section.is_decision = len(labels) > 1 and any(map(DECISION.fullmatch, labels))
    is_a_choice = re.match(r"(?:\W*\w+ ?[,|/]){2}", status)  # as a template or a guide lists them
    if status and not is_a_choice and (_VERDICT.match(status) or _decides(section)):
        rest = _without(section, ["status", "date"] if dates.find(stated["date"]) else ["status"])
        if rest.blocks or rest.children:
            section.blocks, section.children = rest.blocks, rest.children
            section.is_decision = True
            section.status, section.day = status, section.day or dates.find(status)
    elif dates.find(stated["date"]) and (section.children or len(section.blocks) > 1):
        section.blocks = [
            block
            for block in section.blocks
            if block.kind == "item" or not _FIELDS["date"].fullmatch(block.text)
        ]


def _stated(section: Section, field: str) -> str:
    """The value of the one "Status: …" line, or of the one short subsection with that name."""
    prose = (block.text for block in section.blocks if block.kind != "code" and not block.boxes)
    values = [value for text in prose for value in _FIELDS[field].findall(text)]
    values += filter(None, (_as_value(child, field) for child in section.children))
    return " ".join(values[0].strip("| ").split()) if len(values) == 1 else ""


def _as_value(section: Section, field: str) -> str:
    if section.children or not re.fullmatch(_NAMES[field], section.label):
        return ""
    texts = [section.name.partition(":")[2], *(block.body for block in section.blocks)]
    value = "; ".join(filter(None, map(str.strip, texts)))
    if len(value) > _LONGEST_STATUS:  # then the section is a memory as well
        return f"{value[:_LONGEST_STATUS]}…"
    return value


def _without(section: Section, fields: list[str]) -> Section:
    blocks, children = section.blocks, section.children
    for field in fields:
        blocks = [
            b if b.kind == "code" else attrs.evolve(b, text=_FIELDS[field].sub("", b.text).strip())
            for b in blocks
        ]
        children = [c for c in children if _as_value(c, field)[-1:] in ("", "…")]
    return Section(None, [b for b in blocks if b.text or b.kind == "too long"], children)


def _decides(section: Section) -> bool:
    labels = [groups.label_of(block.body) for block in section.blocks]
    labels += (path[-1].label for path in section.walk() if 1 < len(path) < 4)
    return any(map(DECISION.fullmatch, labels))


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
        for *_, each in child.walk():
            host.blocks += (attrs.evolve(block, part=part) for block in _as_text(each))


def _as_text(section: Section) -> Iterator[Block]:
    if heading := section.heading:
        yield Block("paragraph", heading.line, f"{'#' * heading.level} {heading.text}")
    yield from section.blocks
