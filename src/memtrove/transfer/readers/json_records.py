"""The objects in a JSON file, one at a time.

`json.load` wants the whole file and stops at the first fault. This module only finds where each
record begins and ends (in JSON Lines, in a list, or in a list inside an envelope such as
`{"results": [...]}`), and leaves the record itself to `json`.
"""

import io
import json
import re
from collections.abc import Collection, Generator, Iterator
from typing import Any, TextIO

import attrs

from memtrove.model.checks import shown
from memtrove.transfer.readers.records import Problem, Records, record_size

_TOKEN = re.compile(
    r'"(?:[^"\\\n]++|\\.)*+(?P<end>["\\]?)'  # a string, which a line end cuts short
    r"|(?P<aside>//|```).*"  # a comment, or the fence that came along from a chat
    r"|[\[\]{}:,]"
    r'|[^\s\ufeff\[\]{}:,"]++'
)
_PIECE = 1 << 16
_DEEPEST = 200  # well within Python's recursion limit, whatever the limits allow


@attrs.frozen
class Entry:
    """An object, and the name of the envelope's list that it stands in, if any."""

    line: int
    members: dict[str, Any]
    within: str | None = None


@attrs.frozen
class Envelope:
    """The object around the records, with its lists of records emptied."""

    line: int
    members: dict[str, Any]


Item = Entry | Envelope | Problem
_Token = tuple[int, str, bool]  # its line, its text, and whether it begins the line


def entries(file: TextIO, records: Records, lists: Collection[str]) -> Iterator[Entry | Problem]:
    """Yield the records, and a problem for anything in an envelope that looks like more."""
    for item in items(file, records, lists):
        if not isinstance(item, Envelope):
            yield item
            continue
        for name, value in item.members.items():
            if value and (isinstance(value, list) or name in {*lists, "user_id"}):
                yield records.problem(
                    item.line,
                    f"{shown(name)} stands outside the lists of records and was not read:"
                    " move it into the records.",
                )


def items(file: TextIO, records: Records, lists: Collection[str]) -> Iterator[Item]:
    """Yield all that the file holds. `lists` names an envelope's lists of records."""
    tokens = _tokens(file, record_size(records.limits))
    return _Scanner(tokens, records, {json.dumps(name) for name in lists}).top_level()


def _tokens(file: TextIO, longest: int) -> Iterator[_Token]:
    """A token of over `longest` characters loses its middle, but stays too long."""
    line, carried, line_start = 1, "", True
    while True:
        piece = file.readline(max(_PIECE, len(carried)))
        text, carried = carried + piece, ""
        for match in _TOKEN.finditer(text):
            token = match[0]
            if piece and match.end() == len(text):  # it may go on in the next piece
                carried = token
                if len(token) > longest + 2:
                    carried = token[0] + token[0].replace('"', " ") * longest + (match["end"] or "")
            elif not match["aside"]:
                yield line, token, line_start and match.start() == 0
        if not piece:
            return
        line_start = piece.endswith("\n") or (line_start and carried == text)
        line += piece.endswith("\n")


@attrs.define
class _Scanner:
    tokens: Iterator[_Token]
    records: Records
    quoted_lists: set[str]
    _returned: _Token | None = None

    def top_level(self) -> Iterator[Item]:
        stray_line = 0
        while token := self._next():
            line, text, line_start = token
            if text == "{":
                yield from self._object(line, None, top=True, flush_left=line_start)
            elif text == "[" and line != stray_line:
                yield from self._list(line, None)
            elif text != "," and line != stray_line:
                stray_line = line
                yield self._stray(line, text)

    def _next(self) -> _Token | None:
        token, self._returned = self._returned, None
        return token or next(self.tokens, None)

    def _list(self, first_line: int, name: str | None) -> Generator[Item, None, bool]:
        """Yield the items, and return whether the list was closed."""
        depth, stray_line = 1, 0
        while token := self._next():
            line, text, _ = token
            if text == "{":
                stray_line = 0
                yield from self._object(line, name)
            elif text == "]":
                depth -= 1
                if not depth:
                    return True
            elif text != ",":
                depth += text == "["
                if line != stray_line:
                    stray_line = line
                    yield self._stray(line, text)
        yield self.records.problem(
            first_line, "The list that begins here never ends: the file may be cut short."
        )
        return False

    def _object(
        self, line: int, within: str | None, *, top: bool = False, flush_left: bool = False
    ) -> Iterator[Item]:
        """Gather an object's text. One that is broken ends where the next record begins."""
        longest = record_size(self.records.limits)
        most_levels = min(self.records.limits.metadata_depth + 1, _DEEPEST)
        text = io.StringIO()
        size = depth = deepest = 1
        brackets = {1: "{"}
        before, last = "", "{"
        is_envelope = False
        while depth and (token := self._next()):
            at, word, line_start = token
            if word == "{" and (
                (brackets.get(depth) == "{" and last != ":") or (flush_left and line_start)
            ):
                self._returned = token
                break
            if word == "[" and top and depth == 1 and before in self.quoted_lists:
                is_envelope, word = True, "[]"
                if not (yield from self._list(at, json.loads(before))):
                    return
            elif word in {"{", "["}:
                depth += 1
                deepest = max(deepest, depth)
                brackets[min(depth, _DEEPEST)] = word
            elif word in {"}", "]"}:
                depth -= 1
                last = last.removeprefix(",")  # forgive a trailing comma
            size += len(word)
            if size <= longest:
                text.write(f"{last}\n")
            before, last = last, word

        if size > longest:
            fault = f"is over {longest:,} characters long: split it, or raise the limits"
        elif deepest > most_levels:
            fault = f"is nested over {most_levels} levels deep: flatten it"
        else:
            try:
                members = json.loads(text.getvalue() + last, object_pairs_hook=_without_repeats)
            except ValueError as error:
                cause = error.msg if isinstance(error, json.JSONDecodeError) else error
                fault = f"is not valid JSON ({str(cause).removesuffix(' at')}): correct it"
            else:
                yield Envelope(line, members) if is_envelope else Entry(line, members, within)
                return
        yield self.records.problem(line, f"The object that begins here {fault}.")

    def _stray(self, line: int, text: str) -> Problem:
        return self.records.problem(
            line, f"{shown(text)} stands where a record should: write each as a JSON object."
        )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("a name is repeated")
    return members
