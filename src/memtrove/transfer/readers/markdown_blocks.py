"""A Markdown text as its top-level blocks, parsed a window at a time."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Literal

import attrs

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

Kind = Literal["heading", "item", "paragraph", "verbatim", "too long"]

_BOX = re.compile(r"\[([ xX])\](?:\s|$)")
_EMPTY = re.compile(r"\s*(?:[-*+]|\d+[.)]|#+(?:\s+#+)?)?")
_KINDS: dict[str, Kind] = {
    "heading_open": "heading",
    "list_item_open": "item",
    "paragraph_open": "paragraph",
}
_SMALLEST_WINDOW = 1 << 14
_BLANKS = 16  # more blank lines in a row than this must not make a block look long


@attrs.frozen
class Block:
    """A heading (of some `level`), a list item with all that nests in it, or another block.

    `boxes` says of each checkbox in it whether it is ticked.
    """

    kind: Kind
    line: int
    text: str
    level: int = 0
    boxes: tuple[bool, ...] = ()

    @property
    def last_line(self) -> int:
        return self.line + self.text.count("\n")


def blocks(lines: Iterable[tuple[int, str]], longest: int) -> Iterator[Block]:
    """Yield the blocks of numbered lines, holding a few times `longest` characters at most.

    A window's last block may go on, so it opens the next window. If it is already too long, only
    its first and latest lines do: enough for the parser to see where it ends.
    """
    window: list[tuple[int, str]] = []
    size, enough = 0, _SMALLEST_WINDOW
    cut_line = 0
    for line in lines:
        if not line[1] and not any(text for _, text in window[-_BLANKS:]):
            continue
        window.append(line)
        size += len(line[1]) + 1
        if size < enough:
            continue
        parsed = _parse(window, cut_line, longest)
        yield from filter(None, (block for _, block in parsed[:-1]))
        window = window[parsed[-1][0] :] if parsed else []
        size = sum(len(text) + 1 for _, text in window)
        if size > 2 * longest and len(window) > 2:
            cut_line = window[0][0]
            window = [window[0], window[-1]]
            size = sum(len(text) + 1 for _, text in window)
        enough = 2 * size + _SMALLEST_WINDOW
    yield from filter(None, (block for _, block in _parse(window, cut_line, longest)))


def _parse(
    window: list[tuple[int, str]], cut_line: int, longest: int
) -> list[tuple[int, Block | None]]:
    """Pair each block with its place in the window. A rule or a bare marker is no block."""
    texts = [text for _, text in window]
    tokens = _parser().parse("\n".join(texts) + "\n")
    starts = [
        at
        for at, token in enumerate(tokens)
        if token.map
        and token.level == (1 if token.type == "list_item_open" else 0)
        and not token.type.endswith("list_open")
    ]
    parsed: list[tuple[int, Block | None]] = []
    for at, stop in zip(starts, [*starts[1:], len(tokens)], strict=False):
        token = tokens[at]
        first, end = token.map or (0, 0)
        line, text = window[first][0], "\n".join(texts[first:end]).rstrip()
        kind = _KINDS.get(token.type, "verbatim")
        if line == cut_line or len(text) > longest:
            block = Block("too long", line, "")
        elif kind == "heading":
            block = Block(kind, line, tokens[at + 1].content, level=int(token.tag[1]))
        else:
            boxes = (
                _BOX.match(tokens[inner + 2].content)
                for inner in range(at, stop - 2)
                if tokens[inner].type == "list_item_open"
                and tokens[inner + 1].type == "paragraph_open"
            )
            block = Block(kind, line, text, boxes=tuple(box[1] != " " for box in boxes if box))
        is_empty = token.type == "hr" or (_EMPTY.fullmatch(text) and block.kind != "too long")
        parsed.append((first, None if is_empty else block))
    return parsed


@functools.cache
def _parser() -> "MarkdownIt":
    """Blocks only. Link definitions, which would vanish, are read as paragraphs.

    So are quotations, whose rule can take quadratic time.
    """
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": 100})
    return parser.disable(["inline", "text_join", "reference", "blockquote"])
