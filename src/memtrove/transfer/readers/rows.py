"""A row of named values as a memory: a line of a table, or a plain JSON object."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs

from memtrove.errors import InvalidInput
from memtrove.model.checks import shown
from memtrove.transfer.readers import dates, values
from memtrove.transfer.readers.json_records import JsonObject
from memtrove.transfer.readers.records import Found, MixedOwners, Records, keep

DATE_FIELDS = ("occurred_at", "created_at", "expires_at")

# Where a row has several of a field's names, the first here wins and the rest are metadata.
_NAMES = {
    "content": ("memory", "text", "fact", "note", "notes", "message", "body", "description"),
    "type": ("entry_type", "memory_type", "kind"),
    "topics": ("topic", "tags", "tag", "labels", "categories", "category"),
    "author": ("speaker",),
    "thread": ("thread_id", "conversation", "conversation_id"),
    "occurred_at": ("occurred", "date", "timestamp", "when"),
    "created_at": ("created",),
    "expires_at": ("expires", "expiry", "expiration_date"),
    "user": ("user_id",),
    **dict.fromkeys(("macro_topics", "domain", "visibility", "confidence", "ephemeral"), ()),
    **dict.fromkeys(("pinned", "key", "metadata", "project"), ()),
}
_USER_NAMES = ("username", "user_name", "userid", "user_uuid", "user_email")
_MAYBE_A_USER = re.compile(
    r"(?:account|client|customer|member|owner|patient|person|tenant)_?(?:id|uuid|email)"
    r"|e_?mail(?:_address)?|login"
)
_NO_VALUE = {"-", "n/a", "null"}
_VISIBILITIES = {"shared": "project", "public": "project", "private": "agent"}


def columns(header: Sequence[str]) -> dict[str, int]:
    """The position of each field that the header has a name for."""
    names = [values.identifier(cell) for cell in header]
    return {
        field: names.index(name)
        for field, others in _NAMES.items()
        for name in reversed((field, *others))
        if name in names
    }


def read_object(entry: JsonObject, records: Records) -> Iterator[Found]:
    """Read a JSON object whose members are named like a table's columns."""
    others = {name: value for name, value in entry.members.items() if value not in (None, "")}
    names, cells = list(others), {}
    for field, at in columns(names).items():
        value = others.pop(names[at])
        is_text = isinstance(value, str) or field in ("content", "topics", "macro_topics")
        cells[field] = value if is_text else json.dumps(value)
    if "author" not in cells and isinstance(others.get("role"), str):
        cells["author"] = others.pop("role")
    yield memory(entry.line, cells, others, records, default_type="fact")


def memory(
    line: int,
    cells: dict[str, str],
    others: dict[str, Any],
    records: Records,
    order: Callable[[], dates.Order] = lambda: None,
    default_type: str = "memory",
) -> Found:
    """`cells` holds the values of known fields, and `others` goes into the metadata."""
    if not isinstance(cells.get("content"), str):
        raise InvalidInput("content is empty or not text: fill it in, or delete the row.")
    for field in (*DATE_FIELDS, "confidence"):
        if cells.get(field, "").lower() in _NO_VALUE:
            del cells[field]
    metadata: dict[str, Any] = {"metadata": cells.pop("metadata", "{}")}
    with contextlib.suppress(ValueError, RecursionError):
        parsed = json.loads(metadata["metadata"])
        metadata = parsed if isinstance(parsed, dict) else metadata
    for name, value in others.items():
        keep(metadata, name, value)
    named = cells.pop("user", None)
    user, person = named or cells.pop("project", None), named or user_name(others)
    if not person:
        _refuse_several_people(others, records)
    if "project" in cells:
        keep(metadata, "project", cells.pop("project"))
    type_ = records.type_for(cells.pop("type", ""), default_type, metadata)
    if type_ == "task" and values.folded(str(others.get("status"))) in {"done", "completed"}:
        type_ = "task_done"
    fields = {field: _value(field, text, order, records) for field, text in cells.items()}
    created_at = fields.pop("created_at", None)
    fields |= {"type": type_, "metadata": metadata}
    found = records.found(
        line, fields, user=user, person=person, created_at=created_at, has_id="id" in others
    )
    if user in (None, person) or not person:
        return found
    metadata = {"project": user, **found.fields["metadata"]}  # it was once taken for the user
    formerly = attrs.evolve(found, user=user)
    return attrs.evolve(found, fields=found.fields | {"metadata": metadata}, formerly=formerly)


def user_name(members: dict[str, Any]) -> str | None:
    """The user that a member such as `username` names. It stays in the metadata too."""
    named = {values.identifier(name): value for name, value in members.items()}
    given = (named[name] for name in _USER_NAMES if isinstance(named.get(name), str | int))
    return next((str(value) for value in given if str(value).strip()), None)


def _refuse_several_people(others: dict[str, Any], records: Records) -> None:
    for name, value in others.items():
        may_be_user = _MAYBE_A_USER.fullmatch(values.identifier(name))
        if may_be_user and records.first_values.setdefault(name, value) != value:
            raise MixedOwners(
                f"{records.source.name} has several values of {shown(name)}, which may be "
                'different people. Call it "user" to keep their memories apart, or something '
                f"like {shown(f'about_{name}')} to store them together."
            )


def _value(field: str, text: str, order: Callable[[], dates.Order], records: Records) -> Any:
    match field:
        case "topics" | "macro_topics":
            return values.split_names(text)
        case "confidence":
            return values.parse_confidence(text)
        case "occurred_at" | "created_at":
            return records.moment(field, text, order)
        case "expires_at":
            return records.expiry(text, order)
        case "pinned" | "ephemeral":
            return values.parse_flag(field, text)
        case "visibility":
            word = values.identifier(text)
            if word not in {*_VISIBILITIES, *_VISIBILITIES.values()}:
                raise InvalidInput(f'visibility is {shown(text)}: write "project" or "agent".')
            return _VISIBILITIES.get(word, word)
        case _:
            return text
