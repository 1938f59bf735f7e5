"""Large spaces get an HNSW graph, and searches through it still return full pages."""

from urllib.parse import urlsplit

import attrs
import numpy as np
import pytest

from memtrove.backends.postgres import graphs
from memtrove.backends.postgres.schema import TABLES
from memtrove.errors import BackendError
from memtrove.protocols import DropVectors, Erase, Filter
from memtrove.testing.contract.samples import (
    ELSEWHERE,
    HERE,
    PRIVATE,
    SHARED,
    label,
    log,
    numbered,
    put,
    unit,
)
from tests.reliability.helpers import eventually


@pytest.fixture(autouse=True)
def _small_graphs(monkeypatch):
    monkeypatch.setattr(graphs, "SMALLEST", 100)


def scattered(count, size=16, *, prefix="m", chunks=1, **fields):
    normal = np.random.default_rng([count, size]).normal
    return [
        put(
            f"{prefix}{i}",
            vectors=unit(*normal(size=(1, size)) + normal(0, 0.01, (chunks, size))),
            labels=["even" if i % 2 == 0 else "odd", f"one in fifty {i % 50}"],
            happened=i,
            **fields,
        )
        for i in range(count)
    ]


def built(admin):
    query = (
        "SELECT indexdef FROM pg_indexes WHERE schemaname = current_schema() AND indexdef ~ 'hnsw'"
    )
    return [definition for (definition,) in admin.execute(query)]


def exact(puts, query, where, limit):
    cosines = {
        number: np.max(write.vectors @ query)
        for number, write in puts.items()
        if write.entry.passes(where)
        and not write.record.hidden
        and (where.numbers is None or number in where.numbers)
    }
    return sorted(cosines, key=cosines.get, reverse=True)[:limit]


def test_the_graph_agrees_with_an_exact_search(backend, admin):
    writes = scattered(1_500) + scattered(30, prefix="p", space=PRIVATE)
    writes += scattered(200, prefix="h", hidden=True) + scattered(99, prefix="e", space=ELSEWHERE)
    backend.storage.commit(writes[:500])
    backend.storage.commit(writes[500:])
    assert len(built(admin)) == 1
    puts, both = numbered(backend.storage, writes), Filter(spaces=[SHARED, PRIVATE])
    for conditions in (
        {},
        {"labels": [[label("even")]]},
        {"labels": [[label("one in fifty 7")]]},
        {"labels": [[label("odd")], [label("one in fifty 7")]]},
        {"since": 1_495},
    ):
        where, shared = attrs.evolve(both, **conditions), []
        for query in unit(*np.random.default_rng(1).normal(size=(10, 16))):
            found = [number for number, _ in backend.vector_index.nearest(query, where, 10)]
            expected = exact(puts, query, where, 10)
            assert len(set(found)) == len(expected)
            shared += [number in found for number in expected]
        assert np.mean(shared) >= 0.95, conditions


@pytest.mark.parametrize(("size", "kind"), [(16, "vector_ip"), (2_001, "halfvec_ip")])
def test_a_search_really_walks_the_graph(backend, admin, size, kind):
    writes = scattered(120, size)
    backend.storage.commit(writes)
    assert kind in built(admin)[0]
    ((number, cosine),) = backend.vector_index.nearest(writes[7].vectors[0], HERE, 1)
    assert (numbered(backend.storage, writes)[number], cosine) == (writes[7], pytest.approx(1))
    backend.close()  # A session reports its counts as it ends.
    walks = "SELECT idx_scan FROM pg_stat_user_indexes WHERE schemaname = current_schema()"
    eventually(lambda: admin.execute(f"{walks} AND indexrelname ~ '^graph'").fetchall() == [(1,)])


def test_a_page_is_full_when_the_graph_gives_up(postgres_location, open_backend):
    backend = open_backend(f"{postgres_location}&options=-chnsw.max_scan_tuples%3D1")
    writes = scattered(1_000)
    backend.storage.commit(writes)
    query, where = writes[0].vectors[0], attrs.evolve(HERE, since=990)
    found = [number for number, _ in backend.vector_index.nearest(query, where, 10)]
    assert found == exact(numbered(backend.storage, writes), query, where, 10)


@pytest.mark.parametrize("chunks", [5, 40])
def test_a_page_is_full_when_memories_have_many_chunks(backend, chunks):
    writes = scattered(25, chunks=chunks)
    backend.storage.commit(writes)
    found = backend.vector_index.nearest(writes[0].vectors[0], HERE, 10)
    assert len(dict(found)) == 10
    assert found[0][1] == pytest.approx(1)


def test_a_scan_fills_its_page_when_one_memory_has_all_the_nearest_chunks(backend, admin):
    writes = scattered(1, chunks=30, prefix="long") + scattered(40)
    backend.storage.commit(writes)
    assert not built(admin)
    query = writes[0].vectors[0]
    found = [number for number, _ in backend.vector_index.nearest(query, HERE, 10)]
    assert found == exact(numbered(backend.storage, writes), query, HERE, 10)


def test_graphs_follow_the_size_of_the_vectors(backend, admin):
    for size, count in ((16, 1), (4_001, 0), (8, 1)):
        writes = scattered(100, size, prefix=f"{size}-")
        backend.storage.commit([DropVectors(), *writes])
        assert len(built(admin)) == count
        assert len(backend.vector_index.nearest(writes[0].vectors[0], HERE, 10)) == 10
        assert backend.vector_index.nearest(unit([1, 0])[0], HERE, 10) == []


def test_a_graph_that_cannot_be_built_loses_nothing(
    backend, postgres_location, as_new_role, open_backend, admin, caplog
):
    guest = as_new_role(postgres_location)  # Only the owner of a table may index it.
    admin.execute(f"GRANT pg_read_all_data, pg_write_all_data TO {urlsplit(guest).username}")
    backend, writes = open_backend(guest), scattered(100)
    backend.storage.commit(writes)
    assert not built(admin)
    assert "without a graph" in caplog.text
    assert len(backend.vector_index.nearest(writes[0].vectors[0], HERE, 10)) == 10


def test_vectors_beyond_pgvectors_limit_are_refused(backend):
    with pytest.raises(BackendError, match="at most 16,000"):
        backend.storage.commit([put("a"), put("b", vectors=unit([1] * 16_001))])
    backend.storage.commit([put("a", vectors=unit([1] * 16_000))])
    assert len(backend.vector_index.nearest(unit([1] * 16_000)[0], HERE, 5)) == 1


def test_erasing_everything_leaves_no_row(backend, admin):
    writes = scattered(120)
    backend.storage.commit([*writes, *map(log, writes)])
    backend.storage.commit([Erase(write.record) for write in writes])
    backend.storage.scrub()
    assert [table for table in TABLES if admin.execute(f"TABLE {table}").fetchall()] == []
