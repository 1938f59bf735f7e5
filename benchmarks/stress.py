"""The long run of the reliability trials: `python -m benchmarks.stress`.

Prints the figures of docs/reliability.md, and fails if a trial finds a fault. Needs Linux.
"""

import argparse
import collections
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.trials import growth, kills, load
from benchmarks.trials.processes import elsewhere

_MEMORIES = 1_000
_ROUNDS, _KILLS_A_ROUND = 20, 50


def _kills(folder, seed):
    """Each round has a new store, since a purge or a reindex of a large one would take over."""
    counts, killed_during, faults = collections.Counter(), collections.Counter(), []
    for round in range(_ROUNDS):
        (journals := folder / f"journals{round}").mkdir()
        location, round_seed = str(folder / f"store{round}"), seed * _ROUNDS + round
        verdict = kills.run(location, journals, kills=_KILLS_A_ROUND, seed=round_seed)
        counts.update(verdict.counts, kills=_KILLS_A_ROUND)
        killed_during += verdict.killed_during
        faults += verdict.faults
        print(f"  so far: {dict(counts)}, {len(faults)} faults")
    print(f"  killed during {dict(killed_during.most_common())}")
    return faults


def _migrations(folder, seed):
    print("  20 kills")
    return kills.run_migrations(folder, kills=20, seed=seed).faults


def _opens(folder, seed):
    return _leaks(*elsewhere(load.opens, folder, 1_000))


def _operations(folder, seed):
    return _leaks(*elsewhere(load.operations, folder, 100_000, seed), cache_megabytes=48)


def _leaks(before, after, **slack):
    print(f"  before: {before}\n  after:  {after}")
    return after.excess_over(before, **slack)


def _fairness(folder, seed):
    shares = load.fairness(folder, writes=2_000)
    writes = [share.writes for share in shares]
    print(f"  writes {writes}, longest wait {max(s.longest_wait for s in shares):.2f} s")
    return ["a writer was starved"] if min(writes) < max(writes) / 4 else []


def _growth(folder, seed):
    faults = []
    for case, size in (growth.INPUTS | dict.fromkeys(growth.STORES, _MEMORIES)).items():
        cost, ratio = growth.growth(folder / case.__name__, case, size)
        print(
            f"  {case.__name__:13} {size:>9,}: {cost.seconds:5.2f} s,"
            f" {cost.memory / 2**20:5.1f} MB; over a quarter of that: calls {ratio.calls:.1f},"
            f" memory {ratio.memory:.1f}, time {ratio.seconds:.1f}"
        )
        if max(ratio.calls, ratio.memory) > growth.MOST:
            faults.append(f"{case.__name__} grows faster than its size")
    return faults


TRIALS = {
    "kills": _kills,
    "migrations": _migrations,
    "opens": _opens,
    "operations": _operations,
    "fairness": _fairness,
    "growth": _growth,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=TRIALS)
    parser.add_argument("--seed", type=int, default=0)
    arguments, failed = parser.parse_args(), False
    sys.stdout.reconfigure(line_buffering=True)
    for name in arguments.only or TRIALS:
        print(name)
        started = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            faults = TRIALS[name](Path(folder), arguments.seed)
        print(f"  {len(faults)} faults, {time.monotonic() - started:.0f} s", *faults, sep="\n  ")
        failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
