"""Brings a worktree's files and the store in step.

Each file and its memory are compared with what they were when last in step. The side that has
changed wins. If both have, the file's text is taken, and ours is kept as a memory of its own.
So another worktree is to the store what another branch is, and is never written to because of it.
"""

import functools
import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import attrs

from memtrove.clients.sharing import pages
from memtrove.clients.sharing.ledger import Ledger, Link
from memtrove.clients.sharing.pages import Page
from memtrove.clients.state import digest
from memtrove.errors import Conflict, InvalidInput, NotFound
from memtrove.model.memory import EventKind, Memory, Visibility, new_id
from memtrove.store import MemoryStore

_WITHDRAWN = "You purged its memory or stopped sharing it: delete it, or accept it by its name."


@attrs.frozen
class Remark:
    """Something about a file that the user should know."""

    file: str
    message: str


@attrs.frozen
class Waiting:
    """A file that is not taken in until the user accepts it."""

    file: str
    message: str
    text: str
    digest: str
    is_withdrawn: bool = False
    """Whether the user has purged its memory, or stopped sharing it."""


@attrs.frozen
class Report:
    """What a sync has done and left, by the names of the files."""

    taken: list[str] = attrs.Factory(list)
    retired: list[str] = attrs.Factory(list)
    written: list[str] = attrs.Factory(list)
    removed: list[str] = attrs.Factory(list)
    waiting: list[Waiting] = attrs.Factory(list)
    problems: list[Remark] = attrs.Factory(list)
    shared: dict[str, str] = attrs.Factory(dict)
    """The id of each file's memory."""

    @property
    def unsettled(self) -> set[str]:
        return {each.file for each in self.waiting} | {each.file for each in self.problems}


class Mirror:
    """One worktree's `.memtrove/`, while its project's ledger is held."""

    def __init__(
        self, store: MemoryStore, root: Path, ledger: Ledger, report: Report | None = None
    ) -> None:
        # With no agent and no other project, it cannot even see what must never be shared.
        self._store = store.view(agent=None, also_reads=(), secrets="mask")
        self._folder = pages.folder_in(root)
        self._here = str(root)
        self._ledger = ledger
        self.report = report or Report()

    def sync(self, accepting: Collection[Waiting] = (), most_new: int = pages.MOST_FILES) -> Report:
        """A file that cannot be read is reported, and it and its memory stay as they are."""
        links, report = self._ledger.links, self.report
        names = set(pages.names_in(self._folder))
        ids = [link.id for link in links.values()]
        memories = {m.id: m for e in (False, True) for m in self._store.list(ids=ids, expired=e)}
        most_links = len(links) + most_new
        consent = {(each.file, each.digest) for each in accepting}
        for listed in report.waiting, report.problems, report.shared:
            listed.clear()
        for name in sorted(names | links.keys()):
            try:
                if name not in links and len(links) >= most_links:
                    raise InvalidInput("It is left for the next sync.")
                page = pages.read(self._folder / name, self._store) if name in names else None
                memory = memories.get(links[name].id) if name in links else None
                self._settle(name, page, memory, (name, _digest(page)) in consent)
            except (InvalidInput, NotFound, Conflict, OSError) as error:
                report.problems.append(Remark(name, getattr(error, "strerror", None) or str(error)))
        self._take_stock(names | set(report.written))
        return report

    def choose(self, memory: Memory) -> None:
        """Write *memory*'s file, unless it has one here. What it supersedes is forgotten."""
        if reason := why_not_shared(memory, self._store.project):
            raise InvalidInput(reason)
        page, links = Page.of(self._store.get(memory.id)), self._ledger.links
        names = {link.id: name for name, link in links.items()}
        name = names.get(memory.id) or page.name(memory.id)
        if os.path.lexists(self._folder / name) and name in links:
            return
        if os.path.lexists(self._folder / name):
            name = page.name(new_id())
        if len(pages.names_in(self._folder)) >= pages.MOST_FILES:
            raise InvalidInput(f"The folder is full, with {pages.MOST_FILES:,} files.")
        link = links.get(name) or Link(memory.id)
        self._write(name, link, page)
        links[name] = link
        self._ledger.withdrawn.pop(memory.id, None)
        for older in self._store.predecessors(memory.id):
            if older.id in names:
                self._store.forget(older.id)

    def remove(self, memory: Memory) -> None:
        """Delete the file of *memory*, which stays in the store."""
        name = next((n for n, link in self._ledger.links.items() if link.id == memory.id), None)
        if name is None:
            raise InvalidInput(f"Memory {memory.id} is not shared.")
        if name in self.report.unsettled:
            raise InvalidInput(f"{name} needs your review first: `memtrove share` says why.")
        (self._folder / name).unlink(missing_ok=True)
        self._ledger.withdraw(name)
        self.report.removed.append(name)

    def unshared(self) -> list[Memory]:
        """What `choose` would take, oldest first."""
        linked = {link.id for link in self._ledger.links.values()}
        return [
            memory
            for memory in self._store.list(order="oldest")
            if memory.id not in linked
            and not (memory.superseded_by or why_not_shared(memory, self._store.project))
        ]

    def _settle(self, name: str, page: Page | None, memory: Memory | None, accepted: bool) -> None:
        link = self._ledger.links.get(name)
        if link and not memory:
            try:
                memory = self._unless_forgotten(link.id)
            except NotFound:  # It was purged.
                self._ledger.withdraw(name)
                link = None
        if link is None:
            if page:
                self._take_new(name, page, accepted)
            return
        ours = Page.of(memory) if memory else None
        file_changed, memory_changed = _digest(page) != link.file, _digest(ours) != link.memory
        standing = next((each for each in (ours, page) if each and each.stands), None)
        accepted |= bool(page and page.is_progress_on(ours))
        if _digest(page) == _digest(ours) or not (file_changed or memory_changed):
            self._in_step(link, page, ours)
        elif page is None:
            self._without_file(name, link, memory_changed)
        elif not file_changed:
            self._write(name, link, ours)
        elif memory_changed and self._is_due_elsewhere(name, link, page):
            return
        elif standing and not (accepted or digest(link.id, page.digest) in self._ledger.accepted):
            message = f"It changes {_kind(standing)}."
            self.report.waiting.append(Waiting(name, message, page.text, page.digest))
        else:
            self._take_change(name, link, page, memory, is_conflict=memory_changed)

    def _is_due_elsewhere(self, name: str, link: Link, page: Page) -> bool:
        """Whether the edit began from the text in another worktree, and belongs there."""
        others = [root for root, seen in link.seen.items() if seen == link.file]
        return link.seen.get(self._here) == page.digest and _any_has(others, name)

    def _unless_forgotten(self, id: str) -> Memory | None:
        """A memory that the archivist merged into its twin must not lose the team its file."""
        kinds = [event.kind for event in self._store.history(id)]
        hiding = EventKind.FORGOTTEN, EventKind.RETIRED, EventKind.MERGED
        was_merged = [kind for kind in kinds if kind in hiding][-1:] == [EventKind.MERGED]
        return self._store.restore(id) if was_merged else None

    def _take_new(self, name: str, page: Page, accepted: bool) -> None:
        is_withdrawn = digest(name) in self._ledger.withdrawn.values()
        if (is_withdrawn or page.stands) and not accepted:
            message = _WITHDRAWN if is_withdrawn else f"It is new, and {_kind(page)}."
            self.report.waiting.append(Waiting(name, message, page.text, page.digest, is_withdrawn))
            return
        # The store may have the very memory that the file was written from, as after a move.
        memory = self._by_ending.pop(f"-{name.rpartition('-')[2]}", None)
        if memory is None or Page.of(memory).digest != page.digest:
            # A key keeps it from matching an unshared memory, which the file could then change.
            key = f"{pages.FOLDER}/{name}" + (f"#{new_id()}" if is_withdrawn else "")
            memory = self._store.add(key=key, occurred_at=page.day, **page.arguments()).memory
        self._ledger.links[name] = Link(memory.id)
        self._in_step(self._ledger.links[name], page, Page.of(memory))
        self.report.taken.append(name)

    @functools.cached_property
    def _by_ending(self) -> dict[str, Memory]:
        unshared = (each for each in self.unshared() if each.id not in self._ledger.withdrawn)
        return {pages.ending(memory.id): memory for memory in unshared}

    def _take_change(
        self, name: str, link: Link, page: Page, memory: Memory | None, *, is_conflict: bool
    ) -> None:
        if memory is None:
            memory = self._store.restore(link.id)
            link.memory = Page.of(memory).digest
        elif is_conflict:
            ours: dict[str, Any] = Page.of(memory).arguments() | {"content": memory.content}
            key = f"conflict:{memory.id}:{memory.version}"  # or it would match what it copies
            link.rival = self._store.add(key=key, **ours).memory.id
        changes: dict[str, Any] = page.arguments() | {"clear_topics": True}
        memory = self._store.edit(link.id, if_version=memory.version, **changes).memory
        self._in_step(link, page, Page.of(memory))
        self.report.taken.append(name)

    def _without_file(self, name: str, link: Link, memory_changed: bool) -> None:
        """A worktree that never had the file does not retire what another one is using."""
        if self._here not in link.seen and _any_has(link.seen, name):
            return
        if memory_changed:
            advice = f"run `memtrove share {link.id}` to write it again, or forget the memory"
            raise InvalidInput(f"It is gone, but its memory has changed here: {advice}.")
        self._store.forget(link.id)
        self._in_step(link, None, None)
        self.report.retired.append(name)

    def _write(self, name: str, link: Link, ours: Page | None) -> None:
        if ours:
            pages.write(self._folder / name, ours, self._store)
            self.report.written.append(name)
        else:
            (self._folder / name).unlink()
            self.report.removed.append(name)
            self._ledger.revoke(link.id)
        self._in_step(link, ours, ours)

    def _in_step(self, link: Link, page: Page | None, ours: Page | None) -> None:
        link.file, link.memory = _digest(page), _digest(ours)
        if page or self._here in link.seen:
            link.seen[self._here] = link.file
        if page:
            self._ledger.accepted[digest(link.id, page.digest)] = link.id

    def _take_stock(self, names: set[str]) -> None:
        """List what is shared here, and what of it the user still has to decide."""
        links = {name: link for name, link in self._ledger.links.items() if name in names}
        ids = [id for link in links.values() for id in (link.id, link.rival) if id]
        live = {memory.id: memory for memory in self._store.list(ids=ids)}
        linked = {link.id for link in self._ledger.links.values()}
        for name, link in sorted(links.items()):
            if link.id not in live:
                continue
            self.report.shared[name] = link.id
            successor = live[link.id].superseded_by
            if link.rival in live and link.rival not in linked:
                message = (
                    f"It changed while you edited its memory. {link.id} has the file's text, and "
                    f"{link.rival} has yours: forget yours, or share it."
                )
                self.report.problems.append(Remark(name, message))
            elif successor and successor not in linked:
                message = f"You have replaced it with {successor}: share that, or forget {link.id}."
                self.report.problems.append(Remark(name, message))


def why_not_shared(memory: Memory, project: str) -> str | None:
    if memory.project != project:
        return f"Memory {memory.id} belongs to {memory.project}, and is never shared from here."
    if memory.visibility != Visibility.PROJECT:
        return f"Memory {memory.id} is private, and is never shared."
    if memory.type == "message":
        return f"Memory {memory.id} is a message of a conversation, and is never shared."
    return None


def _any_has(worktrees: Iterable[str], name: str) -> bool:
    return any(os.path.lexists(Path(root, pages.FOLDER, name)) for root in worktrees)


def _digest(page: Page | None) -> str | None:
    return page.digest if page else None


def _kind(page: Page) -> str:
    return "a pinned memory" if page.pinned else f"a {page.type}"
