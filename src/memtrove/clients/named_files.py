"""The files and folders that a memory names, and what git says has become of them since."""

import contextlib
import functools
import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from memtrove.errors import BackendError
from memtrove.model.memory import Memory, happened
from memtrove.system import repository
from memtrove.text.patterns import lazy

_WORD = lazy(r"(?:\b[A-Za-z]:(?=[/\\]))?[\w.@+~/\\-]+(?:(?<=/)[\[(]\w+[])]/[\w.@+~/\\-]*)*")
_QUOTED = lazy(r"[`\"]([^`\"\n]{1,200}[./]\w{0,12})[`\"]")
_PATH = lazy(r"\w/|\.[A-Za-z]\w{0,11}$|^[A-Z][a-z]+file$")
_RENAME = lazy(r"R\d+\0([^\0]+)\0([^\0]+)\0")
_MOST_NAMES = 8
_MOST_SECONDS = 1.5
_LOOK_BACK_SECONDS = 90 * 86_400
"""A file's removal may have been committed on another branch well before it arrived."""
_MUCH = 0.5


def names(memory: Memory, root: Path) -> list[str]:
    """What looks like a path in the memory, from *root* or from a folder below it."""
    text = "\n".join([memory.content, *memory.topics])
    found = []
    for word in (*_WORD.findall(text), *_QUOTED.findall(text)):
        name = word.replace("\\", "/").rstrip(".").removeprefix(f"{root.as_posix()}/")
        name = name.removeprefix("./").removeprefix("@")
        is_outside = re.search(r"^[/~]|^\w:|//|(^|/)\.\.?(/|$)", name)
        if _PATH.search(name) and not is_outside:
            found.append(name.rstrip("/"))
    return list(dict.fromkeys(found))


def means(name: str, path: str) -> bool:
    return f"/{path}".endswith(f"/{name}")


def former_names(root: Path, path: str) -> list[str]:
    """What the file was called in the last months, as far as git can tell quickly."""
    renames = "--diff-filter=R", "--name-status", "-z", "-M"
    since = f"--max-age={time.time() - _LOOK_BACK_SECONDS:.0f}"
    git = functools.partial(repository.git, root, "--no-optional-locks", seconds=_MOST_SECONDS / 3)
    found: list[str] = []
    with contextlib.suppress(BackendError):
        pending = _RENAME.findall(git("diff", *renames, "HEAD", "--"))
        found += (old for old, new in pending if new == path)
        committed = f":(literal){found[0] if found else path}"
        log = git("log", "--follow", "--format=", since, *renames, "--", committed)
        found += (old for old, _ in _RENAME.findall(log))
    return [name for name in found if not os.path.lexists(root / name)]


class Changes:
    """Looks up one working tree. It gives up on what git cannot tell quickly."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._notes: dict[str, list[str]] = {}
        self._deadline = 0.0
        self._renames = functools.cache(self._find_renames)

    def notes(self, memories: Iterable[Memory]) -> dict[str, list[str]]:
        """By id, a remark for each of a memory's files that is gone, renamed or much changed."""
        new = [memory for memory in memories if memory.id not in self._notes]
        self._notes |= {memory.id: [] for memory in new}
        named = [(m, name) for m in new for name in names(m, self._root)[:_MOST_NAMES]]
        named = [(m, name) for m, name in named if not _is_older(self._root / name, _written(m))]
        self._deadline = self._deadline or time.monotonic() + _MOST_SECONDS
        if named:
            with contextlib.suppress(BackendError):  # such as a repository without a commit
                for memory, note in self._look_up(named):
                    self._notes[memory.id].append(note)
        return self._notes

    def _look_up(self, named: list[tuple[Memory, str]]) -> Iterator[tuple[Memory, str]]:
        listed = self._git("ls-files", "-z", "--", *_patterns(name for _, name in named))
        tracked = [
            path for path in listed.split("\0") if path and os.path.lexists(self._root / path)
        ]
        missing = []
        for memory, name in named:
            if files := _below(name, tracked):
                if self._is_much_changed(name, files, _written(memory)):
                    yield memory, f"{name} has changed much since"
            elif not os.path.lexists(self._root / name):
                missing.append((memory, name))
        if not missing:
            return
        since = max(min(_written(memory) for memory, _ in missing) - _LOOK_BACK_SECONDS, 1)
        only = "--no-renames", "--diff-filter=D", "--name-only", "-z"
        patterns = _patterns(name for _, name in missing)
        log = self._git("log", f"--max-age={since:.0f}", "--format=%x01%H^", *only, "--", *patterns)
        removals = [f"HEAD\0{self._git('diff', *only, 'HEAD', '--', *patterns)}", *log.split("\1")]
        for memory, name in missing:
            for before, *paths in (re.split("\0\n?", each) for each in removals):
                if _below(name, paths):
                    yield memory, self._fate(name, before)
                    break

    def _is_much_changed(self, name: str, files: list[str], since: float) -> bool:
        """Whether half of its lines are new, or half of those that it had are gone."""
        if all(_is_older(self._root / path, since) for path in files):
            return False
        if sum(means(name, path) for path in files) > 1:  # It does not say which one.
            return False
        only = "HEAD", "--", *(files if means(name, files[0]) else _patterns([name]))
        commits = self._git("rev-list", "-1", f"--min-age={int(since) - 1}", *only).split()
        # What was first committed after the memory may well have been written before it.
        commits = commits or self._git("rev-list", *only).split()[-1:]
        if not commits:
            return False
        counts = re.findall(
            r"(?m)^(\d+)\t(\d+)\t", self._git("diff", "--numstat", "-w", commits[0], *only[1:])
        )
        added, removed = (sum(int(each[side]) for each in counts) for side in (0, 1))
        if not (added or removed):
            return False
        sizes = self._git("grep", "-Ihc", "", commits[0], *only[1:])
        before = sum(map(int, sizes.split()))
        return removed >= _MUCH * before or added > before

    def _fate(self, name: str, before: str) -> str:
        moved = self._renames(before)
        targets = set()
        for old in _below(name, list(moved)):
            rest = "" if means(name, old) else "/" + f"/{old}".partition(f"/{name}/")[2]
            targets.add(moved[old].removesuffix(rest))
        return f"{name} was renamed to {targets.pop()}" if len(targets) == 1 else f"{name} is gone"

    def _find_renames(self, before: str) -> dict[str, str]:
        fields = self._git("diff", "-M", "--diff-filter=R", "--name-status", "-z", before, "--")
        return dict(_RENAME.findall(fields))

    def _git(self, *arguments: str) -> str:
        seconds = self._deadline - time.monotonic()
        return repository.git(self._root, "--no-optional-locks", *arguments, seconds=seconds)


def _is_older(file: Path, than: float) -> bool:
    return os.path.isfile(file) and file.stat().st_mtime <= than  # noqa: PTH113 (it never raises)


def _written(memory: Memory) -> float:
    return (happened(memory) if memory.type == "message" else memory.confirmed_at).timestamp()


def _patterns(names: Iterable[str]) -> list[str]:
    escaped = (re.sub(r"([*?[\]])", r"\\\1", name) for name in dict.fromkeys(names))
    return [f":(glob)**/{name}{below}" for name in escaped for below in ("", "/**")]


def _below(name: str, paths: list[str]) -> list[str]:
    """The *paths* that *name* stands for. One from the root leaves no doubt."""
    exact = [path for path in paths if f"{path}/".startswith(f"{name}/")]
    return exact or [path for path in paths if f"/{name}/" in f"/{path}/"]
