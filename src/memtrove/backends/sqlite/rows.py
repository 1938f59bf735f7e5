"""A memory's row, and the cells that it refers to."""

import json
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from memtrove.backends.sqlite import cells
from memtrove.model.records import Card, Entry

CARD = f"""m.number, m.thread, m.position, m.happened, m.length, m.traits, m.confidence,
    m.confirmed, m.pinned, {cells.at("m.entry")}"""
ENTRY = f"""m.number, m.space, m.happened, m.expires, m.length, m.traits, m.thread,
    {cells.at("m.entry")}"""

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def pack(numbers: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(numbers)}q", *numbers)


def unpack(data: bytes) -> list[int]:
    return list(np.frombuffer(data, "<i8").tolist())


def entry_cell(author: str | None, type: str, fold: int | None, terms: str, labels: bytes) -> bytes:
    """What is derived from the text: a line of JSON, and then the packed labels."""
    return cells.padded(_encode([author, type, fold, terms]), b"\n" + labels)


def in_entry_cells(found: Iterable[bytes]) -> Iterator[tuple[list[Any], bytes]]:
    """Each one's author, type, fold and terms, and its packed labels."""
    parts = [cell.partition(b"\n") for cell in found]
    lines = json.loads(b"[%b]" % b",".join([line for line, _, _ in parts]))
    return zip(lines, [labels for _, _, labels in parts], strict=True)


def cards_of(found: Sequence[Any]) -> list[Card]:
    """From rows of `CARD`."""
    held = in_entry_cells(row[-1] for row in found)
    return [
        Card._make((*row[:3], author, row[3], terms, *row[4:6], fold, type, *row[6:9]))
        for row, ((author, type, fold, terms), _) in zip(found, held, strict=True)
    ]


def entries_of(found: Sequence[Any]) -> dict[int, Entry]:
    """From rows of `ENTRY`."""
    held = in_entry_cells(row[-1] for row in found)
    return {
        row[0]: Entry._make((row[1], unpack(labels), *row[2:4], terms, *row[4:7], fold))
        for row, ((_, _, fold, terms), labels) in zip(found, held, strict=True)
    }
