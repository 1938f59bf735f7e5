"""The YAML at the top of a note, and its values as a reader would see them."""

import re
from typing import Any

import yaml

PLACEHOLDER = re.compile(r"(?<!\$)\{\{[^{}\n]*\}\}|<%[^%\n]*%>")
"""What a template has in place of a value."""

_BLOCK = re.compile(r"\s*?^---\n((?:.*\n)*?)(?:---|\.\.\.)$", re.MULTILINE)
_FIELD = re.compile(r"""(?m)^(["']?\w[^:\n]*):(?=\s)(.*\n(?:(?:[ \t#-].*)?\n)*)""")
_COMMENTS = re.compile(r"(?:(?:#.*)?\n)*")
_WIKI_LINK = re.compile(r"\[\[(?:[^\[\]|\n]*\|)?([^\[\]|\n]*)\]\]")
_LONGEST = 20_000  # it is repeated in each of the note's memories
_DEEPEST = 16


class _Loader(yaml.BaseLoader):
    """Loads every scalar as the text that was written, so `1.10` and `no` stay as they are."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > _DEEPEST or self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError  # aliases can multiply a few lines into gigabytes
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


def split(text: str) -> tuple[dict[str, Any], str]:
    """The front matter, and the text with blank lines in its place.

    What is not a series of `name: value` stays in the text.
    """
    if not (block := _BLOCK.match(text, 0, _LONGEST)):
        return {}, text
    rest = text[block.end() :]
    if not _COMMENTS.fullmatch(_FIELD.sub("", block[1])) or not _FIELD.search(block[1]):
        # The closing dashes go, as they would make a heading of the line above them.
        return {}, text[: block.end(1)] + rest
    fields = {name.strip("\"' "): _value(value) for name, value in _FIELD.findall(block[1])}
    return fields, "\n" * block[0].count("\n") + rest


def _value(text: str) -> Any:
    """Each field is loaded alone: people write `title: A: B`, which is no YAML, among good ones."""
    try:
        return yaml.load(f"value:{text}", _Loader)["value"]
    except (yaml.YAMLError, ValueError, OverflowError):  # the last two from bad \U escapes
        items = re.findall(r"\n\s*- (.*)", text)
        return items if items and text.startswith("\n") else text.strip()


def tidy(value: Any) -> Any:
    """*value* without placeholders and empty parts, and with each `[[link]]` as its words."""
    if isinstance(value, dict):
        return {name: tidied for name, each in value.items() if (tidied := tidy(each))}
    if isinstance(value, list):  # YAML reads a link without quotes as a list in a list
        items = filter(None, map(tidy, value))
        return [each for item in items for each in (item if isinstance(item, list) else [item])]
    if isinstance(value, str):
        return "" if PLACEHOLDER.fullmatch(value) else _WIKI_LINK.sub(r"\1", value)
    return value


def as_text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}: {as_text(each)}" for name, each in value.items())
    return ", ".join(map(as_text, value)) if isinstance(value, list) else str(value)
