"""mem0's export: what `get_all` returns, a bare list, or a record a line."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memtrove.errors import InvalidInput
from memtrove.model.checks import shown
from memtrove.transfer.readers.decoding import open_text
from memtrove.transfer.readers.json_records import Entry, entries
from memtrove.transfer.readers.records import Found, Problem, Records, keep
from memtrove.transfer.readers.values import parse_expiry, parse_moment, split_names

LISTS = ("results", "memories", "relations")
TEXT_FIELDS = ("memory", "data", "text", "content")

_OWNER_FIELDS = ("user_id", "agent_id", "run_id")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def read(path: Path, records: Records) -> Iterator[Found | Problem]:
    users: set[str | None] = set()
    has_relations = False
    for entry in _entries(path, records):
        if isinstance(entry, Problem):
            yield entry
        elif entry.within == "relations":
            has_relations = True
        else:
            try:
                users.add(_user(entry.members))
                yield _memory(entry, records)
            except InvalidInput as error:
                yield records.problem(entry.line, error)
    if has_relations:  # they name no user, so they wait until the file's users are known
        for entry in _entries(path, records):
            if isinstance(entry, Entry) and entry.within == "relations":
                try:
                    yield _relation(entry, users, records)
                except InvalidInput as error:
                    yield records.problem(entry.line, error)


def _entries(path: Path, records: Records) -> Iterator[Entry | Problem]:
    with open_text(path) as file:
        yield from entries(file, records, LISTS)


def _memory(entry: Entry, records: Records) -> Found:
    rest = {name: value for name, value in entry.members.items() if value not in (None, "")}
    text_field = next((name for name in TEXT_FIELDS if name in entry.members), "memory")
    content = rest.pop(text_field, None)
    if not isinstance(content, str):
        raise InvalidInput(
            f"{text_field} is missing, empty or not text: give it the memory's text."
        )
    metadata = rest.pop("metadata") if isinstance(rest.get("metadata"), dict) else {}
    fields: dict[str, Any] = {
        "content": content.strip(),
        "type": "fact",
        "topics": split_names(rest.get("categories")) + split_names(metadata.get("tags")),
        "metadata": metadata,
    }
    if isinstance(rest.get("actor_id"), str):
        fields["author"] = rest.pop("actor_id")
    if "expiration_date" in rest:
        fields["expires_at"] = parse_expiry(rest.pop("expiration_date"))
    if "updated_at" in rest:
        rest["updated_at"] = parse_moment("updated_at", rest["updated_at"]).isoformat()
    created_at = (
        parse_moment("created_at", rest.pop("created_at")) if "created_at" in rest else None
    )
    # Only a UUID is safe as a key by itself: another file may have its own record "1".
    if _UUID.fullmatch(uuid := str(rest.get("id")).lower()):
        fields["key"] = f"mem0:{uuid}"
    if rest:
        keep(metadata, "mem0", rest)
    return records.found(
        entry.line, fields, user=_user(rest), created_at=created_at, has_id="id" in rest
    )


def _relation(entry: Entry, users: set[str | None], records: Records) -> Found:
    members = entry.members
    source, verb = members.get("source"), members.get("relationship")
    target = members.get("target") or members.get("destination")
    if not (isinstance(source, str) and isinstance(verb, str) and isinstance(target, str)):
        raise InvalidInput(
            "A relation lacks its source, relationship or target: give each as text."
        )
    user = _user(members)
    if user is None and len(users) > 1:
        raise InvalidInput("The relation could belong to any of the file's users: add its user_id.")
    fields = {
        "content": f"{source} {verb.replace('_', ' ')} {target}",
        "type": "fact",
        "topics": [source, target],
        "metadata": {"mem0": members},
    }
    return records.found(entry.line, fields, user=user or next(iter(users), None))


def _user(members: dict[str, Any]) -> str | None:
    for name in _OWNER_FIELDS:
        value = members.get(name)
        if isinstance(value, list | dict):
            raise InvalidInput(f"{name} {shown(value)} is not a name: write it as text.")
        if value is not None and str(value).strip():
            return str(value)
    return None
