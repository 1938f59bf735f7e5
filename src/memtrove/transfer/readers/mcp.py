"""The MCP reference server's knowledge graph, as sentences that make sense alone."""

import contextlib
from collections.abc import Iterator
from typing import Any

import attrs

from memtrove.errors import InvalidInput
from memtrove.model import checks
from memtrove.transfer.readers.json_records import entries
from memtrove.transfer.readers.records import Found, Problem, Records, keep
from memtrove.transfer.readers.values import composed, identifier

LISTS = ("entities", "relations")

_TEXTS = ("text", "content", "observation", "value")
_TIMES = ("occurred_at", "timestamp", "date", "created_at", "created")


def read(records: Records) -> Iterator[Found | Problem]:
    for entry in entries(records, LISTS):
        if isinstance(entry, Problem):
            yield entry
            continue
        try:
            kind = kind_of(entry.members)
            if kind == "entity":
                yield from _entity(entry.line, entry.members, records)
            elif kind == "relation":
                yield _relation(entry.line, entry.members, records)
            else:
                raise InvalidInput(f'type is {checks.shown(kind)}: write "entity" or "relation".')
        except InvalidInput as error:
            yield records.problem(entry.line, error)


def kind_of(members: dict[str, Any]) -> str | None:
    """Go by the record's type or, as the server's `read_graph` gives none, by its shape."""
    if isinstance(members.get("type"), str):
        return identifier(members["type"])
    if "relationType" in members:
        return "relation"
    return "entity" if "entityType" in members else None


def _entity(line: int, members: dict[str, Any], records: Records) -> Iterator[Found | Problem]:
    name = _name(members, "name", records)
    kind = _name(members, "entityType", records) if members.get("entityType") else "entity"
    observations = members.get("observations")
    if not isinstance(observations, list):
        observations = [] if observations is None else [observations]
    about = {"entity": name, "entity_type": kind}
    article = "an" if kind[0].lower() in "aeio" else "a"
    used = "name", "entityType", "observations"
    yield _dated(line, f"{name} is {article} {kind}", [name], about, members, used, records)
    for number, observation in enumerate(observations, 1):
        try:
            yield _observation(line, observation, about, records)
        except InvalidInput as error:
            yield records.problem(line, f"Observation {number} of {checks.shown(name)}: {error}")


def _observation(line: int, given: object, about: dict[str, str], records: Records) -> Found:
    """Forks of the server write an object, with the text and a time under various names."""
    members = given if isinstance(given, dict) else {"text": given}
    names = {identifier(name): name for name in members}
    said, dated = (next((names[n] for n in each if n in names), "") for each in (_TEXTS, _TIMES))
    if not isinstance(text := members.get(said), str) or not text.strip():
        raise InvalidInput("It is empty or not text: write it as text, or remove it.")
    at = records.moment(dated, members[dated]) if members.get(dated) else None
    name, extras = about["entity"], _with_extras(about, members, said, dated)
    return _fact(line, f"{name}: {text.strip()}", [name], extras, records, occurred_at=at)


def _relation(line: int, members: dict[str, Any], records: Records) -> Found:
    source, verb, target = (
        _name(members, field, records) for field in ("from", "relationType", "to")
    )
    about = {"from": source, "relation": verb, "to": target}
    sentence, used = f"{source} {verb.replace('_', ' ')} {target}", ("from", "relationType", "to")
    return _dated(line, sentence, [source, target], about, members, used, records)


def _dated(
    line: int,
    content: str,
    topics: list[str],
    about: dict[str, str],
    members: dict[str, Any],
    used: tuple[str, ...],
    records: Records,
) -> Found:
    """An entity or a relation, with the time that forks of the server give it."""
    metadata = _with_extras(about, members, *used)
    undated = _fact(line, content, topics, metadata, records)
    for name in (name for name in members if identifier(name) in _TIMES):
        with contextlib.suppress(InvalidInput):  # what was written stays in the metadata
            at = records.moment(name, members[name])
            dated = _fact(line, content, topics, metadata, records, occurred_at=at)
            return attrs.evolve(dated, formerly=undated)
    return undated


def _fact(
    line: int,
    content: str,
    topics: list[str],
    metadata: dict[str, Any],
    records: Records,
    **more: Any,
) -> Found:
    fields = {"content": content, "type": "fact", "topics": topics, "metadata": metadata}
    return records.found(line, fields | more)


def _name(members: dict[str, Any], field: str, records: Records) -> str:
    if members.get(field) is None:
        raise InvalidInput(f"{field} is missing: give the record one.")
    return composed(checks.text(members[field], field, records.limits.name_length).strip())


def _with_extras(about: dict[str, str], members: dict[str, Any], *used: str) -> dict[str, Any]:
    metadata: dict[str, Any] = dict(about)
    for name, value in members.items():
        if name != "type" and name not in used:
            keep(metadata, name, value)
    return metadata
