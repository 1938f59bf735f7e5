"""The database's format: making it, recognising it, and bringing it up to date."""

import re
from collections.abc import Sequence

from psycopg import errors

from memtrove.backends.postgres import locks
from memtrove.backends.postgres.connection import Connection, cause, quoted
from memtrove.errors import BackendError
from memtrove.model.filters import STORE_WIDE_ZEROS, digest

MIGRATIONS: Sequence[str] = (
    """
    CREATE TABLE memtrove_format (version integer NOT NULL);
    INSERT INTO memtrove_format VALUES (0);
    CREATE SEQUENCE numbers;
    CREATE SEQUENCE serials;

    -- A row for each space that holds anything. Every query starts here.
    CREATE TABLE spaces (
        project text COLLATE "C",
        space bigint,
        stored bigint NOT NULL,
        documents bigint NOT NULL,
        total_length bigint NOT NULL,
        chunks bigint NOT NULL,
        graphed boolean NOT NULL DEFAULT false,
        PRIMARY KEY (project, space)
    ) WITH (fillfactor = 50);

    -- JSON is text, since jsonb reorders keys, rewrites numbers and refuses an escaped NUL.
    CREATE TABLE memories (
        project text COLLATE "C",
        space bigint,
        number bigint,
        version bigint NOT NULL,
        happened bigint NOT NULL,
        expires bigint NOT NULL,
        confirmed bigint NOT NULL,
        thread bigint,
        position bigint,
        fold bigint,
        traits bigint NOT NULL,
        confidence double precision NOT NULL,
        length integer NOT NULL,
        chunks integer NOT NULL,
        hidden boolean NOT NULL,
        pinned boolean NOT NULL,
        id text COLLATE "C" NOT NULL,
        type text NOT NULL,
        author text,
        labels bigint[] NOT NULL,
        terms text NOT NULL,
        record text NOT NULL,
        PRIMARY KEY (project, space, number)
    );
    ALTER TABLE memories ALTER labels SET STORAGE MAIN, ALTER terms SET STORAGE MAIN;
    -- Each is partial, so that the planner can pick it only for the query that it is meant for.
    CREATE UNIQUE INDEX by_id ON memories (project, id) WHERE id IS NOT NULL;
    CREATE INDEX by_thread ON memories (project, thread, position) WHERE thread IS NOT NULL;
    CREATE INDEX unembedded ON memories (project, space, number) WHERE chunks = 0;

    CREATE TABLE labels (
        project text COLLATE "C",
        space bigint,
        label bigint,
        number bigint,
        PRIMARY KEY (project, space, label, number)
    ) WITH (autovacuum_vacuum_insert_scale_factor = 0.02);

    -- Hidden memories have no postings.
    CREATE TABLE postings (
        project text COLLATE "C",
        space bigint,
        term text COLLATE "C",
        number bigint,
        count integer NOT NULL,
        length integer NOT NULL,
        PRIMARY KEY (project, space, term, number) INCLUDE (count, length)
    ) WITH (autovacuum_vacuum_insert_scale_factor = 0.02);

    -- It repeats what filters ask of a memory, so that a scan reads nothing else.
    CREATE TABLE vectors (
        project text COLLATE "C",
        space bigint,
        number bigint,
        happened bigint NOT NULL,
        expires bigint NOT NULL,
        chunk integer,
        size integer NOT NULL,
        hidden boolean NOT NULL,
        embedding vector NOT NULL,
        PRIMARY KEY (project, space, number, chunk)
    );
    ALTER TABLE vectors ALTER embedding SET STORAGE MAIN;

    CREATE TABLE events (
        project text COLLATE "C",
        number bigint,
        serial bigint DEFAULT nextval('serials'),
        event text NOT NULL,
        PRIMARY KEY (project, number, serial)
    );

    CREATE TABLE items (
        project text COLLATE "C",
        kind text COLLATE "C",
        key text COLLATE "C",
        version bigint NOT NULL,
        data text NOT NULL,
        PRIMARY KEY (project, kind, key)
    );

    -- The planner's samples would keep text after it is erased.
    ALTER TABLE memories ALTER author SET STATISTICS 0, ALTER terms SET STATISTICS 0,
        ALTER record SET STATISTICS 0;
    ALTER TABLE postings ALTER term SET STATISTICS 0;
    ALTER TABLE vectors ALTER embedding SET STATISTICS 0;
    ALTER TABLE events ALTER event SET STATISTICS 0;
    ALTER TABLE items ALTER data SET STATISTICS 0;
    """,
    """
    -- A client that opened the store before a migration must not write after it. Each client
    -- says which format it writes, and every commit writes to one of these three tables.
    CREATE FUNCTION memtrove_check_format() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE
        stored integer;
        client integer := nullif(current_setting('memtrove.format', true), '');
    BEGIN
        EXECUTE format('SELECT version FROM %I.memtrove_format', TG_TABLE_SCHEMA) INTO stored;
        IF coalesce(client, 1) < stored THEN
            RAISE 'the store now has format %, newer than this client writes; upgrade memtrove',
                stored USING HINT = format('To write by hand: SET memtrove.format = %s', stored);
        END IF;
        RETURN NULL;
    END $$;
    CREATE TRIGGER check_format BEFORE INSERT OR UPDATE OR DELETE ON memories
        EXECUTE FUNCTION memtrove_check_format();
    CREATE TRIGGER check_format BEFORE INSERT OR UPDATE OR DELETE ON events
        EXECUTE FUNCTION memtrove_check_format();
    CREATE TRIGGER check_format BEFORE INSERT OR UPDATE OR DELETE ON items
        EXECUTE FUNCTION memtrove_check_format();
    """,
    """
    -- A checksum of each term. Rows that exist get theirs when they are next written.
    ALTER TABLE memories ADD codes bytea, ALTER codes SET STORAGE MAIN,
        ALTER codes SET STATISTICS 0;
    """,
    f"""
    -- Format 4 has other labels and terms, and remembers purges. It stops a writer of format 3.
    -- These serve the reads of the whole store, which would otherwise look into every space.
    CREATE INDEX IF NOT EXISTS by_number ON memories (number) WHERE length >= 0;
    CREATE INDEX IF NOT EXISTS store_wide ON labels (label) WHERE label & {STORE_WIDE_ZEROS} = 0;
    """,
)
"""The scripts that lead from each format to the next. Released ones never change."""

TABLES = ("spaces", "memories", "labels", "postings", "vectors", "events", "items")

_OLDEST_PGVECTOR = (0, 8)
_SET_UP = digest("memtrove", "set-up")
"""One lock for the whole database, since its stores share the extension."""


def declaration() -> str:
    """The statement by which a transaction says which format it writes."""
    return f"SET LOCAL memtrove.format = {len(MIGRATIONS)}"


def prepare(db: Connection) -> None:
    """Make the store, or migrate it. After a failure the caller closes *db*, and so the lock."""
    if _format(db) == len(MIGRATIONS):
        return
    _require_unicode(db)
    set_up = f"SELECT pg_advisory_xact_lock({_SET_UP})"
    db.begin(set_up)
    _require_pgvector(db)
    db.run("COMMIT")
    db.configure()  # The extension may have been made just now.
    while _format(db) < len(MIGRATIONS):
        db.begin(f"{declaration()}; {set_up}; {locks.taking(db.schema, {locks.STORE: True})}")
        if (found := _format(db)) < len(MIGRATIONS):
            _migrate(db, found)
        else:
            db.run("COMMIT")


def _migrate(db: Connection, found: int) -> None:
    """The step is sent with its commit, so the server finishes it even if we are killed."""
    _require_schema(db)
    try:
        db.run(f"{MIGRATIONS[found]}\n; UPDATE memtrove_format SET version = {found + 1}; COMMIT")
    except errors.DuplicateTable as error:
        raise BackendError(
            f"The schema {db.schema!r} is in other use ({cause(error)}). It was left as it "
            "is: name another with ?schema=NAME."
        ) from error


def _format(db: Connection) -> int:
    if not db.rows(
        "SELECT FROM pg_tables WHERE schemaname = %(schema)s AND tablename = 'memtrove_format'",
        {"schema": db.schema},
    ):
        return 0
    ((found,),) = db.rows(f"SELECT version FROM {quoted(db.schema)}.memtrove_format")
    if found > len(MIGRATIONS):
        raise BackendError(
            f"The schema {db.schema!r} has format {found}, newer than the format "
            f"{len(MIGRATIONS)} that this version reads. It was left as it is: upgrade memtrove."
        )
    return int(found)


def _require_unicode(db: Connection) -> None:
    ((encoding,),) = db.rows("SELECT current_setting('server_encoding')")
    if encoding != "UTF8":
        raise BackendError(
            f"The database {db.database!r} has the encoding {encoding}, which cannot hold all "
            "text. Use one made by: CREATE DATABASE memtrove ENCODING 'UTF8' TEMPLATE template0;"
        )


def _require_pgvector(db: Connection) -> None:
    found = db.rows("SELECT installed_version FROM pg_available_extensions WHERE name = 'vector'")
    as_superuser = f"have a superuser run this in the database {db.database!r}:"
    if not found:
        raise BackendError(
            "The server lacks pgvector. Install its package there, version 0.8 or later, and "
            f"{as_superuser} CREATE EXTENSION vector;"
        )
    if (version := found[0][0]) is None:
        try:
            db.run("SET LOCAL search_path TO DEFAULT; CREATE EXTENSION IF NOT EXISTS vector")
        except (errors.InsufficientPrivilege, errors.InvalidSchemaName) as error:
            raise BackendError(
                f"pgvector is not enabled ({cause(error)}): {as_superuser} CREATE EXTENSION vector;"
            ) from error
        _require_pgvector(db)
    elif tuple(map(int, re.findall(r"\d+", version))) < _OLDEST_PGVECTOR:
        raise BackendError(
            f"pgvector {version} is too old. Install version 0.8 or later on the server, and "
            f"{as_superuser} ALTER EXTENSION vector UPDATE;"
        )


def _require_schema(db: Connection) -> None:
    schema, role = quoted(db.schema), quoted(db.user)
    found = db.rows(
        "SELECT has_schema_privilege(oid, 'USAGE') AND has_schema_privilege(oid, 'CREATE') "
        "FROM pg_namespace WHERE nspname = %(schema)s",
        {"schema": db.schema},
    )
    refusal = f"The role {db.user!r} may not make the store's tables. Have an administrator run:"
    if not found:
        try:
            db.run(f"CREATE SCHEMA {schema}")
        except errors.InsufficientPrivilege as error:
            raise BackendError(f"{refusal} CREATE SCHEMA {schema} AUTHORIZATION {role};") from error
    elif not found[0][0]:
        raise BackendError(f"{refusal} GRANT USAGE, CREATE ON SCHEMA {schema} TO {role};")
