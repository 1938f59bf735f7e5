def test_entities_are_counted_and_filter_the_reading_verbs(run, ask):
    assert ask("entities") == {}
    ask("add", "We fly to Oslo with Ann", "--type", "note")
    ask("add", "We fly to Rome with Ann")
    assert ask("entities", "--type", "note") == {"Ann": 1, "Oslo": 1}
    assert ["2", "Ann"] in [line.split() for line in run("entities").out.splitlines()]
    for verb in (["list"], ["search", "fly"], ["context", "fly"]):
        shown = run(*verb, "--entity", "oslo").out
        assert "Oslo" in shown
        assert "Rome" not in shown
