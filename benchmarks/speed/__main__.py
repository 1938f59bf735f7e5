"""Measures memtrove and its peers on real text, and prints tables in Markdown.

A memory's vector is the mean of its sentences', weighted by length. A sentence occurs in about 20
of 100,000 memories. The stores take turns every 20 searches, the median is the median round's, and
no question is asked twice once a store is warm. Agreement is over 100 questions. Peak memory
includes mapped files, and own memory does not. `plan` has each row's calls, and `report.py` the
targets.

Cold starts are 21 new processes each, with cached bytecode, on the store of 100,000. They are
compared with importing numpy, onnxruntime, tokenizers and tantivy.

Peers run in an environment of their own, with telemetry off. LangGraph needs a Python whose
`sqlite3` can load extensions. The store of a million takes about 15 minutes to build.
"""

import argparse
import contextlib
import itertools
import json
import os
import secrets
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks import spliced, timing
from benchmarks.speed import report, worker

PHASES = ("search", "add", "cold")

_QUIET = {
    "ANONYMIZED_TELEMETRY": "False",
    "MEM0_TELEMETRY": "False",
    "ORT_DISABLE_TELEMETRY": "1",
    "LANGSMITH_TRACING": "false",
    "LANCEDB_LOG": "error",
}
_PEERS = ("lancedb", "chroma", "langgraph", "mem0")
_APPROXIMATE = ("lancedb", "chroma")
_AGREEMENT = {"search": 0.98, "filtered": 0.98}
"""What a peer is tuned to in a run without memtrove."""
_COLD_STARTS = 21


class Work(NamedTuple):
    """What one row of the table is asked to do."""

    subject: str
    size: int
    rounds: int = 5
    searches: int = 300
    """In each round."""
    adds: int = 2_000
    borrows: str | None = None
    """The subject whose store it opens, if it builds none."""


def plan(size):
    small = size // 10
    return {
        "memtrove": Work("memtrove", size, adds=5_000),
        "lancedb": Work("lancedb", size),
        "facts": Work("facts", size),
        "small": Work("memtrove", small),
        "million": Work("memtrove", 1_000_000),
        "model": Work("model", size, rounds=1, adds=200, borrows="memtrove"),
        "graph": Work("graph", size, rounds=1, adds=0, borrows="memtrove"),
        "deferring": Work("deferring", size, rounds=0, borrows="memtrove"),
        "no-model": Work("no-model", size, rounds=0, borrows="memtrove"),
        "reopening": Work("reopening", size, rounds=0, adds=3_500, borrows="memtrove"),
        "chroma": Work("chroma", size, rounds=1, searches=50, adds=300),
        "langgraph": Work("langgraph", size, rounds=1, searches=10, adds=500),
        "mem0": Work("mem0", small, rounds=1, searches=10, adds=200),
    }


class Run:
    """Stores are built in *folder*, unless they are there. Whatever writes gets a copy."""

    def __init__(self, peers, folder):
        self.peers, self.folder = peers, folder
        # Bytecode is cached for all alike, as it is once a package is installed.
        cache = {"PYTHONPYCACHEPREFIX": str(folder / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}
        homes = {"MEM0_DIR": str(folder / "mem0-home"), "XDG_STATE_HOME": str(folder / "state")}
        self.environment = os.environ | _QUIET | cache | homes

    def measure(self, rows, phases):
        """Phase by phase, so that the figures which are compared lie close together in time."""
        figures = {}
        for row, work in rows.items():
            figures[row] = {"size": work.size} | self._build(work)
        if "search" in phases:
            wanted = figures.get("memtrove", {}).get("agreement", _AGREEMENT)
            for row in filter(rows.get, _APPROXIMATE):
                asked = {"size": rows[row].size, "wanted": wanted}
                figures[row] |= self._phase(rows[row], "tune", self._store(rows[row]), **asked)
            for row, rounds in self._searches(rows, figures).items():
                figures[row] |= _median(rounds) if rounds else {}
        for row, work in rows.items() if "add" in phases else ():
            if work.adds:
                with self._copy(work) as store:
                    figures[row] |= self._phase(work, "add", store, size=work.size, count=work.adds)
        if (work := rows.get("memtrove")) and "cold" in phases:
            with self._copy(work) as store:
                figures["memtrove"]["cold"] = self._cold_starts(store)
        return figures

    def _build(self, work):
        """The figures of the bulk load and of our agreement, which are kept with the store."""
        subject = work.borrows or work.subject
        store, building = self._store(work), work._replace(subject=subject)
        if not (kept := store.with_suffix(".json")).exists():
            shutil.rmtree(store, ignore_errors=True)
            store.mkdir()
            figures = self._phase(building, "load", store, size=work.size)
            if subject not in _PEERS:
                figures |= self._phase(building, "agree", store)
            kept.write_text(json.dumps(figures))
        return {} if work.borrows else json.loads(kept.read_text())

    def _searches(self, rows, figures):
        """In each round every row has a new process. They take short turns, one at a time, so that
        a slow second on the machine decides no ratio.
        """
        rounds = {row: [] for row in rows}
        for round in range(max(work.rounds for work in rows.values())):
            running = [
                self._search(work, figures[row].get("efforts", {}), rounds[row].append)
                for row, work in rows.items()
                if round < work.rounds
            ]
            list(itertools.zip_longest(*running))
        return rounds

    def _search(self, work, efforts, keep):
        """Yields after each turn, and gives the figures to *keep* at the end."""
        asked = {"count": work.searches, "efforts": efforts}
        command = list(map(str, self._worker(work, "search", self._store(work), asked)))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=self.environment, **pipes) as process:
            for line in process.stdout:
                if line.strip() == worker.YOUR_TURN:
                    yield
                    print(file=process.stdin, flush=True)
        if process.returncode:
            sys.exit(process.returncode)
        keep(json.loads(line))

    def _cold_starts(self, store):
        """New processes, with the real model, beside one that only imports the libraries."""
        corpus = spliced.Corpus(self.folder / "corpus")
        cli = sys.executable, "-m", "memtrove", "--store", store, "--embedder", corpus.id
        times = {"imports": [], "context": [], "hook": []}
        session = {"hook_event_name": "UserPromptSubmit", "session_id": secrets.token_hex(8)}
        for query in corpus.queries()[: _COLD_STARTS + 1]:
            commands = {
                "imports": (sys.executable, "-c", "import numpy, onnxruntime, tokenizers, tantivy"),
                "context": (*cli, "context", query.text),
                "hook": (*cli, "hook"),
            }
            given = json.dumps(session | {"prompt": query.text, "cwd": str(store)})
            for name, command in commands.items():
                times[name] += timing.each(lambda each: self._output(*each), [(command, given)])
        return {name: timing.summary(each[1:]) for name, each in times.items()}

    def _store(self, work):
        return self.folder / f"{work.borrows or work.subject}-{work.size}"

    @contextlib.contextmanager
    def _copy(self, work):
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            copy = shutil.copytree(self._store(work), Path(folder, "store"))
            os.sync()  # or the first durable write would wait for the whole copy
            yield copy

    def _phase(self, work, phase, store, **arguments):
        output = self._output(self._worker(work, phase, store, arguments))
        return json.loads(output.splitlines()[-1])

    def _worker(self, work, phase, store, arguments):
        print(f"{phase}: {work.subject}, {work.size:,}", file=sys.stderr)
        python = self.peers if work.subject in _PEERS else sys.executable
        given = work.subject, phase, store, self.folder / "corpus", json.dumps(arguments)
        return python, "-m", "benchmarks.speed.worker", *given

    def _output(self, command, given=""):
        done = subprocess.run(
            list(map(str, command)),
            input=given,
            env=self.environment,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            sys.exit(done.stderr)
        return done.stdout


def _median(rounds):
    """Of each figure in turn. The slowest call is that of all rounds."""
    merged = {}
    for key, first in rounds[0].items():
        pick = _median if isinstance(first, dict) else statistics.median
        merged[key] = (max if key == "slowest" else pick)([each[key] for each in rounds])
    return merged


def _options():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("files", nargs="+", help="chats with questions: see benchmarks/tracks.py")
    parser.add_argument("--peers", default=sys.executable, help="the Python that has the peers")
    parser.add_argument("--size", type=int, default=100_000, help="memories")
    parser.add_argument("--million", action="store_true", help="also build a store of 1,000,000")
    parser.add_argument("--only", nargs="+", choices=plan(0), help="measure just these rows")
    parser.add_argument("--phases", nargs="*", choices=PHASES, default=PHASES)
    parser.add_argument("--keep", type=Path, help="keep the corpus and stores here, and reuse them")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    parser.add_argument("--plot", type=Path, help="also draw them here")
    return parser.parse_args()


def main():
    options = _options()
    chosen = {*(options.only or plan(0).keys() - {"million"}), *["million"] * options.million}
    rows = {row: work for row, work in plan(options.size).items() if row in chosen}
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).absolute()
        spliced.prepare(options.files, folder / "corpus")
        figures = Run(options.peers, folder).measure(rows, options.phases)
    if options.json:
        options.json.write_text(json.dumps(figures, indent=1))
    print(report.tables(figures))
    if options.plot:
        report.plot(figures, options.plot)


main()
