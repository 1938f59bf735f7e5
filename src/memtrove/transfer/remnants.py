"""The memories that memtrove 0.1 made of a note: smaller pieces, which do not name their file.

They are known by their lines, their topics and their front matter, so that importing the note
again puts whole memories in their place, not beside them.

Pieces stay if the user has edited or forgotten one, or if their lines have left the file.
"""

import collections
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath

import attrs

from memtrove.engine.handle import Handle
from memtrove.engine.labels import By
from memtrove.errors import InvalidInput
from memtrove.model import places
from memtrove.model.filters import Space
from memtrove.model.memory import Memory
from memtrove.transfer.readers import Found, Source, front_matter
from memtrove.transfer.readers.records import DERIVED_KEY
from memtrove.transfer.readers.values import folded

_MARKUP = re.compile(r"""^\s*(?:[-*+]|\d+[.)])(?:\s+\[[ xX]\])?(?!\S)|[\[\]'"*#`\s]""")
_MADE_BY_THE_READER = {"original_type", "note_type", "relation", "more_topics", "type"}


@attrs.define
class Remnants:
    """Reads the project's memories of each type once, however many notes are imported."""

    _handle: Handle
    _types: set[str] = attrs.Factory(set)
    _by_last_line: dict[str, list[tuple[int, Memory]]] = attrs.Factory(
        lambda: collections.defaultdict(list)
    )

    def of(self, source: Source, found: Sequence[Found]) -> list[Memory]:
        """The note's pieces as they were first stored, oldest first."""
        self._read({"note", "task", "task_done", *(each.fields["type"] for each in found)})
        if not self._by_last_line:
            return []
        try:
            with source.text() as file:
                text = file.read()
        except InvalidInput:  # the import reports it
            return []
        fields = front_matter.tidy(front_matter.split(text)[0])
        texts = [text, PurePath(source.label).stem, *(each.fields["content"] for each in found)]
        texts += (topic for each in found for topic in each.fields.get("topics", ()))
        known = set(lines_of("\n".join(texts)))
        # What stood under a heading was given it as a topic, unlike a note added by hand.
        headed = (each for each in found if each.fields["metadata"][places.KEY]["headings"])
        needs_topics = set(lines_of("\n".join(each.fields["content"] for each in headed)))

        def is_piece(memory: Memory) -> bool:
            lines, topics = lines_of(memory.content), lines_of("\n".join(memory.topics))
            # Front matter that 0.1 could not read gave no title, and so no topic.
            may_lack_topics = bool(fields) or lines[-1] not in needs_topics
            fits = not known.isdisjoint(topics) if topics else may_lack_topics
            return fits and known.issuperset(lines) and _agrees(memory, fields)

        candidates = (each for line in known for each in self._by_last_line.get(line, ()))
        return [memory for _, memory in sorted(each for each in candidates if is_piece(each[1]))]

    def _read(self, types: set[str]) -> None:
        handle, unread = self._handle, types - self._types
        self._types |= unread
        where = handle.own(labels=handle.label(By.TYPE, *unread), hidden=None)
        for record in handle.scan(where) if unread else ():
            memory = record.memory
            if not places.of(memory.metadata):
                first = handle.storage.history(record)[0].memory if memory.version > 1 else memory
                if _could_be_a_piece(first) and (lines := lines_of(first.content)):
                    self._by_last_line[lines[-1]].append((record.number, first))


def within(pieces: Iterable[Memory], wholes: Mapping[str, Memory]) -> dict[str, list[Memory]]:
    """For each of *wholes*, the pieces whose text it holds."""
    parts = [(piece, lines_of(piece.content)) for piece in pieces]
    lines = {name: set(lines_of(whole.content)) for name, whole in wholes.items() if parts}
    return {name: [p for p, own in parts if each.issuperset(own)] for name, each in lines.items()}


def lines_of(text: str) -> tuple[str, ...]:
    """The lines without their markup, which the two readers keep differently."""
    return tuple(filter(None, (_MARKUP.sub("", folded(line)) for line in text.split("\n"))))


def _could_be_a_piece(memory: Memory) -> bool:
    """It has nothing that a note could not give, and a task has the key that an import gave it."""
    extras = memory.thread, memory.domain, memory.pinned, memory.expires_at, memory.macro_topics
    is_plain = not any(extras) and memory.confidence == 1 and not Space.of(memory).owner
    has_its_key = (memory.key or "").startswith(DERIVED_KEY) if memory.status else not memory.key
    return is_plain and has_its_key


def _agrees(memory: Memory, fields: dict[str, object]) -> bool:
    """Whether its metadata is this front matter."""
    metadata = front_matter.tidy(memory.metadata)

    def form(value: object) -> object:
        return lines_of(front_matter.as_text(value))

    names = metadata.keys() - _MADE_BY_THE_READER
    return all(form(metadata[name]) == form(fields.get(name, "")) for name in names)
