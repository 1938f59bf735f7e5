"""Which project a folder belongs to.

A project is named once, after the repository's remote or its path. A mark in the `.git` folder
then carries the name through moves and changes of remote. The user's register lets a new clone
find the project, and keeps a name from being given to a second repository. On another machine, a
clone goes by its remote alone.

Every hook imports this, and named tuples are quicker to define than attrs classes.
"""

import contextlib
import hashlib
import itertools
import json
import os
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from filelock import FileLock

from memtrove.clients import remotes, state
from memtrove.errors import BackendError
from memtrove.system import repository

T = TypeVar("T")

NOWHERE = "default"
"""The project of a client that has no folder open."""

_MARK = "memtrove.json"
_LONGEST_NAME = 200
"""This leaves room for a digest, and for the names of projects below it."""
_LOCK_SECONDS = 5


class _Mark(NamedTuple):
    """A checkout's project, and the name and `.git` folder that it had when it was last seen."""

    project: str
    name: str
    folder: str


class _Checkout(NamedTuple):
    """A working tree. The worktrees of one repository count as one checkout."""

    root: Path
    folder: Path
    """The `.git` folder that they have in common."""
    url: str
    upstream: str

    @classmethod
    def at(cls, root: Path) -> Self:
        try:
            listed = repository.git(root, "remote", "--verbose")
        except BackendError as error:
            raise BackendError(
                f"The project of {root} comes from git, unless you name one. {error}"
            ) from error
        urls = dict(re.findall(r"^(.+?)\t(.+) \(fetch\)", listed, re.MULTILINE))
        url = urls.get("origin") or next(iter(urls.values()), "")
        return cls(root, repository.common_folder(root), url, urls.get("upstream", ""))

    @property
    def source(self) -> Path | None:
        """The `.git` folder of a remote on this machine."""
        path = Path(self.url.removeprefix("file://"))
        if not path.is_absolute():
            return None
        return (path / ".git" if (path / ".git").is_dir() else path).resolve()

    @property
    def name(self) -> str:
        return _fitted(remotes.name_of(self.url) or _local_name(self.source or self.folder))

    @property
    def names(self) -> list[str]:
        """Its remote as it is written, then behind an alias, then the source if it is a fork."""
        if not (remotes.name_of(self.url) or self.source):
            return []
        others = (remotes.name_of(url, ask_ssh=True) for url in (self.url, self.upstream))
        kin = (_fitted(each) for each in others if each and remotes.are_namesakes(each, self.name))
        return list(dict.fromkeys([self.name, *kin]))

    @property
    def first_move(self) -> str:
        """The reflog's first entry: no commit, the first one, who, when, and a tab before how."""
        return repository.first_line(self.folder / "logs/HEAD")

    def has_another_history(self) -> bool:
        first = self.first_move.partition(" ")[2].partition(" ")[0]
        try:
            return bool(first) and not repository.git(self.root, "merge-base", "--", first, "HEAD")
        except BackendError:  # They have no commit in common.
            return True


class _Register(NamedTuple):
    """What this user's repositories have been given."""

    remotes: dict[str, str]
    """By a remote's name, the project that a clone of it joins."""
    projects: dict[str, list[str]]
    """Every project, with the `.git` folders of its checkouts, oldest first."""

    def unused(self, name: str) -> str:
        names = itertools.chain([name], (f"{name}~{number}" for number in itertools.count(2)))
        return next(each for each in names if each not in self.projects)

    def checkouts(self, project: str) -> list[str]:
        return [each for each in self.projects.get(project, []) if _holds(each, project)]


def project_of(folder: Path | None, stored: Callable[[], Collection[str]] | None = None) -> str:
    """Such as `github.com/acme/shop`, or `local:shop-1f0c6a2b9d3e` where no remote has a host.

    Args:
        folder: Any folder. Outside a repository, each is a project of its own.
        stored: Lists the store's projects, and is called only for a repository that is new or has
            changed. Without it, nothing is recorded.

    Raises:
        BackendError: It is in a repository that git cannot read. To guess could mix two of them.
    """
    if folder is None or not folder.is_dir():
        return NOWHERE
    if (root := repository.root_of(folder)) is None:  # The name that `git init` would keep.
        return _register().unused(_fitted(_local_name(folder.resolve() / ".git")))
    here = _Checkout.at(root)
    mark = _read(here.folder / _MARK, _Mark)
    if mark and (mark.name, mark.folder) == (here.name, str(here.folder)):
        return mark.project
    in_store = {name.partition("/@")[0] for name in stored()} if stored else set()
    if stored:
        with contextlib.suppress(OSError):  # Where nothing can be written, the choice repeats.
            _register_path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(_register_path().with_suffix(".lock"), timeout=_LOCK_SECONDS):
                return _settle(here, in_store)
    return _choose(here, here.names, _register(), in_store)


def is_recorded(folder: Path) -> bool:
    """Whether its repository's project has been used."""
    root = repository.root_of(folder)
    return root is not None and (repository.common_folder(root) / _MARK).exists()


def possible_projects(folder: Path | None) -> set[str]:
    """Its project, and those that it had before a change that is not recorded yet."""
    found = {project_of(folder)}
    if root := folder and repository.root_of(folder):
        common = repository.common_folder(root)
        found.add(_register().unused(_fitted(_local_name(common))))
        if mark := _read(common / _MARK, _Mark):
            found.add(mark.project)
    return found


def _choose(here: _Checkout, names: list[str], register: _Register, stored: set[str]) -> str:
    """The project that the checkout brings along, or else the one that a new clone would get."""
    fresh, mark = _first_choice(here, names, register, stored), _read(here.folder / _MARK, _Mark)
    if mark is None:
        return fresh
    if mark.folder != str(here.folder) and _holds(mark.folder, mark.project):  # It is a copy.
        return mark.project if mark.name == here.name else fresh
    if mark.name == here.name:
        return mark.project
    if mark.project not in stored and fresh in stored:
        return fresh
    if "/" in mark.name and here.has_another_history():
        return fresh
    # A new name may be a renaming, or a template's new life. So only one checkout takes it along.
    oldest = next(iter(register.checkouts(mark.project)), mark.folder)
    is_oldest = oldest in (mark.folder, str(here.folder))
    return mark.project if is_oldest or remotes.are_namesakes(mark.name, here.name) else fresh


def _first_choice(here: _Checkout, names: list[str], register: _Register, stored: set[str]) -> str:
    of_folder = register.unused(_fitted(_local_name(here.folder)))
    if not names:
        return of_folder
    unclaimed = stored - register.projects.keys()
    if here.name in unclaimed:
        return here.name
    if here.source and here.source.name == ".git":
        mark = _read(here.source / _MARK, _Mark)
        return mark.project if mark else register.unused(here.name)
    for name in names:
        if name in register.remotes or name in unclaimed:
            return register.remotes.get(name, name)
    if of_folder in stored and "\tclone: " not in here.first_move:
        return of_folder
    return register.unused(_fitted(remotes.name_of(here.url, ask_ssh=True) or here.name))


def _settle(here: _Checkout, stored: set[str]) -> str:
    """Choose, and record the choice in the checkout and in the register."""
    register, names, old = _register(), here.names, _read(here.folder / _MARK, _Mark)
    project = _choose(here, names, register, stored)
    state.save(here.folder / _MARK, _Mark(project, here.name, str(here.folder))._asdict())
    if old and old.project == project and not remotes.are_namesakes(old.name, here.name):
        _leave(old, register)
    if here.source and here.source.name == ".git" and project not in register.projects:
        return project  # The name is left for the source to take.
    checkouts = register.projects.get(project, [])
    if old and old.folder in checkouts and not _holds(old.folder, project):
        checkouts[checkouts.index(old.folder)] = str(here.folder)
    register.projects[project] = list(dict.fromkeys([*checkouts, str(here.folder)]))
    for name in names:
        if name in register.projects or name not in stored:  # Or else it has memories of its own.
            register.remotes.setdefault(name, project)
    state.save(_register_path(), register._asdict())
    return project


def _leave(old: _Mark, register: _Register) -> None:
    """The old remote may be a template, whose other clones must not see what is stored next."""
    for name, project in list(register.remotes.items()):
        if project == old.project and remotes.are_namesakes(name, old.name):
            del register.remotes[name]
    for folder in register.checkouts(old.project):
        mark = _read(Path(folder, _MARK), _Mark)
        if mark and remotes.are_namesakes(mark.name, old.name):
            Path(folder, _MARK).unlink()


def _holds(folder: str, project: str) -> bool:
    mark = _read(Path(folder, _MARK), _Mark)
    return mark is not None and mark.project == project


def _local_name(git_folder: Path) -> str:
    name = git_folder.parent.name if git_folder.name == ".git" else git_folder.name
    readable = re.sub(r"[^\w.-]+", "-", name)
    return f"local:{readable}-{_digest(str(git_folder))}"


def _fitted(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}-{_digest(name)}"


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]


def _register_path() -> Path:
    """No variable moves it: clients hide theirs from the server, which must agree with the hook."""
    return Path.home() / ".local/share/memtrove-projects.json"


def _register() -> _Register:
    return _read(_register_path(), _Register) or _Register({}, {})


def _read(path: Path, kind: type[T]) -> T | None:
    try:
        return kind(**json.loads(path.read_bytes()))
    except OSError:
        return None
    except (ValueError, TypeError) as error:
        raise BackendError(f"{path} is damaged ({error}): repair or delete it.") from error
