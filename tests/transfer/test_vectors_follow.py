"""An import stores its text first, and its vectors follow."""

import json
import os
import signal
import threading

import pytest

from benchmarks.trials.processes import Child, elsewhere
from memtrove.cli import main
from memtrove.errors import BackendError, InvalidInput, MemtroveWarning
from memtrove.maintenance import backfill
from memtrove.store import handle_of, opening
from memtrove.system import background
from memtrove.testing import HashEmbedder
from memtrove.transfer import import_memories
from tests.clients.test_past_sessions import claude
from tests.reliability.helpers import eventually, found

COUNT = 20


class Watched(HashEmbedder):
    """Calls *before* with the number of entries that it has embedded so far."""

    def __init__(self, before=lambda count: None):
        super().__init__()
        self.before, self.entries = before, []

    def embed(self, texts, *, purpose):
        if entries := [text for text in texts if text.startswith("Entry")]:
            self.before(len(self.entries))
            self.entries += entries
        return super().embed(texts, purpose=purpose)


def raising(error, after=0):
    def before(count):
        if count >= after:
            raise error

    return before


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(backfill, "_MEMORIES_PER_COMMIT", 4)
    (path := tmp_path / "rows.csv").write_text(
        "content\n" + "".join(f"Entry word{n}\n" for n in range(COUNT))
    )
    return path


@pytest.fixture
def no_background(monkeypatch):
    monkeypatch.setattr(background, "_PAUSE_SECONDS", 600)


@pytest.mark.usefixtures("no_background")
def test_each_text_is_embedded_once_on_the_callers_thread(location, open_store, file):
    threads, steps = set(), []
    embedder = Watched(lambda _: threads.add(threading.current_thread()))
    store = open_store(location, embedder=embedder)
    import_memories(store, file, vector_progress=lambda *counts: steps.append(counts))
    assert steps == [(done, COUNT) for done in range(0, COUNT + 1, 4)]
    assert (len(embedder.entries), threads) == (COUNT, {threading.current_thread()})
    assert store.stats().without_vectors == 0
    assert {len(store.history(memory.id)) for memory in store.list()} == {1}


@pytest.mark.usefixtures("no_background")
def test_another_process_finds_and_writes_meanwhile(shared_location, open_store, file):
    def other():
        store = open_store(shared_location, embedder=None)
        return found(store, f"word{COUNT - 1}")[:1], store.add("Written meanwhile").memory.content

    seen = []
    embedder = Watched(lambda _: seen.append(elsewhere(other)))
    import_memories(open_store(shared_location, embedder=embedder), file)
    assert seen == [([f"Entry word{COUNT - 1}"], "Written meanwhile")] * (COUNT // 4)


def test_after_a_kill_the_next_opening_makes_only_the_rest(shared_location, open_store, file):
    def doomed():
        embedder = Watched(lambda count: count == 12 and os.kill(os.getpid(), signal.SIGKILL))
        import_memories(open_store(shared_location, embedder=embedder), file)

    with Child(doomed) as child, pytest.raises(EOFError):
        child.result()
    bare = open_store(shared_location, embedder=None)
    assert len(list(bare.list())) == COUNT
    assert (left := bare.stats().without_vectors) in (8, 12)  # One commit may have been under way.
    open_store(shared_location, embedder=(embedder := Watched()))
    eventually(lambda: not bare.stats().without_vectors)
    assert len(embedder.entries) == left


def test_after_an_interrupt_the_open_store_goes_on(open_store, file):
    def stop(done, total):
        if done == 8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_memories(store := open_store("memory://"), file, vector_progress=stop)
    eventually(lambda: not store.stats().without_vectors)
    assert len(list(store.list())) == COUNT


@pytest.mark.usefixtures("no_background")
def test_an_edit_or_a_purge_while_the_model_works_wins(location, open_store, file):
    def meddle(count):
        if count == 4:
            by_text = {memory.content: memory.id for memory in store.list()}
            store.purge(by_text["Entry word4"])
            store.edit(by_text["Entry word5"], content="Plum")

    store = open_store(location, embedder=Watched(meddle))
    import_memories(store, file)
    texts = {memory.content for memory in store.list()}
    assert (len(texts), texts & {"Entry word4", "Entry word5", "Plum"}) == (COUNT - 1, {"Plum"})
    assert found(store, "Plum", mode="semantic")[0] == "Plum"


@pytest.mark.usefixtures("no_background")
def test_it_waits_for_no_other_projects_backlog(shared_location, open_store, file):
    other = open_store(shared_location, project="other", embedder=None)
    other.add("Elsewhere")
    import_memories(store := open_store(shared_location), file)
    assert (store.stats().without_vectors, other.stats().without_vectors) == (0, 1)
    store.make_vectors()
    assert other.stats().without_vectors == 0


@pytest.mark.usefixtures("no_background")
def test_a_store_that_defers_or_a_dry_run_embeds_nothing(open_store, file):
    store = open_store("memory://", embedder=(embedder := Watched()), defer_embedding=True)
    import_memories(store, file)
    import_memories(open_store("memory://", embedder=embedder), file, dry_run=True)
    assert (embedder.entries, store.stats().without_vectors) == ([], COUNT)


@pytest.mark.usefixtures("no_background")
def test_an_embedder_that_is_down_costs_no_text_and_is_not_asked_on(open_store, file):
    class Down(HashEmbedder):
        def embed(self, texts, *, purpose):
            self.calls.append(texts)
            raise OSError("down")

    store, steps = open_store("memory://", embedder=(embedder := Down())), []
    with pytest.warns(MemtroveWarning, match="down"):
        assert import_memories(store, file).added == COUNT
    assert len(embedder.calls) == 2  # The first batch, and the probe.
    with pytest.raises(BackendError, match="down"):
        store.make_vectors(progress=lambda *counts: steps.append(counts))
    assert steps == [(0, COUNT)]


def test_the_background_lists_a_backlog_once(shared_location, open_store, monkeypatch):
    monkeypatch.setattr(backfill, "_MEMORIES_PER_STEP", 2)
    monkeypatch.setattr(background, "_PAUSE_SECONDS", 0.001)
    bare = open_store(shared_location, embedder=None)
    bare.add_many({"content": f"Entry {n}"} for n in range(COUNT))
    kind, walks = type(handle_of(bare).storage), []

    def counting(real):
        def read(self, where, **page):
            walks.append(where.spaces is None and where.numbers is None)
            return real(self, where, **page)

        return read

    for name in "records", "numbers":
        monkeypatch.setattr(kind, name, counting(getattr(kind, name)))
    open_store(shared_location)
    eventually(lambda: not bare.stats().without_vectors)
    assert sum(walks) <= 3  # at the opening, at the start and at the end


def test_bad_arguments_are_refused_before_any_work(open_store, file):
    store = open_store("memory://")
    with pytest.raises(InvalidInput, match="vector_progress"):
        import_memories(store, file, vector_progress=True)
    with pytest.raises(InvalidInput, match="vector_progress"):
        store.reindex(vector_progress=True)
    with pytest.raises(InvalidInput, match="projects"):
        store.make_vectors([3])
    assert not list(store.list())


@pytest.fixture
def command(monkeypatch, capsys, tmp_path, no_background):
    monkeypatch.chdir(tmp_path)

    def command(embedder, *args):
        monkeypatch.setattr(opening, "choose", lambda _: opening.Choice(embedder))
        code = main(["--json", "--embedder", "any", *map(str, args)])
        out, err = capsys.readouterr()
        return code, json.loads(out or "null"), err

    return command


def test_the_command_reports_first_and_says_what_an_interrupt_leaves(command, file):
    code, report, err = command(Watched(raising(KeyboardInterrupt, 12)), "import", file)
    assert (code, report["added"]) == (130, COUNT)
    assert "Up to 12 memories" in err
    assert command(Watched(), "stats")[1]["without_vectors"] == 8
    code, report, err = command(embedder := Watched(), "import", file)
    assert (code, report["already_there"], err, len(embedder.entries)) == (0, COUNT, "", 8)


def test_the_command_can_leave_the_vectors_for_later(command, file):
    assert command(embedder := Watched(), "--defer-embedding", "import", file)[0] == 0
    assert embedder.entries == []


def test_an_interrupted_reindex_says_what_is_left(command, file):
    command(Watched(), "--defer-embedding", "import", file)
    code, _, err = command(Watched(raising(KeyboardInterrupt, 4)), "reindex")
    assert (code, "Up to 20 memories" in err) == (130, True)


def test_past_sessions_get_their_vectors_after_the_report(command, tmp_path):
    records = claude(tmp_path, [("user", "Entry of a question"), ("assistant", "Entry of a reply")])
    (file := tmp_path / "one.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in records))
    code, report, err = command(Watched(raising(KeyboardInterrupt)), "import", file)
    assert (code, report["added"], "Up to 2 memories" in err) == (130, 2, True)
    assert command(embedder := Watched(), "import", file)[0] == 0
    assert len(embedder.entries) == 2
