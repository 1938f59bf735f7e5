"""What holds for every format: detection, decoding, limits, and any input at all."""

import gzip
import random
import unicodedata

import pytest

from memtrove.errors import InvalidInput
from memtrove.model.limits import Limits
from memtrove.transfer.readers import Found
from tests.transfer.reading import contents, detect, fields, outcome, read, saved

FILES = {
    "mem0": '{"results": [\n{"id": 1, "memory": "Crème at 5 €", "created_at": "2025-01-02"}\n]}\n',
    "mcp": '{"type":"entity","name":"Café","entityType":"shop","observations":["5 €"]}\n',
    "markdown": "---\ntitle: Café\n---\n# M\n- [ ] Crème\n- [x] 5 €\n- [fact] a #b\n```\nc\n```\n",
    "csv": 'content;type;date;confidence\n"Crème\nat 5 €";task;31/01/2025;0,5\n',
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_place_encoding_and_line_ends_change_nothing(tmp_path, name, line_end, encoding):
    other = saved(tmp_path, FILES[name].replace("\n", line_end).encode(encoding), "a b/x.txt")
    assert detect(other) == name
    assert fields(other) == fields(saved(tmp_path, FILES[name]))


@pytest.mark.parametrize("name", FILES)
def test_unicode_form_changes_no_key(tmp_path, name):
    apart = fields(saved(tmp_path, unicodedata.normalize("NFD", FILES[name])))
    joined = fields(saved(tmp_path, FILES[name]))
    assert [each.get("key") for each in apart] == [each.get("key") for each in joined]


def test_the_last_line_can_settle_the_encoding(tmp_path):
    text = "content\n" + ("x" * 999 + "\n") * 200 + "Crème"
    assert contents(fields(saved(tmp_path, text.encode("cp1252"))))[-1] == "Crème"


def test_a_stray_byte_in_utf_8_costs_only_its_record(tmp_path):
    found, problems = outcome(saved(tmp_path, "content\nCrème\n".encode() + b"\xff"))
    assert contents(found) == ["Crème"]
    assert "save the file as UTF-8" in problems[3]


@pytest.mark.parametrize(
    "text", ["Il caffè è pronto", "Ask Søren", "£5 – no", "Åsa “ü” — ½ ×÷", "é", "éé"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le"])
def test_short_and_odd_text_is_not_taken_for_another_encoding(tmp_path, text, encoding):
    assert contents(fields(saved(tmp_path, f"content\n{text}\n".encode(encoding)))) == [text]


@pytest.mark.parametrize("english", ["", "The kiln is fired on the first day of the week\n" * 50])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Piec stoi w szopie, obok półki ze szkliwem"),
        ("cp1250", "Ask Małgorzata about the glaze"),
        ("cp1250", "Hrnčíř přijde ve čtvrtek"),
        ("cp1251", "Печь стоит в сарае"),
        ("cp1253", "Ο φούρνος είναι ζεστός"),
        ("cp1254", "Fırın bahçede ısınıyor"),
        ("cp932", "窯は小屋にあります"),
    ],
    ids=lambda value: value[:6],
)
def test_another_code_page_must_be_named(tmp_path, english, encoding, text):
    path = saved(tmp_path, f"content\n{english}{text}\n".encode(encoding))
    with pytest.raises(InvalidInput, match=f"like {encoding} .*--encoding"):
        read(path)
    assert contents(fields(path, format="csv", encoding=encoding))[-1] == text


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('{"memtrove": 1}\n{"content": "x"}\n', "memtrove"),
        ("[]", "mem0"),
        ('{"results": []}', "mem0"),
        ('oops\n{"memory": "x"}\n', "mem0"),
        ('{"type":"enti\n{"type":"relation"}\n', "mcp"),
        ("[[Wiki]] link", "markdown"),
        ("[a](b.md)", "markdown"),
        ("[ ] buy milk", "markdown"),
        ("Notes\n\nBuy milk, eggs", "markdown"),
        ("Note, this is prose\nAnd, so is this", "markdown"),
        ("# Fields\n\nName, type, content\n\nAll are needed.", "markdown"),
        ("# Data\n```\ncontent,type\na,b\n```", "markdown"),
        ('```json\n{"port": 1}\n```', "markdown"),
        ('```json\n{"memory": "x"}\n```\nis a record', "markdown"),
        ("| content | type |\n|---|---|\n| a | b |", "markdown"),
        ("content,type", "csv"),
    ],
)
def test_detection_goes_by_content(tmp_path, text, name):
    assert detect(saved(tmp_path, text, "file.csv")) == name


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "empty"),
        (b"PK\x03\x04rest", "workbook"),
        (gzip.compress(b"content", mtime=0), "gzip"),
        (random.Random(1).randbytes(999), "binary"),
        (b"<!DOCTYPE html><p>", "HTML"),
        (b'{"port": 1}', "not an export"),
        (b"{'memory': 'x'}", "not valid JSON"),
        (b"[" * 100_000, "not an export"),
        (b'{"a":' * 100_000, "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_refused_with_the_cause(tmp_path, data, cause):
    with pytest.raises(InvalidInput, match=cause):
        detect(saved(tmp_path, data))


def test_a_missing_file_and_an_unknown_format(tmp_path):
    with pytest.raises(InvalidInput, match="No such file"):
        read(tmp_path / "missing")
    with pytest.raises(InvalidInput, match="'xml'"):
        read(tmp_path, format="xml")


@pytest.mark.parametrize(
    ("name", "before", "filler", "after"),
    [
        ("mem0", '{"memory":"a"}\n{"memory":"', 'x\\"', '"}\n{"memory":"b"}'),
        ("mem0", '[{"memory":"a"},\n{"m":[', f'"{"x" * 200}",', '0]},{"memory":"b"}]'),
        ("csv", "content,type\na,\n", "x", ",\nb,"),
        ("csv", 'content,type\na,\n"', "x" * 200 + '"",\n', '",\nb,'),
        ("markdown", "a\n\n", "x", "\n\nb"),
        ("markdown", "a\n```\n", "# " + "x" * 200 + "\n\n", "```\nb"),
        ("markdown", "- a\n- x\n", "  - " + "x" * 400 + "\n", "- b"),
    ],
    ids=lambda value: value[:8],
)
def test_a_vast_record_costs_only_itself(tmp_path, name, before, filler, after):
    path = saved(tmp_path, before + filler * (400_000 // len(filler)) + after)
    found, problems = outcome(path, format=name, limits=Limits(content=1000, metadata_bytes=1000))
    assert contents(found) == ["a", "b"]
    assert [" characters " in message for message in problems.values()] == [True]


@pytest.mark.parametrize("name", FILES)
def test_fuzz(tmp_path, name):
    chance = random.Random(name)
    splinters = [*(bytes([byte]) for byte in b'{}[]",;:\\\n\r\t\0\xff#-*&> '), b"```", b"---\n"]
    read_some = 0
    for _ in range(250):
        data = bytearray(FILES[name].encode() * 2)
        for _ in range(chance.randint(1, 6)):
            at = chance.randrange(len(data))
            data[at : at + chance.choice([0, 0, 1, 9])] = chance.choice(splinters)
        try:
            results = list(read(saved(tmp_path, bytes(data)), format=chance.choice([name, None])))
        except InvalidInput:
            continue
        for each in results:
            assert 1 <= each.line <= len(data.splitlines())
            if isinstance(each, Found):
                read_some += 1
                assert each.fields["content"].strip()
                assert b"\0" not in each.fields["content"].encode()
    assert read_some > 50
