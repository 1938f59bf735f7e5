"""Where in which file an imported memory stood. It is part of what the memory means."""

from collections.abc import Mapping
from typing import Any

from memtrove.model.memory import Memory

KEY = "imported_from"
"""The entry of the metadata that holds `file` and `headings`, and maybe `status` and `about`."""

_LONGEST_SHOWN = 160


def of(metadata: Mapping[str, Any]) -> list[str]:
    """The file and the headings, outermost first. Empty for a memory that no note gave."""
    place = metadata.get(KEY)
    if not (isinstance(place, dict) and isinstance(place.get("headings"), list)):
        return []
    return [
        name for name in (place.get("file"), *place["headings"]) if name and isinstance(name, str)
    ]


def words(memory: Memory) -> tuple[str, ...]:
    """What finds the memory beside its topics and its text."""
    if not (names := of(memory.metadata)):
        return ()
    names.append(str(memory.metadata[KEY].get("about", "")))
    return tuple(name for name in names if name and name.lower() not in memory.topics)


def before(text: str, memory: Memory) -> str:
    """*text*, which is all or part of the memory's content, led by where that stood."""
    if not (names := of(memory.metadata)):
        return text
    if len(names) > 1 and text.startswith(f"{names[-1]}\n"):  # a task's title is its heading
        names.pop()
    while len(names) > 3 and sum(map(len, names)) > _LONGEST_SHOWN:
        del names[1]
    status = str(memory.metadata[KEY].get("status", ""))
    remark = "" if status in text else f" ({status})"
    return f"{' › '.join(name[:_LONGEST_SHOWN] for name in names)}{remark}: {text}"
