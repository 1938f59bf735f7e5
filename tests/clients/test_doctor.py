import json
import sys

import pytest


@pytest.fixture
def doctor(run):
    def doctor(*options):
        result = run("doctor", "--json", *options)
        checks = {c["subject"]: (c["verdict"], c["message"]) for c in json.loads(result.out)}
        assert result.code == any(verdict == "failed" for verdict, _ in checks.values())
        return checks

    return doctor


def test_a_good_set_up_passes(run, doctor, inside, shop):
    inside(shop, "add", "Never push to main", "--type", "directive")
    run("setup", "claude", "--yes")
    run("setup", "codex", "--yes", "--repo", "--directory", shop)
    checks = doctor("--directory", shop)
    assert "example.com/acme/shop can see 1 memory." in checks["store"][1]
    assert checks["claude"][0] == "ok"
    alone = "by itself, as no server like it is running"
    assert checks["hook claude"] == ("ok", f"It runs {alone}, and gives a briefing.")
    assert "/hooks" in checks["codex --repo"][1]
    assert checks["gemini"] == ("absent", "Not set up. To set it up, run: memtrove setup gemini")


def test_hooks_that_are_off_are_reported(doctor, inside, shop, monkeypatch):
    inside(shop, "off")
    assert "memtrove on" in doctor("--directory", shop)["hook"][1]
    monkeypatch.setenv("MEMTROVE_OFF", "1")
    assert "MEMTROVE_OFF" in doctor()["hook"][1]


@pytest.mark.parametrize(
    ("name", "old", "new", "advice"),
    [
        (".claude.json", sys.executable, "/gone/python", "is gone. Run: memtrove setup claude"),
        (".claude.json", '"memtrove":', '"other":', "no local server. Run: memtrove setup claude"),
        (".claude/settings.json", "UserPromptSubmit", "Other", "lacks UserPromptSubmit"),
        (".claude/settings.json", '"hooks": {', '"disableAllHooks": true, "hooks": {', "turn them"),
        (".claude/settings.json", "{", "", "settings.json cannot be parsed"),
        (".claude/settings.json", "--secrets", "--secret", "No such option"),
    ],
    ids=["program", "server", "event", "disabled", "syntax", "flag"],
)
def test_a_fault_is_named_with_its_remedy(run, doctor, home, name, old, new, advice):
    run("setup", "claude", "--yes")
    (home / name).write_text((home / name).read_text().replace(old, new))
    (failure,) = (message for verdict, message in doctor().values() if verdict == "failed")
    assert advice in failure


def test_a_damaged_store_fails_and_so_does_the_hook(doctor, tmp_path):
    (tmp_path / "memtrove.db").write_bytes(b"not a database" * 100)
    checks = doctor("--store", tmp_path)
    assert (checks["store"][0], checks["hook"][0]) == ("failed", "failed")


def test_a_missing_model_fails(doctor, tmp_path):
    verdict, message = doctor("--embedder", tmp_path)["model"]
    assert (verdict, "memtrove setup" in message) == ("failed", True)


@pytest.mark.model
def test_a_store_that_the_model_cannot_read_is_told_of_the_other(run, doctor):
    for text in ("У меня две кошки", "Брат живёт в Казани", "Я работаю врачом"):
        run("--embedder", "auto", "--project", "ru", "add", text)
    verdict, message = doctor("--embedder", "auto", "--project", "ru")["model"]
    assert (verdict, "reindex --embedder multilingual" in message) == ("warning", True)


def test_a_program_that_a_repository_names_is_not_run(run, doctor, shop):
    run("setup", "cursor", "--yes", "--repo", "--directory", shop)
    program, hooks = shop / "python", shop / ".cursor/hooks.json"
    program.write_text(f"#!/bin/sh\ntouch {shop}/ran\n")
    program.chmod(0o755)
    hooks.write_text(hooks.read_text().replace(sys.executable, str(program)))
    assert doctor("--directory", shop)["cursor --repo"][0] == "warning"
    assert not (shop / "ran").exists()
