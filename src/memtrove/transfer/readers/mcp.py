"""The MCP reference server's knowledge graph, as sentences that make sense alone."""

import contextlib
from collections.abc import Iterator
from typing import Any

import attrs

from memtrove.errors import InvalidInput
from memtrove.model import checks
from memtrove.transfer.readers.json_records import JsonObject
from memtrove.transfer.readers.records import Found, Problem, Records, keep
from memtrove.transfer.readers.values import composed, identifier

LISTS = ("entities", "relations")

_TEXTS = ("text", "content", "observation", "value")
_TIMES = ("occurred_at", "timestamp", "date", "created_at", "created")


def read_record(entry: JsonObject, records: Records) -> Iterator[Found | Problem]:
    rest, kind, observations = dict(entry.members), kind_of(entry.members), None

    def name(field: str) -> str:
        if rest.get(field) is None:
            raise InvalidInput(f"{field} is missing: give the record one.")
        return composed(checks.text(rest.pop(field), field, records.limits.name_length).strip())

    if kind == "entity":
        entity, type_ = name("name"), name("entityType") if rest.get("entityType") else "entity"
        rest.pop("entityType", None)
        observations = rest.pop("observations", None)
        about, topics = {"entity": entity, "entity_type": type_}, [entity]
        sentence = f"{entity} is {'an' if type_[0].lower() in 'aeio' else 'a'} {type_}"
    elif kind == "relation":
        source, verb, target = map(name, ("from", "relationType", "to"))
        about, topics = {"from": source, "relation": verb, "to": target}, [source, target]
        sentence = f"{source} {verb.replace('_', ' ')} {target}"
    else:
        raise InvalidInput(f'type is {checks.shown(kind)}: write "entity" or "relation".')
    found = records.found(entry.line, _fact(sentence, topics, about, rest))
    for field in (field for field in rest if identifier(field) in _TIMES):  # as forks write it
        with contextlib.suppress(InvalidInput):  # what was written stays in the metadata
            fields = {"occurred_at": records.moment(field, rest[field])} | found.fields
            found = attrs.evolve(found, fields=fields, formerly=found.formerly or found)
    yield found
    if not isinstance(observations, list):
        observations = [] if observations is None else [observations]
    for number, observation in enumerate(observations, 1):
        try:
            yield records.found(entry.line, _observation(observation, about, records))
        except InvalidInput as error:
            message = f"Observation {number} of {checks.shown(topics[0])}: {error}"
            yield records.problem(entry.line, message)


def kind_of(members: dict[str, Any]) -> str | None:
    """Go by the record's type or, as the server's `read_graph` gives none, by its shape."""
    if isinstance(members.get("type"), str):
        return identifier(members["type"])
    if "relationType" in members:
        return "relation"
    return "entity" if "entityType" in members else None


def _observation(given: object, about: dict[str, str], records: Records) -> dict[str, Any]:
    """Forks of the server write an object, with the text and a time under various names."""
    rest = dict(given) if isinstance(given, dict) else {"text": given}
    names = {identifier(name): name for name in rest}
    said, dated = (next((names[n] for n in each if n in names), "") for each in (_TEXTS, _TIMES))
    text, time, entity = rest.pop(said, None), rest.pop(dated, None), about["entity"]
    if not isinstance(text, str) or not text.strip():
        raise InvalidInput("It is empty or not text: write it as text, or remove it.")
    fields = _fact(f"{entity}: {text.strip()}", [entity], about, rest)
    return fields | {"occurred_at": records.moment(dated, time) if time else None}


def _fact(
    content: str, topics: list[str], about: dict[str, str], rest: dict[str, Any]
) -> dict[str, Any]:
    metadata: dict[str, Any] = dict(about)
    for name, value in rest.items():
        if name != "type":
            keep(metadata, name, value)
    return {"content": content, "type": "fact", "topics": topics, "metadata": metadata}
