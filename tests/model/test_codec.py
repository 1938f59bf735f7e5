"""A record comes back from its text as it was."""

import json
from datetime import UTC, datetime

import attrs
import pytest

from memtrove.model import codec
from memtrove.model.memory import EventKind, Memory, Status, Step, Visibility
from memtrove.model.records import Record
from memtrove.model.statements import Statement

THEN = datetime(2024, 2, 29, 12, 30, 1, 5, UTC)
TIMES = dict.fromkeys(("created_at", "updated_at", "confirmed_at"), THEN)
PLAIN = Record(Memory(id="a", content="Tea", type="fact", project="p", version=1, **TIMES))
FULL = Record(
    attrs.evolve(
        PLAIN.memory,
        **dict.fromkeys(("agent", "domain", "author", "thread", "key", "summary"), "Zoë"),
        **dict.fromkeys(("topics", "macro_topics", "sources"), ("b", "c")),
        visibility=Visibility.AGENT,
        confidence=0,
        occurred_at=THEN,
        expires_at=THEN,
        pinned=True,
        metadata={"list": [1, {"deep": None}]},
        superseded_by="d",
        status=Status.DONE,
        steps=(Step("Boil", done=True),),
    ),
    hidden=EventKind.MERGED,
    supersedes=("e",),
    used_by=("f",),
    uses=2,
    statements=(Statement(0, 3, "fact", 0.5),),
)


def test_the_full_record_has_every_field():
    stored = json.loads(codec.dumps(FULL))
    assert stored["memory"].keys() == attrs.fields_dict(Memory).keys()
    assert stored.keys() == attrs.fields_dict(Record).keys() - {"number", "unknown"}


@pytest.mark.parametrize("record", [PLAIN, FULL])
@pytest.mark.parametrize("more", [{}, {"status": None, "expires_at": None}, {"colour": "red"}])
def test_it_is_read_whole_and_written_back_with_what_is_unknown(record, more):
    stored = json.loads(codec.dumps(record))
    stored["memory"] = more | stored["memory"]
    found = codec.loads(json.dumps(stored), Record, number=7)
    assert (found, found.number, found.statements) == (record, 7, record.statements)
    assert json.loads(codec.dumps(found))["memory"].get("colour") == more.get("colour")
