"""A memory's row, and the cells that it refers to."""

import json
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from memtrove.backends.sqlite import cells
from memtrove.model.records import Card, Entry

CARD = f"""m.number, m.thread, m.position, m.happened, m.length, m.traits, m.confidence,
    m.confirmed, m.pinned, {cells.at("m.entry")}"""
ENTRY = f"m.space, m.happened, m.expires, m.length, m.traits, m.thread, {cells.at('m.entry')}"

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_decode = json.JSONDecoder().raw_decode


def pack(numbers: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(numbers)}q", *numbers)


def unpack(data: bytes) -> list[int]:
    return np.frombuffer(data, "<i8").tolist()


def entry_cell(author: str | None, type: str, fold: int | None, terms: str, labels: bytes) -> bytes:
    """What is derived from the text: a line of JSON, and then the packed labels."""
    return cells.padded(_encode([author, type, fold, terms]), b"\n" + labels)


def in_entry_cell(cell: bytes) -> tuple[list[Any], bytes]:
    """The author, type, fold and terms, and the packed labels."""
    line, labels = cell.split(b"\n", 1)
    return _decode(line.decode())[0], labels


def card_of(row: Sequence[Any]) -> Card:
    number, thread, position, happened, length, traits, *standing, cell = row
    (author, type, fold, terms), _ = in_entry_cell(cell)
    found = number, thread, position, author, happened, terms, length, traits, fold, type
    return Card._make((*found, *standing))


def entry_of(row: Sequence[Any]) -> Entry:
    space, happened, expires, length, traits, thread, cell = row
    (_, _, fold, terms), labels = in_entry_cell(cell)
    return Entry(space, unpack(labels), happened, expires, terms, length, traits, thread, fold)
