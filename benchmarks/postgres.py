"""A store on PostgreSQL beside bare pgvector queries: `python -m benchmarks.postgres`.

The threads are dealt evenly to the projects, and each call goes to one project. The bare table
holds the same vectors, with a B-tree on the project and an HNSW index. It is asked for the
project's ten nearest by each of the two, and ratios are to the quicker. Vectors are precomputed.

It runs on a throwaway server, or in a schema of its own on MEMTROVE_TEST_POSTGRES's.
The text is real: see `benchmarks.spliced`.
"""

import argparse
import collections
import contextlib
import itertools
import json
import multiprocessing
import os
import platform
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
from pgvector.psycopg import register_vector

from benchmarks import spliced, timing
from benchmarks.speed.ours import turn
from memtrove import MemoryStore
from tests import postgres_server

SERVER = {"shared_buffers": "2GB", "max_wal_size": "4GB", "maintenance_work_mem": "1GB"}
ROUNDS = 5
"""The operations take turns, so that a busy moment slows them all alike."""

# Adding nothing to a column keeps the planner off that column's index.
BARE = {
    "bare scan": "WHERE project = %s ORDER BY (embedding <#> %b) + 0",
    "bare HNSW": "WHERE project || '' = %s ORDER BY embedding <#> %b",
}
SPAWN = multiprocessing.get_context("spawn")


def connect(url, location):
    db = psycopg.connect(url, autocommit=True)
    db.execute(f"SET search_path = {location.rpartition('=')[2]}, public")
    db.execute("SET hnsw.iterative_scan = relaxed_order")
    register_vector(db)
    return db


def held_by(project, corpus, options):
    """A project's memories, each with its number."""
    each = options.size // options.projects
    return enumerate(corpus.memories(each, project * each), project * each)


def load_share(location, options, share):
    corpus = spliced.Corpus(options.corpus)
    with MemoryStore.open(location, embedder=corpus) as store:
        for project in share:
            items = (turn(memory, number) for number, memory in held_by(project, corpus, options))
            for outcome in store.view(project=f"p{project}").add_many(items):
                if outcome.error:
                    raise outcome.error


def load(location, options):
    count = min(os.cpu_count() or 1, options.projects, 4)
    with ProcessPoolExecutor(count, SPAWN) as loaders:
        shares = (range(first, options.projects, count) for first in range(count))
        for job in [loaders.submit(load_share, location, options, s) for s in shares]:
            job.result()


def load_bare(db, options):
    corpus = spliced.Corpus(options.corpus)
    db.execute(f"CREATE TABLE bare (id int, project text, embedding vector({corpus.dimensions}))")
    with db.cursor().copy("COPY bare FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["int4", "text", "vector"])
        for project in range(options.projects):
            for number, memory in held_by(project, corpus, options):
                copy.write_row((number, f"p{project}", memory.vector))
    db.execute("CREATE INDEX ON bare (project)")
    db.execute("CREATE INDEX ON bare USING hnsw (embedding vector_ip_ops)")
    for (table,) in db.execute(
        "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
    ).fetchall():
        db.execute(f"VACUUM ANALYZE {table}")


def client(url, location, options, serial, together):
    """One process's milliseconds for each operation. All clients do the same one at a time."""
    calls = options.calls
    corpus, count = spliced.Corpus(options.corpus), calls * (ROUNDS + 1)
    queries = list(itertools.islice(itertools.cycle(corpus.queries()), count))
    fresh = list(corpus.memories(count, start=options.size + serial * count))
    times = collections.defaultdict(list)
    with contextlib.ExitStack() as stack:
        stack.push(lambda failure, *_: failure and together.abort())
        db = stack.enter_context(connect(url, location))
        store = stack.enter_context(MemoryStore.open(location, embedder=corpus))
        names = [f"p{(serial * 13 + i) % options.projects}" for i in range(len(queries))]
        views = [store.view(project=name) for name in names]

        def bare(clauses):
            query = f"SELECT id FROM bare {clauses} LIMIT 10"
            return lambda i: full(db.execute(query, (names[i], queries[i].vector)).fetchall())

        operations = {name: bare(clauses) for name, clauses in BARE.items()} | {
            "search": lambda i: full(views[i].search(queries[i].text, limit=10).hits),
            "filtered search": lambda i: full(
                views[i].search(queries[i].text, limit=10, topics=[queries[i].tag]).hits
            ),
            "add": lambda i: views[i].add(**turn(fresh[i], options.size + i)),
        }
        for round in range(ROUNDS + 1):
            for name, call in operations.items():
                together.wait()
                taken = timing.each(call, range(round * calls, (round + 1) * calls))
                times[name] += taken if round else []  # the first round warms up
    return times


def full(page):
    if len(page) != 10:
        raise AssertionError(f"A page has {len(page)} hits: use more memories for each project.")


def measure(url, location, options, serials):
    with SPAWN.Manager() as manager, ProcessPoolExecutor(len(serials), SPAWN) as clients:
        together = manager.Barrier(len(serials))
        jobs = [clients.submit(client, url, location, options, s, together) for s in serials]
        results = [job.result() for job in jobs]
    rows = {name: timing.summary([t for r in results for t in r[name]]) for name in results[0]}
    floor = min(rows[name]["p50"] for name in BARE)
    return {
        name: row | {"ratio": row["p50"] / floor, "per_second": len(serials) * 1000 / row["mean"]}
        for name, row in rows.items()
    }


def run(options):
    with contextlib.ExitStack() as stack:
        url = stack.enter_context(postgres_server.available(**SERVER))
        location = options.store or stack.enter_context(postgres_server.fresh_store(url))
        options.corpus = (
            options.keep or Path(stack.enter_context(TemporaryDirectory()))
        ) / "corpus"
        spliced.prepare(options.files, options.corpus)
        MemoryStore.open(location, embedder=None).close()  # This installs pgvector.
        with connect(url, location) as db:
            if db.execute("SELECT to_regclass('bare') IS NULL").fetchone()[0]:
                print(f"Loading {options.size:,} memories...", file=sys.stderr)
                load(location, options)
                load_bare(db, options)
            versions = db.execute(
                "SELECT current_setting('server_version'), extversion, current_setting('fsync') "
                "FROM pg_extension WHERE extname = 'vector'"
            ).fetchone()
        measured, used = {}, 0
        for count in options.clients:
            print(f"Measuring with {count} client(s)...", file=sys.stderr)
            measured[count] = measure(url, location, options, range(used, used + count))
            used += count
    return {
        "size": options.size,
        "projects": options.projects,
        "machine": f"{platform.machine()}, {os.cpu_count()} cores",
        "server": dict(zip(("postgresql", "pgvector", "fsync"), versions, strict=True)),
        "clients": measured,
    }


def show(report):
    print(f"{report['size']:,} memories in {report['projects']} projects; {report['machine']}")
    print(f"{report['server']}\n")
    print("| Clients | Operation | p50 ms | Slowest ms | Calls/s | p50 ÷ quicker bare |")
    print("|---|---|---|---|---|---|")
    for count, rows in report["clients"].items():
        for name, row in rows.items():
            figures = "{p50:.2f} | {slowest:.1f} | {per_second:.0f} | {ratio:.1f}".format(**row)
            print(f"| {count} | {name} | {figures} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("files", nargs="+", help="chats with questions: see benchmarks/tracks.py")
    parser.add_argument("--keep", type=Path, help="keep the corpus here, and reuse it")
    parser.add_argument("--store", metavar="URL", help="load this schema once, and keep it")
    parser.add_argument("--size", type=int, default=100_000, help="memories in all")
    parser.add_argument("--projects", type=int, help="default: one for each 1,000 memories")
    parser.add_argument("--clients", type=int, nargs="+", default=[1, 8])
    parser.add_argument("--calls", type=int, default=60, help="by each client, in each round")
    parser.add_argument("--json", type=Path, metavar="FILE")
    options = parser.parse_args()
    options.projects = options.projects or max(options.size // 1_000, 1)
    report = run(options)
    show(report)
    if options.json:
        options.json.write_text(json.dumps(report, indent=2) + "\n")


if __name__ == "__main__":
    main()
