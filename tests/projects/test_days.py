"""Calendar days and local times, in zones on both sides of UTC."""

import io
import json
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from memtrove.errors import InvalidInput
from memtrove.transfer import export_memories, import_memories

ZONES = ["UTC", "Pacific/Kiritimati", "Pacific/Honolulu", "America/Santiago"]
TICK = timedelta(microseconds=1)


def at(text, zone):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone)).astimezone(UTC)


def contents(store, **filters):
    listed = sorted(memory.content for memory in store.list(**filters))
    assert listed == sorted(hit.memory.content for hit in store.search("ferry", **filters).hits)
    return listed


def exported(store, **options):
    export_memories(store, file := io.BytesIO(), **options)
    return file.getvalue()


@pytest.mark.parametrize("zone", ZONES)
def test_a_date_is_that_day_in_every_zone(store, zone):
    for day in 7, 8, 9:  # Santiago's clocks skip the midnight of the 8th.
        store.add(f"ferry {day}", occurred_at=date(2024, 9, day))
    store.set_timezone(zone)
    store.add("ferry early", occurred_at="2024-09-08 01:00")
    store.add("ferry late", occurred_at="2024-09-08 23:59")
    store.add("ferry eve", occurred_at="2024-09-07 23:59")
    that_day = {"since": "2024-09-08", "until": "2024-09-08"}
    assert contents(store, **that_day) == ["ferry 8", "ferry early", "ferry late"]
    text = store.context("ferry", min_relevance=0, **that_day).text
    assert "2024-09-08" in text
    assert "2024-09-07" not in text
    assert "2024-09-09" not in text


def test_a_time_at_midnight_in_utc_is_no_calendar_day(store, open_store):
    store.add("ferry day", occurred_at="2024-03-02")
    store.add("ferry time", occurred_at="2024-03-02T00:00:00Z")
    copy = open_store("memory://")
    assert import_memories(copy, io.BytesIO(exported(store))).ok
    for each in store, copy:
        each.set_timezone("America/New_York")
        assert contents(each, until="2024-03-01") == ["ferry time"]
        assert contents(each, since="2024-03-02") == ["ferry day"]


def test_only_text_may_leave_out_the_zone(store):
    store.set_timezone("Europe/Oslo")
    for text, hour in ("2024-01-10 12:00", 11), ("2024-07-10 12:00", 10):
        assert store.add("ferry", occurred_at=text).memory.occurred_at.hour == hour
    with pytest.raises(InvalidInput, match="naive"):
        store.add("ferry", occurred_at=datetime.fromisoformat("2024-01-10 12:00"))


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("set_first", [True, False])
def test_a_last_day_ends_at_local_midnight(store, clock, zone, set_first):
    ada = store.for_user("ada")
    store.set_timezone(zone if set_first else "Asia/Tokyo")
    memory = ada.add("ferry pass", expires_at="2025-03-01").memory
    fixed = ada.add("bus pass", expires_at="2025-02-02T00:00:00Z").memory
    store.set_timezone(zone)
    end = at("2025-03-02", zone)
    assert ada.get(memory.id).expires_at == end
    assert (memory.expires_at == end) == set_first
    assert ada.get(fixed.id) == fixed
    clock.set(end - TICK)
    assert contents(ada) == ["ferry pass"]
    clock.set(end)
    assert contents(ada) == []
    assert contents(ada, as_of="2025-03-01") == ["ferry pass"]


def test_the_stores_zone_moves_last_days_too(shared_location, open_store):
    memory = open_store(shared_location).add("ferry pass", expires_at="2025-03-01").memory
    store = open_store(shared_location, timezone="Asia/Tokyo")
    assert store.get(memory.id).expires_at == at("2025-03-02", "Asia/Tokyo")
    assert store.get(memory.id).version == 1


def test_as_of_a_date_is_the_end_of_the_local_day(store, clock):
    store.set_timezone("Pacific/Auckland")
    for content, time in ("ferry before", "2025-04-06 23:30"), ("ferry after", "2025-04-07 00:30"):
        clock.set(at(time, "Pacific/Auckland"))  # That day had 25 hours.
        store.add(content)
    assert contents(store, as_of="2025-04-06") == ["ferry before"]


def test_zones_travel_with_a_whole_export(open_store):
    store, copy = open_store("memory://", timezone="Europe/Oslo"), open_store("memory://")
    store.for_user("ada").set_timezone("Pacific/Auckland")
    pass_ = store.for_user("bob").add("ferry pass", expires_at="2025-03-01").memory
    data = exported(store, everything=True)
    assert json.loads(data.splitlines()[1])["expires_at"] == "2025-03-02T00:00:00+00:00"
    assert import_memories(copy, io.BytesIO(data), everything=True).added == 1
    assert str(copy.for_user("ada").timezone()) == "Pacific/Auckland"
    assert str(copy.for_user("new").timezone()) == "Europe/Oslo"
    assert copy.for_user("bob").get(pass_.id) == pass_

    copy.for_user("bob").set_timezone("America/Lima")
    again = import_memories(copy, io.BytesIO(data), everything=True)
    assert (again.ok, again.added) == (True, 0)


def test_a_store_in_use_keeps_its_zone(open_store):
    data = exported(open_store("memory://", timezone="Europe/Oslo"), everything=True)
    store = open_store("memory://")
    store.add("ferry")
    report = import_memories(store, io.BytesIO(data), everything=True)
    assert store.timezone() == UTC
    assert "Europe/Oslo" in report.notes[0]


ROWS = """content,date,expires,thread,id
ferry day,2024-03-01,2030-01-01,,
ferry time,2024-03-01 23:30,,,
ferry turn,2024-03-01 00:30,2030-01-01 12:00,talk,
ferry keyed,2024-03-01 12:00,,,k1
"""


@pytest.mark.parametrize("name", ["first.csv", "copy.csv"])
def test_importing_again_after_a_change_of_zone_adds_nothing(store, tmp_path, name):
    (tmp_path / "first.csv").write_text(ROWS)
    store.set_timezone("Pacific/Auckland")
    assert import_memories(store, tmp_path / "first.csv").added == 4
    assert len(contents(store, since="2024-03-01", until="2024-03-01")) == 4
    for zone in "America/Lima", None:
        store.set_timezone(zone)
        before = list(store.list())
        (tmp_path / name).write_text(ROWS + "\n" * len(str(zone)))
        report = import_memories(store, tmp_path / name)
        assert (report.ok, report.already_there, list(store.list())) == (True, 4, before)
