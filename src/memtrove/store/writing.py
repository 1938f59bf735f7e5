"""The methods of `MemoryStore` that add, change and erase memories."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any, Unpack

from memtrove.engine.handle import Handle
from memtrove.memories import adding, editing, renewal
from memtrove.memories.drafts import Names, NewMemory
from memtrove.memories.edits import Changes
from memtrove.model import checks
from memtrove.model.memory import Memory
from memtrove.model.results import Added, Edited, Outcome, Purged
from memtrove.model.times import When
from memtrove.system.tracing import traced


class Writing:
    """A part of `MemoryStore`."""

    _handle: Handle

    @traced(memories=lambda _: 1)
    def add(
        self,
        content: str,
        *,
        type: str = "memory",
        topics: Names = (),
        macro_topics: Names = (),
        domain: str | None = None,
        visibility: str = "project",
        confidence: float = 1.0,
        author: str | None = None,
        thread: str | None = None,
        occurred_at: When | None = None,
        expires_at: When | None = None,
        ephemeral: bool = False,
        pinned: bool = False,
        key: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        supersedes: Names | None = None,
    ) -> Added:
        """Store a memory. The very same one again is matched, and a known *key* is replaced.

        Args:
            content: The text, which is kept exactly as given.
            type: One of `types`. It decides how the memory ages.
            topics: Tags to filter by. They are searched with the text.
            macro_topics: Up to three broad tags.
            domain: A path to file it under, such as `acme/billing/tax`.
            visibility: `"project"`, or `"agent"` to keep it private to this handle's agent.
            confidence: How far it can be trusted, from 0 to 1.
            author: Who said it. By default, the handle's agent.
            thread: The conversation or document that it is the next part of.
            occurred_at: When it happened, if not now.
            expires_at: When it stops being found: a time, a last day, or `"never"`.
            ephemeral: Whether it expires in 90 days, unless *expires_at* is given.
            pinned: Whether it never fades, and goes into every context.
            key: Your own name for it. Adding that key again replaces the memory.
            metadata: Any JSON object.
            supersedes: The ids of the memories that it makes outdated.

        Returns:
            The stored memory, and whether it was created, matched or updated.

        Raises:
            InvalidInput: An argument is refused.
            NotFound: An id in *supersedes* is unknown.
        """
        new = NewMemory(
            content,
            type=type,
            topics=topics,
            macro_topics=macro_topics,
            domain=domain,
            visibility=visibility,
            confidence=confidence,
            author=author,
            thread=thread,
            occurred_at=occurred_at,
            expires_at=expires_at,
            ephemeral=ephemeral,
            pinned=pinned,
            key=key,
            metadata=metadata,
            supersedes=supersedes,
        )
        return adding.add(self._handle, new)

    @traced(
        memories=lambda outcomes: sum(each.ok for each in outcomes),
        refused=lambda outcomes: sum(not each.ok for each in outcomes),
    )
    def add_many(self, items: Iterable[Mapping[str, Any] | NewMemory]) -> list[Outcome]:
        """Store many memories quickly. A bad one stops no other.

        Args:
            items: For each memory, a mapping of the arguments of `add`, or a `NewMemory`.

        Returns:
            An outcome for each item, in order, with what `add` would return or raise.

        Raises:
            InvalidInput: *items* is a single item, or cannot be iterated.
        """
        return adding.add_many(self._handle, items)

    def edit(self, id: str, **changes: Unpack[Changes]) -> Edited:
        """Change a memory atomically. What is left out, or is `None`, stays as it is.

        Args:
            id: The memory's id.
            **changes: Any of the following.

        Keyword Args:
            content, type, domain, confidence, pinned, metadata, expires_at, ephemeral: A new value,
                as in `add`. `domain=""` clears the domain.
            topics, macro_topics: A list that replaces the old one.
            add_topics, remove_topics, add_macro_topics, remove_macro_topics: Patches to the lists.
            clear_topics: Drop all topics first. No other change may leave a memory without any.
            ref, artifact: A ticket, commit or file name to add to the topics.
            toggle, remove_steps: The indices of a task's steps to flip, or to remove.
            add_steps: Steps to append.
            edit_step: The index of a step, and its new text.
            set_summary: The task's summary. `""` clears it.
            set_status: `"pending"`, `"active"`, `"blocked"`, `"review"` or `"done"`.
            output: A finding, to be stored as a fact that is linked to this memory.
            supersedes: The ids of further memories that it makes outdated.
            reinstate: Whether to undo that other memories supersede it.
            signal: The agent in whose inbox to put it, or `"owner"`.
            collection: The project that the signal goes to, which must be the memory's.
            if_version: The version that the memory must still have.

        Returns:
            The edited memory, and the fact that *output* made.

        Raises:
            InvalidInput: A change is refused, or two contradict each other.
            NotFound: The memory is unknown, forgotten, or not visible to this handle.
            Conflict: The memory is no longer at *if_version*.
        """
        return editing.edit(self._handle, id, changes)

    def feedback(
        self,
        id: str,
        verdict: str,
        *,
        replacement: str | None = None,
        session_id: str | None = None,
    ) -> Memory:
        """Say what you thought of a memory that you were given.

        A replacement's text becomes a memory with the old one's type, status, topics, domain,
        visibility, pin, metadata and any expiry that is still ahead. The old one's key moves to it.

        Args:
            id: The memory's id.
            verdict: `"used"` confirms it, `"irrelevant"` is only recorded, and `"stale"` halves its
                confidence.
            replacement: What supersedes a stale memory: an id, or the corrected sentence.
            session_id: An open session, within which a repeat counts once.

        Returns:
            The memory as it is now.

        Raises:
            InvalidInput: An argument is refused, or the session is closed.
            NotFound: The memory, the replacement's id or the session is unknown.
        """
        from memtrove.agents import feedback

        return feedback.feedback(self._handle, id, verdict, replacement, session_id)

    def replace(self, id: str, content: str) -> Memory:
        """Supersede a memory by a new one that is filed like it.

        Args:
            id: The outdated memory's id.
            content: What is true now. It is never taken for an id.

        Returns:
            The new memory, with the old one's type, status, topics, domain, pin and key.

        Raises:
            InvalidInput: An argument is refused.
            NotFound: The memory is unknown, forgotten, or not visible to this handle.
        """
        from memtrove.agents import feedback

        return feedback.replace(self._handle, id, content)

    def renew(self, lifetimes: Iterable[tuple[Memory, timedelta]]) -> None:
        """Put off the expiry of memories that were just read, without adding to their history.

        A memory that has changed since, or that does not expire, is left alone. So are all of them
        if another writer holds the store for more than half a second.

        Args:
            lifetimes: Each memory, and how long from now it should live at least.

        Raises:
            InvalidInput: *lifetimes* holds anything but such pairs.
        """
        renewal.renew(self._handle, lifetimes)

    def forget(self, id: str) -> Memory:
        """Hide a memory from everything but `history` and `restore`.

        Args:
            id: The memory's id.

        Returns:
            The memory that is now hidden.

        Raises:
            InvalidInput: The memory belongs to a project that this handle only reads.
            NotFound: The memory is unknown, or not visible to this handle.
        """
        return editing.forget(self._handle, id)

    def restore(self, id: str) -> Memory:
        """Bring back a memory that was forgotten, retired or merged, or has expired.

        Args:
            id: The memory's id.

        Returns:
            The memory, live again.

        Raises:
            InvalidInput: The memory belongs to a project that this handle only reads.
            NotFound: The memory is unknown, or not visible to this handle.
        """
        return editing.restore(self._handle, id)

    def purge(self, *ids: str, dry_run: bool = False) -> Purged:
        """Erase memories, their history and what was made from them. This cannot be undone.

        Args:
            *ids: Their ids.
            dry_run: Only report what would happen.

        Returns:
            What was erased, what was made from it and went too, and whether the files are clean.

        Raises:
            InvalidInput: No id is given, or one belongs to a project that this handle only reads.
            NotFound: An id is unknown. Nothing is erased then.
        """
        from memtrove.projects.erasure import purge

        return purge(self._handle, ids, dry_run)

    def purge_project(self, project: str, *, users: bool = False) -> Purged:
        """Erase all that this handle's project holds. This cannot be undone.

        The conversations that hooks captured for it go too, and so do its tokens.

        Args:
            project: The project's name, to show that you mean it.
            users: Erase its users' projects too.

        Returns:
            What was erased, and whether the files are clean.

        Raises:
            InvalidInput: It is not this handle's project, the handle has an agent, or the project
                has users and *users* is false.
        """
        from memtrove.projects.erasure import purge_project

        return purge_project(self._handle, checks.identifier(project, "project"), users=users)
