"""A throwaway PostgreSQL server on loopback, for tests and benchmarks.

`python -m tests.postgres_server COMMAND...` runs a command with MEMTROVE_TEST_POSTGRES set. The
server's programs are looked for in MEMTROVE_POSTGRES_BIN, or else on the PATH.

If that variable is set already, it names the server to use. The tests make and drop schemas,
databases and roles there, so its URL must be a superuser's. The pooler's tests need `pgbouncer`.
"""

import contextlib
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

VARIABLE = "MEMTROVE_TEST_POSTGRES"
NOT_INSTALLED = (
    "PostgreSQL's programs are neither on the PATH nor in MEMTROVE_POSTGRES_BIN. "
    "`micromamba create -p DIR -c conda-forge postgresql pgvector` puts them in DIR/bin."
)


def programs():
    """The folder that holds initdb and pg_ctl, or `None`."""
    found = shutil.which("initdb", path=os.environ.get("MEMTROVE_POSTGRES_BIN"))
    return Path(found).resolve().parent if found else None


class Server:
    """Runs for the length of a `with` block. *settings* are those of postgresql.conf."""

    def __init__(self, **settings):
        self._programs = programs()
        if self._programs is None:
            raise RuntimeError(NOT_INSTALLED)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self._password = secrets.token_hex(12)
        self.url = f"postgresql://postgres:{self._password}@127.0.0.1:{port}/postgres"
        self._settings = {
            "listen_addresses": "127.0.0.1",
            "port": port,
            "unix_socket_directories": "",
            **settings,
        }
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.name == "posix" and os.geteuid() == 0 else None

    def __enter__(self):
        with contextlib.ExitStack() as cleanup:
            # Root's own temporary folder may be closed to other users.
            self._folder = Path(tempfile.mkdtemp("-postgres", dir="/tmp" if self._user else None))
            cleanup.callback(shutil.rmtree, self._folder)
            self._create()
            self.start()
            cleanup.callback(self.stop, "immediate")
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def start(self):
        self._run("pg_ctl", "start", "--log=log")

    def stop(self, mode="fast"):
        """The mode "immediate" is a crash."""
        if (self._folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", f"--mode={mode}")

    def _create(self):
        (self._folder / "password").write_text(self._password)
        if self._user:
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, self._user)
        account = "--username=postgres", "--pwfile=password", "--auth=scram-sha-256"
        self._run("initdb", *account, "--encoding=UTF8", "--no-locale", "--no-sync")
        with (self._folder / "data" / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in self._settings.items())

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments, "--pgdata=data"]
        account = {"user": self._user, "group": 65534, "extra_groups": []} if self._user else {}
        try:
            done = subprocess.run(
                command, cwd=self._folder, capture_output=True, text=True, **account
            )
        except PermissionError as error:
            raise RuntimeError(
                f"The user {self._user!r} cannot run {command[0]}: "
                "install PostgreSQL in a folder that everyone may enter."
            ) from error
        if done.returncode:
            log = self._folder / "log"
            said = done.stderr + (log.read_text()[-2_000:] if log.exists() else "")
            raise RuntimeError(f"{program} failed: {said}")


@contextlib.contextmanager
def available(**settings):
    """The URL of the server that MEMTROVE_TEST_POSTGRES names, or else of a throwaway one."""
    if url := os.environ.get(VARIABLE):
        yield url
    else:
        with Server(**settings) as server:
            yield server.url


@contextlib.contextmanager
def fresh_store(url):
    """The location of a store in a schema of its own, which is dropped afterwards."""
    import psycopg

    schema = f"test_{secrets.token_hex(8)}"
    try:
        yield f"{url}{'&' if '?' in url else '?'}schema={schema}"
    finally:
        with psycopg.connect(url, autocommit=True) as db:
            db.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the server is stopped then too
    with available(fsync="off") as url:
        sys.exit(subprocess.call(sys.argv[1:], env={**os.environ, VARIABLE: url}))
