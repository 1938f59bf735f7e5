"""A Markdown text as its top-level blocks, less those that are only markup."""

import itertools
import re
import textwrap
import unicodedata
from collections.abc import Iterator
from typing import Literal

import attrs
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, list_block

from memtrove import checklist
from memtrove.transfer.readers.front_matter import PLACEHOLDER

Kind = Literal["heading", "item", "paragraph", "code", "too long"]

TAG = r"</?[a-zA-Z][\w-]*(?:\s[^<>]{0,999})?/?>"
_MARKER = re.compile(r"[^\S\n]*(?:[-*+]|\d+[.)])(?:[^\S\n]+|$)", re.MULTILINE)
_LINE_START = re.compile(rf"^(?:{_MARKER.pattern}(?:\[.\]\s)?|#+\s)")
_ODD_SPACE = re.compile(r"[^\S \t]")
WORD = re.compile(r"[\u3040-\u9fff]{1,3}|[^\W\d_]+")
_WRAPPER = re.compile(rf"(?!.*</?t(?:able|head|body|[rdh])\b)(?:\s*{TAG})+")
_LAYOUT = re.compile(r"</?(?:p|div|center|span|details|h\d|img|br|su[bp])\b[^<>]*>")
_SUMMARY = re.compile(r"(?:<details[^<>]*>\s*)?<summary[^<>]*>(.*?)</summary>")
_EMPTY_BULLET = re.compile(r"\n[ \t]*(?:[-*+]|\d+[.)])(?: +\[[ xX]?\])?$", re.MULTILINE)
_MARKUP = re.compile(
    r"(`[^`\n]+`)"  # whatever is quoted as code is text
    r"|<!--(?:(?!<!--)[\s\S])*?-->|%%[\s\S]*?%%"  # comments
    r"|\[?!\[[^\[\]\n]*\]\([^()\n]*\)(?:\]\([^()\n]*\))?|!\[\[[^\[\]\n]*\]\]"  # images and embeds
    r"|\[[^\[\]\n]*\]\(#[^()\n]*\)|\[TOC\]|^@\S+\.\w+$"  # tables of contents, and includes
    r"|\[\[[^\[\]\n]{0,99}?(?:<%|\{\{|\d{4}-[\dW]).{0,300}?\]\]|^\^[\w-]+$"  # day links, anchors
    r"|^\|.*\n[-|: ]+$|^>\s*\[!\w+\]|&\w+;"  # a table's head, a callout's kind, an entity
    rf"|^{_MARKER.pattern}(?:\[[ xX]?\])?|{TAG}|{PLACEHOLDER.pattern}",
    re.MULTILINE,
)
_BARE_LABEL = re.compile(
    r"^(?:#+ .*|\*\*[^*\n]*(?:\?|\.\.\.|…)\*\*|(?:\S+ ){0,3}\S+?[:：][*_]*)[ \t]*$", re.MULTILINE
)
_QUERY_LANGUAGES = {"base", "button", "dataview", "dataviewjs", "query", "tasks", "toc", "todoist"}
_KINDS: dict[str, Kind] = {
    "heading_open": "heading",
    "list_item_open": "item",
    "fence": "code",
    "code_block": "code",
}
_DEEPEST = 60


def _shallow_list(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Deeper lists are their item's text. At its own limit, the parser would skip all the rest."""
    return state.level < _DEEPEST and list_block(state, start, end, silent)


# Blocks only. Link definitions, which would vanish, are read as paragraphs, and so are
# quotations, whose rule can take quadratic time.
_PARSER = MarkdownIt("commonmark", {"maxNesting": 2 * _DEEPEST})
_PARSER.disable(["inline", "text_join", "reference", "blockquote"])
_PARSER.block.ruler.at("list", _shallow_list, {"alt": ["paragraph"]})


@attrs.frozen
class Block:
    """A heading (of some `level`), a list item with all that nests in it, or another block."""

    kind: Kind
    line: int
    text: str
    level: int = 0
    boxes: tuple[bool, ...] = ()
    """Says of each checkbox in it whether it is ticked."""
    part: int = 0
    """Blocks that must stay together share a number here: those of one `<details>`, say."""

    @property
    def last_line(self) -> int:
        return self.line + self.text.count("\n")

    @property
    def body(self) -> str:
        """The text without a list item's marker."""
        if self.kind != "item":
            return self.text
        first, _, rest = _MARKER.sub("", self.text, count=1).partition("\n")
        return f"{first}\n{textwrap.dedent(rest)}".strip()


def blocks(text: str, longest: int) -> Iterator[Block]:
    lines = [line[: longest + 1] for line in text.split("\n")]
    # A line of tags would make one block of all the Markdown up to the next blank line.
    bare = ["" if _WRAPPER.fullmatch(line) else _SUMMARY.sub(r"\1", line) for line in lines]
    # Word processors put a no-break space after a bullet's dash.
    bare = [_LINE_START.sub(lambda start: _ODD_SPACE.sub(" ", start[0]), line) for line in bare]
    tokens = _PARSER.parse("\n".join(bare) + "\n")
    starts = [
        at
        for at, token in enumerate(tokens)
        if token.map
        and token.level == (1 if token.type == "list_item_open" else 0)
        and not token.type.endswith("list_open")
    ]
    part = seen = 0
    for at, stop in itertools.pairwise([*starts, len(tokens)]):
        token = tokens[at]
        first, end = token.map or (0, 0)
        for number in range(seen, first + 1):
            if tag := re.match(r"\s*<(/?)details\b", lines[number]):
                part = 0 if tag[1] else number + 1
        seen = first + 1
        kind = _KINDS.get(token.type, "paragraph")
        has_code = any(each.type in ("fence", "code_block") for each in tokens[at:stop])
        text = "\n".join((lines if has_code else bare)[first:end]).rstrip()
        if len(text) > longest:
            yield Block("too long", first + 1, "")
        elif kind == "heading":
            yield Block(kind, first + 1, tokens[at + 1].content, level=int(token.tag[1]))
        elif kind == "code":
            is_empty = re.fullmatch(r"[`~]+\w*[\s`~]*", text)
            if not is_empty and token.info.strip() not in _QUERY_LANGUAGES:
                yield Block(kind, first + 1, text, part=part)
        elif _says_something(text):
            text = text if has_code else _EMPTY_BULLET.sub("", text)
            if token.type == "html_block":
                text = _LAYOUT.sub("", text).strip()
            steps = checklist.steps("\n".join(bare[first:end])) if kind == "item" else ()
            ticks = tuple(step.done for step in steps if step.text)
            yield Block(kind, first + 1, text, boxes=ticks, part=part)


def is_only_labels(text: str) -> bool:
    """Whether it is unfilled, and has no line that is long enough for a sentence."""
    lines = _MARKUP.sub(r"\1", text).split("\n")
    return is_unfilled(text) and all(len(WORD.findall(line)) < 3 for line in lines)


def is_unfilled(text: str) -> bool:
    """Whether it is only labels that wait for their values, as in a template."""
    return not _says_something(text, _BARE_LABEL)


def _says_something(text: str, besides: re.Pattern[str] | None = None) -> bool:
    """An emoji does, unless it only decorates markup."""
    rest = _MARKUP.sub(r"\1", text)
    rest = besides.sub("", rest) if besides else rest
    is_plain = len(rest) + len("1. ") >= len(text)
    return any(each.isalnum() or (is_plain and unicodedata.category(each) == "So") for each in rest)
