"""The instruction files that a client reads by itself, whose rules a hook need not give again."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from memtrove.clients import catalogue
from memtrove.model.memory import Memory
from memtrove.model.unicode import normalized
from memtrove.system import repository

_IN_REPOSITORY = {
    "claude": ["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"],
    "codex": ["AGENTS.override.md|AGENTS.md"],
    "cursor": ["AGENTS.md", ".cursorrules"],
    "gemini": ["GEMINI.md"],
    "opencode": ["AGENTS.md|CLAUDE.md"],
    "vscode": ["AGENTS.md", ".github/copilot-instructions.md"],
}
"""Of names with a bar between them, the first that exists is read.

Claude Code reads AGENTS.md only in some sessions, and a rule given twice beats one never given.
"""
_FOR_USER = {
    "claude": catalogue.in_claude("CLAUDE.md"),
    "codex": catalogue.in_codex("AGENTS.md"),
    "gemini": catalogue.in_gemini(".gemini/GEMINI.md"),
}
_MOST_BYTES = {"codex": 32 * 1024}
_MOST_BYTES_OTHERWISE = 256 * 1024
_MOST_FILES = 200
_INCLUDED = re.compile(r"(?s)```.*?```|`[^`\n]*`|(?<!\S)@(\S+\.md)\b")
_ALWAYS = re.compile(r"(?m)^alwaysApply: *true\s*$")
_MARKUP = re.compile(r"^[\s>#]*(?:(?:[-*+]|\d+[.)])\s)?|[*_`\s]")


def known_to(client: str | None, directives: Iterable[Memory], folder: Path | None) -> list[str]:
    """The ids of the *directives* that stand, line for line, in the files *client* reads."""
    if client not in _IN_REPOSITORY or folder is None:
        return []
    is_editor = client in ("cursor", "vscode")  # It does not look above its workspace.
    texts = _texts(client, folder if is_editor else repository.root_of(folder) or folder)
    if not (written := {line for text in texts for line in _lines(text)}):
        return []
    return [each.id for each in directives if written.issuperset(_lines(each.content) or [""])]


def _texts(client: str, root: Path) -> Iterator[str]:
    choices = ([root / name for name in names.split("|")] for names in _IN_REPOSITORY[client])
    paths = [next(filter(os.path.isfile, each), each[0]) for each in choices]
    if client in _FOR_USER:
        paths.append(_FOR_USER[client]())
    if client == "cursor":
        paths += sorted((root / ".cursor/rules").rglob("*.mdc"))[:_MOST_FILES]
    for path in paths:
        if not (os.path.isfile(path) and os.access(path, os.R_OK)):  # noqa: PTH113 (never raises)
            continue
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES.get(client, _MOST_BYTES_OTHERWISE))
        text = data.decode("utf-8-sig", "replace")
        if path.suffix != ".mdc" or _ALWAYS.search(text):
            yield text
        if client in ("claude", "gemini") and len(paths) < _MOST_FILES:
            names = filter(None, _INCLUDED.findall(text))
            included = {Path(os.path.normpath(path.parent / name)) for name in names}
            paths += sorted(included.difference(paths))


def _lines(text: str) -> list[str]:
    lines = normalized("NFC", text).splitlines()
    return list(filter(None, (_MARKUP.sub("", line) for line in lines)))
