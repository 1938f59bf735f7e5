import time

import pytest

pytestmark = pytest.mark.skipif(not hasattr(time, "tzset"), reason="needs to set the local zone")


@pytest.fixture(autouse=True)
def _nine_hours_east(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "XXX-9")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("2026-03-01 09:30", "2026-03-01T00:30"),
        ("2026-03-01t09:30:00", "2026-03-01T00:30"),
        ("2026-03-01T09:30:00Z", "2026-03-01T09:30"),
        ("2026-03-01", "2026-03-01T00:00"),
    ],
)
def test_a_time_without_a_zone_is_local_and_a_date_is_a_utc_day(ask, given, stored):
    assert ask("add", "Tea", "--occurred-at", given)["memory"]["occurred_at"].startswith(stored)


def test_filters_and_expiry_take_local_time(run, ask):
    added = ask(
        "add", "Tea", "--occurred-at", "2026-03-01T00:30Z", "--expires-at", "2099-01-01 09:00"
    )
    assert added["memory"]["expires_at"].startswith("2099-01-01T00:00")
    assert "Tea" in run("list", "--since", "2026-03-01 09:00", "--until", "2026-03-01 10:00").out
    assert "Tea" not in run("list", "--until", "2026-03-01 09:00").out


def test_what_is_no_time_is_refused(run):
    assert "'25:00'" in run("list", "--since", "25:00").err
