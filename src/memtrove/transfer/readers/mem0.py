"""mem0's export: what `get_all` returns, a bare list, or a record a line.

A record belongs to its `user_id`, else the envelope's, else its `agent_id` or `run_id`, and in a
folder else to its file's name. Relations name no user, so they go to the file's only user, and are
reported if it has several. A file that is one page of an answer is imported, and reported.
"""

import contextlib
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import attrs

from memtrove.errors import InvalidInput
from memtrove.model.checks import shown
from memtrove.transfer.readers import json_records, rows
from memtrove.transfer.readers.json_records import JsonObject
from memtrove.transfer.readers.records import Found, Problem, Records, keep
from memtrove.transfer.readers.values import identifier, split_names

LISTS = ("results", "memories", "relations")
TEXT_FIELDS = ("memory", "data", "text", "content")

_OWNER_FIELDS = ("user_id", "agent_id", "run_id")
_FIELDS = {
    *(*LISTS, *TEXT_FIELDS, *_OWNER_FIELDS, "id", "actor_id", "metadata", "categories"),
    *("created_at", "updated_at", "expiration_date", "next", "previous", "count"),
}
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def read(records: Records) -> Iterator[Found | Problem]:
    users: set[str | None] = set()
    relations = []  # they name no user, so they wait until the file's users are known
    as_written = attrs.evolve(records)
    for entry, owner in _owned(records):
        if isinstance(entry, Problem):
            yield entry
        elif entry.within == "relations":
            relations.append((entry, owner))
        else:
            try:
                found = _memory(entry.line, respelled(entry.members), owner, records)
                users.add(found.user)
                with contextlib.suppress(InvalidInput):
                    formerly = _memory(entry.line, entry.members, None, as_written)
                    if formerly.fields != found.fields:
                        found = attrs.evolve(found, formerly=formerly)
                yield found
            except InvalidInput as error:
                yield records.problem(entry.line, error)
    for entry, owner in relations:
        try:
            yield _relation(entry, {owner} if owner else users, records)
        except InvalidInput as error:
            yield records.problem(entry.line, error)


def respelled(members: dict[str, Any]) -> dict[str, Any]:
    """With mem0's own names in snake case, which its JavaScript client writes in camel case."""
    names = {name: identifier(name) for name in members if name not in _FIELDS}
    known = {name: new for name, new in names.items() if new in _FIELDS and not members.get(new)}
    return {known.get(name, name): v for name, v in members.items() if name not in known.values()}


def groups(members: dict[str, Any]) -> list[tuple[str, Any]]:
    """The lists in an object that is no record: each user's under their name, or `results`."""
    if "memory" in members or any(isinstance(members.get(name), str) for name in TEXT_FIELDS):
        return []
    return [
        (name, value)
        for name, value in members.items()
        if (isinstance(value, dict) and value.keys() & LISTS)
        or (isinstance(value, list) and name in LISTS)
        or (
            isinstance(value, list)
            and any(isinstance(v, dict) and "memory" in v for v in value[:1])
        )
    ]


def _owned(records: Records) -> Iterator[tuple[JsonObject | Problem, str | None]]:
    """Pair each record with the user that its envelope, or its file in a folder, stands for."""
    source = records.source
    owner = by_name = PurePath(source.label).stem if source.siblings else None
    about: dict[str, Any] = {}
    count = 0
    for item in json_records.items(records, LISTS):
        if isinstance(item, Problem):
            yield item, None
        elif item.is_envelope:
            members = respelled(item.members)
            about |= members
            if item.within and isinstance(members.get("user_id"), str | int):
                owner = str(members.pop("user_id"))
            elif item.within not in (None, "relations"):
                owner = by_name
            for problem in json_records.unread(attrs.evolve(item, members=members), records):
                yield problem, None
        else:
            count += item.within != "relations"
            yield from _unwrapped(item, owner if item.within else by_name, records)
    total = about.get("total", about.get("count"))
    is_short = isinstance(total, int) and count < total
    if is_short or about.get("next") or (total is None and about.get("previous")):
        share = f", with {count:,} of {total:,} records" if is_short else ""
        message = f"This is one page of mem0's answer{share}: import the other pages too."
        yield records.problem(1, message), None


def _unwrapped(
    entry: JsonObject, owner: str | None, records: Records
) -> Iterator[tuple[JsonObject | Problem, str | None]]:
    members = respelled(entry.members)
    if not (lists := groups(members)):
        yield entry, owner
    for name, value in lists:
        user = members.get("user_id") or (owner if name in (*LISTS, "data") else name)
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, dict):
                yield from _unwrapped(
                    JsonObject(entry.line, each, name), user and str(user), records
                )
            else:
                yield records.problem(entry.line, f"{shown(each)} is not a JSON object."), None


def _memory(line: int, members: dict[str, Any], owner: str | None, records: Records) -> Found:
    rest = {name: value for name, value in members.items() if value not in (None, "")}
    text_field = next((name for name in TEXT_FIELDS if name in members), "memory")
    content = rest.pop(text_field, None)
    if not isinstance(content, str):
        raise InvalidInput(
            f"{text_field} is missing, empty or not text: give it the memory's text."
        )
    metadata = dict(rest.pop("metadata")) if isinstance(rest.get("metadata"), dict) else {}
    fields: dict[str, Any] = {
        "content": content.strip(),
        "type": "fact",
        "topics": split_names(rest.get("categories")) + split_names(metadata.get("tags")),
        "metadata": metadata,
    }
    if isinstance(rest.get("actor_id"), str):
        fields["author"] = rest.pop("actor_id")
    if "expiration_date" in rest:
        fields["expires_at"] = records.expiry(rest.pop("expiration_date"))
    if "updated_at" in rest:
        rest["updated_at"] = records.moment("updated_at", rest["updated_at"]).isoformat()
    created_at = (
        records.moment("created_at", rest.pop("created_at")) if "created_at" in rest else None
    )
    # Only a UUID is safe as a key by itself: another file may have its own record "1".
    if _UUID.fullmatch(uuid := str(rest.get("id")).lower()):
        fields["key"] = f"mem0:{uuid}"
    if rest:
        keep(metadata, "mem0", rest)
    user = _user({"user_id": owner} | rest)
    person = _user({"user_id": rest.get("user_id")}) or rows.user_name(rest) or owner
    return records.found(
        line, fields, user=user, person=person, created_at=created_at, has_id="id" in rest
    )


def _relation(entry: JsonObject, users: set[str | None], records: Records) -> Found:
    members = entry.members
    source, verb = members.get("source"), members.get("relationship")
    target = members.get("target") or members.get("destination")
    if not (isinstance(source, str) and isinstance(verb, str) and isinstance(target, str)):
        raise InvalidInput(
            "A relation lacks its source, relationship or target: give each as text."
        )
    user = _user(respelled(members))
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
