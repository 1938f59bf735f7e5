"""Notes and sections that are read in a way of their own: templates, rules and decisions."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any

from memtrove.transfer.readers.front_matter import PLACEHOLDER
from memtrove.transfer.readers.markdown_blocks import Block, is_unfilled
from memtrove.transfer.readers.markdown_groups import label_of
from memtrove.transfer.readers.markdown_sections import DECISION, Section
from memtrove.transfer.readers.source import Source
from memtrove.transfer.readers.values import folded

_BLANK_TITLE = re.compile(r"\[[^\[\]]*\]|\{.*\}|<.*>")
_TEMPLATES = re.compile(r"(?i)[\W\d_]*(?:templates?|templater|vorlagen|modèles|plantillas|шаблоны)")
_TEMPLATE_SETTINGS = {
    "templates.json": "folder",
    "daily-notes.json": "template",
    "plugins/templater-obsidian/data.json": "templates_folder",
}
_CODE = re.compile(r"(?s)```.*?```|`[^`\n]*`")
_EMPTY_ITEM = re.compile(r"(?m)^ *(?:[-*+]|\d+[.)])(?: \[ \])?$")
_RULES_FILE = re.compile(
    r"(?is).*/(?:(?:claude|agents?|gemini|qwen|skill|conventions|contributing|rules)(?:\.\w+)?\.md"
    r"|[^/]*(?:\.mdc|[-.]instructions\.md)|\.\w+rules(?:/.*)?|\.\w+/(?:rules|steering)/.*)"
)
TO_DO = re.compile(
    r"(?:(?:open|current|active|pending|remaining|known) )?(?:to[- ]?dos?|tasks|work|issues|bugs)"
    r"(?: list)?|task list|backlog|roadmap|next steps|(?:work )?in progress|action items"
)
_DECISIONS = re.compile(
    r"(?!open|pending|making|how|about)(?:\w+ ){0,2}(?:decisions|decision ?(?:log|records))"
    r"(?: made| log| taken)?|adrs|entscheidungen|décisions|decisiones|решения"
)
_UNDECIDED = re.compile(
    r"(?:open|pending|rejected)(?: \w+)?|undecided|questions|template|format|how to .*|about.*"
    r"|context|background|consequences|(?:alternatives|options)(?: considered)?|references|to-?do"
)


def is_template(source: Source, fields: dict[str, Any], parts: list[Block], text: str) -> bool:
    """A template's prose only tells its user what to write.

    A folder called "templates" may hold real notes, so outside a vault its name is not enough.
    """
    title = next((block.text for block in parts if block.kind == "heading"), "")
    if "template" in source.label.lower() and _BLANK_TITLE.fullmatch(title):
        return True
    if not source.siblings:
        return False
    path = Path(source.name).absolute()
    inside = path.parents[: source.label.count("/")]
    vault = next((each for each in path.parents if (each / ".obsidian").is_dir()), None)
    if vault and not {path, path.with_suffix(""), *inside}.isdisjoint(_templates_of(vault)):
        return True
    if not any(_TEMPLATES.fullmatch(folder.name) for folder in inside):
        return False
    prose, bodies = _CODE.sub("", text), [each.text for each in parts if each.kind != "heading"]
    has_gaps = PLACEHOLDER.search(f"{fields} {prose}") or _EMPTY_ITEM.search(prose)
    return bool(vault or has_gaps or "" in fields.values() or all(map(is_unfilled, bodies)))


def _templates_of(vault: Path) -> Iterator[Path]:
    for file, setting in _TEMPLATE_SETTINGS.items():
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            if name := json.loads((vault / ".obsidian" / file).read_bytes())[setting].strip("/"):
                yield vault / name


def is_rule(source: Source, path: Sequence[Section]) -> bool:
    """Whether a checklist here holds for every change, and so is never done."""
    in_rules = _RULES_FILE.fullmatch(Path(source.name).absolute().as_posix())
    return bool(in_rules) and not any(TO_DO.fullmatch(section.label) for section in path)


def is_decision(block: Block, source: Source, title: str, path: Sequence[Section]) -> bool:
    """In a record with sections, only the one that is called so. In a list, each entry."""
    section = path[-1]
    if block.boxes or DECISION.fullmatch(section.label):
        return not block.boxes
    if any(each.is_decision for each in path):
        if any(DECISION.fullmatch(label_of(line)) for line in block.text.split("\n")):
            return True
        if not section.is_decision or any(DECISION.fullmatch(c.label) for c in section.children):
            return False
    return not is_preface(block, path) and _lists_decisions(source, title, path)


def is_preface(block: Block, path: Sequence[Section]) -> bool:
    """Whether it is prose that introduces a file's, or a list's, entries."""
    is_prose = block.kind != "item" and not re.search(r"(?m)^(?:[-*+]|\d+[.)]) ", block.text)
    return is_prose and _is_top_of_list(path) and path[-1].has_entries


def is_decision_entry(source: Source, title: str, path: Sequence[Section]) -> bool:
    """Whether the section is one decision of a list, with its reasons, and no group of several."""
    is_prose = any(each.kind == "paragraph" or label_of(each.body) for each in path[-1].blocks[:1])
    return is_prose and not _is_top_of_list(path) and _lists_decisions(source, title, path)


def _is_top_of_list(path: Sequence[Section]) -> bool:
    is_title = len(path) == 2 and len(path[0].children) == 1 and path[1].level == 1
    return len(path) == 1 or is_title or bool(_DECISIONS.fullmatch(path[-1].label))


def _lists_decisions(source: Source, title: str, path: Sequence[Section]) -> bool:
    """Whether the last section of *path* is in a file or a section of decisions."""
    names = [PurePath(source.label).stem, title, *(section.label for section in path)]
    for name in reversed(names):
        name = " ".join(re.findall(r"[^\W\d_]+", folded(name)))
        if _UNDECIDED.fullmatch(name):
            return False
        if _DECISIONS.fullmatch(name):
            return True
    return False
