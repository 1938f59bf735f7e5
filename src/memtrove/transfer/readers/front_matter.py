"""The YAML at the top of a note."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

Lines = Iterator[tuple[int, str]]

_LONGEST = 20_000  # it is repeated in each of the note's memories
_DEEPEST = 16
_FIELD = re.compile(r"([\w-][\w -]*):(?:\s+(.*))?")


def split_front_matter(lines: Lines) -> tuple[dict[str, Any], Lines]:
    """Return the front matter and the remaining lines.

    What cannot be read as front matter stays among the lines, to be imported as text.
    """
    lines = itertools.dropwhile(lambda line: not line[1], lines)
    taken = list(itertools.islice(lines, 1))
    if taken and taken[0][1] == "---":
        size = 0
        for line in lines:
            taken.append(line)
            size += len(line[1]) + 1
            if size > _LONGEST:
                break
            if line[1] in {"---", "..."}:
                texts = [text for _, text in taken[1:-1]]
                if fields := _as_yaml("\n".join(texts)) or _as_plain_fields(texts):
                    return fields, lines
                # Without this blank line, the closing dashes would underline a heading.
                taken.insert(-1, (line[0], ""))
                break
    return {}, itertools.chain(taken, lines)


def _as_yaml(text: str) -> dict[str, Any] | None:
    """Load every scalar as the text that was written, so `1.10` and `no` stay as they are.

    Aliases, which can multiply a few lines into gigabytes, and deep nesting are not loaded.
    """
    import yaml

    try:
        depth = 0
        for event in yaml.parse(text, Loader=yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST or isinstance(event, yaml.AliasEvent):
                return None
        value = yaml.load(text, Loader=yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, OverflowError):  # the last two from bad \U escapes
        return None
    return value if isinstance(value, dict) else None


def _as_plain_fields(texts: list[str]) -> dict[str, Any] | None:
    """Read `name: value` lines, which people and models write without YAML's quoting."""
    fields = {}
    for text in filter(None, texts):
        match = _FIELD.fullmatch(text)
        if not match or match[1] in fields:
            return None
        fields[match[1]] = match[2] or ""
    return fields
