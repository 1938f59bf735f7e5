"""The files of `.memtrove/`: what one may say, and how it is read and written."""

import os
import re
import stat
import unicodedata
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, Self

import attrs
import yaml

from memtrove.clients.state import digest
from memtrove.errors import InvalidInput
from memtrove.model import checks, policies, times
from memtrove.model.memory import Memory, happened
from memtrove.screening import secrets
from memtrove.store import MemoryStore
from memtrove.system import files
from memtrove.transfer.readers import front_matter
from memtrove.transfer.readers.source import Source

FOLDER = ".memtrove"
MOST_FILES = 1_000

_MOST_BYTES = 64 * 1024
_FIELDS = ("type", "date", "topics", "domain", "pinned", "expires_at")
_FLAGS = {"true": True, "yes": True, "false": False, "no": False, "": False}
_TICK = re.compile(r"\[[xX]]")
_CONFLICT = re.compile(r"(?m)^(?:<{7,}|>{7,}) \S")


@attrs.frozen(kw_only=True)
class Page:
    """All that travels of a memory. Its secrets are masked."""

    content: str
    type: str
    topics: tuple[str, ...]
    domain: str | None
    pinned: bool
    expires_at: str | None
    day: date | None
    """It dates a memory that is new to a store, and a change to it is no edit."""

    @classmethod
    def of(cls, memory: Memory) -> Self:
        return cls(
            content=_tidy(memory.content),
            type="skill"
            if memory.type == "procedure"
            else memory.type,  # Only a session makes one.
            topics=tuple(map(_topic, memory.topics)),
            domain=memory.domain and secrets.masked(memory.domain),
            pinned=memory.pinned,
            expires_at=_expiry(memory.expires_at),
            day=happened(memory).date(),
        )

    @classmethod
    def parse(cls, text: str, store: MemoryStore) -> Self:
        """Raises `InvalidInput`. Fields that are not ours, such as a project, have no effect."""
        if marker := _CONFLICT.search(text):
            line = text.count("\n", 0, marker.start()) + 1
            raise InvalidInput(f"Line {line} is a conflict marker of git: resolve the conflict.")
        lines = text.split("\n")
        written, rest = front_matter.split("".join(f"{line.rstrip()}\n" for line in lines))
        if not written and text.lstrip().startswith("---"):
            raise InvalidInput("Its front matter must be lines of `name: value` between two `---`.")
        blank = len(rest) - len(rest.lstrip("\n"))
        fields = {name.lower(): value for name, value in written.items()}
        if odd := [n for n in _FIELDS if n != "topics" and not isinstance(fields.get(n, ""), str)]:
            raise InvalidInput(f"{odd[0]} must be a single value.")
        if (pinned := _FLAGS.get(fields.get("pinned", "").lower())) is None:
            raise InvalidInput("pinned must be true or false.")
        if (type := policies.writable_type(fields.get("type") or "note", store.types)) == "message":
            raise InvalidInput("A message of a conversation is never shared.")
        topics = fields.get("topics") or []
        topics = topics.split(",") if isinstance(topics, str) else topics
        domain = checks.domain(fields.get("domain"), store.limits)
        until = fields.get("expires_at") or None  # In UTC, so that it is the same for everyone.
        expiry = times.expiry(until, ephemeral=False, now=store.now(), zone=UTC)
        return cls(
            content=checks.text(_tidy("\n".join(lines[blank:])), "Its text", store.limits.content),
            type=type,
            topics=tuple(map(_topic, checks.topics(topics, "topics", store.limits))),
            domain=domain and secrets.masked(domain),
            pinned=pinned,
            expires_at=_expiry(expiry),
            day=times.moment(fields["date"], "date").date() if fields.get("date") else None,
        )

    @property
    def digest(self) -> str:
        fields = self.content, self.type, self.domain or "", self.expires_at or ""
        return digest(*fields, str(self.pinned), *sorted(self.topics))

    @property
    def stands(self) -> bool:
        """Whether it would be in every briefing, and so needs the user's consent."""
        return self.pinned or self.type in ("directive", "preference", "task")

    def is_progress_on(self, other: Self | None) -> bool:
        """Whether *other* is the same task, but for its ticks or for being open."""
        if other is None or other.type != "task" or self.type not in policies.TASK_TYPES:
            return False
        one, two = (
            attrs.evolve(each, type="task", content=_TICK.sub("[ ]", each.content))
            for each in (self, other)
        )
        return one.digest == two.digest

    @property
    def text(self) -> str:
        values = self.type, self.day, list(self.topics), self.domain, self.pinned, self.expires_at
        fields = {name: value for name, value in zip(_FIELDS, values, strict=True) if value}
        head = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=_MOST_BYTES)
        return f"---\n{head}---\n\n{self.content}\n"

    def arguments(self) -> dict[str, Any]:
        """What `add` and `edit` both take."""
        fields = attrs.asdict(self, filter=attrs.filters.exclude("day"))
        return fields | {"domain": self.domain or "", "expires_at": self.expires_at or "never"}

    def name(self, id: str) -> str:
        """For a new file. The id keeps two people's files apart, and edits never rename one."""
        plain = unicodedata.normalize("NFKD", self.content[:200]).encode("ascii", "ignore").decode()
        words = "-".join(re.findall(r"[a-z0-9]+", plain.lower())[:6])[:48].rstrip("-")
        return f"{words or 'memory'}{ending(id)}"


def ending(id: str) -> str:
    """Of the name of the file that was made for the memory *id*, which may be any text."""
    return f"-{digest(id)[:8]}.md"


def folder_in(root: Path) -> Path:
    """Raises `InvalidInput` if it leads elsewhere. It need not exist."""
    folder = root / FOLDER
    if os.path.realpath(folder) != str(folder) or folder.is_symlink() or folder.is_file():
        raise InvalidInput(f"{folder} is a link or a file, and is not used: make it a folder.")
    return folder


def names_in(folder: Path) -> list[str]:
    """What may be a memory's file, and each folder, so that it is reported."""
    entries = (
        [each for each in os.scandir(folder) if each.name[0] != "."] if folder.exists() else []
    )
    names = [
        each.name
        for each in entries
        if each.name.lower() != "readme.md"
        and (each.name.lower().endswith(".md") or each.is_dir(follow_symlinks=False))
    ]
    if len(names) > MOST_FILES:
        raise InvalidInput(f"{folder} has over {MOST_FILES:,} files, and is not read: remove some.")
    return names


def read(path: Path, store: MemoryStore) -> Page:
    found = path.lstat()
    if not stat.S_ISREG(found.st_mode):
        raise InvalidInput("It is a link or a folder: only plain files in .memtrove/ are read.")
    if found.st_size > _MOST_BYTES:
        raise InvalidInput(f"It has over {_MOST_BYTES:,} bytes: split it.")
    with Source(path, "It").text() as file:
        return Page.parse(file.read(), store)


def write(path: Path, page: Page, store: MemoryStore) -> None:
    """Only what a teammate can read back is written. A file keeps its line ends."""
    text = page.text
    if len(text.replace("\n", "\r\n").encode()) > _MOST_BYTES:
        raise InvalidInput(f"Its file would have over {_MOST_BYTES:,} bytes: split it.")
    if _CONFLICT.search(text):
        raise InvalidInput("A line of it looks like a conflict marker of git: indent that line.")
    Page.parse(text, store)
    if path.exists() and b"\r\n" in path.read_bytes():
        text = text.replace("\n", "\r\n")
    path.parent.mkdir(exist_ok=True)
    with files.drafting(path, prefix=".draft-") as draft:
        draft.file.write(text.encode())
        draft.path.chmod(path.parent.stat().st_mode & 0o666)
        draft.put_in_place()


def _expiry(moment: datetime | None) -> str | None:
    """A last day is written as a date, which ends at each reader's midnight."""
    if moment is None:
        return None
    return (times.last_day(moment) if times.is_day(moment) else moment).isoformat()


def _tidy(content: str) -> str:
    """The same whatever git or an editor does to its line ends and to the blank lines around it."""
    text = re.sub(r"\r\n?", "\n", content).rstrip()
    return secrets.masked(text[text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1 :])


def _topic(topic: str) -> str:
    return secrets.masked(topic, secrets.find(topic, any_case=True)).lower()
