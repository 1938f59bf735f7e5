"""One scratch note for each project and each of its branches, that says where the work stands."""

import contextlib
import hashlib
import os
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

import attrs

from memtrove.agents import note_files
from memtrove.engine.core import WORKING_STATE_FOLDER
from memtrove.engine.handle import Handle, Scope
from memtrove.engine.transaction import Transaction, transact
from memtrove.errors import BackendError, Conflict, InvalidInput, NotFound
from memtrove.maintenance import scrubbing
from memtrove.model import checks, codec
from memtrove.model.records import Item
from memtrove.model.values import Value
from memtrove.model.writes import EraseItem
from memtrove.system import waiting

_KIND = "working_state"
_DEFAULT_DAYS = 7
_MOST_DAYS = 36_500
_EARLIER_NOTES = 4
_CHANGED = "The working state has changed meanwhile: read it again."
_FRONT_MATTER = re.compile(r"---[ \t]*\r?\n((?:[\w-]+:[^\n]*\n|\r?\n)*)---[ \t]*(?:\r?\n|$)")
_TTL = re.compile(r"^ttl_days:[ \t]*([0-9]{1,5}(?:\.[0-9]+)?(?:e-[0-9]+)?)\s*$", re.MULTILINE)


@attrs.frozen
class Note(Value):
    """A project's working state."""

    content: str
    updated_at: datetime
    expires_at: datetime
    author: str | None = None
    """The agent that wrote it. `None` for a handle without one, and for an edit of the file."""
    masked: tuple[str, ...] = attrs.field(default=(), eq=False)
    """In the result of `write`, the kinds of secret that were masked."""


@attrs.frozen
class _StoredNote:
    """A note, and when it was first seen as it is now."""

    checksum: str
    at: datetime
    ttl_days: float
    text: str | None = None
    """With its front matter. An edit of the file is copied here only when it is replaced."""
    author: str | None = None
    serial: int = 0
    """Higher for a note that was written later. `undo` renews `at`, and leaves this."""


@attrs.frozen
class WorkingState:
    """A scratch note, which is never searched. In a folder it is an editable file.

    A branch reads the project's note until it has written its own.

    An edit of the file is known by its changed content, not by file times, and its age counts from
    when the store first reads it.
    """

    _handle: Handle

    @property
    def path(self) -> Path | None:
        """The Markdown file, or `None` if the store has no files. Its folder exists."""
        if path := _path(self._handle):
            with note_files.errors(path):
                path.parent.mkdir(mode=0o700, exist_ok=True)
        return path

    def read(self, *, expired: bool = False) -> Note | None:
        """Read the note, with any edit that was made to its file.

        Args:
            expired: Give it even if it has expired.

        Returns:
            The note, or `None` if there is none or it has expired.

        Raises:
            BackendError: Its file cannot be read.
        """
        expired, handle = checks.flag(expired, "expired"), _owner(self._handle)
        transaction = Transaction(handle, handle.core.settings(), handle.now(), None)
        note = look(handle, transaction)
        # If an edit's date cannot be recorded without waiting, a later read records it.
        with contextlib.suppress(BackendError, Conflict):
            if writes := transaction.writes({}):
                waiting.at_most(0, lambda: handle.core.commit(writes))
        return note if note and (expired or transaction.now < note.expires_at) else None

    def earlier(self) -> list[Note]:
        """Read the notes that `undo` can bring back.

        Returns:
            Them, in the order in which it would.
        """
        return list(map(_note, _notes(_owner(self._handle))[1]))

    def version(self) -> str:
        """Name the present state of all the notes. Ask for this before you read them.

        Returns:
            A text for `if_version`, which changes with the note or any earlier one.
        """
        current, others = _notes(_owner(self._handle))
        return _checksum(repr([each and each.checksum for each in (current, *others)]))

    def write(
        self, content: str, ttl_days: float = _DEFAULT_DAYS, *, if_content: str | None = None
    ) -> Note:
        """Replace the note. The old one is kept for `undo`.

        Args:
            content: The new text.
            ttl_days: In how many days it expires.
            if_content: Write only if this is still the note's text. `""` stands for no note.

        Returns:
            The new note.

        Raises:
            InvalidInput: An argument is refused.
            Conflict: The note is not *if_content*.
            BackendError: Its file cannot be written.
        """
        handle = self._handle
        content = checks.text(content, "content", handle.limits.working_state)
        masked, content = handle.secrets.masks(content), handle.secrets.screen(content, "content")
        if not isinstance(if_content, str | None):
            raise InvalidInput(f"if_content must be text, not {type(if_content).__name__}.")
        days = checks.number(ttl_days, "ttl_days", least=1e-6, most=_MOST_DAYS)
        text = f"---\nttl_days: {days:.12g}\n---\n{content}"
        serial = _next_serial(_stored(_item(_owner(handle))))
        new = _StoredNote(_checksum(text), handle.now(), days, text, handle.agent, serial)

        def earlier(current: _StoredNote | None, others: list[_StoredNote]) -> list[_StoredNote]:
            note = current and _note(current)
            held = handle.secrets.hide(note.content) if note else ""
            shown = held if note and handle.now() < note.expires_at else ""
            if handle.secrets.hide(if_content) not in (None, held, shown):
                raise Conflict(_CHANGED)
            others = sorted(others, key=lambda each: (each.serial, each.at), reverse=True)
            return [current, *others] if current else others

        return attrs.evolve(self._replace(new, earlier), masked=masked)

    def undo(self, *, if_version: str | None = None) -> Note:
        """Bring back the note that was written before this one, with its author.

        The last five notes form a ring. Each call goes one further back, and then round to the
        newest, so undoing loses nothing either.

        Args:
            if_version: What `version` must still give.

        Returns:
            That note. Its time to live starts again.

        Raises:
            NotFound: There is no earlier note.
            Conflict: The notes are no longer at *if_version*.
            BackendError: Its file cannot be read or written.
        """
        _, others = _notes(_owner(self._handle))
        self._expect(if_version)
        if not others:
            raise NotFound("There is no earlier working state to bring back.")

        def earlier(current: _StoredNote | None, others: list[_StoredNote]) -> list[_StoredNote]:
            self._expect(if_version)
            return [*others, current] if current else others

        new = attrs.evolve(_hidden(self._handle, others[0]), at=self._handle.now())
        return self._replace(new, earlier)

    def clear(self, *, only_earlier: bool = False, if_version: str | None = None) -> None:
        """Erase the note and those that it replaced from every file. This cannot be undone.

        Args:
            only_earlier: Keep the note itself.
            if_version: What `version` must still give.

        Raises:
            Conflict: The notes are no longer at *if_version*.
            BackendError: Its file cannot be removed.
        """
        kept = checks.flag(only_earlier, "only_earlier") and self.read(expired=True)
        handle = _owner(self._handle)
        seen = _item(handle)
        self._expect(if_version)

        def decide(transaction: Transaction) -> None:
            item = _item(handle)
            if if_version is not None and item.version != seen.version:
                raise Conflict(_CHANGED)
            if kept and (current := _notes(handle, item)[0]):
                _store(transaction, item, _as_recorded(current, item), [])
            elif item.version:
                transaction.write(EraseItem(item))
            if item.version:
                scrubbing.erase(transaction, ())

        if path := _path(handle):
            note_files.remove(path, f"{path.name}?*" if kept else f"{path.name}*")
        transact(handle, decide)
        # The project's note would show again.
        if handle.branch and not kept and _item(on_branch(handle, None)).version:
            blank = _StoredNote(_checksum(""), handle.now(), _DEFAULT_DAYS)
            transact(handle, lambda transaction: _store(transaction, _item(handle), blank, []))
        scrubbing.try_to_finish(handle)

    def _expect(self, version: str | None) -> None:
        if version is not None and checks.identifier(version, "if_version") != self.version():
            raise Conflict(_CHANGED)

    def _replace(
        self,
        new: _StoredNote,
        earlier: Callable[[_StoredNote | None, list[_StoredNote]], list[_StoredNote]],
    ) -> Note:
        """Make *new* the note. *earlier* orders the ones to keep, given what `_notes` finds."""
        handle, path = self._handle, self.path

        def decide(transaction: Transaction) -> None:
            item = _item(handle)
            try:
                current, others = _notes(_owner(handle))
            except BackendError:  # a file that cannot be read may still be replaced
                current, others = None, _stored(item)
            _store(transaction, item, new, earlier(current, others))

        with (
            contextlib.nullcontext() if path is None else note_files.replacing(path, new.text or "")
        ):
            transact(handle, decide)
        return _note(new)


def remove_files(handle: Handle) -> None:
    """Remove the files of the project and its branches. Do this before their items are erased."""
    if path := _path(on_branch(handle, None)):
        note_files.remove(path, f"{path.stem}*")


def on_branch(handle: Handle, branch: str | None) -> Handle:
    return handle.on(Scope(handle.project, handle.agent, (), handle.given_secrets, branch))


def of_branches(handle: Handle) -> dict[str, Note]:
    """The note of each branch that has its own."""
    branches = sorted(item.key for item in handle.storage.items(handle.project, _KIND) if item.key)
    return {branch: note for branch in branches if (note := look(on_branch(handle, branch)))}


def look(handle: Handle, transaction: Transaction | None = None) -> Note | None:
    """Its own note, even if expired. A hand edit dates from now; *transaction* records that."""
    item = _item(handle)
    current, others = _notes(handle, item)
    if current is None:
        return None
    if transaction and current.checksum != item.data.get("checksum"):
        _store(transaction, item, _as_recorded(current, item), others)
    return _note(current)


def _as_recorded(current: _StoredNote, item: Item) -> _StoredNote:
    """The text of an edit by hand stays in its file."""
    written = any(each.checksum == current.checksum and each.text for each in _stored(item))
    return current if written else attrs.evolve(current, text=None)


def contents(handle: Handle) -> list[str]:
    """The text of the note, and of each that `undo` can bring back."""
    current, others = _notes(_owner(handle))
    return [_note(each).content for each in (current, *others) if each]


def _item(handle: Handle) -> Item:
    return handle.item(_KIND, handle.branch or "")


def _owner(handle: Handle) -> Handle:
    """The handle whose note *handle* reads."""
    if handle.branch is None or _item(handle).version:
        return handle
    path = _path(handle)
    return handle if path and os.path.lexists(path) else on_branch(handle, None)


def _notes(
    handle: Handle, item: Item | None = None
) -> tuple[_StoredNote | None, list[_StoredNote]]:
    """The current note with its text, and the others in the order in which `undo` meets them."""
    stored, path = _stored(item or _item(handle)), _path(handle)
    text = (
        note_files.read(path, handle.limits.working_state)
        if path
        else stored[0].text
        if stored
        else None
    )
    current = _recognised(text, stored, handle.now()) if text and _content(text).strip() else None
    return current, [each for each in stored if each.text and each.text != text]


def _recognised(text: str, stored: list[_StoredNote], now: datetime) -> _StoredNote:
    """The stored note that has *text*, or a new one if the file was edited by hand.

    Between a writer's commit and its replacing the file, the text is that of an earlier note.
    """
    checksum = _checksum(text)
    for each in stored:
        if each.checksum == checksum:
            return attrs.evolve(each, text=text, at=each.at if each is stored[0] else now)
    front = _FRONT_MATTER.match(text)
    stated = front and _TTL.search(front.group(1))
    days = float(stated.group(1)) if stated else stored[0].ttl_days if stored else _DEFAULT_DAYS
    return _StoredNote(checksum, now, min(days, _MOST_DAYS), text, serial=_next_serial(stored))


def _next_serial(stored: list[_StoredNote]) -> int:
    return max((each.serial for each in stored), default=0) + 1


def _stored(item: Item) -> list[_StoredNote]:
    notes = [item.data, *item.data.get("earlier", ())] if item.version else []
    return [codec.from_json(each, _StoredNote) for each in notes]


def _store(
    transaction: Transaction, item: Item, current: _StoredNote, earlier: list[_StoredNote]
) -> None:
    hidden = (_hidden(transaction.handle, each) for each in earlier)
    kept = [each for each in hidden if each.text and each.checksum != current.checksum]
    data = codec.to_json(current) | {"earlier": [codec.to_json(e) for e in kept[:_EARLIER_NOTES]]}
    transaction.put_item(item, data)


def _hidden(handle: Handle, seen: _StoredNote) -> _StoredNote:
    """An earlier note may be an edit of the file, or come from a handle that keeps secrets."""
    text = handle.secrets.hide(seen.text or "")
    return attrs.evolve(seen, text=text, checksum=_checksum(text))


def _path(handle: Handle) -> Path | None:
    if (folder := handle.core.backend.folder) is None:
        return None
    parts = (
        f"{re.sub(r'[^a-z0-9]+', '-', name.lower()).strip('-')[:40] or 'project'}-"
        f"{_checksum(name)[:16]}"
        for name in (handle.project, handle.branch)
        if name
    )
    return folder / WORKING_STATE_FOLDER / f"{'.'.join(parts)}.md"


def _note(seen: _StoredNote) -> Note:
    expires_at = seen.at + timedelta(days=seen.ttl_days)
    return Note(_content(seen.text or ""), seen.at, expires_at, seen.author)


def _content(text: str) -> str:
    front = _FRONT_MATTER.match(text)
    return text[front.end() :] if front else text


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
