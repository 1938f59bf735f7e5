"""One scratch note for each project, that says where the work stands."""

import contextlib
import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import attrs

from memtrove.engine.core import WORKING_STATE_FOLDER
from memtrove.engine.handle import Handle
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import BackendError
from memtrove.model import checks, codec
from memtrove.model.values import Value
from memtrove.model.writes import EraseItem

_KIND = "working_state"
_DEFAULT_DAYS = 7
_MOST_DAYS = 36_500
_FRONT_MATTER = re.compile(r"---[ \t]*\r?\n((?:[\w-]+:[^\n]*\n|\r?\n)*)---[ \t]*(?:\r?\n|$)")
_TTL = re.compile(r"^ttl_days:[ \t]*([0-9]{1,5}(?:\.[0-9]+)?(?:e-[0-9]+)?)\s*$", re.MULTILINE)


@attrs.frozen
class Note(Value):
    """A project's working state."""

    content: str
    updated_at: datetime
    expires_at: datetime


@attrs.frozen
class _Seen:
    """When the note was first seen as it is now. Where there is no file, this holds its text."""

    checksum: str
    at: datetime
    ttl_days: float
    text: str | None = None


@attrs.frozen
class WorkingState:
    """Never indexed, searched or exported. In a folder store, a file that people may edit."""

    _handle: Handle

    @property
    def path(self) -> Path | None:
        """The Markdown file, or `None` if the store has no files. Its folder exists."""
        if path := _path(self._handle):
            with _file_errors(path):
                path.parent.mkdir(mode=0o700, exist_ok=True)
        return path

    def read(self) -> Note | None:
        """Read the note, with any edit that was made to its file.

        Returns:
            The note, or `None` if there is none or it has expired.

        Raises:
            BackendError: Its file cannot be read.
        """

        def decide(transaction: Transaction) -> Note | None:
            note = look(self._handle, transaction)
            return note if note and transaction.now < note.expires_at else None

        return transact(self._handle, decide)

    def write(self, content: str, ttl_days: float = _DEFAULT_DAYS) -> Note:
        """Replace the note.

        Args:
            content: The new text.
            ttl_days: In how many days it expires.

        Returns:
            The new note.

        Raises:
            InvalidInput: An argument is refused.
            BackendError: Its file cannot be written.
        """
        handle, path = self._handle, self.path
        content = checks.text(content, "content", handle.limits.working_state)
        days = checks.number(ttl_days, "ttl_days", least=1e-6, most=_MOST_DAYS)
        text = f"---\nttl_days: {days:.12g}\n---\n{content}"
        seen = _Seen(_checksum(text), handle.now(), days, text if path is None else None)
        with contextlib.nullcontext() if path is None else _replacing(path, text):
            transact(handle, lambda each: each.put_item(handle.item(_KIND), codec.to_json(seen)))
        return _note(text, seen)

    def clear(self) -> None:
        """Remove the note, if there is one.

        Raises:
            BackendError: Its file cannot be removed.
        """

        def decide(transaction: Transaction) -> None:
            if (item := self._handle.item(_KIND)).version:
                transaction.write(EraseItem(item))

        if path := _path(self._handle):
            with _file_errors(path):
                for leftover in path.parent.glob(f"{path.name}*"):
                    leftover.unlink(missing_ok=True)
        transact(self._handle, decide)


def look(handle: Handle, transaction: Transaction | None = None) -> Note | None:
    """The note, even if it has expired. A hand edit dates from now; *transaction* records that."""
    item, path = handle.item(_KIND), _path(handle)
    seen = codec.from_json(item.data, _Seen) if item.version else None
    text = _read(path, handle.limits.working_state) if path else seen and seen.text
    if not text:
        return None
    if seen is None or seen.checksum != _checksum(text):
        front = _FRONT_MATTER.match(text)
        stated = front and _TTL.search(front.group(1))
        days = float(stated.group(1)) if stated else seen.ttl_days if seen else _DEFAULT_DAYS
        seen = _Seen(_checksum(text), handle.now(), min(days, _MOST_DAYS))
        if transaction:
            transaction.put_item(item, codec.to_json(seen))
    note = _note(text, seen)
    return note if note.content.strip() else None


def _path(handle: Handle) -> Path | None:
    if (folder := handle.core.backend.folder) is None:
        return None
    readable = re.sub(r"[^a-z0-9]+", "-", handle.project.lower()).strip("-")[:40] or "project"
    return folder / WORKING_STATE_FOLDER / f"{readable}-{_checksum(handle.project)[:16]}.md"


def _note(text: str, seen: _Seen) -> Note:
    front = _FRONT_MATTER.match(text)
    content = text[front.end() :] if front else text
    return Note(content, seen.at, seen.at + timedelta(days=seen.ttl_days))


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _read(path: Path, limit: int) -> str | None:
    """The file as any editor may have saved it."""
    most = 4 * limit + 1024
    with _file_errors(path):
        try:
            with path.open("rb") as file:
                data = file.read(most + 1)
        except FileNotFoundError:
            return None
    if len(data) > most:
        raise BackendError(
            f"The working state in {path} is far over {limit:,} characters: shorten or clear it."
        )
    try:
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


@contextlib.contextmanager
def _replacing(path: Path, text: str) -> Iterator[None]:
    """Write *text* aside, and put it in place at once if the body succeeds."""
    with _file_errors(path):
        descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name}.")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(text.encode())
                file.flush()
                os.fsync(descriptor)
            yield
            with contextlib.suppress(FileNotFoundError):  # a `clear` came just after us
                Path(name).replace(path)
        finally:
            Path(name).unlink(missing_ok=True)


@contextlib.contextmanager
def _file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BackendError(f"Cannot use the working state in {path}: {error.strerror}.") from error
