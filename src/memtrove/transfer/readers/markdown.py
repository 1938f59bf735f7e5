"""One Markdown note as memories, each of which makes sense alone and knows where it stood.

A memory's `occurred_at` is the first of these: a date that begins its line; one in a heading above
it, or in a `Date:` line; the front matter's `date`; a date in the title or in the file's name; the
front matter's `created`.

Tags, comments, images, embeds, queries, tables of contents, empty boxes, labels without values and
placeholders make no memory alone. A heading over nothing does only if it reads like a statement.
Front matter alone is one memory, and with `name` and `description` it keeps each section's prose
together. An index entry that links to a note is left out if that note already says as much.
"""

import os
import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import unquote

import attrs

from memtrove.errors import InvalidInput
from memtrove.model import places, times
from memtrove.model.policies import TASK_TYPES
from memtrove.transfer.readers import dates, front_matter
from memtrove.transfer.readers import markdown_kinds as kinds
from memtrove.transfer.readers import markdown_rules as rules
from memtrove.transfer.readers.markdown_blocks import WORD, Block, blocks, is_unfilled
from memtrove.transfer.readers.markdown_groups import OBSERVATION, grouped, leads_in
from memtrove.transfer.readers.markdown_sections import Section, day_of, outline
from memtrove.transfer.readers.records import Found, Problem, Records, keep
from memtrove.transfer.readers.source import Source
from memtrove.transfer.readers.values import composed, folded, identifier, split_names, words

_RELATION = re.compile(r'"?(\w[\w -]{0,60}?)"?(?::{1,2} ?| )\[\[([^\[\]\n]+)\]\](.*)')
_TAG = re.compile(r"`[^`\n]*`|(?<!\S)#([^\W\d][\w/-]*)")
_ONLY_TAGS = re.compile(r"(?i)(?:tags?::? *)?(?:#[^\W\d][\w/-]*[\s,]*)+")
_DATED_LINE = re.compile(r"[-+\[*( ]*(\d{4}-\d\d-\d\d)\b")
_INDEX_ENTRY = re.compile(r"\[([^\[\]\n]*)\]\(<?([^()<>\n]+)>?\)(.*)")
_NO_STATEMENT = re.compile(r"(?i)(?:what|how|why|who|where|when|things|notes)\b.*|.*[?:]")
_ORDER = re.compile(r"(?i)\W*(?:always|never|do not|don't|avoid|prefer|use(?! cases?\b)) \S")
_UNTELLING_NAMES = {"agents", "claude", "claude.local", "index", "memory", "notes", "readme"}
_UNTELLING_FIELDS = {"title", "name", "type", "tags", "topics", "layout", "permalink", "metadata"}
_LONGEST_ABOUT = 200


def read(records: Records) -> Iterator[Found | Problem]:
    source, longest = records.source, records.limits.content
    with source.text() as file:
        written, text = front_matter.split("".join(f"{line.rstrip()}\n" for line in file))
    fields, parts = front_matter.tidy(written), list(blocks(text, longest))
    if kinds.is_template(source, written, parts, text):
        source.note("It was taken for a template, and not imported.")
        return
    tags = dict.fromkeys(b for b in parts if b.kind == "paragraph" and _ONLY_TAGS.fullmatch(b.text))
    note = _Note(fields, [tag for block in tags for tag in _TAG.findall(block.text)], records)
    root = outline((block for block in parts if block not in tags), note.status)
    memories = _memories([root], note, records)
    # Headings and prompts alone are an outline that waits to be filled, unless they are orders.
    if not any(_is_filled(block) for block, _ in memories):
        memories = []
    if not memories and not front_matter.PLACEHOLDER.search(f"{written} {text}"):
        memories = [(block, [root]) for block in _summary(fields, parts, text)]
    if not (memories or source.siblings):
        source.note("It holds only markup, or a template that is not filled in.")
    for block, path in memories:
        try:
            if block.kind == "too long":
                raise InvalidInput(
                    f"The block that begins here is over {longest:,} characters long:"
                    " split it, or raise the limits."
                )
            if not _is_pointer(block, source):
                fields = _fields(block, path, note, records)
                yield records.found(block.line, fields, created_at=note.created_at)
        except InvalidInput as error:
            yield records.problem(block.line, error)


class _Note:
    """What the front matter and the lines of tags say of every memory in a note."""

    def __init__(self, fields: dict[str, Any], tags: list[str], records: Records) -> None:
        nested = fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}
        known = {identifier(name): value for name, value in [*nested.items(), *fields.items()]}

        def text(*names: str) -> str:
            return next((known[name] for name in names if isinstance(known.get(name), str)), "")

        def moment(*names: str) -> datetime | None:
            try:
                return records.moment(names[0], text(*names)) if text(*names) else None
            except InvalidInput as error:  # what was written stays in the metadata
                records.source.note(f"The front matter's {error}")
                return None

        label = text("type")
        self.metadata = {n: v for n, v in fields.items() if not label or n.lower() != "type"}
        self.type = records.type_for(label, "note", self.metadata)
        if self.type in TASK_TYPES:  # a note's checklists are its tasks; its prose is not
            self.type = "note"
            self.metadata.setdefault("original_type", label)
        values = (front_matter.as_text(v) for n, v in known.items() if n not in _UNTELLING_FIELDS)
        telling = (each for each in values if re.search(r"[^\W\d]{2}", each) and "://" not in each)
        self.about = ", ".join(telling)[:_LONGEST_ABOUT]
        self.title = text("title", "name").strip()
        self.topics = [*split_names(known.get("tags")), *split_names(known.get("topics")), *tags]
        self.status = text("status")
        self.occurred_at = moment("occurred_at", "date")
        self.created_at = moment("created_at", "created", "date_created")
        self.is_one_memory = bool(text("name") and text("description"))
        self.always_applies = rules.always_applies(records.source, fields)


def _memories(
    path: list[Section], note: _Note, records: Records
) -> list[tuple[Block, list[Section]]]:
    """Each block in the last section of *path* that is a memory, with the sections above it."""
    section, own = path[-1], list(path[-1].blocks)
    below = [_memories([*path, child], note, records) for child in section.children]
    if any(below) and own and own[-1].kind == "paragraph" and leads_in(own[-1]):
        names = "".join(f"\n- {child.name}" for child in section.children if child.name)
        if len(own[-1].text + names) <= records.limits.content:
            own[-1] = attrs.evolve(own[-1], text=own[-1].text + names)
    is_entry = kinds.is_decision_entry(records.source, note.title, path)
    whole = is_entry or note.is_one_memory or any(each.is_decision for each in path)
    found = [(block, path) for block in grouped(own, records.limits.content, whole=whole)]
    found += (memory for memories in below for memory in memories)
    if not found and section.heading and _is_statement(section.name):
        return [(section.heading, path[:-1])]
    return found


def _is_filled(block: Block) -> bool:
    if block.kind == "heading":
        return bool(_ORDER.match(block.text)) or block.text.endswith((".", "!", "。"))
    return not (block.text and is_unfilled(block.text)) or bool(_ORDER.match(block.body))


def _is_statement(heading: str) -> bool:
    """Over nothing, "Lock the gate" still says something, while "Open Questions" does not."""
    parts = WORD.findall(heading)
    if len(parts) > 2 and heading.endswith(tuple(".!?:。！？：")):
        return True
    is_title = all(word.istitle() for word in parts if len(word) > 3) and heading != heading.upper()
    is_long = len(parts) > 2 and not is_title
    return bool(is_long or _ORDER.match(heading)) and not _NO_STATEMENT.fullmatch(heading)


def _summary(fields: dict[str, Any], parts: list[Block], text: str) -> Iterator[Block]:
    """A note that is all front matter, or one line, still says something."""
    if fields:
        lines = (f"{name}: {front_matter.as_text(value)}" for name, value in fields.items())
        described = fields.get("description", "\n".join(lines))
        yield Block("paragraph", 1, front_matter.as_text(described))
    elif parts and "\n" not in text.strip() and _is_statement(parts[0].text):
        yield parts[0]


def _fields(block: Block, path: Sequence[Section], note: _Note, records: Records) -> dict[str, Any]:
    source = records.source
    names = [section.name for section in path if section.name]
    has_title = len(path) > 1 and path[1].level == 1
    stem = PurePath(source.label).stem
    untitled = stem if source.siblings and folded(stem) not in _UNTELLING_NAMES else ""
    title = note.title or (path[1].name if has_title else untitled)
    author = next((section.author for section in reversed(path) if section.author), None)
    fields: dict[str, Any] = {
        "author": author,
        "content": block.text,
        "type": note.type,
        "topics": [title, *note.topics, *names],
        "metadata": dict(note.metadata),
        "occurred_at": _when(block, path, note, source),
    }
    headings = list(dict.fromkeys(filter(None, [note.title, *names])))
    status = next((section.status for section in reversed(path) if section.status), "")
    lead = ""
    if block.boxes:
        if all(block.boxes) or not kinds.is_rule(source, path):
            fields["type"] = "task_done" if all(block.boxes) else "task"
        lead = names[-1] if names else title
    elif block.kind == "item":
        headings += _read_bullet(block.body, fields, title or stem, path[-1].label, records)
    if any(section.is_decision for section in path) and not block.boxes:
        when = fields["occurred_at"] or note.created_at
        lead = status and f"Status: {status}" + (f"\nDate: {when.date()}" if when else "")
    if fields["type"] == "note" and kinds.is_decision(block, source, note.title, path):
        fields["type"] = "decision"
    if fields["type"] == "note" and note.always_applies and rules.is_directive(block, path, source):
        fields["type"] = "directive"
    if lead and len(lead) + 2 + len(fields["content"]) <= records.limits.content:
        fields["content"] = f"{lead}\n\n{fields['content']}"
    about = ", ".join(filter(None, [note.about, author]))
    place = {"file": source.label, "status": status, "about": about}
    fields["metadata"][places.KEY] = {
        **{name: composed(value) for name, value in place.items() if value},
        "headings": list(map(composed, headings)),
    }
    return fields


def _when(block: Block, path: Sequence[Section], note: _Note, source: Source) -> datetime | None:
    """The nearest date counts, but the front matter's comes before one in a title."""
    own = _DATED_LINE.match(block.body)
    days = [(section.day, section.level > 1) for section in path[::-1]]
    candidates: list[date | None] = [
        dates.find(own[1]) if own else None,
        day_of(block.text) if block.kind == "item" else None,
        *(day for day, is_below_title in days if is_below_title),
        note.occurred_at,
        *(day for day, _ in days),
        dates.find(note.title),
        dates.find(PurePath(source.label).stem) or dates.find(source.label),
    ]
    when = next(filter(None, candidates), None)
    return when if when is None or isinstance(when, datetime) else times.day(when)


def _read_bullet(
    text: str, fields: dict[str, Any], title: str, section: str, records: Records
) -> list[str]:
    """Fill in *fields* from a bullet. Returns its category, which is like one more heading."""
    metadata, categories = fields["metadata"], []
    if match := OBSERVATION.match(text):
        text = text[match.end() :]
        if "original_type" in metadata:
            keep(metadata, "note_type", metadata.pop("original_type"))
        fields["type"] = records.type_for(match[1], "note", metadata)
        categories = [match[1]] if "original_type" in metadata else []
    elif (match := _RELATION.fullmatch(text)) and title:
        verb, target, remark = match.groups()
        if re.fullmatch(r"[a-z]+([_-][a-z]+)+", verb) or section == "relations":
            target = target.rpartition("|")[2]
            text = f"{title} {re.sub('[_-]', ' ', verb)} {target}{front_matter.tidy(remark)}"
            fields["type"] = "fact"
            fields["topics"].append(target)
            keep(metadata, "relation", verb)
    fields["content"] = text
    fields["topics"] += categories + ([] if "```" in text else _TAG.findall(text))
    return [category.replace("_", " ") for category in categories]


def _is_pointer(block: Block, source: Source) -> bool:
    """Is this an index entry that says no more than the top of the note that it links to?"""
    if block.kind != "item" or not (entry := _INDEX_ENTRY.fullmatch(block.body)):
        return False
    target = os.path.normpath(Path(source.name).parent / unquote(entry[2]))
    if target not in source.siblings:
        return False
    try:
        with Source(Path(target), target, encoding=source.encoding).text() as file:
            return words(f"{entry[1]} {entry[3]}") <= words(f"{entry[2]} {file.read(4096)}")
    except InvalidInput:
        return False
