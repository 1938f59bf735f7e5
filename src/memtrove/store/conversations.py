"""The methods of `MemoryStore` for a product with many users and their conversations."""

from collections.abc import Iterable, Mapping
from datetime import tzinfo
from typing import Any

import memtrove.errors  # for the hints; what the methods need is imported on first use
from memtrove.engine import timezones
from memtrove.engine.handle import Handle, Scope
from memtrove.memories.drafts import Names
from memtrove.model import users
from memtrove.model.memory import Memory
from memtrove.model.results import Purged
from memtrove.model.times import When
from memtrove.projects.settings import set_language, set_timezone
from memtrove.system.tracing import traced


class Conversations:
    """A part of `MemoryStore`."""

    _handle: Handle

    @traced(messages=lambda result: len(result.messages), facts=lambda result: len(result.facts))
    def add_messages(
        self,
        messages: Iterable[object],
        *,
        thread: str,
        include: Names = (),
        append: bool = False,
        turn_from: int | None = None,
        occurred_at: When | None = None,
        expires_at: When | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> "memtrove.Recorded":
        """Store what is new in a conversation, as memories of type `message`.

        Args:
            messages: OpenAI's, Anthropic's, Gemini's, LangChain's or Pydantic AI's messages, in
                order. Give the whole conversation, its last part, or only the new ones. A role
                becomes the `author`, and a `name` and an `id` go into `metadata["sent_as"]`.
            thread: The conversation's id.
            include: `"system"` to keep system prompts too, `"tool"` for tool calls and results.
            append: Whether all are known to be new, so that none is compared with the thread.
            turn_from: The index at which a turn starts that has just taken place. It is stored even
                if it repeats the last one, and the messages before it only show where it belongs.
            occurred_at: When the new messages were sent, if not now.
            expires_at: When they stop being found, as in `add`.
            metadata: A JSON object for each of them.

        Returns:
            The messages that were stored, and the facts that the store's extractor drew from them.
            If that fails, the result and a warning say so, and the messages are kept. It also
            tells which messages were cut or repaired, and which were discarded by a new branch.
            With `defer_extraction`, the facts come later, and are not in the result.

        Raises:
            InvalidInput: An argument is refused, or something is no message. Nothing is stored.
        """
        from memtrove.conversations import recording

        fields = {"occurred_at": occurred_at, "expires_at": expires_at, "metadata": metadata}
        return recording.add_messages(
            self._handle,
            messages,
            thread=thread,
            include=include,
            append=append,
            turn_from=turn_from,
            fields=fields,
        )

    def extract(self, *ids: str) -> list[Memory]:
        """Run the extractor on stored messages, such as those on which it failed.

        Args:
            *ids: The messages' ids.

        Returns:
            The facts that were stored.

        Raises:
            InvalidInput: The store has no extractor, or a memory is not one of its messages.
            NotFound: An id is unknown.
            BackendError: The extractor fails, or a fact is refused. The other facts are stored.
        """
        from memtrove.conversations import facts

        return facts.extract_again(self._handle, ids)

    def was_purged(self, content: str, *, thread: str, at: When | None = None) -> bool:
        """Tell whether a message was purged, before you store it again from your own records.

        Only a short fingerprint outlasts a purge, so one other text in 65,536 passes for it.

        Args:
            content: The message's text.
            thread: The conversation's id.
            at: When it was said, if that is known.

        Returns:
            Whether a message of that thread, with that text, has been purged. Among captured
            conversations, all that was not said after a purge of their whole project counts too.

        Raises:
            InvalidInput: An argument is refused.
        """
        from memtrove.conversations import purged

        return purged.was_purged(self._handle, content, thread, at)

    def threads(self) -> "list[memtrove.Thread]":
        """List the threads of this handle's project.

        Returns:
            Those with live memories that the handle can see, the most recently active first.

        Raises:
            BackendError: The store cannot be read.
        """
        from memtrove.conversations import threads

        return threads.threads(self._handle)

    def forget_thread(self, name: str) -> tuple[str, ...]:
        """Hide a thread, and all in the project that was made from it, such as facts.

        Args:
            name: The thread's name. If there is no such thread, nothing happens.

        Returns:
            The ids of what is now hidden. `restore` brings each back.

        Raises:
            InvalidInput: *name* is blank or not text.
        """
        from memtrove.conversations import threads

        return threads.forget(self._handle, name)

    def purge_thread(self, name: str) -> Purged:
        """Erase a thread as `purge` does, with its forgotten messages. This cannot be undone.

        What other agents keep privately in the thread stays, unless it was made from the rest.

        Args:
            name: The thread's name. If there is no such thread, nothing happens.

        Returns:
            What was erased, what was made from it and went too, and whether the files are clean.

        Raises:
            InvalidInput: *name* is blank or not text.
        """
        from memtrove.conversations import threads

        return threads.purge(self._handle, name)

    def purge_user(self, id: users.UserId) -> Purged:
        """Erase all that `for_user(id)` holds, as `purge_project` does. This cannot be undone.

        Every agent's private memories go too, and so do any users that this user has in turn.

        Args:
            id: The user's id. If there is no such user, nothing is erased.

        Returns:
            What was erased, what was made from it and went too, and whether the files are clean.

        Raises:
            InvalidInput: *id* is `None`, blank or of another type.
        """
        from memtrove.projects.erasure import purge_project

        handle = self._handle
        project = users.project_of(users.user_name(id, handle.limits), handle.project)
        return purge_project(handle.on(Scope(project, None, ())), project, users=True)

    def set_language(self, language: str | None) -> None:
        """Give this handle's project a language of its own, and index its memories in it.

        Setting the language that it already has costs next to nothing.

        Args:
            language: The language of stemming and stop words, or `None` for the store's.

        Raises:
            InvalidInput: There is no stemmer for it.
        """
        set_language(self._handle, language)

    def set_timezone(self, timezone: str | tzinfo | None) -> None:
        """Give this handle's project a time zone, which its users have too unless they set one.

        Setting the zone that it already has costs next to nothing.

        Args:
            timezone: A name such as `"Pacific/Auckland"`, an offset such as `"+02:00"`, a
                `ZoneInfo`, or `None` for the zone of the parent project or the store.

        Raises:
            InvalidInput: The zone is unknown.
        """
        set_timezone(self._handle, timezone)

    def timezone(self) -> tzinfo:
        """Read the time zone of this handle's project.

        Returns:
            Its own, or else its parent project's, or else the store's. `str` gives its name.

        Raises:
            BackendError: The store cannot be read.
        """
        return timezones.of(self._handle)

    def projects(self, *, whole_store: bool = False) -> "list[memtrove.Project]":
        """List this handle's project and those below it, such as its users'.

        Args:
            whole_store: List every project of the store instead, and count every agent's private
                memories too. This is for whoever runs the store.

        Returns:
            The projects, in order of their full names.

        Raises:
            InvalidInput: *whole_store* is not a boolean.
        """
        from memtrove.projects import listing

        return listing.projects(self._handle, whole_store)
