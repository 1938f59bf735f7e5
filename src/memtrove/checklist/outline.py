"""Where a Markdown text's checkboxes and headings stand.

One pass over CommonMark's block rules. General parsers give no columns, stop reading at a
nesting limit and take quadratic time on some block quotes; surgery can afford none of that.

It departs from CommonMark so that no checkbox is hidden by accident: HTML and link definitions
are plain text, and a numbered step may follow a paragraph whatever its number.
"""

import re

import attrs

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")
_TEXT = re.compile(r"[^ ]")
_ITEM = re.compile(r"([-+*]|([0-9]{1,9})[.)])( +|$)")
_BOX = re.compile(r"\[[ xX]\](?: |$)")
_HEADING = re.compile(r"(#{1,6})(?: |$)")
_UNDERLINE = re.compile(r"(?:=++|-++)$")
_FENCE = re.compile(r"`{3,}+(?=[^`]*+$)|~{3,}")
_CODE_INDENT = 4


@attrs.frozen
class Box:
    """A list item that starts with a checkbox. Columns count a tab as up to four spaces."""

    line: int
    end: int  # the line after the last that is indented under it
    root: int  # the first line of the outermost item or quote that holds it
    marker_column: int
    column: int


@attrs.frozen
class Heading:
    """A heading outside any list or quote, on lines `line` up to `end`."""

    line: int
    end: int
    level: int
    title: str


@attrs.frozen
class Outline:
    """A text's lines, each with its line end, and what stands on them."""

    lines: tuple[str, ...]
    boxes: tuple[Box, ...]
    headings: tuple[Heading, ...]
    open_fence: tuple[int, str] | None  # line and marker of a fence that swallows all after it


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, only LF, CR and CRLF end a line."""
    return _LINE.findall(text)


def outline(text: str) -> Outline:
    """Scan `text`, in time linear in its length."""
    lines = split_lines(text)
    scanner = _Scanner()
    for number, line in enumerate(lines):
        scanner.read(number, line.expandtabs(4).rstrip(" \r\n"))
    open_fence = None if scanner.stack else scanner.fence
    scanner.close(0)
    boxes = sorted(scanner.boxes, key=lambda box: box.line)
    return Outline(tuple(lines), tuple(boxes), tuple(scanner.headings), open_fence)


@attrs.frozen
class _Container:
    """An open list item, whose lines are indented by `width`, or a block quote (no width)."""

    line: int
    width: int | None = None
    box_columns: tuple[int, int] | None = None


@attrs.define
class _Scanner:
    boxes: list[Box] = attrs.Factory(list)
    headings: list[Heading] = attrs.Factory(list)
    stack: list[_Container] = attrs.Factory(list)
    quotes: list[int] = attrs.Factory(list)  # the depths in `stack` that are block quotes
    fence: tuple[int, str] | None = None
    paragraph: tuple[int, str] | None = None  # the open paragraph's first line, and its text
    empty_item: bool = False  # the previous line ended with a bare list marker
    end: int = 0  # the line after the last that had content and belonged to the whole stack

    def read(self, number: int, text: str) -> None:
        depth, position = self._continued(text)
        self.empty_item = False
        if self.fence and depth == len(self.stack):
            self._read_code(number, text, position, self.fence[1])
            return
        self.fence = None

        # From this column on, the line holds one kind of rule character and nothing else.
        rule_from = len(text.rstrip(text[-1] + " ") if text.endswith(("-", "*", "_")) else text)
        while (start := _skip_spaces(text, position)) < len(text):
            if start - position >= _CODE_INDENT:
                break
            if self._read_leaf(number, text, start, depth, rule_from):
                return
            content = self._open(number, text, position, start, depth)
            if content is None:
                break
            depth, position = len(self.stack), content

        if start >= len(text):
            self.close(depth)
        elif self.paragraph is None:
            self.close(depth)
            self.end = number + 1
            if start - position < _CODE_INDENT:
                self.paragraph = (number, text[start:])
        elif depth == len(self.stack):
            self.end = number + 1

    def close(self, depth: int) -> None:
        """End the open paragraph, and every container but the outermost `depth`."""
        self.paragraph = None
        while len(self.stack) > depth:
            root = self.stack[0].line
            container = self.stack.pop()
            if container.width is None:
                self.quotes.pop()
            elif container.box_columns:
                self.boxes.append(Box(container.line, self.end, root, *container.box_columns))

    def _continued(self, text: str) -> tuple[int, int]:
        """How many open containers this line goes on with, and the column after their marks."""
        position = quotes = 0
        start = _skip_spaces(text, 0)
        for depth, container in enumerate(self.stack):
            if start >= len(text):  # A blank stays in every item, as far as the next quote.
                if quotes < len(self.quotes):
                    return self.quotes[quotes], start
                return len(self.stack) - self.empty_item, start
            if container.width is not None:
                if start - position < container.width:
                    return depth, position
                position += container.width
            elif text[start] == ">" and start - position < _CODE_INDENT:
                position = _after_quote_mark(text, start)
                start = _skip_spaces(text, position)
                quotes += 1
            else:
                return depth, position
        return len(self.stack), position

    def _read_code(self, number: int, text: str, position: int, marker: str) -> None:
        start = _skip_spaces(text, position)
        if start < len(text):
            self.end = number + 1
        closes = text.startswith(marker, start) and not text[start:].strip(marker[0])
        if closes and start - position < _CODE_INDENT:
            self.fence = None

    def _read_leaf(self, number: int, text: str, start: int, depth: int, rule_from: int) -> bool:
        """Take the rest of the line if it is a heading, a fence or a horizontal rule."""
        heading = None
        if match := _HEADING.match(text, start):
            heading = Heading(number, number + 1, len(match[1]), text[start:].strip("# "))
        elif self.paragraph and depth == len(self.stack) and _UNDERLINE.match(text, start):
            first, title = self.paragraph
            level = 1 if text[start] == "=" else 2
            heading = Heading(first, number + 1, level, title if first == number - 1 else "")
        elif match := _FENCE.match(text, start):
            self.fence = (number, match[0])
        elif start < rule_from or text.count(text[start], start) < 3:
            return False
        self.close(depth)
        self.end = number + 1
        if heading and not self.stack:
            self.headings.append(heading)
        return True

    def _open(self, number: int, text: str, position: int, start: int, depth: int) -> int | None:
        """Open the quote or list item at `start`, if any; return its content's column."""
        if text[start] == ">":
            self.close(depth)
            self.quotes.append(depth)
            self.stack.append(_Container(number))
            return _after_quote_mark(text, start)

        match = _ITEM.match(text, start)
        if match is None:
            return None
        empty = match.end() == len(text)
        content = match.end(1) + 1 if empty or len(match[3]) > _CODE_INDENT else match.end()
        boxed = _BOX.match(text, content)
        interrupts = self.paragraph and depth == len(self.stack)
        if interrupts and not boxed and (empty or int(match[2] or 1) != 1):
            return None
        self.close(depth)
        columns = (start, content) if boxed else None
        self.stack.append(_Container(number, content - position, columns))
        self.empty_item = empty
        return content


def _skip_spaces(text: str, position: int) -> int:
    match = _TEXT.search(text, position)
    return match.start() if match else len(text)


def _after_quote_mark(text: str, start: int) -> int:
    return start + (2 if text.startswith("> ", start) else 1)
