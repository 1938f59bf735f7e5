def test_a_dry_run_lists_what_a_sync_would_do(run, tmp_path):
    notes = tmp_path / "notes.md"
    notes.write_text("- The kiln peaks at 1220\n- Lock up\n")
    run("import", notes)
    notes.write_text("- The kiln peaks at 1260\n- Bring gloves\n")
    assert run("import", notes, "--sync", "--dry-run").out.replace(
        str(notes), "F"
    ).splitlines() == [
        "replaced  F:1  The kiln peaks at 1220  ->  The kiln peaks at 1260",
        "added     F:2  Bring gloves",
        "retired   F  Lock up",
        "markdown: 1 added, 0 already there, 1 replaced, 1 retired, 0 problems"
        " (a dry run: nothing was written)",
    ]
    assert "Lock up" in run("list").out
    run("import", notes, "--sync")
    assert "Lock up" not in run("list").out


def test_what_was_assumed_is_a_note_and_has_an_option(run, ask):
    rows = "content,date\nŻółta,2026-04-09 10:00\n".encode("cp1250")
    result = run("import", "-", "--dry-run", stdin=rows)
    assert (result.code, result.err.count("Note: standard input: ")) == (0, 2)
    report = ask("import", "-", "--encoding", "cp1250", "--timezone", "+02:00", stdin=rows)
    assert report["notes"] == []
    assert "Żółta" in run("list", "--until", "2026-04-09T08:00Z").out


def test_a_whole_project_goes_to_standard_output(run):
    run("--agent", "coder", "add", "Mine", "--visibility", "agent")
    assert "Mine" not in run("export", "-").out
    assert "Mine" in run("export", "-", "--whole-project").out
