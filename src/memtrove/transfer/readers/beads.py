"""The issues of a beads tracker, as tasks."""

import contextlib
from collections.abc import Iterator
from typing import Any

from memtrove.errors import InvalidInput
from memtrove.model import checks
from memtrove.transfer.readers.json_records import JsonObject
from memtrove.transfer.readers.records import Found, Records
from memtrove.transfer.readers.values import identifier, split_names

_TEXTS = {
    "description": "",
    "design": "Design:\n",
    "acceptance_criteria": "Acceptance criteria:\n",
    "notes": "Notes:\n",
    "close_reason": "Closed: ",
}
_LINKS = {
    "blocks": "Depends on",
    "parent-child": "Part of",
    "discovered-from": "Discovered from",
    "related": "Related to",
}
_UNSTABLE = ("_type", "updated_at", "content_hash")


def is_record(members: dict[str, Any]) -> bool:
    names = members.keys()
    if members.get("_type") == "memory":
        return "value" in names
    is_issue = names >= {"id", "title"} and not names.isdisjoint(("issue_type", "priority"))
    return is_issue and names.isdisjoint(("content", "text", "memory"))


def read_record(entry: JsonObject, records: Records) -> Iterator[Found]:
    rest = {name: value for name, value in entry.members.items() if value not in (None, "")}
    if rest.get("_type") == "memory":  # what `bd remember` stored
        content = checks.text(rest.get("value"), "value", records.limits.content)
        key = checks.identifier(rest.get("key"), "key")
        note = {"content": content, "type": "note", "key": f"beads:memory:{key}"}
        yield records.found(entry.line, note)
        return
    id = checks.identifier(rest.get("id", ""), "id")
    title = checks.text(rest.pop("title", ""), "title", records.limits.content)
    status = identifier(str(rest.get("status", "open")))
    if status == "tombstone" or rest.get("is_template"):
        records.source.note("Deleted issues and templates were left out.")
        return

    facts = [f"Status: {status.replace('_', ' ')}."] * (status not in ("open", "closed"))
    for link in _objects(rest, "dependencies"):
        kind = str(link.get("type") or "blocks")
        facts.append(f"{_LINKS.get(kind, kind)} {link.get('depends_on_id')}.")
    parts = [f"{title.strip()} ({id})", " ".join(facts)]
    for name, label in _TEXTS.items():
        text = checks.text(rest.pop(name, ""), name, records.limits.content, blank=True).strip()
        parts.append(text and label + text)
    parts += (
        f"Comment by {comment.get('author') or 'someone'}: {comment.get('text', '')}"
        for comment in _objects(rest, "comments")
    )
    occurred_at = None
    with contextlib.suppress(InvalidInput, KeyError):  # what was written stays in the metadata
        occurred_at = records.moment("created_at", rest["created_at"])
    fields = {
        "content": "\n\n".join(filter(None, parts)),
        "type": "task_done" if status == "closed" else "task",
        "key": f"beads:{id}",
        "topics": [id, *split_names(rest.pop("labels", None))],
        "occurred_at": occurred_at,
        "metadata": {n: v for n, v in rest.items() if n not in (*_UNSTABLE, "comments")},
    }
    yield records.found(entry.line, fields)


def _objects(members: dict[str, Any], name: str) -> list[dict[str, Any]]:
    listed = members.get(name, [])
    if not (isinstance(listed, list) and all(isinstance(each, dict) for each in listed)):
        raise InvalidInput(f"{name} must be a list of objects: export the issues again.")
    return listed
