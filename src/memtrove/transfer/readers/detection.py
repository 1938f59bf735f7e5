"""Telling the formats apart by what a file holds."""

import itertools
import re

from memtrove.errors import InvalidInput
from memtrove.model.limits import Limits
from memtrove.transfer.readers import beads, chats, json_records, mcp, mem0, transcripts
from memtrove.transfer.readers.csv import HEAD, find_header, first_rows, possible_headers
from memtrove.transfer.readers.records import Problem, Records
from memtrove.transfer.readers.source import Source

_FENCED = re.compile(r"\s*```\w*[ \t]*\n((?>(?!```).*\n)*+)(?:```\s*|(?!```).*)")
_JSON = re.compile(
    r"(?>\s*+//.*+)*+\s*+"  # comments, then an object or a list, but no [link] or [[wiki link]]
    r"""(?:\{\s*+["'}]|\[[\s\[]*+\{|\[\s*+"|\[{3}|\[[-\s\d.,\[\]]*+\Z)"""
)
_JSON_AFTER_A_BAD_LINE = re.compile(r'\s*+[^#`\n].*+\s*+\{".*\}$', re.MULTILINE)
_MARKUP = re.compile(r"\s*<(?:\?xml|!doctype|html)", re.IGNORECASE)
_MARKDOWN_LINE = re.compile(r"---\s*$|```|~~~|##+ |[-*+] |\|")
_PROSE = re.compile(r"^[-#*+|>]|[,;] ")
_RECORDS_TO_TRY = 100


def detect(source: Source) -> str:
    """Name a file's format. One that has none of ours raises `InvalidInput`."""
    with source.text() as file:
        head = file.read(HEAD)
    if len(head) < HEAD and not head.strip():
        raise InvalidInput(f"{source.name} is empty: export it again.")
    if _MARKUP.match(head):
        raise InvalidInput(f"{source.name} is HTML or XML: save it as Markdown or CSV.")
    fenced = _FENCED.fullmatch(head)
    text = fenced[1] if fenced else head
    is_json = _JSON.match(text)
    if is_json or _JSON_AFTER_A_BAD_LINE.match(text):
        try:
            return _json_format(source)
        except InvalidInput:
            if is_json and not fenced:
                raise
    return "csv" if _is_table(text) else "markdown"


def _json_format(source: Source) -> str:
    lists = mem0.LISTS + mcp.LISTS + chats.LISTS
    items = json_records.items(Records(source, Limits()), lists, chats.LONGEST)
    causes = []
    for item in itertools.islice(items, _RECORDS_TO_TRY):
        if isinstance(item, Problem):
            causes.append(f"line {item.line}: {item.message.removesuffix('.')}")
        elif "memtrove" in item.members and not causes:
            return "memtrove"
        elif name := _format_of(item):
            return name
        else:
            causes.append("none of its first records is a memory, an entity or a conversation")
    if not causes:
        return "mem0"  # an empty list
    if transcripts.header_of(Records(source, Limits())):
        raise InvalidInput(f"{source.name} is a coding agent's transcript: run memtrove import.")
    raise InvalidInput(
        f"{source.name} is not an export of memtrove, mem0, the MCP server, ChatGPT or Claude "
        f"({causes[0]})."
    )


def _format_of(item: json_records.JsonObject) -> str | None:
    members = mem0.respelled(item.members)
    names = members.keys()
    if item.is_envelope and item.within in mem0.LISTS[:2]:
        return "mem0"
    if "mapping" in names or "chat_messages" in names or names & chats.SUMMARIES:
        return "chatgpt" if "mapping" in names else "claude"
    if beads.is_record(item.members):
        return "beads"
    if "memory" in names or "relationship" in names:
        return "mem0"
    if item.within == "entities" or mcp.kind_of(members) in {"entity", "relation"}:
        return "mcp"
    if (names & mem0.TEXT_FIELDS and names & {"hash", "user_id"}) or mem0.groups(members):
        return None if item.is_envelope else "mem0"
    # Our own records without their header must not be read as plain ones: some are hidden.
    is_plain = names & {"content", "text"} and not (item.within or "confirmed_at" in names)
    return "json" if is_plain else None


def _is_table(head: str) -> bool:
    """Prose has commas too, so a table needs a header with no Markdown above it."""
    header = find_header(head)
    if header is None:
        return _is_other_table(head)
    *above, own = head.split("\n")[: header.line]
    above = [line for line in above if line.strip() and "sep=" not in line]
    if any(map(_MARKDOWN_LINE.match, [*above, header.cells[0]])):
        return False
    if header.width == 1:
        return not above and "".join(header.cells).lower() in {"content", "memory", "text"}
    if not above and len(header.columns) * 2 > header.width:
        return True
    if len(header.columns) == 1 and _PROSE.search(own) and "content" not in own.lower():
        return False
    below = [row for row in first_rows(head, header.delimiter) if row.line > header.line]
    alike = sum(len(row.cells) == len(header.cells) for row in below)
    return alike * 2 > len(below)


def _is_other_table(head: str) -> bool:
    """A table that lacks a content column should be refused as one, not read as prose."""
    for header in possible_headers(head)[:1]:
        first_line = head.split("\n")[header.line - 1]
        is_prose = _PROSE.search(first_line)
        below = [row for row in first_rows(head, header.delimiter) if row.line > header.line]
        is_regular = below and all(len(row.cells) == len(header.cells) for row in below[:5])
        if header.width > 1 and is_regular and (len(header.columns) > 1 or not is_prose):
            return True
    return False
