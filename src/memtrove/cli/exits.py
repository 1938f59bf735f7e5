"""The exit codes, which scripts rely on."""

from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    INCOMPLETE = 1
    INVALID = 2
    NOT_FOUND = 3
    CONFLICT = 4
    BACKEND = 5
    INTERRUPTED = 130
    BROKEN_PIPE = 141
