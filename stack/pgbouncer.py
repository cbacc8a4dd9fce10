"""A real PgBouncer in transaction pooling."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from stack.jvm import LOOPBACK, free_ports
from stack.maven import StackError
from stack.programs import comes_up, installed


@contextmanager
def running_pgbouncer(database_url: str, sessions: int) -> Iterator[int]:
    """Yield the port on which it takes the user of that URL."""
    parts, [port] = urlsplit(database_url), free_ports(1)
    with tempfile.TemporaryDirectory(prefix="taskwarden-pgbouncer-") as folder:
        users, settings = Path(folder, "users"), Path(folder, "pgbouncer.ini")
        users.write_text(f'"{parts.username}" "{parts.password}"\n')
        settings.write_text(
            f"[databases]\n* = host={parts.hostname} port={parts.port}\n"
            f"[pgbouncer]\nlisten_addr = {LOOPBACK}\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = {users}\nserver_login_retry = 1\n"
            f"pool_mode = transaction\ndefault_pool_size = {sessions}\nserver_round_robin = 1\n"
        )
        account = ["--user=nobody"] if os.getuid() == 0 else []  # it refuses to run as root
        with subprocess.Popen([installed("pgbouncer"), "--quiet", *account, settings]) as pooler:
            try:
                if not comes_up(pooler, port):
                    raise StackError("PgBouncer did not start.")
                yield port
            finally:
                pooler.kill()
