"""One Markdown note as memories: a paragraph, a bullet, a code block or a checklist each."""

import itertools
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, TextIO

import attrs

from memtrove.errors import InvalidInput
from memtrove.model.policies import TASK_TYPES
from memtrove.transfer.readers.decoding import open_text, pieces
from memtrove.transfer.readers.front_matter import Lines, split_front_matter
from memtrove.transfer.readers.markdown_blocks import Block, blocks
from memtrove.transfer.readers.records import Found, Problem, Records, keep
from memtrove.transfer.readers.values import folded, parse_moment, split_names

_MARKER = re.compile(r" *(?:[-*+]|\d+[.)])[ \t]*")
_OBSERVATION = re.compile(r"\[([^\W\d][\w -]{1,60})\][ \t]+(?=\S)")
_RELATION = re.compile(r"(\w[\w -]{0,60}) \[\[([^\[\]\n]+)\]\](.*)")
_TAG = re.compile(r"`[^`\n]*`|(?<!\S)#([^\W\d][\w/-]*)")
_LONGEST_HEADING = 1000  # it is repeated in each memory below it


@attrs.frozen
class _Note:
    """What the front matter says of every memory in a note."""

    title: str
    type: str
    topics: list[str]
    metadata: dict[str, Any]
    occurred_at: datetime | None
    created_at: datetime | None
    is_one_memory: bool


def read(
    path: Path,
    records: Records,
    *,
    untitled: str = "",
    is_pointer: Callable[[str], bool] = lambda _: False,
) -> Iterator[Found | Problem]:
    """Read a note. Its folder may name it if `untitled`, and know a bullet for a mere pointer."""
    longest = records.limits.content
    with open_text(path) as file:
        front_matter, lines = split_front_matter(_lines(file, max(longest, 1 << 16)))
        note = _note(front_matter, records)
        parts = _joined(blocks(lines, longest), note.is_one_memory, longest)
        for block, headings in _under_headings(_or_summary(parts, front_matter)):
            try:
                if block.kind == "too long":
                    raise InvalidInput(
                        f"The block that begins here is over {longest:,} characters long:"
                        " split it, or raise the limits."
                    )
                if block.kind != "item" or not is_pointer(_without_marker(block.text)):
                    fields = _fields(block, headings, note, untitled, records)
                    yield records.found(block.line, fields, created_at=note.created_at)
            except InvalidInput as error:
                yield records.problem(block.line, error)


def _lines(file: TextIO, longest: int) -> Lines:
    """Of a line that is too long, keep just enough to show that it is."""
    previous = 0
    for number, text in pieces(file, longest + 2):
        if number != previous:
            is_cut = len(text) > longest + 1 and not text.endswith("\n")
            yield number, f"{text}…" if is_cut else text.rstrip()
        previous = number


def _note(front_matter: dict[str, Any], records: Records) -> _Note:
    metadata = {name: value for name, value in front_matter.items() if value}

    def text(*names: str) -> str:
        return next((metadata[name] for name in names if isinstance(metadata.get(name), str)), "")

    def moment(*names: str) -> datetime | None:
        try:
            return parse_moment(names[0], text(*names))
        except InvalidInput:
            return None  # whatever was written stays in the metadata

    label = metadata.pop("type") if text("type") else ""
    type_ = records.type_for(label, "note", metadata)
    if type_ in TASK_TYPES:  # a note's checklists are its tasks; its prose is not
        type_ = "note"
        metadata.setdefault("original_type", label)
    return _Note(
        title=text("title", "name").strip(),
        type=type_,
        topics=split_names(metadata.get("tags")) + split_names(metadata.get("topics")),
        metadata=metadata,
        occurred_at=moment("occurred_at", "date"),
        created_at=moment("created_at", "created"),
        is_one_memory=bool(text("name") and text("description")),
    )


def _joined(parts: Iterable[Block], is_one_memory: bool, longest: int) -> Iterator[Block]:
    """Join the blocks that would mislead alone, as far as the content limit allows."""
    group: list[Block] = []
    size = 0
    for block in parts:
        gap = block.line - group[-1].last_line if group else 0
        size += len(block.text) + min(gap, 2)
        if group and (size > longest or not _belongs(block, group, is_one_memory)):
            yield _merged(group)
            group, size = [], len(block.text)
        group.append(block)
    if group:
        yield _merged(group)


def _belongs(block: Block, group: list[Block], is_one_memory: bool) -> bool:
    first, last = group[0], group[-1]
    if {block.kind, last.kind} & {"heading", "too long"}:
        return False
    if block.boxes and last.boxes:
        return _is_step(block) and _is_step(last)
    if last.boxes or _is_statement(block) or _is_statement(last):
        return False
    # "Never do these:" changes the meaning of the list or the code that follows it.
    if first.kind == "paragraph" and first.text.rstrip("*_").endswith(":"):
        if last is first:
            return block.kind != "paragraph"
        if last.kind == block.kind == "item":
            return not block.boxes
    return is_one_memory and not block.boxes


def _is_step(block: Block) -> bool:
    return _without_marker(block.text).startswith(("[ ]", "[x]", "[X]"))


def _is_statement(block: Block) -> bool:
    return block.kind == "item" and bool(_OBSERVATION.match(_without_marker(block.text)))


def _merged(group: list[Block]) -> Block:
    if len(group) == 1:
        return group[0]
    texts = [group[0].text]
    for above, block in itertools.pairwise(group):
        texts += ["\n" * min(block.line - above.last_line, 2), block.text]
    boxes = tuple(box for block in group for box in block.boxes)
    return Block("paragraph", group[0].line, "".join(texts), boxes=boxes)


def _or_summary(parts: Iterator[Block], front_matter: dict[str, Any]) -> Iterator[Block]:
    """A note that is all front matter still says something."""
    if first := next(parts, None):
        yield first
        yield from parts
    elif front_matter:
        every_field = "\n".join(f"{name}: {value}" for name, value in front_matter.items())
        yield Block("verbatim", 1, str(front_matter.get("description") or every_field))


def _under_headings(parts: Iterable[Block]) -> Iterator[tuple[Block, list[Block]]]:
    """Pair each block with the headings above it. A heading over nothing is itself a block."""
    headings: list[Block] = []
    bare = None
    for block in parts:
        if block.kind == "heading":
            if bare and block.level <= bare.level:
                yield bare, headings[:-1]
            headings = [heading for heading in headings if heading.level < block.level]
        bare = None
        if block.kind == "heading" and len(block.text) <= _LONGEST_HEADING:
            headings, bare = [*headings, block], block
        else:
            yield block, headings
    if bare:
        yield bare, headings[:-1]


def _fields(
    block: Block, headings: list[Block], note: _Note, untitled: str, records: Records
) -> dict[str, Any]:
    names = [heading.text for heading in headings]
    title = note.title or (names[0] if headings and headings[0].level == 1 else untitled)
    section = names[-1] if names else title
    content, type_, metadata = block.text, note.type, dict(note.metadata)
    topics = [title, *note.topics, *(name.replace("`", "").replace("**", "") for name in names)]
    if block.boxes:
        type_ = "task_done" if all(block.boxes) else "task"
        if section and len(section) + 2 + len(content) <= records.limits.content:
            content = f"{section}\n\n{content}"
    elif block.kind == "item":
        content = _without_marker(content)
        if match := _OBSERVATION.match(content):
            content = content[match.end() :]
            if "original_type" in metadata:
                keep(metadata, "note_type", metadata.pop("original_type"))
            type_ = records.type_for(match[1], "note", metadata)
            topics += [match[1]] if "original_type" in metadata else []
        elif (match := _RELATION.fullmatch(content)) and title:
            verb, target, remark = match.groups()
            if re.fullmatch(r"[a-z]+(_[a-z]+)+", verb) or folded(section) == "relations":
                content, type_ = f"{title} {verb.replace('_', ' ')} {target}{remark}", "fact"
                topics.append(target)
                keep(metadata, "relation", verb)
    if block.kind == "item" and "```" not in content:
        topics += _TAG.findall(content)
    return {
        "content": content,
        "type": type_,
        "topics": topics,
        "occurred_at": note.occurred_at,
        "metadata": metadata,
    }


def _without_marker(item: str) -> str:
    marker = _MARKER.match(item)
    first, _, rest = item[marker.end() if marker else 0 :].partition("\n")
    return f"{first}\n{textwrap.dedent(rest)}".strip()
