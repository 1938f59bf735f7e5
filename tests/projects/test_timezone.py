"""Each project's time zone."""

from datetime import UTC, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from memtrove.errors import InvalidInput


def test_a_user_has_the_projects_zone_and_a_project_the_stores(location, open_store):
    store = open_store(location, timezone="Europe/Oslo")
    ada, bob, other = store.for_user("ada"), store.for_user("bob"), store.view(project="other")
    store.set_timezone("Asia/Tokyo")
    ada.set_timezone("Pacific/Auckland")
    names = [str(each.timezone()) for each in (ada, bob, store, other)]
    assert names == ["Pacific/Auckland", "Asia/Tokyo", "Asia/Tokyo", "Europe/Oslo"]
    ada.set_timezone(None)
    store.set_timezone(None)
    assert ada.timezone() == ZoneInfo("Europe/Oslo")


def test_every_opening_agrees(shared_location, open_store):
    first = open_store(shared_location)
    open_store(shared_location, timezone="Asia/Tokyo").for_user(7).set_timezone("America/Lima")
    assert str(first.timezone()) == str(open_store(shared_location).timezone()) == "Asia/Tokyo"
    assert str(first.for_user(7).timezone()) == "America/Lima"


def test_only_a_new_folder_store_takes_the_machines_zone(tmp_path, open_store, monkeypatch):
    open_store(tmp_path / "old").close()
    monkeypatch.setenv("TZ", "America/Denver")
    assert open_store(tmp_path / "new").timezone() == ZoneInfo("America/Denver")
    assert open_store(tmp_path / "old").timezone() == open_store("memory://").timezone() == UTC


@pytest.mark.parametrize(
    ("given", "name"),
    [
        (" europe/oslo", "Europe/Oslo"),
        (ZoneInfo("Asia/Kolkata"), "Asia/Kolkata"),
        ("+0530", "UTC+05:30"),
        (timezone(timedelta(hours=-3), "Home"), "UTC-03:00"),
        ("utc", "UTC"),
        (UTC, "UTC"),
    ],
)
def test_the_ways_to_name_a_zone(open_store, given, name):
    assert str(open_store("memory://", timezone=given).timezone()) == name


@pytest.mark.parametrize("given", ["Mars/Olympus", "", "../UTC", "+25:00", "localtime", 2])
def test_an_unknown_zone_is_refused(open_store, given):
    with pytest.raises(InvalidInput, match="timezone"):
        open_store("memory://").set_timezone(given)


def test_the_zone_goes_with_a_purge(store):
    ada = store.view(agent=None).for_user("ada")
    ada.set_timezone("Pacific/Auckland")
    ada.purge_project(ada.project)
    assert ada.timezone() == UTC
