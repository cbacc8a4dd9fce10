"""A real Mosquitto, with an open port and, on request, one that wants TLS, a client certificate and a password."""

import getpass
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from stack.jvm import LOOPBACK, free_ports
from stack.maven import StackError, run
from stack.programs import comes_up, installed, self_signed

USERNAME, PASSWORD, KEY_PASSWORD = "taskwarden", "br0ker-s3cret", "key-s3cret"


class Mosquitto:
    def __init__(self, folder: Path, *settings: str) -> None:
        self._folder = folder
        self._process: subprocess.Popen[bytes] | None = None
        self.port, self.secure_port = free_ports(2)
        self.url = f"mqtt://{LOOPBACK}:{self.port}"
        self._settings = [
            f"user {getpass.getuser()}",
            "per_listener_settings true",
            "persistence true",
            f"persistence_location {folder}/",
            "max_queued_messages 0",
            "set_tcp_nodelay true",
            f"listener {self.port} {LOOPBACK}",
            "allow_anonymous true",
            *settings,
        ]

    def secure(self) -> dict[str, str]:
        """Add the second port, and return the listener's settings that reach it."""
        certificate, key = self_signed(self._folder)
        locked = self._folder / "locked.pem"
        run("openssl", "pkey", "-in", key, "-aes128", "-passout", f"pass:{KEY_PASSWORD}", "-out", locked)
        run("mosquitto_passwd", "-c", "-b", self._folder / "passwords", USERNAME, PASSWORD)
        self._settings += [f"listener {self.secure_port} {LOOPBACK}", "password_file passwords"]
        self._settings += [
            f"cafile {certificate}",
            f"certfile {certificate}",
            f"keyfile {key}",
            "require_certificate true",
        ]
        self.stop()
        self.start()
        return {
            "url": f"mqtts://{LOOPBACK}:{self.secure_port}",
            "username": USERNAME,
            "password": PASSWORD,
            "ca_file": str(certificate),
            "cert_file": str(certificate),
            "key_file": str(locked),
            "key_password": KEY_PASSWORD,
        }

    def start(self) -> None:
        command = [installed("mosquitto"), "-c", "conf"]
        (self._folder / "conf").write_text("\n".join([*self._settings, ""]))
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log)
        if not comes_up(self._process, self.port):
            raise StackError(f"Mosquitto did not start:\n{(self._folder / 'log').read_text()}")

    def stop(self) -> None:
        """It saves its sessions, and `start` brings them back."""
        if self._process:
            self._process.terminate()
            self._process.wait()


@contextmanager
def running_mosquitto(*settings: str) -> Iterator[Mosquitto]:
    """`settings` are further lines of its configuration, for the open port."""
    with TemporaryDirectory(prefix="taskwarden-mosquitto-") as folder:
        broker = Mosquitto(Path(folder), *settings)
        try:
            broker.start()
            yield broker
        finally:
            broker.stop()
