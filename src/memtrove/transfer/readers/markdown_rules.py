"""Which parts of a coding agent's instruction file are rules for every session."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

from memtrove.system import repository
from memtrove.transfer.readers.markdown_blocks import Block
from memtrove.transfer.readers.markdown_kinds import TO_DO, is_preface
from memtrove.transfer.readers.markdown_sections import Section
from memtrove.transfer.readers.source import Source

_INSTRUCTIONS = re.compile(
    r"(?:CLAUDE|AGENTS|GEMINI)(?:\.local|\.override)?\.(?i:md)|copilot-instructions\.md|\.cursorrules"
)
_RULES = re.compile(r"\b(?:rules?|conventions?|guidelines?|instructions?|constraints?|style)\b")
_DESCRIPTION = re.compile(
    r"\b(?:about|architecture|background|changelog|components|context|dependencies|description"
    r"|directories|features|glossary|history|introduction|layout|links|modules|overview|purpose"
    r"|references|resources|stack|status|structure|summary|technologies|(?:key|important) files"
    r"|what (?:this|it) is|what is)\b"
)
_ORDER = re.compile(
    r"(?im)\b(?:must|should|always|never|do not|don['’]t)\b|(?:^|[.:;,] )[^\w`]*"
    r"(?:add|ask|avoid|ensure|follow|keep|make sure|prefer|put|read|run|update|use|write) \S"
)


def always_applies(source: Source, fields: dict[str, Any]) -> bool:
    """A Cursor rule says so. An instruction file does, unless it is for one subfolder alone."""
    path = Path(source.name).absolute()
    if not _INSTRUCTIONS.fullmatch(path.name):
        return str(fields.get("alwaysApply")).lower() == "true"
    top = next(filter(repository.is_root, path.parents), None)
    folders = (path.relative_to(top) if top else PurePath(source.label)).parts[:-1]
    return not folders or folders[0].startswith(".")


def is_directive(block: Block, path: Sequence[Section], source: Source) -> bool:
    """In a file that always applies, all is but what only describes the project or lists work."""
    if any(TO_DO.fullmatch(section.label) for section in path):
        return False
    if source.name.lower().endswith(".mdc") or _ORDER.search(block.text):
        return True
    for section in reversed(path):
        if _RULES.search(section.label):
            return True
        if _DESCRIPTION.search(section.label):
            return False
    return not is_preface(block, path)
