import csv
import io
import random
from datetime import UTC, date, datetime

import pytest

from memtrove.errors import InvalidInput
from tests.transfer.reading import contents, fields, outcome, saved


@pytest.mark.parametrize(
    "text",
    [
        'content,type,confidence\n"Oil, then sand",lesson,0.5\n',
        "Content ; TYPE;Confidence;\n\nOil, then sand; Lesson ;0,5;\n;;;\n",
        "confidence\ttype\ttext\n50 %\tlesson\tOil, then sand",
        "sep=|\ncontent|type|confidence\nOil, then sand|lesson|5E-1\n",
        'Notes,,\n,,\n# Saved: today\ncontent, type, confidence\n "Oil, then sand", lesson, "0,5"',
        "```csv\ncontent;type;confidence\nOil, then sand;lesson;.5\n```\n",
        "content;type;confidence\nOil, then sand;lesson;50%\ncontent;type;confidence\n",
    ],
)
def test_as_spreadsheets_save_it(tmp_path, text):
    expected = {"content": "Oil, then sand", "type": "lesson", "confidence": 0.5}
    assert fields(saved(tmp_path, text)) == [expected]


def test_a_single_column_is_never_split(tmp_path):
    path = saved(tmp_path, 'content\nOil, then sand\n"Two\nlines"\n')
    assert contents(fields(path)) == ["Oil, then sand", "Two\nlines"]


def test_every_column(tmp_path):
    row = {
        "Memory": "Glue sets overnight",
        "Kind": "Shop Tip",
        "Tags": "Glue; #clamps",
        "Macro topics": "a,b,c,d",
        "domain": "shop/glue",
        "visibility": "Private",
        "author": "joiner",
        "pinned": "YES",
        "OccurredAt": "3 Mar 2025 2:30 PM",
        "created": "2025-03-04",
        "expires": "2031-01-31",
        "key": "glue",
        "metadata": '{"shelf": 2}',
        "user_id": "u1",
        "project": "bench",
        "Shelf": "top",
    }
    text = io.StringIO()
    csv.writer(text).writerows([row, row.values()])
    (found,), _ = outcome(saved(tmp_path, text.getvalue()))
    assert (found.user, found.created_at) == ("u1", datetime(2025, 3, 4, tzinfo=UTC))
    assert found.fields == {
        "content": "Glue sets overnight",
        "type": "memory",
        "topics": ["glue", "clamps"],
        "macro_topics": ["a", "b", "c"],
        "domain": "shop/glue",
        "visibility": "agent",
        "author": "joiner",
        "pinned": True,
        "occurred_at": datetime(2025, 3, 3, 14, 30, tzinfo=UTC),
        "expires_at": date(2031, 1, 31),
        "key": "glue",
        "metadata": {
            "shelf": 2,
            "shelf_": "top",
            "project": "bench",
            "original_type": "Shop Tip",
            "more_macro_topics": ["d"],
        },
    }


def test_types(tmp_path):
    path = saved(tmp_path, "content,type\na,Open Question\nb,Procedure\nc,Recipe\nd,TODO\ne,\n")
    types = [each["type"] for each in fields(path, types=["recipe"])]
    assert types == ["open_question", "skill", "recipe", "task", "memory"]


def times(tmp_path, *cells):
    rows = "".join(f"x;{cell}\n" for cell in cells)
    found, problems = outcome(saved(tmp_path, f"content;date\n{rows}"))
    return [each.fields["occurred_at"].isoformat() for each in found], problems


@pytest.mark.parametrize(
    "cell",
    [
        *("2025-03-14", "2025/3/14", "14/03/2025", "3/14/25", "14.3.2025", "20250314", "45730"),
        *("14-Mar-25", "March 14th, 2025", "Friday, 14 March 2025", "2025年3月14日", "1741910400"),
        *("3/14/2025 12:00 AM", "2025-03-14T05:30:00+0530", "Fri, 14 Mar 2025 00:00:00 GMT"),
    ],
)
def test_dates_as_people_write_them(tmp_path, cell):
    assert times(tmp_path, cell) == (["2025-03-14T00:00:00+00:00"], {})


@pytest.mark.parametrize(("last", "first"), [("25/12/2025", "02-01"), ("12/25/2025", "01-02")])
def test_any_date_in_the_file_settles_the_order(tmp_path, last, first):
    assert times(tmp_path, "01/02/2025", last)[0][0].startswith(f"2025-{first}")


@pytest.mark.parametrize("others", [("03/03/2025",), ("25/12/2025", "12/25/2025")])
def test_an_ambiguous_date_is_not_guessed(tmp_path, others):
    found, problems = times(tmp_path, "01/02/2025", *others)
    assert len(found) == len(others)
    assert "'01/02/2025' is ambiguous" in problems[2]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (",0.5,", "content is empty"),
        ("x,90,", "confidence '90'"),
        ("x,NaN,", "confidence 'NaN'"),
        ("x,0,5,2025-01-01", "4 cells"),
        ("x,1,2025-02-30", "not a date"),
        ("x,1,2025", "not a date"),
        ('"x,1,', "never closed"),
    ],
)
@pytest.mark.parametrize("last", ["d", '"d"'])
def test_a_bad_row_costs_only_itself(tmp_path, bad, cause, last):
    text = f'content,confidence,date\n"a\nb",1,\n{bad}\nc,n/a,\n{last},1,\n'
    found, problems = outcome(saved(tmp_path, text))
    assert [(each.line, each.fields["content"]) for each in found] == [
        (2, "a\nb"),
        (5, "c"),
        (6, "d"),
    ]
    assert list(problems) == [4]
    assert cause in problems[4]


@pytest.mark.parametrize("header", ["type,topics,date", "a,b,c"])
def test_a_cell_is_not_taken_for_the_missing_content_column(tmp_path, header):
    with pytest.raises(InvalidInput, match="without a content column"):
        fields(saved(tmp_path, f"{header}\nfact,x,2025-01-01\nlesson,y,2025-01-02\n"))


def test_what_add_would_repeat_has_its_own_stable_key(tmp_path):
    text = (
        "content,type,thread,expires,id\nok,,t,,\nok,,t,,\nok,task,,,\nok,,,2001-01-01,\nok,,,,1\n"
    )
    keys = [each["key"] for each in fields(saved(tmp_path, text))]
    assert len(set(keys)) == 5
    longer = saved(tmp_path, text.replace("id\n", "id\nnew,,t,,\n"), "elsewhere/copy")
    assert [each["key"] for each in fields(longer)][1:] == keys


@pytest.mark.parametrize("delimiter", ",;\t")
def test_reads_back_what_the_csv_module_writes(tmp_path, delimiter):
    chance = random.Random(1)
    cells = ["".join(chance.choices('a",;\t\n é', k=8)) + "z" for _ in range(600)]
    rows = list(zip(cells[::2], cells[1::2], strict=True))
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("content", "author"), *rows])
    found = fields(saved(tmp_path, text.getvalue()))
    assert [(each["content"], each["author"]) for each in found] == [
        (content.strip(), author.strip()) for content, author in rows
    ]
