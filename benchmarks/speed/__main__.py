"""Measures memtrove and its peers, one after the other, and prints tables in Markdown."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import timing
from benchmarks.speed import report

_ROUNDS = 5
_QUICK = 500
"""The searches in one round, for a store that answers within milliseconds."""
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


def plan(size):
    """Each row's subject, size, searches, adds, and pairs of an add and a search."""
    small = size // 10
    return {
        "memtrove": ("memtrove", size, _QUICK, 2_000, 500),
        "lancedb": ("lancedb", size, _QUICK, 2_000, 0),
        "lancedb-plain": ("lancedb-plain", size, _QUICK, 200, 0),
        "memtrove-threads": ("memtrove-threads", size, _QUICK, 2_000, 500),
        "memtrove-small": ("memtrove", small, _QUICK, 2_000, 500),
        "chroma": ("chroma", size, 200, 500, 0),
        "floor": ("floor", size, _QUICK, 2_000, 0),
        "langgraph": ("langgraph", size, 20, 500, 0),
        "mem0": ("mem0", small, 20, 200, 0),
        "memtrove-model": ("memtrove-model", small, 200, 200, 0),
    }


class Run:
    def __init__(self, peers, folder):
        self.peers, self.folder = peers, folder
        # Bytecode is cached for all alike, as it is once a package is installed.
        cache = {"PYTHONPYCACHEPREFIX": str(folder / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}
        self.environment = os.environ | _QUIET | cache | {"MEM0_DIR": str(folder / "mem0-home")}

    def measure(self, rows):
        """Phase by phase, so that the figures which are compared lie close together in time."""
        figures = {row: {"size": size} for row, (_, size, *_) in rows.items()}
        for row, (subject, size, *_) in rows.items():
            figures[row] |= self._phase(row, subject, "load", size)
        for row, rounds in self._searches(rows).items():
            figures[row] |= _median(rounds)
        for row, (subject, size, _, adds, pairs) in rows.items():
            figures[row] |= self._phase(row, subject, "add", size, adds, pairs)
        if {"memtrove", "chroma"} <= rows.keys():
            self._cold_starts(figures)
        if ours := figures.get("memtrove"):
            for phase, count in (("sustain", ours["size"] // 10), ("agree", 200)):
                ours |= self._phase("memtrove", "memtrove", phase, ours["size"], count)
        return figures

    def _searches(self, rows):
        """The quick rows take turns, so that a slow minute on the machine decides no ratio."""
        rounds = {row: [] for row in rows}
        for round in range(_ROUNDS):
            for row, (subject, size, searches, *_) in rows.items():
                if not round or searches == _QUICK:
                    rounds[row].append(self._phase(row, subject, "search", size, searches))
        return rounds

    def _phase(self, row, subject, phase, *numbers):
        print(f"{phase}: {row}", file=sys.stderr)
        ours = subject.startswith("memtrove") or subject == "floor"
        (folder := self.folder / row).mkdir(exist_ok=True)
        arguments = "-m", "benchmarks.speed.worker", subject, phase, folder, *numbers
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
