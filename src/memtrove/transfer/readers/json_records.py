"""The objects in a JSON file, one at a time, each with its line.

They may stand in JSON Lines, in a list, or in a list inside an envelope such as
`{"results": [...]}`. `json` reads each of them; this module only steps from one to the next, so
that a file of any size needs little memory and a bad record costs no other.
"""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import IO, Any, TypeVar

import attrs

from memtrove.errors import InvalidInput
from memtrove.model.checks import shown
from memtrove.transfer.readers.records import Problem, Records, record_size

T = TypeVar("T")

_TEXT = r'"(?>[^"\\\n]++|\\.)*+'
_SLIPS = re.compile(  # comments, code fences and trailing commas match outside the group
    rf'((?>{_TEXT}"?|[^"/`,\ufeff]++|,(?!(?>\s|//.*)*+[\]}}]))++)|(?://|```).*(?=\n)|[,\ufeff]'
)
_BETWEEN = re.compile(r"[\s,]+")
_TOKEN = re.compile(
    rf'{_TEXT}(?:"|(?P<cut>(?=\\?\Z)))?'  # a string, which the end of the text may cut
    rf'|\n(?P<indent>[ \t]*+)(?={{)|[\[{{]+|[^\s,"\[\]{{}}]++|[\s\S]'
)
_PIECE = 1 << 16
_DEEPEST_LIST = 32


@attrs.frozen
class JsonObject:
    """An object, and the name of the envelope's list that it stands in, if any."""

    line: int
    members: dict[str, Any]
    within: str | None = None
    is_envelope: bool = False
    """Then it holds what stands before or after a list of records."""


def read_each(
    records: Records,
    read: Callable[[JsonObject, Records], Iterable[T]],
    lists: Collection[str] = (),
    longest: int | None = None,
) -> Iterator[T | Problem]:
    """Yield what *read* makes of each record. A refusal costs only the rest of that record."""
    for item in items(records, lists, longest):
        try:
            if isinstance(item, Problem):
                yield item
            else:
                yield from (unread if item.is_envelope else read)(item, records)
        except InvalidInput as error:
            yield records.problem(item.line, error)


def unread(envelope: JsonObject, records: Records) -> Iterator[Problem]:
    """A problem for anything in an envelope that looks like more records."""
    for name, value in envelope.members.items():
        if value and (isinstance(value, list) or name == "user_id"):
            yield records.problem(
                envelope.line,
                f"{shown(name)} stands outside the lists of records and was not read:"
                " move it into the records.",
            )


def items(
    records: Records, lists: Collection[str] = (), longest: int | None = None
) -> Iterator[JsonObject | Problem]:
    """Yield all that the file holds. `lists` names an envelope's lists of records."""
    plain = rf'(?:{_TEXT}"|[^"\[\]{{}}]++|[\[{{](?>{_TEXT}"|[^"\[\]{{}}]++)*+[\]}}])'
    opening = re.compile(rf'({{{plain}{{0,200}}?"({"|".join(lists) or "(?!)"})"\s*:\s*)\[')
    open_lists: list[int] = []
    within, is_tail, stray_line = None, False, 0
    with records.source.text() as file:
        cursor = _Cursor(file, longest or record_size(records.limits))
        while first := cursor.peek():
            line = cursor.line
            if first == "{":
                envelope = None if open_lists else opening.match(cursor.text, cursor.at)
                try:
                    if envelope:
                        cursor.move(envelope.end())
                        within, open_lists = envelope[2], [line]
                    members = json.loads(envelope[1] + "[]}") if envelope else cursor.decode()
                    yield JsonObject(line, members, within, is_tail or bool(envelope))
                except ValueError as error:
                    cause = str(getattr(error, "msg", error)).removesuffix(" at")
                    yield records.problem(
                        line,
                        f"The object that begins here is not valid JSON ({cause}): correct it.",
                    )
                except OverflowError as error:
                    yield records.problem(line, f"The object that begins here is {error}.")
                is_tail = False
            elif first == "[" and line != stray_line:
                if len(open_lists) == _DEEPEST_LIST:
                    yield records.problem(line, "Lists are nested too deeply: flatten them.")
                    return
                cursor.move(cursor.at + 1)
                open_lists.append(line)
            elif first == "]" and open_lists:
                cursor.move(cursor.at + 1)
                open_lists.pop()
                if within and not open_lists and cursor.peek():
                    within, is_tail = None, True
                    cursor.insert("{")  # the rest of the envelope is read as an object of its own
            elif (token := cursor.token()) and line != stray_line:
                stray_line = line
                yield records.problem(
                    line, f"{shown(token[0])} stands where a record should: write a JSON object."
                )
    if open_lists:
        yield records.problem(
            open_lists[0], "The list that begins here never ends: the file may be cut short."
        )


@attrs.define
class _Cursor:
    """A place in a file, and the text just ahead of it."""

    file: IO[str]
    longest: int
    text: str = ""
    at: int = 0
    line: int = 1
    has_all: bool = False

    def peek(self) -> str:
        """The next character after any space and commas."""
        self._look_ahead(_PIECE)
        while gap := _BETWEEN.match(self.text, self.at):
            self.move(gap.end())
        return self.text[self.at : self.at + 1]

    def move(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to
        self._look_ahead(_PIECE)

    def insert(self, text: str) -> None:
        self.text, self.at = text + self.text[self.at :], 0

    def token(self) -> re.Match[str] | None:
        """Step over one token. Of a string that is longer than the text at hand, over a part."""
        if token := _TOKEN.match(self.text, self.at):
            if token["cut"] is None:
                self.move(token.end())
            else:
                self.text, self.at = '"' + self.text[token.end() :], 0
                self.move(0)
        return token

    def decode(self) -> Any:
        """Read the object here, or step over it and raise `ValueError` or `OverflowError`."""
        indent = self.at - self.text.rfind("\n", 0, self.at) - 1
        while True:
            try:
                value, end = _DECODER.raw_decode(self.text, self.at)
            except RecursionError:
                fault: Exception = OverflowError("nested too deeply: flatten it")
            except ValueError as error:
                fault, ahead = error, len(self.text) - self.at
                if self._ran_out(error):
                    if ahead <= self.longest:
                        self._look_ahead(ahead * 3 // 2)
                        continue
                    fault = OverflowError(f"over {self.longest:,} characters long: split it")
            else:
                self.move(end)
                return value
            self._skip(indent)
            raise fault

    def _ran_out(self, error: ValueError) -> bool:
        if self.has_all or not isinstance(error, json.JSONDecodeError):
            return False
        return error.msg.startswith("Unterminated") or len(self.text) - error.pos < _PIECE // 2

    def _skip(self, indent: int) -> None:
        """A broken object ends with its last bracket, or where the next begins a line."""
        depth = 0
        while token := self.token():
            depth += len(token[0]) * (token[0][0] in "[{") - (token[0] in "]}")
            if not depth or (token["indent"] is not None and len(token["indent"]) <= indent):
                return

    def _look_ahead(self, size: int) -> None:
        while not self.has_all and len(self.text) - self.at < size:
            more = self.file.read(size)
            behind = self.text[max(self.at - 80, 0) : self.at]  # which shows the indent
            ahead = _SLIPS.sub(r"\1", self.text[self.at :] + (more or "\n"))
            self.text, self.at, self.has_all = behind + ahead, len(behind), not more


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("a name is repeated")
    return members


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)
