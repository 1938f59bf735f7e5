"""The files to read in a folder or a zip archive."""

import contextlib
import os
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import attrs

from memtrove.errors import BackendError, InvalidInput
from memtrove.system import repository
from memtrove.transfer.readers.records import Problem
from memtrove.transfer.readers.source import Source

NOTE = re.compile(r"(?is).*\.(?:md|markdown|mdc|mdx)")
_JSON = re.compile(r"(?is).*\.jsonl?")
CONVERSATIONS = re.compile(r"(?i)conversations(?:[-_]\d+)?\.json")
_CHATS = re.compile(rf"{CONVERSATIONS.pattern}|memories\.json")
INNER_ZIP = re.compile(r"(?i)(?!\._).*conversations.*\.zip")
_OTHER_PROGRAMS = {
    ".git",
    ".hg",
    ".memtrove",
    ".obsidian",
    ".trash",
    ".venv",
    "node_modules",
    "site-packages",
}


def in_archive(whole: Source, stack: contextlib.ExitStack, is_inner: bool = False) -> list[Source]:
    """The files in the zip file that ChatGPT or Claude sent, which may hold further zip files."""
    with whole.failing_clearly():
        archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(whole.file.open("rb"))))
    members = [
        attrs.evolve(
            whole,
            file=zipfile.Path(archive, name),
            name=f"{whole.name}/{name}",
            origin=whole.origin and f"{whole.origin}/{name}",
        )
        for name in sorted(member.filename for member in archive.infolist())
    ]
    if not any(member.flag_bits & 1 for member in archive.infolist()):  # which needs a password
        if chats := [each for each in members if _CHATS.fullmatch(each.file.name)]:
            return chats
        if not is_inner and (inner := [e for e in members if INNER_ZIP.fullmatch(e.file.name)]):
            return [source for each in inner for source in in_archive(each, stack, is_inner=True)]
    raise InvalidInput(
        f"{whole.name} is a zip archive or a workbook without a readable conversations.json: "
        "unpack it, or save the sheet as CSV."
    )


def in_folder(
    whole: Source, root: Path, format: str | None, may_be_empty: bool
) -> tuple[list[Source | Problem], str | None]:
    """An unpacked chat export's files, or else the notes, or else the JSON files.

    The format comes back too, if it was given or is Markdown.
    """
    if format in (None, "beads") and root.resolve().name == ".beads":
        issues = root / "issues.jsonl"  # Beside it are a README and logs.
        origin = os.path.realpath(issues)
        return [Source(issues, str(issues), issues.name, origin, whole.encoding)], "beads"
    is_export = any((root / name).is_file() for name in ("user.json", "users.json"))
    kinds = {
        None: [CONVERSATIONS] * is_export + [NOTE, CONVERSATIONS, INNER_ZIP, _JSON],
        "markdown": [NOTE],
        "chatgpt": [CONVERSATIONS, INNER_ZIP],
        "claude": [CONVERSATIONS],
    }
    for wanted in kinds.get(format, [_JSON]):
        if (paths := list(_walk(whole, root, wanted))) or may_be_empty:
            break
    else:
        raise InvalidInput(
            f"{root} holds no Markdown notes and no JSON export, apart from any that git ignores: "
            "to import another file, name it."
        )
    if wanted is CONVERSATIONS:
        paths = list(_walk(whole, root, _CHATS))
    siblings = frozenset(os.path.normpath(path) for path in paths if isinstance(path, Path))

    def source(path: Path) -> Source:
        label = path.relative_to(root).as_posix()
        return Source(path, str(path), label, os.path.realpath(path), whole.encoding, siblings)

    sources = [source(path) if isinstance(path, Path) else path for path in paths]
    return sources, "markdown" if wanted is NOTE else format


def _walk(whole: Source, root: Path, wanted: re.Pattern[str]) -> Iterator[Path | Problem]:
    """Yield the files in a fixed order. No link is followed, so none can loop or lead out."""
    real = root.resolve()
    top = next(filter(repository.is_root, real.parents), None)
    ignored = _ignored_in(top) if top and not repository.is_root(real) else set()
    folders = [root]
    while folders:
        folder = folders.pop()
        real_folder = real / folder.relative_to(root)
        if repository.is_root(real_folder):
            ignored |= _ignored_in(real_folder)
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
            if real_folder / child.name in ignored:
                whole.ignored.add(real_folder / child.name)
                whole.note("What git ignores was left out: to import such a file, name it.")
            elif child.is_symlink():
                matters = wanted.fullmatch(child.name) or os.path.isdir(path)  # noqa: PTH112
                if matters and not _is_read_anyway(path, root, wanted):
                    yield Problem(str(path), 1, "Links are not followed: import its target itself.")
            elif child.is_dir():
                below.append(path)
            elif wanted.fullmatch(child.name):
                yield path
        folders += reversed(below)


def _ignored_in(top: Path) -> set[Path]:
    """The files and folders that git ignores. What is in such a folder need not be listed."""
    listing = "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    try:
        names = repository.git(top, *listing).split("\0")
    except BackendError as error:
        raise InvalidInput(
            f"git cannot tell which files of {top} it ignores, so import them by name. {error}"
        ) from None
    return {top / name for name in names if name}


def _is_read_anyway(link: Path, root: Path, wanted: re.Pattern[str]) -> bool:
    target = Path(os.path.realpath(link))
    return (
        target.is_relative_to(os.path.realpath(root))
        and _OTHER_PROGRAMS.isdisjoint(target.relative_to(os.path.realpath(root)).parts)
        and os.access(link, os.F_OK)
        and bool(wanted.fullmatch(target.name) or target.is_dir())
    )
