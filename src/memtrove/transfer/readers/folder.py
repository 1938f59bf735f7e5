"""A folder of Markdown notes."""

import functools
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from urllib.parse import unquote

from memtrove.errors import InvalidInput
from memtrove.model.limits import Limits
from memtrove.transfer.readers import markdown
from memtrove.transfer.readers.decoding import is_folder, open_text
from memtrove.transfer.readers.records import Found, Problem, Records
from memtrove.transfer.readers.values import folded

_SUFFIXES = {".md", ".markdown", ".mdc", ".mdx"}
_OTHER_PROGRAMS = {".git", ".hg", ".obsidian", ".trash", ".venv", "node_modules", "site-packages"}
_UNTELLING_NAMES = {"agents", "claude", "claude.local", "index", "memory", "notes", "readme"}
_INDEX_ENTRY = re.compile(r"\[([^\[\]\n]*)\]\(<?([^()<>\n]+)>?\)(.*)")


def read(folder: Path, limits: Limits, types: Collection[str]) -> Iterator[Found | Problem]:
    paths = list(_walk(folder))
    if not paths:
        raise InvalidInput(f"{folder} holds no Markdown notes: to import another file, name it.")
    notes = {os.path.normpath(path) for path in paths if isinstance(path, Path)}
    for path in paths:
        if isinstance(path, Problem):
            yield path
            continue
        try:
            yield from markdown.read(
                path,
                Records(str(path), limits, types),
                untitled="" if folded(path.stem) in _UNTELLING_NAMES else path.stem,
                is_pointer=functools.partial(_is_pointer, path.parent, notes),
            )
        except InvalidInput as error:
            yield Problem(str(path), 1, str(error))


def _walk(root: Path) -> Iterator[Path | Problem]:
    """Yield the notes in a fixed order. No link is followed, so none can loop or lead out."""
    folders = [root]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as listing:
                children = sorted(listing, key=lambda child: child.name)
        except OSError as error:
            yield Problem(str(folder), 1, f"The folder cannot be read: {error.strerror}.")
            continue
        below = []
        for child in children:
            path = folder / child.name
            if child.name in _OTHER_PROGRAMS or child.name.startswith("._"):
                continue
            if child.is_symlink():
                if (_is_note(path) or is_folder(path)) and not _is_read_anyway(path, root):
                    yield Problem(str(path), 1, "Links are not followed: import its target itself.")
            elif child.is_dir():
                below.append(path)
            elif _is_note(path):
                yield path
        folders += reversed(below)


def _is_note(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def _is_read_anyway(link: Path, root: Path) -> bool:
    target = Path(os.path.realpath(link))
    return (
        target.is_relative_to(os.path.realpath(root))
        and _OTHER_PROGRAMS.isdisjoint(target.relative_to(os.path.realpath(root)).parts)
        and ((_is_note(target) and os.access(link, os.F_OK)) or is_folder(target))
    )


def _is_pointer(folder: Path, notes: set[str], bullet: str) -> bool:
    """Is this an index entry that says no more than the top of the note that it links to?"""
    entry = _INDEX_ENTRY.fullmatch(bullet)
    if not entry or (target := os.path.normpath(folder / unquote(entry[2]))) not in notes:
        return False
    try:
        with open_text(Path(target)) as file:
            return _words(f"{entry[1]} {entry[3]}") <= _words(f"{entry[2]} {file.read(4096)}")
    except InvalidInput:
        return False


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", folded(text)))
