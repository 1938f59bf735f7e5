"""A throwaway PgBouncer in transaction mode, on loopback."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.reliability.helpers import eventually

_SETTINGS = """
[databases]
* = host={host} port={port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {listen_port}
unix_socket_dir =
auth_type = plain
auth_file = users.txt
pool_mode = transaction
default_pool_size = {sessions}
server_round_robin = 1
"""


def program():
    """Debian puts it in a folder that is not on every user's PATH."""
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


@contextlib.contextmanager
def in_front_of(server, *, sessions):
    """The URL of a pooler that shares that many *sessions* among its clients.

    *server* is the `info` of a psycopg connection.
    """
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    as_root = os.geteuid() == 0  # PgBouncer refuses to run as root.
    with tempfile.TemporaryDirectory(dir="/tmp" if as_root else None) as folder:
        settings = _SETTINGS.format(
            host=server.host, port=server.port, listen_port=port, sessions=sessions
        )
        Path(folder, "pgbouncer.ini").write_text(settings)
        Path(folder, "users.txt").write_text(f'"{server.user}" "{server.password}"\n')
        for path in (folder, *Path(folder).iterdir()) if as_root else ():
            shutil.chown(path, "nobody")
        command = [program(), "--quiet", "pgbouncer.ini"]
        with subprocess.Popen(command, cwd=folder, user="nobody" if as_root else None) as pooler:
            try:
                eventually(lambda: pooler.poll() is not None or _is_listening(port))
                yield f"postgresql://{server.user}:{server.password}@127.0.0.1:{port}/{server.dbname}"
            finally:
                pooler.kill()


def _is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
