"""Measures memtrove and its peers, one after the other, and prints tables in Markdown."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks import timing
from benchmarks.speed import report

_QUIET = {
    "ANONYMIZED_TELEMETRY": "False",
    "MEM0_TELEMETRY": "False",
    "ORT_DISABLE_TELEMETRY": "1",
    "LANGSMITH_TRACING": "false",
    "LANCEDB_LOG": "error",
}
_COLD_START = """
import sys
from memtrove import MemoryStore
with MemoryStore.open(sys.argv[1]) as store:
    assert store.search(sys.argv[2], mode="keyword").hits
"""


class Work(NamedTuple):
    """What one row of the table is asked to do."""

    subject: str
    size: int
    rounds: int = 5
    searches: int = 500
    """In each round."""
    adds: int = 2_000
    pairs: int = 0
    """Of an add and a search."""


def plan(size):
    small = size // 10
    return {
        "memtrove": Work("memtrove", size, pairs=500),
        "lancedb": Work("lancedb", size),
        "lancedb-plain": Work("lancedb-plain", size, adds=200),
        "memtrove-threads": Work("memtrove-threads", size, pairs=500),
        "memtrove-small": Work("memtrove", small, pairs=500),
        "chroma": Work("chroma", size, rounds=1, searches=200, adds=500),
        "floor": Work("floor", size),
        "langgraph": Work("langgraph", size, rounds=1, searches=20, adds=500),
        "mem0": Work("mem0", small, rounds=1, searches=20, adds=200),
        "memtrove-model": Work("memtrove-model", small, rounds=1, searches=200, adds=200),
    }


class Run:
    def __init__(self, peers, folder):
        self.peers, self.folder = peers, folder
        # Bytecode is cached for all alike, as it is once a package is installed.
        cache = {"PYTHONPYCACHEPREFIX": str(folder / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}
        self.environment = os.environ | _QUIET | cache | {"MEM0_DIR": str(folder / "mem0-home")}

    def measure(self, rows):
        """Phase by phase, so that the figures which are compared lie close together in time."""
        figures = {row: {"size": work.size} for row, work in rows.items()}
        for row, work in rows.items():
            figures[row] |= self._phase(row, work, "load")
        for row, rounds in self._searches(rows).items():
            figures[row] |= _median(rounds)
        for row, work in rows.items():
            figures[row] |= self._phase(row, work, "add", work.adds, work.pairs)
        if {"memtrove", "chroma"} <= rows.keys():
            self._cold_starts(figures)
        if ours := rows.get("memtrove"):
            for phase, count in (("sustain", ours.size // 10), ("agree", 200)):
                figures["memtrove"] |= self._phase("memtrove", ours, phase, count)
        return figures

    def _searches(self, rows):
        """The rows take turns, so that a slow minute on the machine decides no ratio."""
        rounds = {row: [] for row in rows}
        for round in range(max(work.rounds for work in rows.values())):
            for row, work in rows.items():
                if round < work.rounds:
                    rounds[row].append(self._phase(row, work, "search", work.searches))
        return rounds

    def _phase(self, row, work, phase, *counts):
        print(f"{phase}: {row}", file=sys.stderr)
        ours = work.subject.startswith("memtrove") or work.subject == "floor"
        (folder := self.folder / row).mkdir(exist_ok=True)
        arguments = "-m", "benchmarks.speed.worker", work.subject, phase, folder, work.size, *counts
        output = self._python(sys.executable if ours else self.peers, *arguments)
        return json.loads(output.splitlines()[-1])

    def _cold_starts(self, figures):
        from benchmarks import corpus

        query = corpus.queries(1)[0].text
        commands = {
            "memtrove": (sys.executable, "-c", _COLD_START, self.folder / "memtrove", query),
            "chroma": (self.peers, "-c", "import chromadb"),
        }
        for row, command in commands.items():
            times = timing.each(lambda command: self._python(*command), [command] * 10)
            figures[row]["cold_start"] = statistics.median(times[1:])

    def _python(self, *command):
        done = subprocess.run(
            list(map(str, command)), env=self.environment, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(done.stderr)
        return done.stdout


def _median(rounds):
    """Of each figure in turn."""
    if isinstance(rounds[0], dict):
        return {key: _median([each[key] for each in rounds]) for key in rounds[0]}
    return statistics.median(rounds)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--peers", required=True, help="the Python that has the peers installed")
    parser.add_argument("--size", type=int, default=100_000, help="memories; at least 20,000")
    parser.add_argument("--only", nargs="+", choices=plan(0), help="measure just these rows")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    parser.add_argument("--plot", type=Path, help="also draw them here")
    options = parser.parse_args()
    rows = {row: how for row, how in plan(options.size).items() if row in (options.only or [row])}
    with tempfile.TemporaryDirectory() as folder:
        figures = Run(options.peers, Path(folder)).measure(rows)
    if options.json:
        options.json.write_text(json.dumps(figures, indent=1))
    print(report.tables(figures))
    if options.plot:
        report.plot(figures, options.plot)


main()
