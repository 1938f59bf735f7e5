"""Making, migrating and refusing a schema."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.trials.processes import Child
from memtrove import MemoryStore
from memtrove.backends.postgres import schema as formats
from memtrove.errors import BackendError
from memtrove.store.opening import open_backend
from memtrove.testing.contract import BackendContract
from memtrove.transfer import export_memories, import_memories
from tests.postgres_server import fresh_store
from tests.reliability.helpers import eventually
from tests.transfer.test_own_format import TYPES, everything_in, fill


def remedy(attempt):
    """The statements in the error that *attempt* raises."""
    with pytest.raises(BackendError) as refusal:
        attempt()
    return str(refusal.value).rpartition(": ")[2].rpartition(";")[0]


def test_hosts_that_start_at_once_share_one_new_store(new_database, open_store):
    url = new_database()  # without the extension, too

    def start(i):
        with MemoryStore.open(
            f"{url}?schema=store{i % 2}", project="atlas", embedder=None
        ) as store:
            store.add(f"Host {i} is up")

    with ThreadPoolExecutor(8) as hosts:
        list(hosts.map(start, range(8)))
    found = {memory.content for memory in open_store(f"{url}?schema=store1").list()}
    assert found == {f"Host {i} is up" for i in (1, 3, 5, 7)}


def test_the_statements_in_the_errors_lead_to_a_working_store(
    as_new_role, new_database, connect, open_store
):
    url = new_database()
    owner, location = connect(url), as_new_role(url)
    for expected in ("CREATE EXTENSION vector", 'CREATE SCHEMA "memtrove" AUTHORIZATION'):
        statement = remedy(lambda: open_store(location))
        assert statement.startswith(expected)
        owner.execute(statement)
    owner.execute("CREATE SCHEMA closed")
    owner.execute(remedy(lambda: open_store(f"{location}?schema=closed")))
    for store in open_store(location), open_store(f"{location}?schema=closed"):
        memory = store.add("The deploy key is in the vault").memory
        assert store.search("vault").hits[0].memory == memory


def test_a_second_role_is_told_what_to_be_granted(
    postgres_location, as_new_role, admin, open_store
):
    open_store(postgres_location).add("From the owner")
    admin.execute(remedy(lambda: open_store(as_new_role(postgres_location))))
    guest = open_store(as_new_role(postgres_location))
    guest.purge(guest.add("From the guest").memory.id)
    assert [hit.memory.content for hit in guest.search("from").hits] == ["From the owner"]


def test_a_newer_format_is_refused(postgres_location, admin, open_store):
    open_store(postgres_location)
    admin.execute("UPDATE memtrove_format SET version = 99")
    with pytest.raises(BackendError, match=r"format 99.*upgrade memtrove"):
        open_store(postgres_location)
    assert admin.execute("TABLE memtrove_format").fetchall() == [(99,)]


def test_a_migration_commits_with_its_number(postgres_location, admin, open_store, monkeypatch):
    memory, known = open_store(postgres_location).add("Kept").memory, len(formats.MIGRATIONS)
    steps = [*formats.MIGRATIONS, "CREATE TABLE one ()", "CREATE TABLE two (); SELECT 1 / 0"]
    monkeypatch.setattr(formats, "MIGRATIONS", steps)
    with pytest.raises(BackendError, match="division by zero"):
        open_store(postgres_location)
    state = (
        "SELECT version, to_regclass('one')::text, to_regclass('two')::text FROM memtrove_format"
    )
    assert admin.execute(state).fetchall() == [(known + 1, "one", None)]
    steps[-1] = "CREATE TABLE two ()"
    assert open_store(postgres_location).get(memory.id) == memory
    assert admin.execute(state).fetchall() == [(known + 2, "one", "two")]


def test_the_server_finishes_the_migration_of_a_killed_client(
    postgres_location, admin, open_store, connect, postgres_url, schema
):
    with open_store(postgres_location) as store:
        memory = store.add("Kept").memory
    admin.execute("DROP INDEX by_number, store_wide; UPDATE memtrove_format SET version = 3")
    waiting = "SELECT count(*) FROM pg_locks WHERE relation = 'labels'::regclass AND NOT granted"
    with (other := connect(postgres_url)).transaction():
        other.execute(f"LOCK {schema}.labels")
        with Child(open_store, postgres_location):
            eventually(lambda: admin.execute(waiting).fetchone() == (1,))
    eventually(lambda: admin.execute("TABLE memtrove_format").fetchone() == (4,))
    assert open_store(postgres_location).get(memory.id) == memory


def test_rows_from_before_format_3_rank_as_they_did(postgres_location, admin, open_store):
    store = open_store(postgres_location)
    for text in ("The port is 5432", "Zoë moved the admin port to 東京", "👍", "Lunch is at noon"):
        store.add(text, thread="chat")
    expected = store.search("admin port 東京").hits
    store.close()
    admin.execute("ALTER TABLE memories DROP codes; UPDATE memtrove_format SET version = 2")
    store = open_store(postgres_location)
    assert store.search("admin port 東京").hits == expected != []
    store.edit(expected[-1].memory.id, metadata={"written": "again"})
    assert admin.execute("SELECT count(codes) FROM memories").fetchone() == (1,)
    assert [hit.score for hit in store.search("admin port 東京").hits] == [
        hit.score for hit in expected
    ]


def test_someone_elses_tables_are_left_alone(postgres_location, schema, admin, open_store):
    admin.execute(f"CREATE SCHEMA {schema}; CREATE TABLE items AS SELECT 7")
    with pytest.raises(BackendError, match=r"in other use.*\?schema="):
        open_store(postgres_location)
    tables = admin.execute("SELECT tablename FROM pg_tables WHERE schemaname = %s", [schema])
    assert tables.fetchall() == [("items",)]


def test_an_encoding_that_cannot_hold_all_text_is_refused(new_database, open_store):
    with pytest.raises(BackendError, match=r"LATIN1.*ENCODING 'UTF8'"):
        open_store(new_database("ENCODING 'LATIN1' LOCALE 'C'"))


def test_the_databases_own_habits_change_nothing(new_database, connect):
    url = new_database("LOCALE_PROVIDER icu ICU_LOCALE 'sv' ENCODING 'UTF8'")
    db = connect(url)
    db.execute('CREATE SCHEMA "Odd place"; CREATE EXTENSION vector SCHEMA "Odd place"')
    db.execute(f"ALTER DATABASE {db.info.dbname} SET default_transaction_isolation = serializable")
    suite = BackendContract()
    for test in (
        suite.test_names_are_compared_exactly,
        suite.test_vectors_are_kept_replaced_or_removed,
        suite.test_an_expected_absence_holds_until_the_commit_ends,
    ):
        with fresh_store(url) as location:
            test(backend := open_backend(location))
            backend.close()


def test_the_project_leads_every_unique_index(backend, schema, admin):
    leading = admin.execute(
        "SELECT DISTINCT pg_get_indexdef(indexrelid, 1, true) FROM pg_index "
        "JOIN pg_class c ON c.oid = indrelid WHERE indisunique AND relnamespace = %s::regnamespace",
        [schema],
    )
    assert leading.fetchall() == [("project",)]


def test_the_tables_can_be_partitioned_by_project(postgres_location, admin, open_store):
    open_store(postgres_location).close()
    for table in formats.TABLES:
        admin.execute(
            f"ALTER TABLE {table} RENAME TO old; "
            f"CREATE TABLE {table} (LIKE old INCLUDING ALL) PARTITION BY HASH (project)"
        )
        for i in range(3):
            admin.execute(
                f"CREATE TABLE {table}_{i} PARTITION OF {table} "
                f"FOR VALUES WITH (MODULUS 3, REMAINDER {i})"
            )
        admin.execute(f"INSERT INTO {table} TABLE old; DROP TABLE old")
    store = open_store(postgres_location)
    views = [store.view(project=f"p{i}") for i in range(6)]
    added = [view.add("The port is 5432").memory for view in views]
    views[0].edit(added[0].id, content="The port is 6432")
    views[1].purge(added[1].id)
    found = [[hit.memory.content[-4:] for hit in view.search("port").hits] for view in views]
    assert found == [["6432"], [], *[["5432"]] * 4]


def test_a_folder_store_moves_in_memory_for_memory(
    folder_location, postgres_location, open_store, clock, tmp_path
):
    source, target = open_store(folder_location, types=TYPES), open_store(postgres_location)
    fill(source, clock)
    export_memories(source, tmp_path / "export.jsonl")
    assert not import_memories(target, tmp_path / "export.jsonl").problems
    assert everything_in(target) == everything_in(source)
    assert len(everything_in(target)) > 10
    for query in ("port", "hello", "ship it"):
        assert target.search(query).hits[0].memory == source.search(query).hits[0].memory


def test_without_the_extra_the_error_gives_the_command():
    script = "import sys; sys.modules['psycopg'] = None; import memtrove\n"
    script += "memtrove.MemoryStore.open('postgresql://127.0.0.1/none')"
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "BackendError" in said
    assert "pip install" in said
    assert "[postgres]" in said
