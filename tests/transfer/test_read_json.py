import json
from datetime import UTC, date, datetime

import pytest

from tests.transfer.reading import contents, fields, outcome, saved

UUID = "0a1b2c3d-0000-4000-8000-00000000000a"
ROWS = [{"memory": "Bees swarm in May", "user_id": "u1"}, {"memory": 'A "[{" \\', "user_id": 2}]
LINES = "\n".join(map(json.dumps, ROWS))


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"count": 2, "results": ROWS, "next": None}),
        json.dumps({"memories": ROWS}, indent=2),
        json.dumps(ROWS, indent=0),
        LINES,
        f"// saved by hand\n{LINES}",
        f"```json\n{LINES}\n```\n",
        json.dumps(ROWS).replace("2}]", "2,},]"),
        "\n".join(json.dumps({"results": [row]}) for row in ROWS),
    ],
)
def test_every_shape_of_mem0_export(tmp_path, text):
    found, problems = outcome(saved(tmp_path, text))
    assert (contents(found), problems) == ([row["memory"] for row in ROWS], {})
    assert [each.user for each in found] == ["u1", "2"]


def test_mem0_fields(tmp_path):
    row = {
        "id": UUID,
        "memory": "Hive 3 needs a queen",
        "categories": ["Bees"],
        "metadata": {"tags": "hive, queen", "mem0": "mine"},
        "created_at": "2025-05-01T23:00:00-02:00",
        "expiration_date": "2031-01-31",
        "actor_id": "keeper",
        "agent_id": "scout",
        "run_id": "r1",
    }
    (found,), _ = outcome(saved(tmp_path, json.dumps([row])))
    assert (found.user, found.created_at) == ("scout", datetime(2025, 5, 2, 1, tzinfo=UTC))
    assert found.fields == {
        "content": "Hive 3 needs a queen",
        "type": "fact",
        "topics": ["bees", "hive", "queen"],
        "author": "keeper",
        "expires_at": date(2031, 1, 31),
        "key": f"mem0:{UUID}",
        "metadata": {
            "tags": "hive, queen",
            "mem0": "mine",
            "mem0_": {"id": UUID, "categories": ["Bees"], "agent_id": "scout", "run_id": "r1"},
        },
    }


def test_short_ids_of_two_files_do_not_collide(tmp_path):
    (a,), (b,) = (fields(saved(tmp_path, json.dumps({"id": 1, "memory": text}))) for text in "ab")
    assert a["key"] != b["key"]


def test_a_uuid_used_for_two_records_is_reported(tmp_path):
    text = "\n".join(json.dumps({"id": UUID, "memory": text}) for text in "aab")
    found, problems = outcome(saved(tmp_path, text))
    assert contents(found) == ["a", "a"]
    assert "same id" in problems[3]


def test_mem0_relations_go_to_the_only_user_or_to_nobody(tmp_path):
    relations = [{"source": "queen", "relationship": "lives_in", "target": "hive"}]
    found, _ = outcome(saved(tmp_path, json.dumps({"relations": relations, "results": ROWS[:1]})))
    assert (found[1].fields["content"], found[1].user) == ("queen lives in hive", "u1")
    found, problems = outcome(
        saved(tmp_path, json.dumps({"relations": relations, "results": ROWS}))
    )
    assert len(found) == 2
    assert "user_id" in problems[1]


@pytest.mark.parametrize(("start", "comma", "end"), [("", "", ""), ('{"results": [', ",", "]}")])
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"memory": "cut sh', "not valid JSON"),
        ('{"memory": "x"', "not valid JSON"),
        ('{"memory": "x", "tags": ["a"}', "not valid JSON"),
        ('{"memory": "x", "memory": "y"}', "repeated"),
        ('{"memory": "x", "n": 1 2}', "not valid JSON"),
        ('{"memory": "x", "n": NaN}', "not JSON"),
        ('{"memory": "\\u0000"}', "NUL"),
        ('{"memory": "\\ud800"}', "surrogate"),
        ('{"memory": 7}', "not text"),
        ('{"memory": "x", "created_at": "soon"}', "created_at 'soon'"),
        ('{"memory": "x", "user_id": ["a"]}', "user_id"),
        ("some words", "where a record should"),
        pytest.param('{"memory": "x", "n": ' + "9" * 5000 + "}", "digits", id="long number"),
        pytest.param('{"m": ' + "[" * 50_000 + "]" * 50_000 + "}", "nested", id="deep"),
    ],
)
def test_a_bad_record_costs_only_itself(tmp_path, start, comma, end, bad, cause):
    text = f'{start}{{"memory": "a"}}{comma}\n{bad}{comma}\n{{"memory": "b"}}{end}'
    found, problems = outcome(saved(tmp_path, text))
    assert contents(found) == ["a", "b"]
    assert list(problems) == [2]
    assert cause in problems[2]


def test_a_cut_file_gives_what_it_has(tmp_path):
    found, problems = outcome(saved(tmp_path, '{"results": [\n{"memory": "a"},\n{"memory": "b'))
    assert contents(found) == ["a"]
    assert "cut short" in problems[1]
    assert "not valid JSON" in problems[3]


def test_an_unknown_list_in_the_envelope_is_reported(tmp_path):
    _, problems = outcome(saved(tmp_path, json.dumps({"results": ROWS, "archived": ROWS})))
    assert "'archived'" in problems[1]


def test_one_long_line_is_read_across_pieces(tmp_path):
    rows = [{"memory": 'é\\"' * size + "."} for size in (*range(400), 40_000)]
    assert contents(fields(saved(tmp_path, json.dumps(rows)))) == [row["memory"] for row in rows]


GRAPH = [
    {"type": "entity", "name": "Hive 3", "entityType": "hive", "observations": ["Faces east"]},
    {"type": "entity", "name": "Orchard", "entityType": "area", "observations": [], "size": 4},
    {"type": "relation", "from": "Hive 3", "to": "Orchard", "relationType": "stands_in"},
]
UNTYPED = [{name: value for name, value in row.items() if name != "type"} for row in GRAPH]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(json.dumps, GRAPH)),
        json.dumps({"entities": UNTYPED[:2], "relations": UNTYPED[2:]}),
    ],
)
def test_mcp_graph_becomes_sentences(tmp_path, text):
    found = fields(saved(tmp_path, text))
    assert [(each["content"], each["topics"]) for each in found] == [
        ("Hive 3 is a hive", ["hive 3"]),
        ("Hive 3: Faces east", ["hive 3"]),
        ("Orchard is an area", ["orchard"]),
        ("Hive 3 stands in Orchard", ["hive 3", "orchard"]),
    ]
    assert found[2]["metadata"] == {"entity": "Orchard", "entity_type": "area", "size": 4}


def test_a_bad_observation_costs_only_itself(tmp_path):
    text = json.dumps({**GRAPH[0], "observations": [None, "Hums"]}) + '\n{"type": "edge"}'
    found, problems = outcome(saved(tmp_path, text))
    assert contents(found) == ["Hive 3 is a hive", "Hive 3: Hums"]
    assert problems[1].startswith("Observation 1 of 'Hive 3'")
    assert "'edge'" in problems[2]
